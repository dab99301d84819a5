"""The `builtin` kind, from a note's bytes to the note it would leave. Every plan here goes through the real gates."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnessd.config.schema import EngineSettings
from harnessd.engines.builtin import engine as builtin
from harnessd.engines.builtin.guess import guesser
from harnessd.engines.contract import EngineError, Setup
from harnessd.note.parse import parse_note
from harnessd.note.splice import apply_splices
from harnessd.note.titles import Titles
from harnessd.plan.edits import splices_for
from harnessd.plan.gates import check_plan
from harnessd.plan.question import Question
from harnessd.plan.request import Draft, Items, Neighbours, build_batch
from harnessd.plan.schema import PROTOCOL, Covered, Plan, Request, RequestBlock, Transfer

TASK = "Call the plumber about the leak tomorrow"
FACT = "The boiler was installed in 2019"
IDEA = "Maybe we could put a skylight over the stairs someday"


class Filed(NamedTuple):
    plan: Plan
    # The lines of each section, and of each heading as "section/heading".
    places: dict[str, list[str]]


def plan_for(request: Request, *, guess: bool = True) -> Plan:
    setup = Setup("builtin", EngineSettings(kind="builtin", guess=guess))
    return msgspec.json.decode(builtin.ask(setup, Question("distill", request, Plan)).text, type=Plan)


def file(incoming: str, body: str = "", *, guess: bool = True) -> Filed:
    note = parse_note(f"---\nstatus: active\n---\n{body}\n## Incoming\n\n{incoming}\n".encode(), Titles())
    drafts = [Draft(block, "2026-03-01") for block in note.blocks]
    if not drafts:
        return Filed(Plan(), {})
    batch = build_batch("house", Items(note), drafts, Neighbours(["garden", "Été"]), 60_000)
    plan = plan_for(batch.request, guess=guess)
    assert check_plan(plan, batch, lambda _theme, _block: True) == []
    assert plan.noise == ()
    assert plan.replaced() == []
    places: dict[str, list[str]] = {}
    for item in parse_note(apply_splices(note.text, splices_for(plan, batch)).encode(), Titles()).items:
        place = f"{item.section}/{item.heading}" if item.heading else item.section
        places.setdefault(place, []).extend(item.text.strip().split("\n"))
    return Filed(plan, places)


def why_it_stays(incoming: str, *, guess: bool = True) -> str:
    plan = file(incoming, guess=guess).plan
    assert plan.leaving() == []
    return plan.stays[0].reason


@pytest.mark.parametrize("guess", [True, False])
@pytest.mark.parametrize(
    ("block", "section", "line"),
    [
        ("- [ ] grout", "actions", "- [ ] grout"),
        ("* [ ] grout", "actions", "* [ ] grout"),
        ("- [x] paid the tiler 900 €", "context", "- [x] paid the tiler 900 €"),
        ("todo: 2 bags of grout", "actions", "- [ ] 2 bags of grout"),
        ("- **TODO**: grout", "actions", "- [ ] grout"),
        ("À faire : joints", "actions", "- [ ] joints"),
        ("decide: oak or ash", "actions", "- [ ] decide: oak or ash"),
        ("idea: a skylight", "ideas", "- a skylight"),
        ("Idée\u00a0: un Velux", "ideas", "- un Velux"),
        ("decided: oak", "context", "- decided: oak"),
        ("Décidé : du chêne", "context", "- Décidé : du chêne"),
        ("https://example.org/tiles?a=1", "context", "- https://example.org/tiles?a=1"),
        ("[tiles](https://example.org/a_(b))", "context", "- [tiles](https://example.org/a_(b))"),
        ("![[plan.png]]", "context", "- ![[plan.png]]"),
        ("[[garden]]", "context", "- [[garden]]"),
        ("todo: Klempner anrufen", "actions", "- [ ] Klempner anrufen"),
    ],
)
def test_a_marked_block_is_filed_in_its_own_words(block, section, line, guess):
    assert file(block, guess=guess).places == {section: [line]}


def test_a_mark_beats_the_guess():
    assert file(f"idea: {TASK}\n\ntodo: {FACT}").places == {"ideas": [f"- {TASK}"], "actions": [f"- [ ] {FACT}"]}


def test_each_marked_line_of_a_block_goes_its_own_way():
    places = file("todo: grout\nhttps://example.org/grout\nidea: a skylight", guess=False).places
    assert places == {"actions": ["- [ ] grout", "  https://example.org/grout"], "ideas": ["- a skylight"]}


def test_a_checklist_stays_under_its_lead_in():
    places = file("Before the tiler comes:\n- [ ] clear the room\n- [x] buy grout", guess=False).places
    assert places == {"actions": ["- Before the tiler comes:", "  - [ ] clear the room", "  - [x] buy grout"]}


def test_a_mark_inside_a_fence_is_not_one():
    assert why_it_stays("```\ntodo: grout\n```")


@pytest.mark.parametrize("block", [TASK, FACT, IDEA])
def test_without_guessing_unmarked_text_stays(block):
    assert "does not say whether" in why_it_stays(block, guess=False)


@pytest.mark.parametrize(
    ("block", "theme"),
    [
        ("@garden prune the pear", "garden"),
        ("[[Garden]]: prune the pear", "garden"),
        ("- @garden: todo: prune", "garden"),
        ("@été réserver le gîte", "Été"),
    ],
)
def test_an_addressed_block_is_transferred(block, theme):
    assert file(block, guess=False).plan == Plan(transfers=(Transfer("b1", theme),))


def test_an_address_to_no_theme_stays_and_is_named():
    assert "'gardn'" in why_it_stays(f"@gardn {TASK}")


def test_a_block_that_arrived_by_transfer_is_filed_without_its_address():
    assert file("@house todo: grout").places == {"actions": ["- [ ] grout"]}


def test_a_block_addressed_here_and_elsewhere_stays():
    assert "two themes" in why_it_stays("@house @garden move the water butt")


@pytest.mark.parametrize(
    ("block", "item"),
    [("- [ ] buy grout", "i1"), ("todo: buy  grout", "i1"), ("buy grout", "i1"), ("Budget is 40k.", "i2")],
)
def test_an_exact_repeat_is_covered(block, item):
    body = "## Actions\n- [ ] buy grout\n## Context\n- Budget is 40k.\n"
    assert file(block, body, guess=False).plan == Plan(covered=(Covered("b1", item),))


@pytest.mark.parametrize(
    ("body", "block"),
    [
        ("## Actions\n- [x] buy grout\n", "todo: buy grout"),
        ("## Actions\n- [ ] buy 2 bags\n", "todo: buy 3 bags"),
        ("## Ideas\n- buy grout\n", "todo: buy grout"),
        ("## Context\n### Rules for agents\n- decided: oak\n", "decided: oak"),
    ],
)
def test_a_near_repeat_is_filed(body, block):
    plan = file(block, body).plan
    assert (plan.filed(), plan.covered) == (["b1"], ())


def test_a_jotting_made_twice_is_filed_once():
    filed = file("todo: grout\n\n- [ ] grout")
    assert (filed.places, filed.plan.filed()) == ({"actions": ["- [ ] grout"]}, ["b1", "b2"])


@pytest.mark.parametrize(
    ("block", "section"),
    [
        (TASK, "actions"),
        (FACT, "context"),
        (IDEA, "ideas"),
        ("Rappeler le couvreur avant vendredi", "actions"),
        ("Ich muss morgen den Dachdecker anrufen", "actions"),
        ("hay que llamar al techador antes del lunes", "actions"),
        ("La chaudière a été posée en 2019", "context"),
        ("Et si on mettait une verrière dans l'entrée un jour", "ideas"),
    ],
)
def test_a_plain_unmarked_block_is_filed_in_its_own_words(block, section):
    assert file(block).places == {section: [f"- [ ] {block}" if section == "actions" else f"- {block}"]}


@pytest.mark.parametrize(("gap", "stop"), [("\n", ""), (" ", ".")])
def test_several_jottings_in_a_block_are_filed_separately(gap, stop):
    places = file(gap.join(text + stop for text in (FACT, TASK, IDEA))).places
    assert places == {"context": [f"- {FACT}{stop}"], "actions": [f"- [ ] {TASK}{stop}"], "ideas": [f"- {IDEA}{stop}"]}


def test_a_doubtful_line_stays_alone():
    filed = file(f"{TASK}\nhmm ok")
    assert (filed.places, filed.plan.partial[0].lines) == ({"actions": [f"- [ ] {TASK}"]}, (1,))


def test_a_sentence_is_not_parted_from_what_it_points_to():
    assert len(file(f"{FACT}. Call the plumber about it tomorrow.").plan.entries) <= 1


def test_a_wrapped_line_is_one_jotting():
    places = file("Call the plumber about the\nleak tomorrow").places
    assert places == {"actions": ["- [ ] Call the plumber about the", "  leak tomorrow"]}


@pytest.mark.parametrize(
    "block",
    [
        "ok",
        "hmm, whatever",
        "asdf qwer zxcv",
        "Sent from my phone",
        "domani devo chiamare il muratore",
        "Позвонить сантехнику завтра",
        "明日 配管工に電話する",
        f"> {TASK}",
        f"ChatGPT: {TASK}",
        "| room | cost |\n|---|---|\n| hall | 400 |",
        pytest.param(f"{FACT} and " * 20, id="long line"),
        pytest.param(f"{FACT}.\n" * 70, id="long block"),
    ],
)
def test_what_is_not_a_short_jotting_in_a_known_language_stays(block):
    assert "`todo:`" in why_it_stays(block)


def test_an_assistants_advice_in_a_short_chat_is_not_made_a_task():
    filed = file(f"ChatGPT said:\n\nHere is a plan.\n\n- {TASK}\n- Book the roofer today\n- [ ] grout\n\n{FACT}")
    assert filed.places == {"actions": ["- [ ] grout"], "context": [f"- {FACT}"]}
    assert "advice" in filed.plan.stays[-1].reason


def test_a_paste_stays_marks_and_all():
    turn = f"User: {FACT}\n\nAssistant: here is a plan.\n\n{TASK}\n\ntodo: grout\n\n@garden prune\n\n"
    filed = file(f"{turn * 20}---\n\ntodo: sweep")
    assert filed.places == {"actions": ["- [ ] sweep"]}
    assert len(filed.plan.stays) == 100
    assert all("paste" in stay.reason for stay in filed.plan.stays)


@pytest.mark.parametrize(
    ("block", "heading"),
    [
        ("todo: paint the kitchen", "Kitchen"),
        ("todo: seal the kitchen floors", "Kitchen floor"),
        ("todo: clear the gutter", "Roof and gutters"),
        ("todo: devis electricite", "Électricité"),
        ("Call the roofer about the gutters tomorrow", "Roof and gutters"),
        ("todo: sweep the floor", None),
        ("todo: check the kitchen and the roof", None),
        ("todo: get it done", None),
        ("todo: read https://example.org/kitchen", None),
        ("idea: a green kitchen", None),
        ("decided: new rules for agents", None),
    ],
)
def test_a_heading_is_used_only_when_the_block_plainly_names_it(block, heading):
    titles = ("Kitchen", "Kitchen floor", "Roof and gutters", "Électricité", "Done")
    body = "## Actions\n" + "".join(f"### {title}\n- [ ] measure\n" for title in titles)
    (entry,) = file(block, f"{body}## Context\n### Rules for agents\n- Be brief.\n").plan.entries
    assert entry.heading == heading


def test_an_entry_lands_under_its_heading():
    places = file("todo: paint the kitchen", "## Actions\n### Kitchen\n- [ ] measure\n### Hall\n- [ ] sand\n").places
    assert places["actions/Kitchen"] == ["- [ ] measure", "- [ ] paint the kitchen"]


_PIECES = [TASK, FACT, IDEA, "todo: ", "idée : ", "decided: ", "- ", "- [ ] ", "- [x] ", "1. ", "@garden ", "@house "]
_PIECES += ["\n", "\n", "\n\n", "  ", ". ", ":", " 12 000 €", " 3 mars", " #tag", " [[a b]]", " https://example.org/1"]
_PIECES += ["`x`", "```", "# ", "> ", "%%", "<!--", "-->", "===", "|"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_PIECES), min_size=1, max_size=10).map("".join))
def test_any_plan_passes_the_gates_and_keeps_the_words(incoming):
    filed = file(incoming)
    if not (filed.plan.stays or filed.plan.transfers) and filed.plan.entries:
        written = "\n".join(line for lines in filed.places.values() for line in lines)
        blocks = parse_note(f"---\nstatus: a\n---\n## Incoming\n\n{incoming}\n".encode(), Titles()).blocks
        assert all(text in written for text in (TASK, FACT, IDEA) if any(text in block.text for block in blocks))


@pytest.mark.parametrize(("opening", "unit"), [("", "a"), ("", "[["), ("- ", " "), ("[a](", "("), ("x", " \t")])
def test_a_megabyte_line_stays(opening, unit):
    blocks = (RequestBlock("b1", "2026-03-01", f"{opening}{unit * (2**20 // len(unit))}x"),)
    request = Request(protocol=PROTOCOL, task="distill", theme="house", rules="", themes=(), items=(), blocks=blocks)
    assert [stay.block for stay in plan_for(request).stays] == ["b1"]


@pytest.fixture
def missing_weights(monkeypatch):
    monkeypatch.setattr(guesser, "WEIGHTS_FILE", "absent.bin")
    guesser.Guesser.load.cache_clear()


@pytest.mark.usefixtures("missing_weights")
def test_the_weights_are_read_only_for_a_guess():
    assert file("todo: grout\n\n@garden prune").plan.leaving() == ["b1", "b2"]
    assert why_it_stays(TASK, guess=False)
    assert why_it_stays("```\ncode\n```")
    with pytest.raises(EngineError, match="guess = false"):
        file(TASK)


def test_guessing_imports_no_numerical_library():
    script = (
        "import sys, harnessd.engines.builtin.engine as engine\n"
        f"print(engine.Learner([]).section({TASK!r}), *{{'numpy', 'scipy', 'sklearn'}} & sys.modules.keys())"
    )
    repository = Path(__file__).parents[2]
    result = subprocess.run([sys.executable, "-c", script], cwd=repository, capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["actions"]
