"""blocks, apply, ask and fresh-test."""

import json

import pytest

from tests.kit.harness import ALL_TASKS, append, incoming, read
from tests.kit.notes import entry

PLAN = {"entries": [entry("The budget is 45k.", replaces=["i1"])], "transfers": [{"block": "b2", "theme": "shed"}]}


@pytest.fixture
def note(harness):
    harness.theme("shed"), harness.theme("health", header="privacy: local")
    drafts = "budget is 45k now\n\noil the door\n\nwifi password: Tr0ub4dor&3\n\n@health rest more"
    return harness.theme(context="- Budget 40k.\n### Soil\n- Clay.", incoming=drafts)


def apply(harness, plan, *options):
    return harness.run("apply", "garden", "-", *options, stdin=json.dumps(plan))


def test_an_agents_plan_goes_through_the_gates_and_the_commit(harness, note):
    request = harness.run("blocks", "garden", "--json").json
    assert [block["text"] for block in request["blocks"]] == ["budget is 45k now", "oil the door"]
    assert "health" not in str(request) and request["more"] == 2

    assert apply(harness, PLAN | {"token": request["token"]}).code == 0

    assert "- The budget is 45k.\n" in read(note) and "- Budget 40k." in harness.trashed()
    assert incoming(harness.root / "shed/shed.md") == "oil the door"
    after = harness.snapshot()
    assert apply(harness, PLAN, "--token", request["token"]).code == 75 and harness.snapshot() == after


@pytest.mark.parametrize(
    ("plan", "gate"),
    [
        (PLAN | {"entries": [entry("The budget is 54k.")]}, "Invention"),
        (PLAN | {"transfers": []}, "Accounting"),
        (PLAN | {"transfers": [{"block": "b2", "theme": "health"}]}, "Accounting"),
        (PLAN | {"noise": ["b3"]}, "Accounting"),
    ],
)
def test_a_plan_with_a_problem_writes_nothing(harness, note, plan, gate):
    token, before = harness.run("blocks", "garden", "--json").json["token"], harness.snapshot()

    result = apply(harness, plan, "--token", token)

    assert result.code == 1 and gate in result.out and harness.snapshot() == before


def test_a_plan_needs_the_token_of_the_note_as_it_is_and_a_free_note(harness, note):
    token = harness.run("blocks", "garden", "--json").json["token"]
    assert apply(harness, PLAN).code == 2
    lock = harness.write("garden/garden.md.lock", "")
    assert apply(harness, PLAN, "--token", token).code == 75
    lock.unlink(), append(note, "\nlater\n")

    assert apply(harness, PLAN, "--token", token).code == 75
    assert harness.trashed() == ""


def test_ask_cites_sections_and_writes_nothing(harness, note):
    engine, before = harness.engine(tasks=ALL_TASKS), harness.snapshot()
    engine.answers({"answer": "Clay.", "cites": ["i9"]}, {"answer": "Clay.", "cites": ["i2", "b1"]}, task="ask")

    result = harness.run("ask", "garden", "what", "soil?")

    assert (result.code, result.out) == (0, "Clay.\nFrom: Context › Soil, line 11; Incoming, line 16.\n")
    assert "i9" in engine.requests()[1]["problems"][0] and harness.snapshot() == before
    assert "Tr0ub4dor" not in engine.heard() and "rest more" not in engine.heard()


def test_an_answer_that_keeps_citing_what_is_not_there_fails(harness, note):
    harness.engine(tasks=ALL_TASKS).answers({"answer": "Sand.", "cites": ["i9"]}, task="ask")

    result = harness.run("ask", "garden", "what soil?")

    assert result.code == 1 and "not in the note" in result.out


@pytest.mark.parametrize("words", [("ask", "health", "how am I?"), ("fresh-test", "health")])
def test_a_private_theme_is_not_asked_of_a_cloud_engine(harness, note, words):
    engine = harness.engine(tasks=ALL_TASKS)

    assert harness.run(*words).code == 75 and engine.requests() == []


def test_the_fresh_test_says_what_the_note_cannot_answer(harness, note):
    answers = {"purpose": {"answer": "A guess."}, "state": {"answer": "40k.", "cites": ["i1"]}}
    harness.engine(tasks=ALL_TASKS).answers(answers, task="fresh-test")

    result = harness.run("fresh-test", "garden", "--json")

    assert (result.code, result.json["unanswered"]) == (1, ["purpose", "decisions"])


def test_with_builtin_the_fresh_test_goes_by_shape_and_ask_says_it_cannot(harness, note):
    report = harness.run("fresh-test", "garden", "--json").json

    assert (report["by"], report["unanswered"]) == ("shape", ["decisions"])
    assert "builtin engine cannot" in harness.run("ask", "garden", "what soil?").err
