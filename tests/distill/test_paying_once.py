"""Nothing unchanged is paid for again, and no note takes the day's budget from the others."""

import sys
from collections import Counter

import pytest

from tests.engines.plans import NO_PLAN, tasks_of
from tests.engines.simulation import DAY, MINUTE, Simulation
from tests.kit.harness import append, incoming, read

PRUNING = ["distill", "verify", "prune"]
RETIRING = {"retired": [{"item": "i1"}]}


def calls_by_theme(engine):
    return Counter(request["theme"] for request in engine.requests())


@pytest.fixture
def pruner(harness):
    harness.configure(schedule={"prune": "* * * * *"})
    return harness.engine(tasks=PRUNING)


@pytest.mark.parametrize("answer", [NO_PLAN, {"exit": 3}], ids=["no plan", "crash"])
def test_a_scheduled_prune_that_fails_twice_waits_for_the_items_to_change(harness, pruner, answer):
    pruner.answers(answer, task="prune")
    note = harness.theme(actions="- [x] dig")
    daemon = Simulation(harness).run(10 * MINUTE)
    append(note, "\n")
    daemon.restart()
    daemon.run(10 * MINUTE)
    assert tasks_of(pruner) == ["prune", "prune"]

    pruner.answers(RETIRING, task="prune")
    harness.theme(actions="- [x] dig\n- [ ] sow")
    daemon.run(2 * MINUTE)
    assert "dig" not in read(note)


def test_a_prune_that_is_asked_for_is_tried_whatever_became_of_the_scheduled_one(harness, pruner):
    pruner.answers(NO_PLAN, NO_PLAN, RETIRING, task="prune")
    note = harness.theme(actions="- [x] dig")
    Simulation(harness).run(3 * MINUTE)
    assert harness.run("prune", "garden", "--yes").code == 0
    assert "dig" not in read(note)


def test_a_checked_prune_waits_for_a_hold_and_is_not_paid_twice(harness, pruner):
    pruner.answers(RETIRING, task="prune")
    note, block = harness.theme(actions="- [x] dig\n- [ ] sow"), harness.write("block", "")
    harness.configure(hooks={"before_write": [sys.executable, "-c", "import os; exit(os.path.exists('block'))"]})
    daemon = Simulation(harness).run(MINUTE + 1)
    assert daemon.note("garden")["reason"] == "hook-failed"

    block.unlink()
    append(note, "\n")
    daemon.run(5 * MINUTE)
    assert ("dig" in read(note), tasks_of(pruner)) == (False, ["prune", "verify"])


def test_a_change_to_incoming_buys_no_second_prune(harness, pruner):
    pruner.answers({}, task="prune")
    note = harness.theme(context="- The plot faces south.")
    daemon = Simulation(harness).run(2 * MINUTE)
    for _ in range(3):
        append(note, "\n")
        daemon.run(2 * MINUTE)
    assert tasks_of(pruner) == ["prune"]


def test_new_themes_cost_one_round_in_all_and_then_only_the_blocks_that_name_them(harness):
    engine = harness.engine()
    engine.answers({"stays": [{"block": "b1"}]})
    drafts = {"one": "this fits nowhere", "two": "neither does this", "three": "the kayaks need new ropes"}
    for name, draft in drafts.items():
        harness.theme(name, incoming=draft)
    harness.run("distill")
    for name in ("piano", "boat", "the taxes"):
        harness.theme(name)
        harness.run("distill")
    assert calls_by_theme(engine) == dict.fromkeys(drafts, 2)
    assert harness.status("one")["state"] == "waiting"

    harness.theme("kayak")
    harness.run("distill")
    assert calls_by_theme(engine) == {"one": 2, "two": 2, "three": 3}
    harness.run("distill", "one", "--retry")
    assert calls_by_theme(engine)["one"] == 3


def test_backlogs_take_turns_and_leave_calls_for_a_later_note(harness):
    engine = harness.engine(max_input_chars=4000)
    harness.configure(limits={"calls_per_day": 10})
    backlog = "\n\n".join(f"draft {number} {'word ' * 99}end" for number in range(40))
    for name in ("aaa", "bbb", "ccc", "ddd"):
        harness.theme(name, incoming=backlog)
    last = harness.theme("zzz", incoming="one draft")

    result = harness.run("distill", "--json")

    assert calls_by_theme(engine) == {"aaa": 2, "bbb": 2, "ccc": 2, "ddd": 2, "zzz": 1}
    assert (result.code, incoming(last)) == (75, "")
    assert sorted(note["name"] for note in result.json["notes"]) == ["aaa", "bbb", "ccc", "ddd", "zzz"]
    assert harness.run("undo", "aaa", "--yes").code == 0
    assert incoming(harness.root / "aaa/aaa.md") == backlog


@pytest.mark.parametrize("answer", [None, NO_PLAN], ids=["a trickle", "a bad draft"])
def test_one_note_never_spends_the_day_even_before_another_has_a_draft(harness, answer):
    engine = harness.engine()
    engine.answers(*filter(None, [answer]))
    harness.configure(limits={"calls_per_day": 10})
    busy, other = harness.theme("aaa"), harness.theme("zzz")
    daemon = Simulation(harness)
    daemon.clock.start -= daemon.clock.now().hour * 3600
    for number in range(10):
        append(busy, f"\nline {number}\n")
        daemon.run(5)
    assert calls_by_theme(engine) == {"aaa": 5}
    assert "kept for the other notes" in daemon.note("aaa")["detail"]

    engine.answers()
    append(other, "one draft\n")
    daemon.run(5)
    assert incoming(other) == ""
    daemon.sleep(DAY)
    daemon.run(5 * MINUTE)
    assert "line 9" not in incoming(busy)


def test_the_only_theme_may_use_the_whole_day(harness):
    engine = harness.engine(max_input_chars=1000)
    harness.configure(limits={"calls_per_day": 6})
    harness.theme(incoming="\n\n".join(f"draft {number} {'word ' * 99}end" for number in range(9)))
    harness.run("distill")
    assert len(engine.requests()) == 6
