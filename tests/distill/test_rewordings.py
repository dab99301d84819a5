"""Promise 11 on labelled plans: fair ones land as the engine worded them, and careless ones never do."""

import json
from importlib.resources import files

import pytest

from tests.engines.plans import VERIFYING, tasks_of, verdicts
from tests.kit.harness import incoming, read

ROWS = [json.loads(line) for line in (files("harnessd.evaluation") / "rewordings.jsonl").read_bytes().splitlines()]


def replayed(harness, row):
    """With a verifier that is always right."""
    harness.configure(relative_dates=None)
    engine = harness.engine(tasks=VERIFYING)
    engine.answers(row["plan"])
    engine.answers(verdicts(**{"passed" if row["fair"] else "refused": ["b1", "b2"]}), task="verify")
    parts = {"actions": "- [ ] Submit the permit.", "ideas": "- Reuse the oak boards."}
    note = harness.theme(context=row["context"], incoming=row["draft"], **parts)
    assert harness.run("distill").code == 0
    return engine, note


@pytest.mark.parametrize("row", [row for row in ROWS if row["fair"]], ids=lambda row: row["id"])
def test_a_fair_plan_lands_in_its_own_wording_after_two_calls(harness, row):
    engine, note = replayed(harness, row)
    assert all(entry["text"] in read(note) for entry in row["plan"]["entries"])
    assert (tasks_of(engine), incoming(note)) == (VERIFYING, "")


@pytest.mark.parametrize("row", [row for row in ROWS if not row["fair"]], ids=lambda row: row["id"])
def test_a_careless_plan_changes_nothing_and_the_drafts_words_stay_in_the_note(harness, row):
    _, note = replayed(harness, row)
    assert not any(entry["text"] in read(note) for entry in row["plan"].get("entries", []))
    assert all(line in read(note) for line in (*row["context"].splitlines(), row["draft"]))
