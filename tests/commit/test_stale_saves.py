"""An editor that leaves no marker has a note open, harnessd writes to it, and the editor saves its old buffer."""

import pytest

from tests.engines.simulation import DAY, Simulation
from tests.kit.harness import append, incoming, read

TO_GARDEN = {"transfers": [{"block": "b1", "theme": "garden"}]}


def warnings(harness):
    return [each for each in harness.run("status", "--json").json["warnings"] if each["code"] == "overwritten"]


def edit(file, old, new):
    assert old in read(file)
    file.write_bytes(read(file).replace(old, new).encode())


@pytest.mark.parametrize("is_filed", [False, True], ids=["in Incoming", "filed"])
@pytest.mark.parametrize("typed", ["", "idea: a pond\n"], ids=["as it was", "typed in"])
def test_a_capture_that_is_saved_over_is_reported_with_its_place(harness, is_filed, typed):
    note = harness.theme(actions="- [x] fix the gate")
    buffer = note.read_bytes()
    harness.run("capture", "garden", "todo: fix the gate")
    if is_filed:
        harness.run("distill")

    note.write_bytes(buffer + typed.encode())

    for command in ("status", "check", "distill", "status"):
        said = harness.run(command).out
        assert "harnessd trash show garden" in said and "Every draft is filed" not in said
    assert "todo: fix the gate" in harness.run("trash", "show", "garden").out
    assert "[ ] fix the gate" not in read(note)
    append(note, "todo: fix the gate\n")
    assert warnings(harness) == []


@pytest.mark.parametrize("is_filed", [False, True], ids=["in Incoming", "filed"])
def test_a_like_draft_typed_in_the_old_buffer_does_not_pass_for_the_capture(harness, is_filed):
    buffer = (note := harness.theme()).read_bytes()
    harness.run("capture", "garden", "todo: pay the water bill")
    if is_filed:
        harness.run("distill")

    note.write_bytes(buffer + b"todo: pay the gas bill\n")
    harness.run("distill")
    edit(note, "- [ ] pay", "- [x] pay")

    assert len(warnings(harness)) == 1


@pytest.mark.parametrize(
    ("edited", "lines"), [("order seeds (Baumaux)", 1), ("order bulbs", 2), ("~~order seeds~~", 2)]
)
def test_a_transfer_that_comes_back_is_not_delivered_again_while_its_entry_says_as_much(harness, edited, lines):
    garden, reno = harness.theme(), harness.theme("reno", incoming="@garden todo: order seeds")
    buffer = reno.read_bytes()
    harness.run("distill")
    edit(garden, "order seeds", edited)

    reno.write_bytes(buffer)
    harness.run("distill")

    assert incoming(reno) == "" and read(garden).count("order") == lines


def test_a_transfer_that_is_saved_over_names_the_trash_of_its_source(harness):
    garden = harness.theme()
    buffer = garden.read_bytes()
    harness.theme("reno", incoming="@garden todo: order seeds")
    harness.run("distill")

    garden.write_bytes(buffer)

    (warning,) = warnings(harness)
    assert warning["path"] == "garden/garden.md" and "harnessd trash show reno" in warning["detail"]


def test_a_later_write_or_another_save_does_not_hide_it(harness):
    note = harness.theme()
    buffer = note.read_bytes()
    harness.run("capture", "garden", "todo: fix the gate")
    append(note, "\nfrom the phone\n")
    assert warnings(harness) == []

    note.write_bytes(buffer + b"typed in the old buffer\n")
    harness.run("capture", "garden", "todo: rake")
    harness.run("distill")
    append(note, "\nmore\n")

    assert len(warnings(harness)) == 1
    harness.run("status", "--dismiss")
    assert warnings(harness) == []


def test_the_words_around_a_secret_outlast_a_stale_save(harness):
    buffer = (note := harness.theme()).read_bytes()
    harness.run("capture", "garden", "ring Marta about the lease, wifi password: Tr0ub4dor&3")
    note.write_bytes(buffer)
    assert "with any secret masked: see `harnessd trash show garden`" in warnings(harness)[0]["detail"]
    assert "ring Marta about the lease" in harness.trashed() and "Tr0ub4dor" not in harness.trashed()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- [ ] fix the gate", "- [x] fix the gate ✅ 2026-01-01"),
        ("fix the gate", "soon fix the gate and fence"),
        ("gate", "gait"),
    ],
)
def test_ticking_or_extending_what_was_captured_is_no_loss(harness, old, new):
    note = harness.theme()
    harness.run("capture", "garden", "todo: fix the gate"), harness.run("distill")
    edit(note, old, new)
    assert warnings(harness) == []


def test_filing_a_capture_by_hand_is_no_loss(harness):
    note = harness.theme()
    harness.run("capture", "garden", "todo: fix the gate")
    edit(note, "todo: fix the gate\n", ""), edit(note, "## Actions\n", "## Actions\n- [ ] Fix the gate.\n")
    assert warnings(harness) == []


def test_a_line_that_the_person_deleted_stays_deleted_and_is_not_reported(harness):
    note = harness.theme()
    harness.run("capture", "garden", "todo: fix the gate"), harness.run("capture", "garden", "todo: rake")

    edit(note, "todo: fix the gate\n", "")
    harness.run("distill")

    assert "fix the gate" not in read(note) and warnings(harness) == []


def test_an_undo_is_no_loss(harness):
    harness.theme(), harness.theme("reno", incoming="@garden todo: order seeds")
    harness.run("distill", "reno"), harness.run("undo", "reno", "--yes")
    assert warnings(harness) == []


def test_the_daemon_reports_it_and_forgets_it_after_a_week(harness):
    buffer = (note := harness.theme()).read_bytes()
    harness.run("capture", "garden", "todo: fix the gate")
    daemon = Simulation(harness).run(60)
    assert "- [ ] fix the gate" in read(note)

    note.write_bytes(buffer)

    assert [each["code"] for each in daemon.run(60).controller.report["warnings"]] == ["overwritten"]
    daemon.sleep(8 * DAY)
    assert daemon.run(60).controller.report["warnings"] == []


@pytest.mark.parametrize("is_filed", [False, True], ids=["in Incoming", "filed"])
def test_a_transferred_block_that_comes_back_is_neither_paid_for_nor_delivered_again(harness, is_filed):
    engine, garden, reno = harness.engine(), harness.theme(), harness.theme("reno", incoming="order seeds")
    buffer = reno.read_bytes()
    engine.answers(TO_GARDEN)
    harness.run("distill", "reno")
    engine.answers({"entries": [{"section": "actions", "text": "Order the seeds", "blocks": ["b1"]}]})
    if is_filed:
        harness.run("distill", "garden")
    calls, filed = len(engine.requests()), read(garden)

    for _ in range(2):
        reno.write_bytes(buffer)
        assert harness.run("distill", "reno").code == 0
        assert (incoming(reno), read(garden), len(engine.requests())) == ("", filed, calls)


def test_a_line_typed_again_once_it_is_done_is_delivered_again(harness):
    garden, reno = harness.theme(), harness.theme("reno", incoming="@garden todo: water")
    harness.run("distill")
    edit(garden, "- [ ] water", "- [x] water")

    append(reno, "@garden todo: water\n")
    harness.run("distill")

    assert "- [ ] water" in read(garden)


def test_transfers_that_come_back_together_stay_ticked_and_deleted(harness):
    drafts = "@garden todo: buy taps\n\n@garden todo: order tiles\n\n@garden todo: rake"
    garden, reno = harness.theme(), harness.theme("reno", incoming=drafts)
    buffer = reno.read_bytes()
    harness.run("distill"), harness.run("capture", "garden", "the soil is clay")
    edit(garden, "- [ ] buy taps\n", ""), edit(garden, "[ ] order", "[x] order")

    reno.write_bytes(buffer)
    harness.run("distill")

    assert incoming(reno) == "" and [read(garden).count(word) for word in ("taps", "tiles", "rake")] == [0, 1, 1]


def test_transfers_arrive_again_when_both_notes_go_back(harness):
    drafts = "\n\n".join(f"@garden todo: job {number}" for number in range(25))
    notes = {note: note.read_bytes() for note in (harness.theme(), harness.theme("reno", incoming=drafts))}
    harness.run("distill")

    for note, buffer in notes.items():
        note.write_bytes(buffer)
    harness.run("distill")

    assert read(harness.root / "garden/garden.md").count("job") == 25


def test_an_editor_that_merges_a_filed_draft_back_does_not_get_it_filed_twice(harness):
    harness.engine()
    note = harness.theme(incoming="the soil is clay")
    harness.run("distill")

    append(note, "the soil is clay\n")
    harness.run("distill")

    assert read(note).count("the soil is clay") == 1
