"""A root on a mount that ignores case, as the disks of macOS do."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.compatibility.release import Release
from tests.compatibility.test_stored import assert_mended, spool, tear
from tests.kit.harness import Harness, eventually, incoming, read

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]


@pytest.fixture
def harness(tmp_path):
    store, point = tmp_path / "store", tmp_path / "Disk"
    (store / "Notes/9-trash").mkdir(parents=True), point.mkdir()
    if not shutil.which("rclone"):
        pytest.skip("needs rclone")
    options = ["--vfs-case-insensitive", "--vfs-cache-mode=full", "--attr-timeout=0", "--config=/dev/null"]
    with subprocess.Popen(["rclone", "mount", store, point, *options]) as mount:
        try:
            eventually(lambda: point.is_mount() or mount.poll() is not None)
            if not point.is_mount():
                pytest.skip("needs the right to mount")
            with Harness(tmp_path) as made:
                made.root, made.typed = point / "Notes", point / "notes"
                made.trash = made.root / "9-trash/trash.md"
                made.configure(root=str(made.root))
                yield made
        finally:
            subprocess.run(["fusermount3", "-uz", point], capture_output=True)
            mount.terminate()


def test_every_spelling_of_the_root_reaches_one_daemon(harness):
    harness.theme()
    harness.configure(root=str(harness.typed))
    harness.daemon()
    for root in (harness.root, harness.root.with_name("NOTES")):
        result = harness.run("status", "--json", "--root", root)
        assert (result.code, result.json["root"]) == (0, str(harness.root))
    second = subprocess.run(harness.command("run", "--root", harness.root), capture_output=True, timeout=30)
    assert second.returncode and b"already" in second.stderr


@pytest.mark.parametrize("path", ["notes/1-inbox/letter.md", "NOTES/1-INBOX/Letter.md"])
def test_no_spelling_opens_the_inbox(harness, path):
    harness.theme(), harness.write("1-inbox/letter.md", "Dear Sam")
    file, before = harness.root.parent / path, harness.snapshot()
    for words in (["capture", "garden", "--file"], ["jot", "--file"], ["track", "--yes"], ["trash", "put", "--yes"]):
        result = harness.run(*words, file)
        assert result.code == 2 and "the inbox" in result.err, words
    assert harness.snapshot() == before


def test_a_private_file_stays_private_in_any_spelling(harness):
    note = harness.theme()
    harness.theme("health", header="privacy: local"), harness.write("health/files/scan.txt", "The knee")
    result = harness.run("capture", "garden", "--file", harness.typed / "HEALTH/Files/scan.txt")
    assert "`local`" in result.err and incoming(note) == ""
    assert harness.run("trash", "put", harness.typed / "HEALTH/Files/SCAN.txt", "--yes").code == 0
    assert [file.name for file in (harness.root / "health/9-trash").rglob("*.txt")] == ["scan.txt"]


def test_a_typed_path_means_what_is_on_disk(harness):
    note = harness.theme(context="- Clay soil.")
    harness.write("garden/Seeds.txt", "Sow the beans"), harness.write("Work/Plan.md", "# Plan\n")
    assert harness.run("show", harness.typed / "GARDEN", "--json").json["path"] == "garden/garden.md"
    assert harness.run("new", "shed", "--in", "work", "--json").json["path"] == "Work/shed/shed.md"
    assert harness.run("track", harness.typed / "work/plan.md", "--yes").code == 0
    assert harness.run("show", "plan", "--json").json["path"] == "Work/Plan.md"
    assert harness.run("fold", "garden", "seeds.txt", "--yes").code == 0 and "Sow the beans" in read(note)
    event = json.dumps({"cwd": str(harness.typed / "Garden")})
    assert "Clay soil" in harness.run("hook", "session-start", stdin=event).out


def test_what_the_release_kept_under_a_typed_spelling_is_found(harness, release_process):
    harness.configure(root=str(harness.typed))
    release = Release(release_process, harness)
    garden, roof = harness.theme(incoming="todo: sow the beans"), harness.theme("roof")
    was = read(garden)
    release.does("distill", "garden")
    spool(release, "roof", "todo: wait in the spool")

    assert harness.run("list", "--root", harness.root).code == 0
    harness.configure(root=str(harness.root))

    assert harness.run("undo", "garden", "--yes").code == 0 and read(garden) == was
    assert harness.run("distill", "roof").code == 0 and "wait in the spool" in read(roof)


def test_the_releases_recovery_copies_are_found_under_every_spelling(harness, release_process):
    notes = {
        "NOTES": harness.theme("roof", context="- Already here."),
        "notes": harness.theme(context="- Already here."),
    }
    for spelling, note in notes.items():
        harness.configure(root=str(harness.root.with_name(spelling)))
        tear(Release(release_process, harness), note.stem)
    harness.configure(root=str(harness.root))

    assert harness.run("distill").code == 0

    for note in notes.values():
        assert_mended(note)
