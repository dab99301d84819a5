"""A real daemon or command, with real mounts, a really full disk and the kernel's own limits."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.kit.harness import append, eventually, incoming, note_text, read

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]


@pytest.fixture
def mount():
    points = []

    def run(*command):
        if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
            pytest.skip(f"needs {command[0]}, and the right to mount")
        points.append(command[-1])

    yield run
    for point in reversed(points):
        subprocess.run(["umount", "--lazy", point], capture_output=True)


def unmount(point):
    eventually(lambda: subprocess.run(["umount", point], capture_output=True).returncode == 0)


def warnings(daemon):
    return [warning["code"] for warning in daemon.call("status")["warnings"]]


def assert_files(note):
    append(note, "\ntodo: weed again\n")
    eventually(lambda: incoming(note) == "")


def watched_inodes(daemon):
    inodes = set()
    for descriptor in Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir():
        with suppress(OSError):
            lines = (line.split() for line in descriptor.read_text().splitlines() if line.startswith("inotify"))
            inodes |= {int(line[2].removeprefix("ino:"), 16) for line in lines}
    return inodes


@pytest.mark.parametrize("free_bytes", [0, 8192, 40_960])
@pytest.mark.parametrize("full", ["root", "recovery"])
def test_a_full_disk_changes_nothing(harness, mount, full, free_bytes):
    folder = harness.root if full == "root" else harness.config.places.recovery
    folder.mkdir(parents=True, exist_ok=True)
    mount("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder)
    note = harness.theme("garden", context="- A long history.\n" * 999, incoming="todo: weed\n\n@shed todo: sweep")
    harness.theme("shed")
    (filler := folder / ".filler").write_bytes(bytes(shutil.disk_usage(folder).free - free_bytes))
    before = harness.snapshot()
    result = harness.run("distill")
    assert (result.code, "No space left" in result.text, harness.snapshot()) == (1, True, before)
    filler.unlink()
    assert (harness.run("distill").code, incoming(note)) == (0, "")


def test_a_read_only_mount_changes_nothing(harness, mount):
    note = harness.theme("garden", incoming="todo: weed")
    mount("mount", "--bind", "-o", "ro", harness.root, harness.root)
    assert (harness.run("distill").code, harness.status("garden")["reason"]) == (75, "read-only")
    assert incoming(note) == "todo: weed"


@pytest.mark.parametrize("program", [("bindfs",), ("mount", "--bind")], ids=["FUSE", "bind"])
def test_a_root_unmounted_and_remounted_heals_without_a_restart(harness, mount, program):
    note = harness.theme("garden")
    drive = harness.root.rename(harness.base / "drive")
    harness.root.mkdir()
    mount(*program, drive, harness.root)
    harness.configure(watch={"rescan_seconds": 1})
    daemon = harness.daemon()
    assert_files(note)
    assert ("weak-guard" in warnings(daemon)) == (program[0] == "bindfs")

    unmount(harness.root)
    eventually(lambda: daemon.state() == "root-missing")
    assert list(harness.root.iterdir()) == []
    append(drive / "garden/garden.md", "\ntodo: written elsewhere\n")
    mount(*program, drive, harness.root)
    eventually(lambda: "- [ ] written elsewhere" in read(note))
    assert note.parent.stat().st_ino in watched_inodes(daemon)


@pytest.mark.parametrize("rescan_seconds", [1, 300], ids=["by the rescan", "by another survey"])
def test_a_vault_unlocked_is_found_kept_private_and_then_watched(harness, mount, rescan_seconds):
    harness.theme("garden")
    (harness.base / "vault/diary").mkdir(parents=True)
    (harness.base / "vault/diary/diary.md").write_text(note_text("diary", incoming="todo: forgive"))
    (harness.root / "vault").mkdir()
    harness.configure(watch={"rescan_seconds": rescan_seconds}, privacy={"local": "builtin"})
    engine, daemon, note = harness.engine(), harness.daemon(), harness.root / "vault/diary/diary.md"
    mount("bindfs", harness.base / "vault", harness.root / "vault")
    if rescan_seconds > 1:
        harness.theme("shed")
        daemon.call("distill")
    eventually(lambda: "- [ ] forgive" in read(note))
    assert (engine.requests(), harness.trashed()) == ([], "")
    eventually(lambda: note.parent.stat().st_ino in watched_inodes(daemon))

    unmount(harness.root / "vault")
    if rescan_seconds > 1:
        shutil.rmtree(harness.root / "shed")
    eventually(lambda: daemon.call("status")["themes"] == 1)
    assert list((harness.root / "vault").iterdir()) == []


def test_a_root_deleted_and_restored_gets_a_new_watcher(harness):
    note = harness.theme("garden")
    daemon = harness.daemon()
    backup = shutil.copytree(harness.root, harness.base / "backup")
    shutil.rmtree(harness.root)
    eventually(lambda: daemon.state() == "root-missing")
    backup.rename(harness.root)
    eventually(lambda: daemon.state() == "watching")
    assert_files(note)


def test_a_draft_lost_in_an_event_overflow_is_filed(harness):
    note, most = harness.theme("garden"), int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if most > 100_000:
        pytest.skip("this machine's event queue is too long to fill")
    files = [harness.write(f"pictures/{name}", "") for name in "ab"]
    daemon = harness.daemon()
    daemon.process.send_signal(signal.SIGSTOP)
    # The kernel merges an event with the one before if they are alike.
    for number in range(2 * most):
        os.utime(files[number % 2])
    append(note, "todo: weed\n")
    daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: incoming(note) == "")


@pytest.mark.parametrize("reached", ["at the start", "later"])
def test_at_the_watch_limit_the_daemon_says_so_and_still_files(harness, monkeypatch, reached):
    # The limit is lowered only in a user namespace of the daemon's own.
    limited = [
        "unshare",
        "--map-root-user",
        "sh",
        "-c",
        'echo 9 > /proc/sys/user/max_inotify_watches && exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*limited, "true"], capture_output=True).returncode:
        pytest.skip("needs a user namespace")
    usual = harness.command
    monkeypatch.setattr(harness, "command", lambda *words: [*limited, *usual(*words)])
    harness.theme("garden")
    daemon = harness.daemon() if reached == "later" else None
    notes = [harness.theme(f"theme{number}") for number in range(15)]
    daemon = daemon or harness.daemon()
    eventually(lambda: "not-watching" in warnings(daemon))
    unwatched = next(note for note in notes if note.parent.stat().st_ino not in watched_inodes(daemon))
    assert_files(unwatched)
