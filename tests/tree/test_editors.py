"""Each editor's marker, as the editor leaves it. The real editors are in tests/safety/test_real_editors.py."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import time
from datetime import datetime
from urllib.parse import quote_plus

import pytest

from tests.kit.harness import incoming, read
from tests.safety.markers import dead_pid, swap_file

posix_only = pytest.mark.skipif(os.name == "nt", reason="the marker is a symbolic link")
HOST = socket.gethostname()
DAY = 24 * 3600


@pytest.fixture
def note(harness):
    return harness.theme("garden", incoming="todo: order bulbs")


def put(file, content=b"", age=0):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(file, (time.time() - age,) * 2)
    return file


def flattened(note):
    return str(note).replace(os.sep, "%").replace(":", "%")


def assert_held(harness, *words):
    before = harness.snapshot()
    assert harness.run("distill").code == 75
    assert harness.snapshot() == before
    status = harness.status("garden")
    assert (status["state"], status["reason"]) == ("held", "open-in-editor")
    assert datetime.fromisoformat(status["since"]).timestamp() <= time.time() + 1
    for word in words:
        assert word in status["detail"]


def assert_filed(harness, note):
    assert harness.run("distill").code == 0
    assert incoming(note) == ""


def vscode_backup(folder, note):
    return put(folder / "Backups/17/file/-6c1f", f'{note.as_uri()} {{"size": 9}}\ntyped')


MARKERS = {
    "Vim": lambda note, home: put(note.with_name(".garden.md.swp"), swap_file()),
    "Vim, a second one": lambda note, home: put(note.with_name(".garden.md.swo"), swap_file()),
    "Vim, own folder": lambda note, home: put(home / f".vim/swap/{flattened(note)}.swp", swap_file()),
    "Vim, own folder, short name": lambda note, home: put(home / ".vim/tmp/garden.md.swp", swap_file()),
    "Neovim": lambda note, home: put(home / f".local/state/nvim/swap/{flattened(note)}.swp", swap_file()),
    "Neovim, 0.7": lambda note, home: put(home / f".local/share/nvim/swap/{flattened(note)}.swp", swap_file()),
    "nano": lambda note, home: put(note.with_name(".garden.md.swp"), swap_file(program="nano 7.2")),
    "Emacs, as on Windows": lambda note, home: put(note.with_name(".#garden.md"), f"jo@{HOST}.{os.getpid()}:17"),
    "Emacs, its terminal closed": lambda note, home: put(note.with_name("#garden.md#"), "typed", age=-1),
    "micro": lambda note, home: put(home / ".config/micro/backups" / flattened(note), "typed", age=-1),
    "micro, later": lambda note, home: put(home / ".config/micro/backups" / quote_plus(note.as_posix()), "x", age=-1),
    "Kate": lambda note, home: put(note.with_name(".garden.md.kate-swp")),
    "Kate, own folder": lambda note, home: put(
        home / f".local/share/kate/swap/{hashlib.sha1(note.as_posix().encode()).hexdigest()}-garden.md.kate-swp"
    ),
    "LibreOffice": lambda note, home: put(
        note.with_name(".~lock.garden.md#"), f",jo,{HOST},01.01.2026 10:00,file:///;"
    ),
    "Word": lambda note, home: put(note.with_name("~$garden.md")),
    "Word, shortened": lambda note, home: put(note.with_name("~$rden.md")),
    "VS Code": lambda note, home: vscode_backup(home / ("Code" if os.name == "nt" else ".config/Code"), note),
    "Cursor": lambda note, home: vscode_backup(home / ("Cursor" if os.name == "nt" else ".config/Cursor"), note),
    "garden.md.lock": lambda note, home: put(note.with_name("garden.md.lock"), age=30 * DAY),
}


@pytest.mark.parametrize("editor", MARKERS)
def test_an_editors_marker_holds_the_note_until_it_goes(harness, note, home, editor):
    marker = MARKERS[editor](note, home)
    assert_held(harness, editor.partition(",")[0])
    marker.unlink()
    assert_filed(harness, note)


@pytest.mark.parametrize("name", [".shed.md.swp", "garden.md.svg", "my-garden.md.lock", "garden.md~", "~$shed.md"])
def test_a_file_that_only_resembles_a_marker_holds_nothing(harness, note, name):
    put(note.with_name(name), swap_file())
    assert_filed(harness, note)


def test_an_unsaved_buffer_of_a_namesake_elsewhere_holds_nothing(harness, note, home):
    vscode_backup(home / ".config/Code", home / "garden/garden.md")
    put(home / f".local/state/nvim/swap/{flattened(home / 'garden/garden.md')}.swp", swap_file())
    assert_filed(harness, note)


def test_a_stale_marker_holds_nothing_and_is_not_deleted(harness, note):
    marker = put(note.with_name(".garden.md.swp"), swap_file(pid=dead_pid()))
    assert_filed(harness, note)
    assert marker.exists()


def test_a_dead_editor_with_unsaved_text_holds_however_old(harness, note):
    put(note.with_name(".garden.md.swp"), swap_file(pid=dead_pid(), unsaved=True), age=30 * DAY)
    assert_held(harness, "unsaved text", "vim -r")


@pytest.mark.parametrize(
    ("name", "content", "word"),
    [
        (".garden.md.swp", swap_file(host="laptop", pid=2**22 + 1), "on laptop"),
        (".garden.md.swp", b"", "delete .garden.md.swp"),
        (".#garden.md", "jo@laptop.example.1", "on laptop"),
        (".~lock.garden.md#", "Jo,jo,laptop,01.01.2026 10:00,file:///;", "on laptop"),
    ],
    ids=["Vim elsewhere", "unreadable", "Emacs elsewhere", "LibreOffice elsewhere"],
)
def test_a_marker_that_cannot_be_checked_holds_for_a_day(harness, note, name, content, word):
    put(note.with_name(name), content, age=DAY - 600)
    assert_held(harness, word)
    put(note.with_name(name), content, age=DAY + 600)
    assert_filed(harness, note)


@posix_only
def test_a_dead_emacs_holds_only_if_its_text_was_auto_saved(harness, note):
    note.with_name(".#garden.md").symlink_to(f"jo@{HOST}.{dead_pid()}")
    auto_save = put(note.with_name("#garden.md#"), "typed", age=60)
    assert_held(harness, "recover-file")
    auto_save.unlink()
    assert_filed(harness, note)


def test_copies_older_than_the_last_save_hold_nothing(harness, note, home):
    put(note.with_name("#garden.md#"), "typed", age=60)
    put(home / ".config/micro/backups" / flattened(note), "typed", age=60)
    assert_filed(harness, note)


def test_ignore_open_skips_that_check_and_no_other(harness, note):
    marker = put(note.with_name(".garden.md.swp"), swap_file())
    transfer = put(note.with_name(".syncthing.garden.md.tmp"))
    assert harness.run("distill", "--ignore-open").code == 75
    transfer.unlink()
    assert harness.run("distill", "--ignore-open").code == 0
    assert incoming(note) == ""
    assert marker.exists()


def test_the_trash_is_held_only_by_unsaved_edits(harness, note):
    put(harness.trash, "# Trash\n")
    put(harness.trash.with_name(".trash.md.swp"), swap_file(unsaved=True))
    assert_held(harness, "The trash has unsaved edits")
    put(harness.trash.with_name(".trash.md.swp"), swap_file())
    assert_filed(harness, note)


def test_an_open_target_defers_only_its_own_block(harness):
    source = harness.theme("garden", incoming="todo: order bulbs\n\n@kitchen todo: descale")
    target = harness.theme("kitchen")
    marker = put(target.with_name(".kitchen.md.swp"), swap_file())
    assert harness.run("distill").code == 75
    assert incoming(source) == "@kitchen todo: descale"
    assert "waits to go to kitchen" in harness.status("garden")["detail"]
    marker.unlink()
    assert_filed(harness, source)
    assert "- [ ] descale" in read(target)


def leaf(file, kind="markdown"):
    return {"id": file, "type": "leaf", "state": {"type": kind, "state": {"file": file}}}


def workspace(vault, *leaves, current=0, name=".obsidian/workspace.json", age=0):
    tabs = {"type": "tabs", "children": list(leaves), "currentTab": current}
    layout = {"main": {"type": "split", "children": [tabs]}, "lastOpenFiles": ["garden/garden.md"]}
    return put(vault / name, json.dumps(layout), age)


@pytest.fixture
def obsidian(home):
    """Its lock, as a running Obsidian leaves it."""
    if os.name == "nt":
        pytest.skip("there, Obsidian is known by its process")
    lock = home / ".config/obsidian/SingletonLock"
    lock.parent.mkdir(parents=True)
    lock.symlink_to(f"{HOST}-{os.getpid()}")
    return lock


@pytest.mark.parametrize(
    ("vault", "file"),
    [("root", "garden/garden.md"), ("", "root/garden/garden.md"), ("root/garden", "garden.md")],
    ids=["the root", "above", "below"],
)
def test_a_tab_of_a_running_obsidian_holds_the_note(harness, note, obsidian, vault, file):
    workspace(harness.base / vault, leaf(file))
    assert_held(harness, "Obsidian")
    obsidian.unlink()
    obsidian.symlink_to(f"{HOST}-{dead_pid()}")
    assert_filed(harness, note)


def test_a_background_tab_holds_and_says_how_to_free_it(harness, note, obsidian):
    workspace(harness.root, leaf("garden/garden.md"), leaf("other.md"), current=1)
    assert_held(harness, "background tab", 'obsidian_tabs = "visible"')
    harness.configure(watch={"obsidian_tabs": "visible"})
    workspace(harness.root, leaf("garden/garden.md"), leaf("other.md"))
    assert_held(harness, "Close its tab")
    workspace(harness.root, leaf("garden/garden.md"), leaf("other.md"), current=1)
    assert_filed(harness, note)


def test_side_panes_and_history_are_not_open_tabs(harness, note, obsidian):
    workspace(harness.root, *(leaf("garden/garden.md", kind) for kind in ("backlink", "outline", "outgoing-link")))
    assert_filed(harness, note)


def test_a_vault_that_obsidian_has_closed_holds_nothing(harness, note, obsidian, home):
    workspace(harness.root, leaf("garden/garden.md"), name=".settings/workspace.json")
    assert_held(harness, "Obsidian")
    vaults = {"a": {"path": str(harness.root)}, "b": {"path": str(home), "open": True}}
    put(obsidian.with_name("obsidian.json"), json.dumps({"vaults": vaults}))
    assert_filed(harness, note)


@pytest.mark.parametrize("sandbox", [".var/app/md.obsidian.Obsidian/config", "snap/obsidian/current/.config"])
def test_only_an_install_that_may_be_running_can_free_a_vault(harness, note, obsidian, home, sandbox, monkeypatch):
    def shows(install, vault):
        vaults = {str(each): {"path": str(each), "open": each == vault} for each in (harness.root, home)}
        put(install / "obsidian.json", json.dumps({"vaults": vaults}))

    monkeypatch.setattr("harnessd.tree.editors.obsidian.is_running", lambda programs: True)
    workspace(harness.root, leaf("garden/garden.md"))
    native, other = obsidian.parent, home / sandbox / "obsidian"
    shows(native, home), shows(other, harness.root)
    (other / obsidian.name).symlink_to(f"{HOST}-{dead_pid()}")
    assert_held(harness, "Obsidian")
    obsidian.unlink()
    assert_held(harness, "Obsidian")
    # Neither is running, so the process is of an install that keeps its files elsewhere.
    (other / obsidian.name).unlink()
    assert_held(harness, "Obsidian")
    obsidian.symlink_to(f"{HOST}-{os.getpid()}")
    assert_filed(harness, note)


@pytest.mark.parametrize("content", ["", '{"main": {"type": "spl', "[]", "[" * 100_000], ids=range(4))
def test_a_workspace_that_cannot_be_read_holds(harness, note, obsidian, content):
    put(harness.root / ".obsidian/workspace.json", content)
    assert_held(harness, "cannot be read")


def test_a_phones_tab_holds_for_fifteen_minutes(harness, note):
    phone = {"name": ".obsidian-mobile/workspace-mobile.json"}
    workspace(harness.root, leaf("garden/garden.md"), age=14 * 60, **phone)
    assert_held(harness, "phone")
    workspace(harness.root, leaf("garden/garden.md"), age=16 * 60, **phone)
    assert_filed(harness, note)


def test_a_tab_matches_whatever_the_unicode_form(harness, obsidian):
    harness.theme("été", incoming="todo: order bulbs")
    workspace(harness.root, leaf("e\u0301te\u0301/e\u0301te\u0301.md"))
    assert harness.status("été")["reason"] == "open-in-editor"


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no exclusive access")
def test_a_program_that_keeps_the_note_open_holds_it(harness, note):
    script = "import sys; held = open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-I", "-S", "-c", script, note]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        result = harness.run("distill")
    assert (result.code, harness.trashed()) == (75, "")
    assert "Another program has garden.md open" in result.text
    assert_filed(harness, note)
