"""Invention and Loss compare values, not spellings: fair rewordings pass, and errors do not."""

from pathlib import Path

import pytest

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.plan.gates import check_plan
from harnessd.plan.request import Draft, Items, Neighbours, build_batch
from harnessd.plan.schema import Entry, Plan
from tests.kit.harness import note_text


def cases(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [line.replace("⏎", "\n").split(" => ") for line in lines if line and not line.startswith("//")]


def problems(draft, entry):
    note = parse_note(note_text(incoming=draft).encode(), Titles())
    drafts = [Draft(block, "2026-12-25") for block in note.blocks]
    batch = build_batch("garden", Items(note), drafts, Neighbours(), 60000)
    return check_plan(Plan((Entry("context", entry, tuple(batch.blocks)),)), batch, lambda *_: True)


@pytest.mark.parametrize(("draft", "entry"), cases("fair.txt"))
def test_a_fair_rewording_passes(draft, entry):
    assert [str(problem) for problem in problems(draft, entry)] == []


@pytest.mark.parametrize(("draft", "entry", "gate"), cases("unfair.txt"))
def test_an_error_is_refused(draft, entry, gate):
    assert gate in {problem.gate for problem in problems(draft, entry)}


def test_the_writers_own_words_always_pass():
    texts = [text for name in ("fair.txt", "unfair.txt") for case in cases(name) for text in case[:2]]
    assert [text for text in texts if problems(text, text)] == []
