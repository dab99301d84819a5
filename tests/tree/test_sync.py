"""What sync clients and git leave beside a note. The real Syncthing is in tests/safety/test_syncthing.py."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from harnessd.tree import reading
from tests.kit.harness import append, incoming, note_text, read

TEMPORARY = [
    ".syncthing.garden.md.tmp",
    "~syncthing~garden.md.tmp",
    f".syncthing.{'5e' * 32}.tmp",
    ".garden.md.Xk29aQ",
    ".~tmp~",
    "garden.md.0a1b2c3d.partial",
    f".unison.garden.md.{'5e' * 16}.unison.tmp",
    ".garden.md.~3fa9",
    "garden.md.!Sync",
    "garden.md___jb_tmp___",
    "garden.mdA1b2C3.bck",
    ".goutputstream-AB12CD",
]
CONFLICTS = [
    "garden.sync-conflict-20260301-101500-ABCDEFG.md",
    "garden.md.conflict1",
    "garden (conflict_on_2026-03-01).md",
    "garden (Jo's conflicted copy 2026-03-01).md",
    "garden (Jo's conflicted copy 2026-03-01) (1).md",
    "garden (copia en conflicto de Jo 2026-03-01).md",
    "garden (Copie en conflit de Jo 2026-03-01).md",
    "garden (conflicted copy 2026-03-01 101500).md",
    "garden_conflict-20260301-101500.md",
    "garden.Conflict.md",
    "garden.Conflict1.md",
    "garden (SFConflict jo 2026-03-01-10-15-00).md",
    "garden (Conflicted copy Phone 202603011015).md",
    "garden.dup.md",
]


@pytest.fixture
def note(harness):
    return harness.theme("garden", incoming="todo: order bulbs")


def assert_held(harness, reason, word):
    before = harness.snapshot()
    assert harness.run("distill").code == 75
    assert harness.snapshot() == before
    status = harness.status("garden")
    assert (status["state"], status["reason"]) == ("held", reason)
    assert word in status["detail"]
    assert status["since"]


def assert_filed(harness, note):
    assert harness.run("distill").code == 0
    assert incoming(note) == ""


def warnings(harness):
    return {warning["code"] for warning in harness.run("status", "--json").json["warnings"]}


@pytest.mark.parametrize("name", TEMPORARY)
def test_a_transfer_holds_the_note_until_it_is_old(harness, note, name):
    temporary = harness.write(f"garden/{name}", "half")
    assert_held(harness, "syncing", name)
    os.utime(temporary, (time.time() - 16 * 60,) * 2)
    assert_filed(harness, note)
    assert read(temporary) == "half"


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_conflict_copy_holds_the_note_and_is_no_theme(harness, note, name):
    copy = harness.write(f"garden/{name}", note_text(incoming="todo: typed on the phone"))
    assert_held(harness, "sync-conflict", name)
    assert harness.run("distill", "--ignore-open").code == 75
    assert harness.run("status", "--json").json["themes"] == 1
    copy.unlink()
    assert_filed(harness, note)


def test_conflict_copies_that_took_the_notes_place_are_reported(harness, note):
    shutil.copy(note, f"{note}.conflict1")
    note.rename(f"{note}.conflict2")
    assert_held(harness, "sync-conflict", "and 1 more")


@pytest.mark.parametrize("name", ["garden 2.md", "garden (1).md", "garden-Laptop.md"])
def test_a_name_that_a_person_might_choose_is_only_reported(harness, note, name):
    harness.write(f"garden/{name}", "text")
    assert "possible-conflict" in warnings(harness)
    assert_filed(harness, note)


def test_another_files_transfer_or_conflict_holds_nothing(harness, note):
    for name in (".syncthing.plan.pdf.tmp", "my garden.sync-conflict-20260301-101500-ABCDEFG.md"):
        harness.write(f"garden/{name}", "text")
    assert_filed(harness, note)


def test_the_trash_waits_for_its_transfer_but_not_for_its_conflict_copy(harness, note):
    temporary = harness.write("9-trash/.syncthing.trash.md.tmp", "half")
    assert_held(harness, "syncing", "trash.md")
    temporary.rename(temporary.with_name("trash.sync-conflict-20260301-101500-ABCDEFG.md"))
    assert_filed(harness, note)
    assert "trash-conflict" in warnings(harness)


@pytest.mark.parametrize("name", [".garden.md.icloud", "garden.md.nextcloud", "garden.md.rsls"])
def test_a_placeholder_is_reported_and_the_note_is_not_made(harness, name):
    harness.write(f"garden/{name}", "stub")
    assert_held(harness, "placeholder", "only in the cloud")


def test_a_placeholder_of_the_trash_is_not_taken_for_an_empty_trash(harness, note):
    harness.write("9-trash/.trash.md.icloud", "stub")
    assert_held(harness, "placeholder", "trash.md")


@pytest.mark.parametrize(
    "flag", [{"st_flags": 0x40000000}, {"st_file_attributes": 0x400000}], ids=["iCloud", "OneDrive"]
)
def test_an_evicted_note_is_not_read(harness, note, monkeypatch, flag):
    real_lstat, real_read, opened = Path.lstat, reading._read, []

    def lstat(path):
        status = real_lstat(path)
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | flag) if path == note else status

    monkeypatch.setattr(Path, "lstat", lstat)
    monkeypatch.setattr(reading, "_read", lambda file, limit: opened.append(file) or real_read(file, limit))
    assert_held(harness, "placeholder", "only in the cloud")
    assert note not in opened


@pytest.mark.parametrize("marker", ["index.lock", "MERGE_HEAD", "rebase-merge/head-name", "CHERRY_PICK_HEAD"])
@pytest.mark.parametrize("repository", ["", "garden/", "../"], ids=["root", "theme", "above"])
def test_git_at_work_holds_the_note(harness, note, repository, marker):
    harness.write(f"{repository}.git/{marker}", "")
    assert_held(harness, "syncing", "git")
    shutil.rmtree(harness.root / repository / ".git")
    assert_filed(harness, note)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_real_merge_conflict_holds_until_it_is_resolved(harness, note):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "core.autocrlf=false"]
        return subprocess.run(["git", *identity, *words], cwd=harness.root, capture_output=True).returncode

    assert not (git("init", "-b", "one") or git("add", ".") or git("commit", "-m", "start") or git("branch", "two"))
    for branch in ("one", "two"):
        git("checkout", branch)
        append(note, f"\ntodo: from {branch}\n")
        git("commit", "-am", branch)
    assert git("merge", "one") == 1
    assert harness.status("garden")["reason"] == "sync-conflict"
    lines = read(note).splitlines(keepends=True)
    note.write_bytes("".join(line for line in lines if line[:7] not in ("<<<<<<<", "=======", ">>>>>>>")).encode())
    assert_held(harness, "syncing", "merge")
    git("commit", "-am", "merged")
    assert_filed(harness, note)


def test_a_lone_row_of_equal_signs_is_no_conflict(harness):
    assert_filed(harness, harness.theme("garden", context="Beds\n=======", incoming="todo: order bulbs"))


def test_a_block_on_its_way_waits_for_a_target_in_conflict(harness):
    source, target = harness.theme("garden", incoming="@kitchen todo: descale"), harness.theme("kitchen")
    lock = harness.write("kitchen/kitchen.md.lock", "")
    assert harness.run("distill").code == 75
    lock.unlink()
    harness.theme("kitchen", context="<<<<<<< ours\n- gas\n=======\n- coal\n>>>>>>> theirs")
    assert_held(harness, "sync-conflict", "waits to go to kitchen")
    harness.theme("kitchen")
    assert_filed(harness, source)
    assert "- [ ] descale" in read(target)


def test_a_transfer_takes_the_line_endings_of_its_target(harness):
    harness.theme("garden", incoming="@kitchen the oven\nis gas")
    target = harness.theme("kitchen", note_text("kitchen").replace("\n", "\r\n"))
    assert harness.run("distill", "garden").code == 0
    assert read(target).endswith("\r\n@kitchen the oven\r\nis gas\r\n")
