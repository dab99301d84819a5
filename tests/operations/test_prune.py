import pytest

from harnessd.operations.prune import prune
from harnessd.workspace import RunOptions, Workspace
from tests.kit.harness import ALL_TASKS, read

REPEATS = "- The shed is 3 m wide.\n- Soil is clay.\n- Our shed: 3 m wide, in larch."
MERGE = {"section": "context", "text": "The shed is 3 m wide, in larch.", "replaces": ["i1", "i3"]}


@pytest.fixture
def engine(harness):
    return harness.engine(tasks=ALL_TASKS)


def test_builtin_retires_ticked_tasks_and_exact_repeats_only(harness):
    actions = "- [x] dig\n- [ ] old: sow, since 2019\n- [x] plant\n  - [ ] water it"
    file = harness.theme(actions=actions, context="- Soil is clay.\n- Soil is clay.\n### Front\n- Soil is clay.")
    before = read(file)

    assert "2 items moved to the trash" in harness.run("prune", "garden", "--yes").out

    assert read(file) == before.replace("- [x] dig\n", "").replace("- Soil is clay.\n", "", 1)
    assert "- [x] dig\n" in harness.trashed()


def test_a_merge_is_verified_by_a_fresh_call_and_a_second_prune_calls_nothing(harness, engine):
    engine.answers({"entries": [MERGE], "moves": [{"item": "i2", "heading": "Ground"}]}, task="prune")
    file = harness.theme(context=REPEATS)

    harness.run("prune", "garden", "--yes")
    harness.run("prune", "garden", "--yes")

    assert "## Context\n- The shed is 3 m wide, in larch.\n\n### Ground\n- Soil is clay.\n" in read(file)
    assert "- Our shed: 3 m wide, in larch.\n" in harness.trashed()
    assert [request["task"] for request in engine.requests()] == ["prune", "verify"]


def test_a_change_that_the_verifier_refuses_is_not_made(harness, engine):
    engine.answers({"entries": [MERGE]}, task="prune")
    engine.answers({"verdicts": [{"id": "c1", "ok": False, "problem": "it drops the owner"}]}, task="verify")
    harness.theme(context=REPEATS)
    before = harness.snapshot()

    assert "left as it is" in harness.run("prune", "garden", "--yes").out

    assert harness.snapshot() == before


@pytest.mark.parametrize(
    "plan",
    [
        {"retired": [{"item": "i2"}]},
        {"retired": [{"item": "i1", "because": "i3"}]},
        {"retired": [{"item": "i4", "because": "i3"}]},
        {"retired": [{"item": "i5", "because": "i3"}]},
        {"entries": [{"section": "actions", "text": "Choose wood or tile.", "replaces": ["i1"]}]},
        {"entries": [{"section": "context", "text": "The budget is 50k.", "replaces": ["i3", "i4"]}]},
        {"entries": [{"section": "context", "text": "The budget is 40k.", "replaces": ["i3", "i4"]}]},
        {"moves": [{"item": "i3", "heading": "Rules for agents"}]},
    ],
)
def test_the_gates_keep_open_tasks_contradictions_figures_and_rules(harness, engine, plan):
    engine.answers(plan, task="prune")
    context = "- Budget 40k.\n- Old budget 30k.\n### Rules for agents\n- Write briefly."
    harness.theme(actions="- [ ] ⚠ Wood or tile?\n- [ ] old task from 2019", context=context)
    before = harness.snapshot()

    assert "Left as it is" in harness.run("prune", "garden", "--yes").out

    assert harness.snapshot() == before


def test_a_heading_outlives_its_last_item(harness):
    file = harness.theme(actions="### Spring\n- [x] dig")

    harness.run("prune", "garden", "--yes")

    assert "### Spring\n" in read(file) and "dig" not in read(file)


def test_a_private_theme_is_not_sent_to_a_cloud_engine(harness, engine):
    harness.theme(header="privacy: local", context=REPEATS)

    assert harness.run("prune", "garden", "--yes").code == 75

    assert engine.requests() == []


def test_the_same_words_in_another_list_are_no_repeat(harness):
    harness.theme(context="Room A:\n- paint\n\nRoom B:\n- paint\n\nRoom A:\n- tile")
    before = harness.snapshot()

    harness.run("prune", "garden", "--yes")

    assert harness.snapshot() == before


def test_the_schedule_does_not_redo_a_prune_that_was_undone(harness):
    file = harness.theme(actions="- [x] dig")
    harness.run("prune", "garden", "--yes"), harness.run("undo", "--yes")
    workspace = Workspace(harness.config)
    tree = workspace.surveyor.survey()

    prune(workspace, tree, tree.one("garden"), RunOptions(explicitly=False))
    assert "dig" in read(file)

    harness.run("prune", "garden", "--yes")
    assert "dig" not in read(file)
