"""What a write keeps of a file, and when it is refused."""

import itertools
import os
import stat
import sys
import threading
import time
from contextlib import nullcontext

import pytest

from harnessd.commit import commit
from harnessd.disk import swap
from harnessd.disk.swap import swap_in
from harnessd.trash import store as trash
from harnessd.tree.hold import HeldError
from tests.kit.harness import append, incoming, read
from tests.safety.faults import Faults, without_syncs
from tests.safety.scene import Scene, without_exclusive_access

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and links")
in_place_only = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no exclusive access")


@pytest.fixture(params=["in place", "by exchange", "by link"])
def method(request, monkeypatch):
    if request.param == "by link":
        monkeypatch.setattr(swap, "_by_exchange", lambda *_: False)
    with nullcontext() if request.param == "in place" else without_exclusive_access():
        yield request.param


@pytest.fixture
def note(harness):
    return harness.theme("garden", incoming="todo: order bulbs")


@posix_only
def test_a_write_keeps_the_mode(harness, note, method):
    note.chmod(0o640)
    assert harness.run("distill").code == 0
    assert incoming(note) == ""
    assert stat.S_IMODE(note.stat().st_mode) == stat.S_IMODE(harness.trash.stat().st_mode) == 0o640


def test_a_write_keeps_extended_attributes(harness, note, method):
    try:
        os.setxattr(note, "user.xdg.tags", b"green")
    except (AttributeError, OSError):
        pytest.skip("needs extended attributes")
    assert harness.run("distill").code == 0
    assert os.getxattr(note, "user.xdg.tags") == b"green"


@in_place_only
def test_the_note_stays_the_same_file_and_so_keeps_its_creation_time(harness, note):
    before = note.stat()
    assert harness.run("distill").code == 0
    assert os.path.samestat(before, note.stat())


def test_a_pass_ages_its_note_by_two_seconds_and_new_text_is_of_now(harness, method):
    source, target = harness.theme("garden", incoming="@kitchen the oven"), harness.theme("kitchen")
    for file in (source, target):
        os.utime(file, (1_700_000_000, 1_700_000_000))
    started = time.time()
    assert harness.run("distill", "garden").code == 0
    assert source.stat().st_mtime == 1_700_000_002
    assert target.stat().st_mtime > started - 2


@pytest.mark.parametrize("which", ["note", "trash"])
def test_a_read_only_file_changes_nothing(harness, note, which):
    file = note if which == "note" else harness.write("9-trash/trash.md", "# Trash\n")
    file.chmod(0o444)
    before = harness.snapshot()
    assert harness.run("distill").code == 75
    assert harness.snapshot() == before
    status = harness.status("garden")
    assert (status["reason"], bool(status["since"])) == ("read-only", True)
    file.chmod(0o644)
    assert harness.run("distill").code == 0


@posix_only
@pytest.mark.parametrize("link", ["garden/garden.md", "9-trash/trash.md", "9-trash"])
def test_a_symbolic_link_is_never_written_through(harness, note, link):
    harness.write("9-trash/trash.md", "# Trash\n")
    (harness.root / link).rename(real := harness.base / "elsewhere")
    (harness.root / link).symlink_to(real)
    files = [real] if real.is_file() else list(real.iterdir())
    before = [read(file) for file in (note, *files)]
    result = harness.run("distill")
    assert (result.code, "symbolic link" in result.text) == (75, True)
    assert [read(file) for file in (note, *files)] == before


@pytest.mark.parametrize("full", ["root", "data folder"])
def test_too_little_room_on_either_disk_changes_nothing(harness, note, monkeypatch, full):
    real = commit.shutil.disk_usage

    def disk_usage(folder):
        return (
            real(folder)._replace(free=100) if folder.is_relative_to(harness.root) == (full == "root") else real(folder)
        )

    monkeypatch.setattr(commit.shutil, "disk_usage", disk_usage)
    before = harness.snapshot()
    result = harness.run("distill")
    assert (result.code, "No space left" in result.text) == (1, True)
    assert harness.snapshot() == before


def test_text_stays_when_the_trash_does_not_read_back(harness, note, monkeypatch):
    monkeypatch.setattr(
        swap, "_create", lambda fresh, file: file.write_bytes(fresh.read_bytes().rpartition(b"<!--")[0][:-12])
    )
    before = read(note)
    result = harness.run("distill")
    assert (result.code, "could not be read back" in result.text) == (1, True)
    assert read(note) == before


def test_a_folder_that_cannot_be_listed_may_hide_a_marker(harness, note, monkeypatch):
    real = os.listdir

    def listdir(folder):
        if folder == note.parent:
            raise PermissionError(13, "Permission denied")
        return real(folder)

    monkeypatch.setattr(os, "listdir", listdir)
    assert harness.run("distill").code == 75


def test_what_an_editor_writes_to_a_displaced_note_is_kept(harness, note, monkeypatch):
    if os.name == "nt":
        pytest.skip("Windows does not displace an open file")
    with without_exclusive_access():
        with note.open("ab") as editor:
            assert harness.run("distill").code == 0
            editor.write(b"\nwritten late\n")
        monkeypatch.setattr(swap, "DISPLACED_GRACE_SECONDS", 0)
        harness.run("distill")
    (kept,) = harness.trash.parent.glob("*harnessd-*")
    assert "written late" in read(kept)
    assert [warning["path"] for warning in harness.run("status", "--json").json["warnings"]] == [str(kept)]


def meddled_with(scene, meddle):
    """A run for each write of a pass, with `meddle` called just before that write."""
    # Within a lease, a save by this same thread would wait for itself. The state's writes vary in number.
    skipped = ("write", "ftruncate", "posix_fallocate", "utime", "_transact")

    def run(moment):
        moments = itertools.count()

        def before(_number):
            if faults.operations[-1] not in skipped and next(moments) == moment:
                meddle()

        scene.reset()
        with Faults(scene.folders, before=before) as faults:
            return scene.distill(), next(moments)

    with without_syncs():
        for moment in range(run(None)[1]):
            yield run(moment)[0]


@pytest.mark.heavy
@pytest.mark.parametrize("which", ["source", "target"])
def test_a_line_saved_at_any_moment_of_a_pass_survives(harness, monkeypatch, method, which):
    monkeypatch.setattr(swap, "DISPLACED_GRACE_SECONDS", 0)
    scene = Scene(harness)
    for _ in meddled_with(scene, lambda: append(getattr(scene, which), "\ntodo: typed just then\n")):
        scene.assert_nothing_lost()
        assert scene.distill().code == 0
        kept = "".join(map(read, harness.root.rglob("harnessd-kept-*"))) if method != "in place" else ""
        assert ("".join(scene.notes()) + kept).count("typed just then") == 1


@pytest.mark.heavy
@posix_only
@pytest.mark.parametrize("is_private", [False, True])
def test_a_theme_regrouped_at_any_moment_of_a_pass_is_followed(harness, is_private):
    scene = Scene(harness, is_private=is_private)

    def regroup():
        (harness.root / "areas").mkdir()
        (harness.root / "garden").rename(harness.root / "areas/garden")

    for result in meddled_with(scene, regroup):
        assert result.code == 0, result.text
        assert not (harness.root / "garden").exists()
        assert (read(harness.root / "areas/garden/garden.md"), read(scene.target)) == scene.expected


def test_an_evicted_trash_that_does_not_arrive_is_not_taken_for_empty(harness, note, monkeypatch):
    harness.write("9-trash/trash.md", "# Trash\n")
    before, arrived = harness.snapshot(), threading.Event()
    monkeypatch.setattr(trash, "is_evicted", lambda status: not arrived.is_set())
    monkeypatch.setattr(trash, "read_bytes", lambda file: arrived.wait(60))
    monkeypatch.setattr(trash, "FETCH_TIMEOUT_SECONDS", 0.01)
    result = harness.run("distill")
    arrived.set()
    assert (result.code, "only in the cloud" in result.text, harness.snapshot()) == (75, True, before)
    assert harness.run("distill").code == 0


@pytest.mark.parametrize("edit", [lambda data: data + b"x", lambda data: data[:-1], lambda data: data[:-1] + b"x"])
def test_a_large_file_that_differs_only_at_its_end_is_not_replaced(tmp_path, edit):
    old, file = b"a line\n" * 30_000, tmp_path / "trash.md"
    file.write_bytes(edit(old))

    with pytest.raises(HeldError):
        swap_in(file, old, old + b"more", tmp_path)

    assert file.read_bytes() == edit(old)
