"""A fresh call checks that statements survive, before anything is committed."""

import json

import pytest

from tests.engines.plans import LOGGED_OUT, NO_PLAN, VERIFYING, entry, filing, tasks_of, verdicts
from tests.engines.simulation import HOUR, Simulation
from tests.kit.harness import append, incoming, note_text, read

DRAFT = "replace the fence if the landlord agrees"
UNFAITHFUL, FAITHFUL = filing("Replace the fence."), filing("Replace the fence, if the landlord agrees.")
OLD_ITEM = "- The fence is cedar. Our neighbour painted it last spring."


def transcript(turns):
    filler = "and then the talk went on about the hedge, the gate and the gravel path for a while"
    return "\n\n".join(f"{('User', 'Assistant')[turn % 2]}: turn {turn}, {filler}" for turn in range(turns))


def checked(engine):
    return [[check["id"] for check in request["checks"]] for request in engine.requests("verify")]


AUTO = {
    "a rewording": ({}, FAITHFUL, True),
    "a merge": ({"incoming": "oak\n\nash"}, {"entries": [entry("oak\nash") | {"blocks": ["b1", "b2"]}]}, True),
    "a split": ({"incoming": "oak, ash"}, {"entries": [entry("oak"), entry("ash")]}, True),
    "a replacement in own words": ({"context": OLD_ITEM}, filing(DRAFT, replaces=["i1"]), True),
    "a detail in own words": ({"context": OLD_ITEM}, filing(DRAFT, append_to="i1"), True),
    "a new heading": ({}, filing(DRAFT, heading="Agreed"), True),
    "a mark": ({}, filing(DRAFT, mark="decision"), True),
    "a dropped mark": ({"incoming": "idea: oak"}, filing("oak"), True),
    "a dropped checkbox": ({"incoming": "- [ ] oak"}, filing("oak"), True),
    "a cover": ({"context": OLD_ITEM}, {"covered": [{"block": "b1", "item": "i1"}]}, True),
    "a tick": ({"actions": "- [ ] Fence."}, {"done": [{"block": "b1", "item": "i1"}]}, True),
    "noise": ({"incoming": "ok thanks"}, {"noise": ["b1"]}, True),
    "a paste, word for word": ({"incoming": transcript(24)}, None, True),
    "own words": ({}, filing(DRAFT), False),
    "own words, in private": ({"header": "privacy: zdr"}, filing(DRAFT), False),
    "own words, less their mark": ({"incoming": "todo: oak"}, filing("oak", section="actions"), False),
    "own words, under a heading": ({"context": "### Fence\n- Old."}, filing(DRAFT, heading="Fence"), False),
    "a block that stays": ({}, {"stays": [{"block": "b1"}]}, False),
}


@pytest.mark.parametrize("case", AUTO)
def test_auto_checks_all_that_is_not_the_persons_own_words_in_one_call(harness, case):
    parts, plan, is_checked = AUTO[case]
    engine = harness.engine(tasks=VERIFYING, privacy="zdr")
    engine.answers(*[plan] if plan else [])
    harness.theme(**{"incoming": DRAFT} | parts)
    assert harness.run("distill").code == 0
    assert tasks_of(engine) == (VERIFYING if is_checked else ["distill"])


@pytest.mark.parametrize(
    ("settings", "plan", "tasks"),
    [
        ({"verify": "always", "tasks": VERIFYING}, FAITHFUL, VERIFYING),
        ({"verify": "never", "tasks": VERIFYING}, {"noise": ["b1"]}, ["distill"]),
        ({}, {"noise": ["b1"]}, ["distill"]),
    ],
    ids=["always", "never", "not-among-its-tasks"],
)
def test_the_settings_overrule_auto(harness, settings, plan, tasks):
    engine = harness.engine(**settings)
    engine.answers(plan)
    note = harness.theme(incoming=DRAFT)
    harness.run("distill")
    assert (tasks_of(engine), incoming(note)) == (tasks, "")


def test_another_engine_checks_and_sees_the_source_the_result_and_its_status(harness):
    checker = harness.engine("checker", default=False, tasks=["verify"])
    mine = harness.engine(verify_with="checker")
    mine.answers(filing("Replace the fence.", section="actions", replaces=["i1"]))
    harness.theme(context=OLD_ITEM, incoming=DRAFT)

    harness.run("distill")

    [request] = checker.requests()
    assert tasks_of(mine) == ["distill"]
    assert request["checks"] == [
        {"id": "b1", "source": DRAFT, "replaced": [OLD_ITEM], "result": ["Replace the fence."], "filed_in": ["actions"]}
    ]


def test_a_block_covered_by_an_item_that_leaves_is_checked_against_its_successor(harness):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    engine.answers(filing("The fence is oak.", replaces=["i1"]) | {"covered": [{"block": "b2", "item": "i1"}]})
    harness.theme(context=OLD_ITEM, incoming="it is oak\n\nthe neighbour painted it")
    harness.run("distill")
    assert engine.requests("verify")[0]["checks"][1]["result"] == ["The fence is oak."]


def test_a_block_that_partly_repeats_an_item_is_checked_against_its_entry_and_that_item(harness):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers(filing("The gate is oak.") | {"covered": [{"block": "b1", "item": "i1"}]})
    note = harness.theme(context=OLD_ITEM, incoming="fence cedar, gate oak")
    harness.run("distill")
    assert engine.requests("verify")[0]["checks"][0]["result"] == ["The gate is oak.", OLD_ITEM]
    assert read(note) == note_text(context=f"{OLD_ITEM}\n- The gate is oak.")


def test_a_refusal_earns_one_repair_which_is_checked_too(harness):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    engine.answers(UNFAITHFUL, FAITHFUL)
    engine.answers(verdicts(refused=["b1"]), verdicts(passed=["b1"]), task="verify")
    note = harness.theme(incoming=DRAFT)

    assert harness.run("distill").code == 0

    assert tasks_of(engine) == VERIFYING * 2
    assert "the condition is gone" in engine.requests("distill")[1]["problems"][0]
    assert "if the landlord agrees." in read(note) and incoming(note) == ""


def test_a_block_refused_twice_is_filed_in_its_own_words_and_what_passed_is_not_checked_again(harness):
    engine = harness.engine(tasks=VERIFYING)
    first = {"entries": [entry("Replace the fence."), entry("The soil is clay.", "b2")]}
    engine.answers(first, {"entries": [entry("Replace it."), entry("The soil is sand.", "b2")]})
    engine.answers(verdicts(refused=["b1"], passed=["b2"]), task="verify")
    note = harness.theme(incoming=f"{DRAFT}\n\nclay soil")

    result = harness.run("distill")
    harness.run("distill")

    assert "the condition is gone" in result.out
    assert read(note) == note_text(context=f"- {DRAFT}\n- The soil is clay.")
    assert (tasks_of(engine), checked(engine)) == (VERIFYING * 2, [["b1", "b2"], ["b1"]])


def test_a_refused_wording_gets_no_second_opinion(harness):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers(UNFAITHFUL)
    engine.answers(verdicts(refused=["b1"]), verdicts(passed=["b1"]), task="verify")
    note = harness.theme(incoming=DRAFT)
    harness.run("distill")
    assert read(note) == note_text(context=f"- {DRAFT}")


@pytest.mark.parametrize(
    "plan", [filing("Dig a pond.", section="actions", mark="decision"), {"noise": ["b1"]}], ids=str
)
def test_own_words_go_to_the_section_that_the_verifier_names(harness, plan):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers(plan)
    engine.answers({"verdicts": [{"id": "b1", "ok": False, "section": "ideas"}]}, task="verify")
    note = harness.theme(incoming="maybe a pond")
    harness.run("distill")
    assert read(note) == note_text(ideas="- maybe a pond")


RENT = filing("Rent is £950, up £50.", replaces=["i1"])


@pytest.mark.parametrize("settings", [{"tasks": VERIFYING}, {}, {"wording": "verbatim"}], ids=str)
def test_own_words_that_were_to_replace_an_item_stand_beside_it_with_a_warning(harness, settings):
    engine = harness.engine(**settings)
    engine.answers(RENT)
    engine.answers(verdicts(refused=["b1"]), task="verify")
    note = harness.theme(context="- Rent is £900.\n- Pets are fine.", incoming="rent now 950")
    assert harness.run("distill", "--json").json["notes"][0]["decisions"] == 1
    context = "- Rent is £900.\n- ⚠ rent now 950 (may replace “Rent is £900”)\n- Pets are fine."
    assert read(note) == note_text(context=context)


@pytest.mark.parametrize("tasks", [VERIFYING, ["distill"]], ids=["by-the-verifier", "by-a-gate"])
def test_a_repair_request_shows_the_entry_that_was_refused(harness, tasks):
    engine = harness.engine(tasks=tasks)
    engine.answers(RENT)
    engine.answers(verdicts(refused=["b1"], problem="'50' is a sum"), task="verify")
    harness.theme(context="- Rent is £900.", incoming="rent now 950")
    harness.run("distill")
    [problem] = engine.requests("distill")[1]["problems"]
    assert "'50'" in problem and json.loads(problem.partition("Refused: ")[2]) == RENT


def test_a_figure_that_does_not_match_is_a_question_with_the_item_that_bears_on_it(harness):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers(filing("The florist quoted £950."))
    harness.theme(context="- The venue is a barn.\n- The budget is £9,000.", incoming="florist 950 for 2 arches")
    harness.run("distill")
    [check] = engine.requests("verify")[0]["checks"]
    added, lost = check["questions"]
    assert "'£'" in added and "'2'" in lost and check["context"] == ["- The budget is £9,000."]


@pytest.mark.parametrize(
    "text",
    ["I can't help with that.", "I’m sorry, pills are for a doctor.", "Je ne peux pas vous aider.", "Lo siento."],
)
@pytest.mark.parametrize("tasks", [VERIFYING, ["distill"]], ids=["with-a-lax-verifier", "with-none"])
def test_a_refusal_is_never_an_entry(harness, tasks, text):
    harness.engine(tasks=tasks).answers(filing(text))
    note = harness.theme(incoming="pills make me dizzy")
    harness.run("distill")
    assert read(note) == note_text(context="- pills make me dizzy")


def test_the_persons_own_apology_may_be_reworded(harness):
    harness.engine().answers(filing("I can't help with the move."))
    note = harness.theme(incoming="cant help w the move")
    harness.run("distill")
    assert read(note) == note_text(context="- I can't help with the move.")


@pytest.mark.parametrize("trouble", ["down", "slow", "over-budget"])
def test_a_verifier_that_cannot_answer_lets_nothing_in_and_loses_nothing(harness, trouble):
    checker = harness.engine("checker", default=False, tasks=["verify"], timeout_seconds=0.2)
    checker.answers({"sleep": 30} if trouble == "slow" else LOGGED_OUT, task="verify")
    harness.engine(verify_with="checker").answers(FAITHFUL)
    harness.configure(limits={"calls_per_day": 1 if trouble == "over-budget" else 9})
    harness.theme(incoming=DRAFT)
    before = harness.snapshot()
    assert harness.run("distill").code == (75 if trouble == "over-budget" else 1)
    assert harness.snapshot() == before


@pytest.mark.parametrize("reply", [NO_PLAN, verdicts(), verdicts(passed=["b9"])], ids=str)
def test_no_verdict_is_no_approval(harness, reply):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    engine.answers({"entries": [entry("Replace the fence."), entry("clay soil", "b2")]})
    engine.answers(reply, task="verify")
    note = harness.theme(incoming=f"{DRAFT}\n\nclay soil")
    harness.run("distill")
    assert incoming(note) == DRAFT, "only the writer's own words need no approval"


def test_while_the_verifier_is_down_nothing_is_written_and_the_plan_is_paid_for_once(harness):
    checker = harness.engine("checker", default=False, tasks=["verify"])
    checker.answers(LOGGED_OUT, LOGGED_OUT, verdicts(passed=["b1"]), task="verify")
    mine = harness.engine(verify="always", verify_with="checker")
    mine.answers(FAITHFUL)
    note = harness.theme(incoming=DRAFT)
    before = harness.snapshot()

    daemon = Simulation(harness).run(5)
    assert "'checker' is logged out" in daemon.note("garden")["detail"]
    assert harness.snapshot() == before
    daemon.run(60)

    assert (incoming(note), len(mine.requests()), len(checker.requests())) == ("", 1, 3)


def test_every_block_of_a_large_batch_is_checked(harness):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers({"entries": [entry(f"Bed {number}.", f"b{number}") for number in range(1, 61)]})
    harness.theme(incoming="\n\n".join(f"bed {number}" for number in range(1, 61)))
    harness.run("distill")
    assert checked(engine) == [[f"b{number}" for number in range(1, 61)]]


SUMMARY = {"entries": [entry("The hedge goes.", "b2"), entry("The gate stays.", "b9")]}
SUMMARY["noise"] = [f"b{number}" for number in range(1, 41) if number not in (2, 9)]


@pytest.mark.parametrize("is_faithful", [True, False])
def test_a_paste_is_checked_whole_against_all_that_was_kept_and_stands_or_falls_whole(harness, is_faithful):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers(SUMMARY)
    engine.answers(verdicts(**{"passed" if is_faithful else "refused": ["b1"]}), task="verify")
    note = harness.theme(incoming=transcript(40))
    harness.run("distill")
    [check] = engine.requests("verify")[0]["checks"]
    assert (check["source"], check["result"]) == (transcript(40), ["The hedge goes.", "The gate stays."])
    assert incoming(note) == ("" if is_faithful else transcript(40))


def test_a_paste_too_long_for_the_verifier_is_checked_in_parts_that_leave_nothing_out(harness):
    checker = harness.engine("checker", default=False, tasks=["verify"], max_input_chars=3000)
    harness.engine(verify_with="checker").answers(SUMMARY)
    note = harness.theme(incoming=transcript(40))
    harness.run("distill")
    parts = [check for request in checker.requests() for check in request["checks"]]
    assert len(checker.requests()) > 1 and "The gate stays." in parts[-1]["context"]
    assert ("\n\n".join(check["source"] for check in parts), incoming(note)) == (transcript(40), "")


def fail_in_turn(harness, daemon, engine, outcomes):
    for name, is_faithful in outcomes:
        engine.answers(verdicts(**{"passed" if is_faithful else "refused": ["b1"]}), task="verify")
        append(harness.root / name / f"{name}.md", f"{DRAFT}\n")
        daemon.run()


@pytest.fixture
def unfaithful(harness):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    engine.answers(UNFAITHFUL)
    for name in "abcd":
        harness.theme(name)
    return engine


def test_three_themes_failing_in_a_row_pause_the_daemon_until_it_is_resumed(harness, unfaithful):
    daemon = Simulation(harness)
    fail_in_turn(harness, daemon, unfaithful, [("a", False), ("b", False), ("c", False)])
    calls = len(unfaithful.requests())
    assert [title for title, _ in daemon.notices] == ["harnessd has paused"]

    daemon.restart()
    fail_in_turn(harness, daemon, unfaithful, [("d", True)])
    daemon.run(HOUR)
    assert (daemon.controller.state, len(unfaithful.requests())) == ("paused", calls)

    harness.run("resume")
    daemon.restart()
    assert (daemon.run().controller.state, daemon.note("d")) == ("watching", {})


@pytest.mark.parametrize(
    "outcomes",
    [[("a", False), ("b", False), ("c", True), ("d", False)], [("a", False)] * 3],
    ids=["a-success-between", "one-theme-thrice"],
)
def test_failures_that_are_not_three_themes_in_a_row_do_not_pause_it(harness, unfaithful, outcomes):
    daemon = Simulation(harness)
    fail_in_turn(harness, daemon, unfaithful, outcomes)
    assert (daemon.controller.state, len(daemon.passes)) == ("watching", len(outcomes))
