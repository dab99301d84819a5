"""A fresh call checks that statements survive, before anything is committed."""

import pytest

from tests.engines.plans import LOGGED_OUT, NO_PLAN, VERIFYING, entry, filing, tasks_of, verdicts
from tests.engines.simulation import HOUR, Simulation
from tests.kit.harness import append, incoming, read

DRAFT = "replace the fence if the landlord agrees"
UNFAITHFUL, FAITHFUL = filing("Replace the fence."), filing("Replace the fence, if the landlord agrees.")
OLD_ITEM = "- The fence is cedar. Our neighbour painted it last spring."


def transcript(turns):
    filler = "and then the talk went on about the hedge, the gate and the gravel path for a while"
    return "\n\n".join(f"{('User', 'Assistant')[turn % 2]}: turn {turn}, {filler}" for turn in range(turns))


def checked(engine):
    return [[check["id"] for check in request["checks"]] for request in engine.requests("verify")]


@pytest.mark.parametrize(
    ("parts", "plan", "is_checked"),
    [
        ({}, FAITHFUL, False),
        ({"header": "privacy: zdr"}, FAITHFUL, True),
        ({"header": "privacy: zdr"}, filing(DRAFT), True),
        ({"incoming": "ok thanks"}, {"noise": ["b1"]}, True),
        ({"context": OLD_ITEM}, filing("The cedar fence goes if the landlord agrees.", replaces=["i1"]), True),
        ({"context": "- Fence: 12 m.", "incoming": "14 m now"}, filing("Fence: 14 m.", replaces=["i1"]), False),
        ({"incoming": transcript(24)}, None, True),
        ({"header": "privacy: zdr"}, {"stays": [{"block": "b1"}]}, False),
    ],
    ids=["routine", "private", "own-words", "noise", "drops-a-sentence", "changes-a-figure", "paste", "stays"],
)
def test_auto_checks_what_is_risky_and_nothing_else(harness, parts, plan, is_checked):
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


def test_a_refusal_earns_one_repair_which_is_checked_too(harness):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    engine.answers(UNFAITHFUL, FAITHFUL)
    engine.answers(verdicts(refused=["b1"]), verdicts(passed=["b1"]), task="verify")
    note = harness.theme(incoming=DRAFT)

    assert harness.run("distill").code == 0

    assert tasks_of(engine) == VERIFYING * 2
    assert "the condition is gone" in engine.requests("distill")[1]["problems"][0]
    assert "if the landlord agrees." in read(note) and incoming(note) == ""


def test_a_block_refused_twice_stays_the_rest_goes_ahead_and_nothing_is_asked_again(harness):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    engine.answers({"entries": [entry("Replace the fence."), entry("The soil is clay.", "b2")]})
    engine.answers(verdicts(refused=["b1"], passed=["b2"]), task="verify")
    note = harness.theme(incoming=f"{DRAFT}\n\nclay soil")

    result = harness.run("distill")
    harness.run("distill")

    assert "the condition is gone" in result.out
    assert (incoming(note), tasks_of(engine)) == (DRAFT, VERIFYING * 2)
    assert "The soil is clay." in read(note) and "Replace the fence." not in read(note)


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


def test_a_large_volume_is_sampled_one_block_in_ten(harness):
    engine = harness.engine(tasks=VERIFYING)
    note = harness.theme(incoming=transcript(40))
    harness.run("distill")
    assert (checked(engine), incoming(note)) == ([["b1", "b11", "b21", "b31"]], "")


@pytest.mark.parametrize("second", [[], ["b11"], ["b26"]], ids=["mended", "not-mended", "another-fault"])
def test_a_failed_sample_is_repaired_and_sampled_once_more_and_that_is_the_end(harness, second):
    engine = harness.engine(tasks=VERIFYING)
    everything = [f"b{number}" for number in range(1, 41)]
    rounds = (verdicts(passed=everything, refused=["b11"]), verdicts(passed=everything, refused=second))
    engine.answers(*rounds, task="verify")
    note = harness.theme(incoming=transcript(40))

    harness.run("distill")
    harness.run("distill")

    assert tasks_of(engine) == VERIFYING * 2
    assert checked(engine)[1] == ["b6", "b11", "b16", "b26", "b36"]
    assert incoming(note) == (transcript(40) if second else "")


def test_checks_too_many_for_the_verifier_go_in_several_calls(harness):
    checker = harness.engine("checker", default=False, tasks=["verify"], max_input_chars=3000)
    harness.engine(verify_with="checker")
    note = harness.theme(incoming=transcript(24))
    harness.run("distill")
    assert len(checked(checker)) > 1
    assert (sum(map(len, checked(checker))), incoming(note)) == (24, "")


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
