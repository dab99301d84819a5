"""Real editors file a buffer with unsaved text, CRLF and emoji, through a real `harnessd lsp`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tomlkit

from tests.kit.harness import eventually, note_text, read
from tests.safety.test_real_editors import terminal  # noqa: F401

pytestmark = pytest.mark.heavy


def text(**parts):
    return note_text(context="- 🌱 stays here", **parts)


def crlf(text):
    return text.replace("\n", "\r\n")


def test_neovim_files_undoes_and_drops_a_stale_edit(harness):
    def typed(text):
        return text.replace("# garden\n", "# garden\nTyped meanwhile.\n")

    note, report = harness.theme(text=crlf(text(incoming="todo: dig 🥕"))), harness.base / "report.json"
    saved, job = read(note), json.dumps({"command": harness.command("lsp"), "report": str(report)})
    script = Path(__file__).with_name("neovim.lua")
    command = ["nvim", "--headless", "--clean", note, "-c", f"luafile {script}"]
    subprocess.run(command, env=os.environ | {"JOB": job}, stdin=subprocess.DEVNULL, timeout=200, check=True)

    unsaved = typed(text(actions="- [ ] dig 🥕", incoming="idea: a 👩‍🌾 pond"))
    filed = typed(text(actions="- [ ] dig 🥕", ideas="- a 👩‍🌾 pond"))
    assert json.loads(read(report)) == {
        "stale": typed(text(incoming="todo: dig 🥕")),
        "retried": typed(text(actions="- [ ] dig 🥕")),
        "typed": unsaved,
        "filed": filed,
        "cursor": "- 🌱 stays here",
        "undone": unsaved,
        "disk": saved,
    }
    assert read(note) == crlf(filed)
    assert len(harness.run("history", "--json").json["changes"]) == 2


@pytest.mark.skipif(not shutil.which("hx"), reason="needs Helix, which Debian 12 lacks")
def test_helix_files_and_undoes(harness, home, terminal):  # noqa: F811
    note, (program, *words) = harness.theme(text=crlf(text())), harness.command("lsp")
    saved, settings = read(note), home / ".config/helix/languages.toml"
    settings.parent.mkdir(parents=True)
    server = {"harnessd": {"command": program, "args": words}}
    language = {"name": "markdown", "language-servers": ["harnessd", "marksman"]}
    settings.write_text(tomlkit.dumps({"language-server": server, "language": [language]}))
    terminal.tmux("new-session", "-d", "-x", 120, "-y", 30, "hx", note)
    terminal.wait_for("## Incoming")
    eventually(lambda: list(harness.config.places.open_notes.glob("*")))
    terminal.press("g", "e", "o", "todo: dig 🥕")
    terminal.wait_for("todo: dig")
    terminal.press("Escape")
    terminal.wait_for("NOR")
    terminal.press("Space", "a")
    terminal.wait_for("File the drafts")
    terminal.press("Enter")
    terminal.wait_for("- [ ] dig")
    assert read(note) == saved
    terminal.press(":w", "Enter")
    eventually(lambda: read(note) == crlf(text(actions="- [ ] dig 🥕")))
    terminal.wait_for("written")
    terminal.press("u")
    terminal.wait_for("todo: dig")
    terminal.press(":w", "Enter")
    eventually(lambda: read(note) == crlf(text(incoming="todo: dig 🥕")))
