"""What every command that rewrites or deletes has in common."""

import pytest

from tests.kit.harness import append, read

COMMANDS = [
    ("undo",),
    ("prune", "garden"),
    ("fold", "garden"),
    ("dedupe",),
    ("set-status", "garden", "archived"),
    ("trash", "put", "garden/files/plan copy.pdf"),
    ("trash", "empty"),
]
every_command = pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
note_writers = pytest.mark.parametrize("words", [*COMMANDS[:3], COMMANDS[4]], ids=" ".join)


@pytest.fixture
def note(harness):
    file = harness.theme(actions="- [x] dig", incoming="todo: sow")
    harness.write("garden/memo.md", "The soil is clay.\n")
    harness.write("garden/files/plan.pdf", b"%PDF\0 plan")
    harness.write("garden/files/plan copy.pdf", b"%PDF\0 plan")
    harness.run("distill")
    return file


@every_command
def test_nothing_changes_without_a_yes(harness, note, words):
    before = harness.snapshot()

    dry, unasked = harness.run(*words, "--dry-run", "--yes"), harness.run(*words, stdin="y\n")
    refused = harness.run(*words, stdin="n\n", terminal=True)

    assert (dry.code, unasked.code, refused.code) == (0, 2, 0)
    assert "--yes" in unasked.err and len(dry.out.splitlines()) > 1
    assert harness.run(*words, "--json").json["changed"] is False
    assert harness.snapshot() == before


@every_command
def test_a_second_run_changes_nothing(harness, note, words):
    before = harness.snapshot()
    assert harness.run(*words, stdin="y\n", terminal=True).code == 0
    after = harness.snapshot()

    harness.run(*words, "--yes")

    assert before != after == harness.snapshot()


@note_writers
def test_a_note_that_changed_while_the_person_was_reading_is_not_written(harness, note, words, monkeypatch):
    def edit_then_agree(*_arguments, **_options):
        append(note, "typed meanwhile\n")
        return True

    monkeypatch.setattr("click.confirm", edit_then_agree)
    before = read(note)

    assert harness.run(*words, terminal=True).code == 75

    assert read(note) == before + "typed meanwhile\n"
    assert (harness.root / "garden/memo.md").exists()


@note_writers
def test_an_open_note_is_not_written(harness, note, words):
    harness.write("garden/garden.md.lock", "")
    before = harness.snapshot()

    assert harness.run(*words, "--yes").code == 75

    assert harness.snapshot() == before
