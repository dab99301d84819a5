"""Each gate, the repair round, and what becomes of a block that still fails."""

import pytest

from tests.kit.harness import incoming, note_text, read
from tests.kit.notes import entry

CONTEXT = """\
- Budget is 40k.
- Plan: [[layout]], https://example.com/plan #house
- Suppliers
  - Acme
- The anchor ^abc123
- The alarm code is 7391

### Costs
- Paint
- Nails

### Rules for agents
- Be brief.
"""
BUDGET, LINKED, PARENT, ANCHORED, SECRET, PAINT, NAILS, RULE = (f"i{number}" for number in range(1, 9))
LONG = "A long account of the visit, which took 3 hours. " * 15


def filing(*entries, **rest):
    return {"entries": list(entries), **rest}


def run(harness, draft, *replies, **settings):
    engine = harness.engine(**settings)
    engine.answers(*replies)
    file = harness.theme(context=CONTEXT, incoming=draft)
    harness.theme("shed")
    assert harness.run("distill", "garden").code == 0
    return file, engine.requests("distill")


STAYING = {
    "no fate": ("Accounting", "x", {"entries": []}),
    "two fates": ("Accounting", "x", filing(entry("x"), noise=["b1"])),
    "an entry with no block": ("Accounting", "x", filing({"section": "context", "text": "x"})),
    "an unknown block": ("Accounting", "x", filing(entry("x", "b1", "b9"))),
    "an unknown item": ("Accounting", "x", filing(entry("x", replaces=["i99"]))),
    "an unknown cover": ("Accounting", "x", {"covered": [{"block": "b1", "item": "i99"}]}),
    "an unknown section": ("Accounting", "x", filing(entry("x", section="incoming"))),
    "an unknown theme": ("Accounting", "x", {"transfers": [{"block": "b1", "theme": "../shed"}]}),
    "its own theme": ("Accounting", "x", {"transfers": [{"block": "b1", "theme": "garden"}]}),
    "a long block gains a number": ("Invention", LONG, filing(entry("It took 4 hours."))),
    "a long block loses an embed": ("Loss", f"{LONG} ![[a.png]]", filing(entry("A visit."))),
    "a heading": ("Structure", "x", filing(entry("x\n## Incoming"))),
    "an underlined heading": ("Structure", "x", filing(entry("x\n==="))),
    "an open fence": ("Structure", "x", filing(entry("x\n```"))),
    "an open comment": ("Structure", "x", filing(entry("x %% y"))),
    "open HTML": ("Structure", "x", filing(entry("x <!-- y"))),
    "no text": ("Structure", "x", filing(entry("- [ ] "))),
    "an escape code": ("Structure", "x", filing(entry("x \x1b[m"))),
    "two lines of heading": ("Structure", "x", filing(entry("x", heading="a\n## b"))),
    "under the rules": ("Structure", "x", filing(entry("x", heading="### règles pour les agents"))),
    "replacing a rule": ("Structure", "x", filing(entry("x", replaces=[RULE]))),
    "replacing a parent": ("Structure", "x", filing(entry("x", replaces=[PARENT]))),
    "replacing an anchor": ("Structure", "x", filing(entry("x", replaces=[ANCHORED]))),
    "replacing a secret": ("Structure", "x", filing(entry("x", replaces=[SECRET]))),
    "a task as noise": ("Noise", "- [ ] x", {"noise": ["b1"]}),
    "a marked task as noise": ("Noise", "**TODO:** x", {"noise": ["b1"]}),
    "a wikilink as noise": ("Noise", f"{LONG} [[a]]", {"noise": ["b1"]}),
    "a link as noise": ("Noise", "https://example.com", {"noise": ["b1"]}),
    "money as noise": ("Noise", "ok pour 20 balles", {"noise": ["b1"]}),
    "four items for a block": ("Reach", "x", filing(entry("x", replaces=[BUDGET, LINKED, PAINT, NAILS]))),
}


@pytest.mark.parametrize("case", STAYING)
def test_after_one_repair_round_the_block_stays_and_nothing_is_written(harness, case):
    gate, draft, plan = STAYING[case]
    file, (first, second) = run(harness, draft, plan)
    assert any(problem.startswith(f"{gate}: ") for problem in second.pop("problems"))
    assert first == second
    assert (read(file), harness.trashed()) == (note_text(context=CONTEXT, incoming=draft), "")


PASSING = {
    "a value from a cited item": ("no, 45k", filing(entry("⚠ 40k or 45k?", section="actions", cites=[BUDGET]))),
    "a value from a replaced item": ("now 45k", filing(entry("45k, up from 40k", replaces=[BUDGET]))),
    "values shared between entries": ("2 doors, 3 windows", filing(entry("2 doors"), entry("3 windows"))),
    "a long block without its figures": (LONG, filing(entry("A visit."))),
    "a cover": ("40,000 to spend", {"covered": [{"block": "b1", "item": BUDGET}]}),
    "three items for a block": ("x", filing(entry("x", replaces=[BUDGET, PAINT, NAILS]))),
    "a heading in a fence": ("```\n# x\n```", filing(entry("Use:\n```\n# x\n```"))),
    "chatter as noise": ("Transcribing… 40%", {"noise": ["b1"]}),
    "a long block with a link as noise": (f"{LONG} https://example.com", {"noise": ["b1"]}),
    "capitals and nulls": ("x", filing(entry("x", section="Ideas", replaces=None), noise=None)),
}


@pytest.mark.parametrize("case", PASSING)
def test_a_sound_plan_needs_no_repair(harness, case):
    draft, plan = PASSING[case]
    file, requests = run(harness, draft, plan)
    assert (len(requests), incoming(file)) == (1, "")
    assert draft in harness.trashed()


def test_a_repaired_plan_is_used(harness):
    file, requests = run(harness, "now 45k", filing(entry("54k")), filing(entry("45,000", replaces=[BUDGET])))
    assert "'54k'" in requests[1]["problems"][0]
    assert read(file) == note_text(context=CONTEXT.replace("Budget is 40k.", "45,000"))


@pytest.mark.parametrize(
    ("draft", "plan", "after"),
    [
        (
            "now 45k",
            filing(entry("54k", replaces=[BUDGET])),
            CONTEXT.replace("40k.\n", "40k.\n- ⚠ now 45k (may replace “Budget is 40k”)\n"),
        ),
        (
            "new plan",
            filing(entry("New plan", replaces=[LINKED])),
            CONTEXT.replace("#house\n", "#house\n- ⚠ new plan (may replace “Plan”)\n"),
        ),
        ("glue", filing(entry("Glue", heading="Bought in 2019")), CONTEXT.replace("7391\n", "7391\n- glue\n")),
        (
            "## Glue\n2 pots",
            filing(entry("Glue", heading="costs")),
            CONTEXT.replace("ls\n", "ls\n- **Glue**\n  2 pots\n"),
        ),
        ("3 paints", {"covered": [{"block": "b1", "item": PAINT}]}, CONTEXT.replace("Nails\n", "Nails\n- 3 paints\n")),
    ],
    ids=["invention", "an item's links", "a heading's value", "its heading made bold", "a cover that lacks a value"],
)
def test_a_short_block_that_fails_on_wording_is_filed_in_its_own_words(harness, draft, plan, after):
    file, _ = run(harness, draft, plan)
    assert read(file) == note_text(context=after)


def test_own_words_keep_a_warning(harness):
    file, _ = run(harness, "Sam says 45k", filing(entry("⚠ 40k or 54k?", section="actions", cites=[BUDGET])))
    assert read(file) == note_text(actions="- [ ] ⚠ Sam says 45k", context=CONTEXT)


def test_the_rest_of_a_plan_goes_ahead(harness):
    plan = filing(entry("a\n# b"), entry("Two", "b2", section="ideas"), entry("c d", "b3", "b4"), noise=["b4"])
    file, _ = run(harness, "one\n\ntwo\n\nthree\n\nfour", plan)
    context = CONTEXT.replace("7391\n", "7391\n- three\n")
    assert read(file) == note_text(context=context, ideas="- Two", incoming="one\n\nfour")


def test_an_unusable_repair_leaves_the_first_plan_to_be_settled(harness):
    file, _ = run(harness, "one\n\nmore", filing(entry("One", section="ideas")), {"print": "Sorry."})
    assert read(file) == note_text(context=CONTEXT, ideas="- One", incoming="more")


def test_a_block_of_a_paste_is_never_filed_in_its_own_words(harness):
    paste = f"# Article\n{LONG}\n\n{LONG}\n\n{LONG}\n\nThe end."
    file, _ = run(harness, paste, filing(entry("A visit", "b1", "b2", "b3"), entry("It ends in 1999", "b4")))
    assert incoming(file) == "The end."


def test_own_words_keep_an_assistants_advice_marked_as_such(harness):
    advice = entry("Repoint the wall in 2027 (suggestion, not adopted)", section="ideas")
    file, _ = run(harness, "You should repoint the wall.", filing(advice))
    assert "- (suggestion, not adopted) You should repoint the wall.\n" in read(file)
