import tempfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from tests.kit.harness import Harness, append, incoming, read
from tests.kit.notes import entry, notes, plans, tracers


def edit(file, old, new):
    assert old in read(file)
    file.write_bytes(read(file).replace(old, new, 1).encode())


def passages(text):
    note = parse_note(text.encode(), Titles())
    return Counter(item.text.rstrip() for item in note.items), Counter(block.text.rstrip() for block in note.blocks)


@given(st.data())
def test_distil_then_undo_gives_back_the_bytes(data):
    text = data.draw(notes())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Harness(base) as harness:
        harness.engine().answers(data.draw(plans(text, themes=["shed"])))
        file, shed = harness.theme(text=text), harness.theme("shed")
        harness.run("distill", "garden")

        assert harness.run("undo", "--yes").code == 0

        assert read(file) == text
        assert not tracers(read(shed))


@pytest.mark.heavy
@given(st.data())
def test_undo_keeps_the_edits_made_in_between(data):
    text = data.draw(notes())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Harness(base) as harness:
        harness.engine().answers(data.draw(plans(text, themes=["shed"])))
        file, _ = harness.theme(text=text), harness.theme("shed")
        harness.run("distill", "garden")
        filed = parse_note(file.read_bytes(), Titles())
        places = [part.tail for part in filed.parts if not part.is_rule]
        place = data.draw(st.sampled_from([None, *places]))
        added = "" if place is None else f"{filed.newline}- mine, later{filed.newline * 2}"
        # Without the ruler, it would join a heading that stayed.
        draft = data.draw(st.sampled_from(["", "\n\n---\n\na later draft\n"]))
        edited = filed.text[: place or 0] + added + filed.text[place or 0 :] + draft
        file.write_bytes(edited.replace("status: active", "status: area").encode())

        assert harness.run("undo", "garden", "--yes").code == 0

        (items, blocks), (items_before, blocks_before) = passages(read(file)), passages(text)
        assert items == items_before + Counter(["- mine, later"] if added else [])
        assert blocks == blocks_before + Counter(["a later draft"] if draft else [])
        assert "status: area" in read(file)


def test_an_edit_elsewhere_leaves_every_other_byte_as_it_was(harness):
    file = harness.theme(context="- Soil is clay.", incoming="todo: buy seeds\n\nidea: a pond")
    before = read(file)
    harness.run("distill")
    edit(file, "clay", "heavy clay")

    harness.run("undo", "--yes")

    assert read(file) == before.replace("clay", "heavy clay")


def test_what_is_removed_goes_to_the_trash_and_the_blocks_are_not_refiled(harness):
    engine = harness.engine()
    engine.answers({"entries": [entry("The budget is 45k.", replaces=["i1"])]})
    file = harness.theme(context="- Budget 40k.", incoming="budget is 45k now")
    harness.run("distill")

    harness.run("undo", "--yes")

    assert " undone\n\n```\n- The budget is 45k.\n```" in harness.trashed()
    calls, after = len(engine.requests()), harness.snapshot()
    assert harness.run("distill").code == 0
    assert harness.status("garden")["reason"] == "needs-human"
    assert "Nothing is left to undo" in harness.run("undo", "--yes").out
    assert (len(engine.requests()), harness.snapshot()) == (calls, after)
    harness.run("distill", "--retry")
    assert incoming(file) == ""


def test_an_entry_edited_since_is_left_and_reported(harness):
    file = harness.theme(incoming="todo: buy seeds\n\ntodo: mend the gate")
    harness.run("distill")
    edit(file, "- [ ] buy seeds", "- [x] buy seeds")

    result = harness.run("undo", "--yes")

    assert "edited or deleted since: 1 entry" in result.out
    assert "- [x] buy seeds" in read(file) and "- [ ] mend" not in read(file)
    assert incoming(file) == "todo: buy seeds\n\ntodo: mend the gate"


def test_a_transfer_that_its_target_has_filed_stays_there(harness):
    file, shed = harness.theme(incoming="@shed todo: oil the door\n\nidea: a pond"), harness.theme("shed")
    harness.run("distill")

    result = harness.run("undo", "garden", "--yes")

    assert "no longer in the Incoming of shed" in result.out
    assert incoming(file) == "idea: a pond"
    assert "- [ ] oil the door" in read(shed)


def test_undoing_the_target_first_brings_a_transfer_all_the_way_back(harness):
    file, shed = harness.theme(incoming="@shed todo: oil the door"), harness.theme("shed")
    before = read(file)
    harness.run("distill")

    harness.run("undo", "shed", "--yes")
    harness.run("undo", "garden", "--yes")

    assert read(file) == before and "oil" not in read(shed)


def test_a_pass_in_several_batches_is_undone_whole(harness):
    engine = harness.engine(max_input_chars=1500)
    file = harness.theme(incoming="\n\n".join(f"fact number {number} " + "word " * 30 for number in range(12)))
    before = read(file)
    harness.run("distill")
    assert len(engine.requests("distill")) > 2

    harness.run("undo", "--yes")

    assert read(file) == before


def test_a_prune_can_be_undone(harness):
    file = harness.theme(actions="- [x] dig\n- [ ] sow\n- [x] weed")
    before = read(file)
    harness.run("prune", "garden", "--yes")
    append(file, "a draft\n")

    harness.run("undo", "--yes")

    assert read(file) == before + "a draft\n"


def test_nothing_is_undone_once_the_trash_is_emptied(harness):
    harness.theme(incoming="todo: buy seeds")
    harness.run("distill")
    harness.run("trash", "empty", "--yes")
    before = harness.snapshot()

    result = harness.run("undo", "--yes")

    assert (result.code, harness.snapshot()) == (1, before)
    assert "no longer holds 1 original" in result.err
