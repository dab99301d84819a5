"""Any one change can be undone, and every later edit is kept."""

import tempfile
from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from tests.history.reviewing import change, changes, edit, undo
from tests.kit.harness import Harness, append, incoming, note_text, read
from tests.kit.notes import entry, notes, plans, tracers


def test_an_old_change_is_undone_alone_and_stays_undone(harness):
    note = harness.theme(incoming="todo: dig\n\nidea: a pond")
    harness.run("distill")
    append(note, "todo: sow\n")
    harness.run("distill")
    edit(note, "a pond", "a deep pond")

    assert undo(harness, "dig").code == 0
    harness.run("distill")

    assert read(note) == note_text(actions="- [ ] sow", ideas="- a deep pond", incoming="\ntodo: dig")
    found = change(harness, "dig")
    assert (found["undone"], found["undoable"], found["now"]["section"]) == (True, False, "incoming")
    assert "undone already" in undo(harness, "dig").err
    harness.run("distill", "--retry")
    assert [each["undoable"] for each in changes(harness, "--find", "dig")] == [True, False]


def test_what_was_replaced_comes_back_in_its_place_and_a_new_heading_goes(harness):
    entries = [entry("Hose: 25 m.", "b1", "b2", replaces=["i2"]), entry("Roses.", "b3", heading="Beds")]
    harness.engine().answers({"entries": entries})
    context = "- Clay.\n- Hose: short.\n- Windy."
    note = harness.theme(context=context, incoming="hose 25 m\n\nnew hose\n\nroses")
    harness.run("distill")

    assert "2 drafts" in undo(harness, "new hose").out and undo(harness, "roses").code == 0

    assert read(note) == note_text(context=context, incoming="\nhose 25 m\n\nnew hose\n\nroses")
    assert len(changes(harness)) == 3


def test_a_change_that_another_built_on_names_that_one(harness):
    note = harness.theme(incoming="todo: mend the gate")
    harness.run("distill")
    append(note, "done: mend the gate\n")
    harness.run("distill")
    assert change(harness, "todo:")["now"]["text"] == "- [x] mend the gate"
    harness.run("prune", "garden", "--yes")

    assert change(harness, "done:")["id"] in undo(harness, "todo:").err
    assert change(harness, "[x]")["id"] in undo(harness, "done:").err
    assert [undo(harness, text).code for text in ("[x]", "done:", "todo:")] == [0, 0, 0]
    assert read(note) == note_text(incoming="\ndone: mend the gate\n\ntodo: mend the gate")


def test_a_draft_filed_in_part_comes_back_whole_and_once(harness):
    note = harness.theme(incoming="the hedge\ntodo: dig")
    harness.run("distill")
    assert incoming(note) == "the hedge"

    undo(harness, "dig")

    assert incoming(note) == "the hedge\ntodo: dig" and read(note).count("dig") == 1


def test_a_footnote_that_never_left_does_not_come_back_twice(harness):
    note = harness.theme(incoming="### Beds\ntodo: dig\n\n[^1]: a footnote\n\ntodo: sow")
    harness.run("distill")

    undo(harness, "dig")

    assert [incoming(note).count(words) for words in ("footnote", "Beds", "dig", "sow")] == [1, 1, 1, 1]


def test_the_two_kinds_of_undo_never_bring_a_draft_back_twice(harness):
    harness.engine().answers({"entries": [entry("Clay.", "b1")], "noise": ["b2", "b3"]})
    note = harness.theme(incoming="clay\n\nasdf\n\nqwer")
    harness.run("distill")

    undo(harness, "asdf"), harness.run("undo", "--yes")

    assert sorted(incoming(note).split()) == ["asdf", "clay", "qwer"] and "Clay" not in read(note)
    assert [each["undone"] for each in changes(harness)] == [True] * 3


def test_a_held_target_stops_the_undo_of_a_transfer_whole(harness):
    harness.theme(incoming="@shed todo: oil the mower"), harness.theme("shed")
    harness.run("distill")
    harness.write("shed/shed.md.lock", "")
    before = harness.snapshot()

    assert undo(harness, "mower", "garden").code == 75 and harness.snapshot() == before
    assert harness.run("undo", "--change", "nothing", "--yes").code == 2


def test_an_undo_that_reached_only_the_trash_can_be_made_again(harness):
    note = harness.theme(incoming="todo: dig")
    harness.run("distill")
    filed = note.read_bytes()
    undo(harness, "dig")
    note.write_bytes(filed)

    assert undo(harness, "dig").code == 0 and incoming(note) == "todo: dig"


# Shrinking a failure would take minutes.
@pytest.mark.heavy
@settings(max_examples=settings().max_examples // 3, phases=[Phase.generate])
@given(st.data())
def test_changes_undone_in_any_order_lose_no_word(data):
    text = data.draw(notes(max_blocks=4))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Harness(base) as harness:
        engine, file, shed = harness.engine(), harness.theme(text=text), harness.theme("shed")
        engine.answers(data.draw(plans(text, themes=["shed"])))
        harness.run("distill", "garden")
        append(file, "\n\n---\n\nzqlater needs doing\n")
        engine.answers(data.draw(plans(read(file))))
        harness.run("distill", "garden", "--retry")
        engine.answers()
        harness.run("distill", "shed")
        edit(file, "# garden", "# garden zqmine")
        written = Counter([*tracers(text), "zqlater", "zqmine"])

        while undoable := [each["id"] for each in changes(harness) if each["undoable"]]:
            result = harness.run("undo", "--change", undoable[data.draw(st.integers(0, 9)) % len(undoable)], "--yes")
            assert result.code == 0, result.text
            assert set(written) <= set(tracers(read(file) + read(shed) + harness.trashed()))

        assert [each["why_not"] for each in changes(harness) if not each["undone"]] == []
        assert Counter(tracers(read(file) + read(shed))) == written
        before, after = (parse_note(each.encode(), Titles()) for each in (text, read(file)))
        assert items_of(after) == items_of(before)
        assert lines_of(before.blocks) <= lines_of(after.blocks)


def lines_of(blocks):
    return Counter(line for block in blocks for line in block.text.split("\n") if line.strip())


def items_of(note):
    return Counter((item.section, item.heading, item.text) for item in note.items)
