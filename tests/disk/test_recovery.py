"""After a crash in the middle of overwriting a note."""

import json
import os
import shutil
import stat
import sys

import pytest

from harnessd.disk.guarded import save_copy
from tests.kit.harness import eventually, incoming, note_text, read
from tests.safety.faults import Faults
from tests.safety.markers import swap_file
from tests.safety.scene import Scene

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS never overwrites in place")

OLD = note_text(context="- The soil is clay.\n- The gate sticks.").encode()
LONGER = note_text(actions="- [ ] Oil the gate", context="- The soil is clay.\n- The gate sticks.").encode()
SHORTER = note_text(context="- The gate sticks.").encode()
TORN = LONGER[:60] + OLD[60:] + bytes(len(LONGER) - len(OLD))


@pytest.fixture
def spare(harness):
    folder = harness.config.places.recovery
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def crashed(harness, spare):
    def crash(found, new=LONGER, theme="garden"):
        note = harness.theme(theme, OLD)
        save_copy(spare, note, OLD, new)
        note.write_bytes(found)
        return note

    return crash


def kept(harness):
    warnings = harness.run("status", "--json").json["warnings"]
    return sorted(read(warning["path"]).encode() for warning in warnings if warning["code"] == "kept-version")


@pytest.mark.parametrize(
    ("found", "new"),
    [
        (TORN, LONGER),
        (OLD + bytes(len(LONGER) - len(OLD)), LONGER),
        (LONGER[:-4] + bytes(4), LONGER),
        (SHORTER[:70] + OLD[70:], SHORTER),
        (SHORTER + OLD[len(SHORTER) :], SHORTER),
    ],
    ids=["half written", "only reserved", "nearly written", "half shortened", "not yet cut"],
)
def test_a_torn_note_is_completed_before_any_pass(harness, crashed, spare, found, new):
    note = crashed(found, new)
    torn_at = note.stat().st_mtime_ns
    assert harness.run("distill").code == 0
    assert note.read_bytes() == new
    # With the same size and mtime, a sync client would keep the torn version.
    assert note.stat().st_mtime_ns > torn_at
    assert list(spare.iterdir()) == []


def test_the_daemon_recovers_as_it_starts(harness, crashed):
    note = crashed(TORN)
    harness.daemon()
    eventually(lambda: note.read_bytes() == LONGER)


@pytest.mark.parametrize("found", [OLD, LONGER, OLD + b"typed since\n", LONGER + b"typed since\n"], ids=range(4))
def test_a_note_that_is_whole_is_left_alone(harness, crashed, spare, found):
    note = crashed(found)
    harness.run("distill")
    assert note.read_bytes() == found
    assert list(spare.iterdir()) == []


@pytest.mark.parametrize(
    ("found", "new"),
    [
        (note_text(context="- Rewritten by hand.").encode(), LONGER),
        (TORN + b"typed since\n", LONGER),
        (SHORTER + OLD[len(SHORTER) :] + b"typed since\n", SHORTER),
    ],
    ids=["rewritten", "torn, then added to", "not cut, then added to"],
)
def test_text_that_is_not_recognised_is_never_overwritten(harness, crashed, found, new):
    note = crashed(found, new)
    harness.run("distill")
    assert note.read_bytes() == found
    assert kept(harness) == sorted([OLD, new, found])


def test_a_torn_note_is_found_after_its_theme_has_moved(harness, crashed):
    note = crashed(TORN)
    note.rename(note.with_name("yard.md"))
    note.parent.rename(harness.root / "yard")
    harness.run("distill")
    assert (harness.root / "yard/yard.md").read_bytes() == LONGER


def test_a_deleted_theme_is_not_brought_back(harness, crashed):
    shutil.rmtree(crashed(TORN).parent)
    harness.run("distill")
    assert not (harness.root / "garden").exists()
    assert kept(harness) == sorted([OLD, LONGER])


def test_a_torn_note_that_is_open_waits(harness, crashed):
    note = crashed(TORN)
    marker = harness.write("garden/.garden.md.swp", swap_file())
    assert harness.run("distill", "--ignore-open").code == 75
    assert note.read_bytes() == TORN
    marker.unlink()
    harness.run("distill")
    assert note.read_bytes() == LONGER


def test_a_recovery_that_keeps_failing_stops_no_other_note(harness, crashed, monkeypatch):
    def refuse(*_):
        raise OSError(5, "Input/output error")

    crashed(TORN)
    other = harness.theme("kitchen", incoming="todo: descale")
    monkeypatch.setattr("harnessd.commit.recover.overwrite", refuse)
    assert harness.run("distill").code == 75
    assert incoming(other) == ""


def test_a_recovery_copy_is_a_label_of_format_1_then_both_versions(crashed, spare):
    crashed(TORN)
    (copy,) = spare.iterdir()
    label, _, body = copy.read_bytes().partition(b"\n")
    assert list(json.loads(label)) == ["format", "path", "inode", "old_size", "digest"]
    assert (json.loads(label)["format"], body) == (1, OLD + LONGER)
    assert os.name == "nt" or stat.S_IMODE(copy.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data.replace(b'"format":1', b'"format":2'), lambda data: data[:-5], lambda data: data[20:]],
    ids=["a later format", "cut short", "no label"],
)
def test_a_copy_that_cannot_be_trusted_is_kept_and_not_applied(harness, crashed, spare, spoil):
    note = crashed(TORN)
    (copy,) = spare.iterdir()
    copy.write_bytes(spoilt := spoil(copy.read_bytes()))
    harness.run("distill")
    assert note.read_bytes() == TORN
    assert kept(harness) == [spoilt]


def test_another_machines_copy_is_not_acted_on(harness, crashed, spare):
    note = crashed(TORN)
    (copy,) = spare.iterdir()
    foreign = copy.rename(harness.trash.with_name(".harnessd-00000000-recovery-12345678"))
    harness.run("distill")
    assert (note.read_bytes(), foreign.exists()) == (TORN, True)


def test_a_private_themes_text_never_leaves_its_folder(harness, home):
    scene = Scene(harness, is_private=True)
    scene.reset()
    places = set()

    def look(_number):
        files = (file for base in (home, harness.root) for file in base.rglob("*") if file.is_file())
        others = (file for file in files if file != scene.source and file.suffix != ".lock")
        places.update(file.parent for file in others if b"soil is clay" in file.read_bytes())

    with Faults(scene.folders, before=look):
        scene.distill()
    assert places == {scene.source.parent / "9-trash"}
