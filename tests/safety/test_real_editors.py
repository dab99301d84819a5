"""Real editors in a real terminal, beside a real daemon."""

import os
import shutil
import signal
import subprocess
import tempfile
from typing import NamedTuple

import psutil
import pytest

from tests.kit.harness import eventually, incoming, read

pytestmark = pytest.mark.heavy


class Editor(NamedTuple):
    command: tuple
    # Keys, as tmux names them.
    to_the_end: tuple
    save: tuple
    quit: tuple
    # Has it write unsaved text to its own files now, rather than in some seconds.
    preserve: tuple = ()


def vi(program):
    # Under the temporary folder it would otherwise save in place, which is not its usual way.
    command = (program, "--clean", "--cmd", "set backupskip=")
    colon = ("Escape", ":")
    return Editor(command, ("G", "o"), (*colon, "w", "Enter"), (*colon, "q", "Enter"), (*colon, "preserve", "Enter"))


EDITORS = {
    "Vim": vi("vim"),
    "Neovim": vi("nvim"),
    "nano": Editor(("nano", "--ignorercfiles", "--locking"), ("M-/",), ("C-s",), ("C-x",)),
    "Emacs": Editor(("emacs", "-Q", "-nw"), ("M->",), ("C-x", "C-s"), ("C-x", "C-c"), ("M-x", "do-auto-save", "Enter")),
}


class Terminal:
    def __init__(self, folder):
        self._tmux = ["tmux", "-S", f"{folder}/socket", "-f", os.devnull]

    def tmux(self, *words):
        return subprocess.run([*self._tmux, *map(str, words)], capture_output=True, text=True).stdout

    def open(self, editor, note):
        if not (shutil.which("tmux") and shutil.which(editor.command[0])):
            pytest.skip(f"needs tmux and {editor.command[0]}")
        self.tmux("new-session", "-d", "-x", 120, "-y", 30, *editor.command, note)
        self.wait_for("## Incoming")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, text):
        eventually(lambda: text in self.tmux("capture-pane", "-p"))

    def processes(self):
        pids = self.tmux("list-panes", "-F", "#{pane_pid}").split()
        editors = [psutil.Process(int(pid)) for pid in pids]
        return [process for editor in editors for process in (*editor.children(recursive=True), editor)]


@pytest.fixture
def terminal():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        yield (made := Terminal(folder))
        made.tmux("kill-server")


def type_in(terminal, editor, note, text):
    terminal.open(editor, note)
    terminal.press(*editor.to_the_end, "Enter", text)
    terminal.wait_for(text)


@pytest.mark.parametrize("name", EDITORS)
def test_a_real_editor_holds_its_note_and_releases_it_on_quitting(harness, terminal, name):
    editor, note, witness = EDITORS[name], harness.theme("garden", incoming="todo: order bulbs"), harness.theme("shed")
    before = read(note)
    type_in(terminal, editor, note, "todo: weed")
    daemon = harness.daemon()
    harness.theme("shed", incoming="todo: sweep")
    eventually(lambda: incoming(witness) == "")
    held = daemon.note("garden")
    assert (held["reason"], f"Open in {name} (pid " in held["detail"], read(note)) == ("open-in-editor", True, before)

    terminal.press(*editor.save)
    eventually(lambda: subprocess.run(["grep", "-qs", "weed", note]).returncode == 0)
    # Emacs locks a file only while it has unsaved edits.
    if name != "Emacs":
        assert harness.run("distill", "garden").code == 75
    terminal.press(*editor.quit)
    eventually(lambda: "- [ ] order bulbs\n- [ ] weed\n" in read(note))
    assert incoming(note) == ""


@pytest.mark.parametrize(
    ("name", "death"),
    [*((name, "SIGKILL") for name in EDITORS), ("Vim", "SIGHUP"), ("Emacs", "SIGHUP")],
)
def test_a_real_editor_that_dies_with_unsaved_text_still_holds(harness, terminal, name, death):
    editor, note = EDITORS[name], harness.theme("garden", incoming="todo: order bulbs")
    type_in(terminal, editor, note, "never saved")
    terminal.press(*editor.preserve)
    if editor.preserve:
        files = (harness.root, os.environ["HOME"])
        eventually(lambda: subprocess.run(["grep", "-rqs", "never saved", *files]).returncode == 0)
    for process in terminal.processes():
        process.send_signal(getattr(signal, death))
    eventually(lambda: f"{name} ended with unsaved text" in harness.status("garden")["detail"], 20)
    assert (harness.run("distill").code, incoming(note)) == (75, "todo: order bulbs")


@pytest.mark.parametrize("name", EDITORS)
def test_a_real_editor_killed_with_nothing_unsaved_releases_its_note(harness, terminal, name):
    note = harness.theme("garden", incoming="todo: order bulbs")
    terminal.open(EDITORS[name], note)
    for process in terminal.processes():
        process.kill()
    eventually(lambda: harness.run("distill").code == 0, 20)
    assert incoming(note) == ""
