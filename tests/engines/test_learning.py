"""`builtin` learns from a note's items and from the lines that its owner moves, through the command line."""

import re

import pytest

from harnessd.engines.builtin import lessons
from harnessd.engines.builtin.guess import learning
from harnessd.engines.builtin.guess.learning import Learner
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.system.clock import Clock
from tests.kit.harness import append, eventually, incoming, note_text, read

WISH, OTHER_WISH = "buy a telescope", "buy a hammock"


@pytest.fixture(autouse=True)
def guessing(harness):
    harness.configure(engines={"builtin": {"guess": True}})


def filed(harness, file, line):
    """Jots the line and runs a pass. Returns its section, or None if it stayed."""
    append(file, f"\n{line}\n")
    harness.run("distill", file.stem)
    items = parse_note(file.read_bytes(), Titles()).items
    return next((item.section for item in items if item.text.strip().endswith(line)), None)


def delete(file, line):
    file.write_bytes(re.sub(f".*{re.escape(line)}\n", "", read(file)).encode())


def move(file, line, title, written=""):
    delete(file, line)
    file.write_bytes(read(file).replace(f"## {title}\n", f"## {title}\n- {written or line}\n").encode())


def corrected(harness, folder="wishes", **parts):
    """A theme in which a wish was filed as a task, and then moved to Ideas."""
    file = harness.theme(folder, **parts)
    assert filed(harness, file, WISH) == "actions"
    move(file, WISH, "Ideas")
    return file


@pytest.mark.parametrize(
    ("line", "guessed", "title", "written", "alike"),
    [
        (WISH, "actions", "Ideas", "Buy a telescope.", OTHER_WISH),
        ("flour running low", "actions", "Context", "", "rice running low"),
        ("rdv kiné mardi 10h", "context", "Actions", "[ ] rdv kiné mardi 10h", "rdv banque jeudi 14h"),
        (
            "elternabend dienstag 19 uhr",
            "context",
            "Actions",
            "[x] elternabend dienstag 19 uhr",
            "elternabend montag 18 uhr",
        ),
        ("llegó la factura del gas", "context", "Actions", "", "llegó la factura del taller"),
    ],
)
def test_a_corrected_mistake_is_not_made_again_even_once_the_line_is_gone(
    harness, line, guessed, title, written, alike
):
    file = harness.theme()
    assert filed(harness, file, line) == guessed
    assert Learner([]).section(alike) == guessed
    move(file, line, title, written)
    harness.run("distill")
    delete(file, written or line)
    assert filed(harness, file, alike) == title.lower()
    delete(file, alike)
    assert filed(harness, file, line) == title.lower()
    assert filed(harness, file, "call the plumber tomorrow") == "actions"
    assert filed(harness, file, "the boiler was installed in 2019") == "context"


def test_a_line_that_stayed_teaches_once_it_is_placed(harness):
    file = harness.theme()
    assert filed(harness, file, "zazen") is None
    move(file, "zazen", "Actions", "[ ] zazen")
    assert filed(harness, harness.theme("health"), "zazen") == "actions"


def test_a_correction_teaches_other_themes(harness):
    corrected(harness)
    assert filed(harness, harness.theme("weekend"), OTHER_WISH) == "ideas"


def test_the_daemon_learns_too(harness):
    file, other = corrected(harness), harness.theme("weekend")
    harness.daemon()
    append(other, f"{OTHER_WISH}\n")
    eventually(lambda: not incoming(other))
    delete(file, WISH)
    append(file, "buy a canoe\n")
    eventually(lambda: not incoming(file))
    assert f"\n- {OTHER_WISH}\n" in read(other)
    assert "\n- buy a canoe\n" in read(file)


def test_moving_the_line_back_takes_the_correction_back(harness):
    file = corrected(harness)
    harness.run("distill")
    move(file, WISH, "Actions", f"[ ] {WISH}")
    assert filed(harness, file, OTHER_WISH) == "actions"


def test_a_correction_that_went_too_far_is_narrowed_by_the_next(harness):
    file = corrected(harness)
    assert filed(harness, file, "buy a stamp") == "ideas"
    move(file, "buy a stamp", "Actions", "[ ] buy a stamp")
    other = harness.theme("weekend")
    assert [filed(harness, other, line) for line in ("buy a lightbulb", WISH)] == ["actions", "ideas"]


def test_a_finished_task_put_away_in_context_is_no_correction(harness):
    file = harness.theme()
    assert filed(harness, file, WISH) == "actions"
    move(file, WISH, "Context", f"[x] {WISH}")
    assert filed(harness, file, OTHER_WISH) == "actions"


def test_a_marked_line_that_is_moved_is_no_correction(harness):
    file = harness.theme(incoming=f"todo: {WISH}")
    harness.run("distill")
    move(file, WISH, "Ideas")
    assert filed(harness, harness.theme("weekend"), OTHER_WISH) == "actions"


def test_a_move_weeks_later_is_no_correction(harness, monkeypatch):
    corrected(harness)
    later = Clock().wall() + (lessons.CORRECTION_DAYS + 1) * 86_400
    monkeypatch.setattr(Clock, "wall", lambda _: later)
    assert filed(harness, harness.theme("weekend"), OTHER_WISH) == "actions"


@pytest.mark.parametrize("tier", ["local", "zdr"])
def test_a_private_theme_teaches_only_itself(harness, tier):
    private = corrected(harness, header=f"privacy: {tier}\n")
    harness.run("distill")
    delete(private, WISH)
    for other in (harness.theme("weekend"), harness.theme("diary", header=f"privacy: {tier}\n")):
        assert [filed(harness, other, line) for line in (OTHER_WISH, WISH)] == ["actions", "actions"]
    assert filed(harness, private, OTHER_WISH) == "ideas"


@pytest.mark.parametrize("fate", ["made private", "deleted"])
def test_a_theme_stops_teaching_others_when_it_is(harness, fate):
    file = corrected(harness)
    harness.run("distill")
    if fate == "deleted":
        file.unlink()
    else:
        file.write_text(note_text("wishes", header="privacy: local\n"))
    assert filed(harness, harness.theme("weekend"), OTHER_WISH) == "actions"


def test_what_is_learnt_holds_no_note_text_and_reaches_no_engine(harness):
    corrected(harness)
    assert filed(harness, harness.theme("weekend"), OTHER_WISH) == "ideas"
    state = harness.config.places.state_file.read_bytes().lower()
    assert b"lessons" in state
    assert [word for word in (b"buy", b"telescope", b"hammock") if word in state] == []
    engine = harness.engine()
    filed(harness, harness.theme("house"), "sweep")
    assert engine.requests()
    assert not re.search("correction|sketch", engine.heard())


def test_a_dry_run_shows_what_was_learnt_and_remembers_nothing(harness):
    file = corrected(harness)
    harness.theme("weekend", incoming=OTHER_WISH)
    assert f"+- {OTHER_WISH}" in harness.run("distill", "--dry-run").out
    delete(file, WISH)
    assert filed(harness, harness.theme("house"), OTHER_WISH) == "actions"


def test_the_items_of_a_note_teach_it_and_no_other(harness):
    wishes = "- buy a piano\n- buy a kayak\n- buy a telescope"
    assert filed(harness, harness.theme("wishes", ideas=wishes), OTHER_WISH) == "ideas"
    assert filed(harness, harness.theme("weekend"), OTHER_WISH) == "actions"


def test_a_note_that_is_all_tasks_still_gets_facts_and_ideas(harness):
    file = harness.theme(actions="- [ ] boiler\n- [ ] fix the boiler\n- [ ] boiler service\n- [ ] order tiles")
    assert filed(harness, file, "the boiler was installed in 2019") == "context"
    assert filed(harness, file, "maybe a heat pump instead of the boiler someday") == "ideas"


def test_a_guess_reads_few_items_however_many_there_are(monkeypatch):
    texts, reading_of = [], learning.reading_of
    monkeypatch.setattr(learning, "reading_of", lambda text: texts.append(text) or reading_of(text))
    items = [("ideas", f"- buy a {thing}") for thing in ("piano", "kayak", "telescope")]
    items += [(section, f"- pay invoice {number}") for number in range(2000) for section in ("actions", "ideas")]
    assert Learner(items).section(OTHER_WISH) == "ideas"
    assert len(texts) < 40
