"""What each agent needs in order to find the root's skills and the MCP server. No other program's file is edited."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessd import __version__
from harnessd.config.load import Config
from harnessd.config.places import private_folder
from harnessd.config.schema import Tier
from harnessd.note.header import front_matter_span
from harnessd.system.durable import write_whole
from harnessd.tree.hold import HeldError
from harnessd.tree.reading import list_names
from harnessd.tree.walk import read_text

_NAME = "harnessd"
_HOOK_SECONDS = 20


class Step(NamedTuple):
    purpose: str
    # A command to run, or settings to paste.
    text: str


class Connector:
    def __init__(self, config: Config, tier: Tier) -> None:
        self._skills = config.root / ".agents" / "skills"
        self._label = config.places.label
        self.plugin_folder = config.places.data / "claude-plugin"
        self._options = ["--root", str(config.root), "--privacy", tier]
        self._options += ["--config", str(config.file)] if config.file.exists() else []

    def steps(self, agent: str) -> list[Step]:
        return {"claude": self._claude, "codex": self._codex, "opencode": self._opencode, "pi": self._pi}[agent]()

    def _command(self, *words: str) -> list[str]:
        # -P: an agent works in folders whose Python files must not stand in for harnessd's.
        return [sys.executable, "-P", "-m", "harnessd", *words, *self._options]

    def _claude(self) -> list[Step]:
        self._write_plugin()
        folder = str(self.plugin_folder)
        install = (["marketplace", "add", folder], ["install", f"harnessd@{self._label}"])
        return [
            Step("To try it for one session", _typed(["claude", "--plugin-dir", folder])),
            Step("To keep it", "\n".join(_typed(["claude", "plugin", *words]) for words in install)),
        ]

    def _codex(self) -> list[Step]:
        home = Path.home() / ".agents" / "skills"
        if sys.platform == "win32":
            links = [["cmd", "/c", "mklink", "/J", str(home / each.name), str(each)] for each in self._skill_folders()]
            links.insert(0, ["cmd", "/c", "mkdir", str(home)])
        else:
            links = [
                ["mkdir", "-p", str(home)],
                *(["ln", "-s", str(each), f"{home}/"] for each in self._skill_folders()),
            ]
        return [
            Step("Add the server", _typed(["codex", "mcp", "add", _NAME, "--", *self._command("mcp")])),
            Step(
                "Started in the notes folder, Codex finds the skills. To have them anywhere",
                "\n".join(map(_typed, links)),
            ),
        ]

    def _opencode(self) -> list[Step]:
        server = {_NAME: {"type": "local", "command": self._command("mcp")}}
        settings = {"mcp": server, "skills": {"paths": [str(self._skills)]}}
        return [Step("Merge this into ~/.config/opencode/opencode.json", _json(settings))]

    def _pi(self) -> list[Step]:
        return [
            Step("Add the server", _typed(["pi", "mcp", "add", _NAME, "--", *self._command("mcp")])),
            Step("Merge this into ~/.pi/agent/settings.json", _json({"skills": [str(self._skills)]})),
        ]

    def _skill_folders(self) -> list[Path]:
        folders = (self._skills / name for name in sorted(list_names(self._skills)))
        return [folder for folder in folders if (folder / "SKILL.md").is_file()]

    def _write_plugin(self) -> None:
        def hook(event: str) -> list[object]:
            # With `args`, no shell reads it: on Windows that could be Git Bash or PowerShell, which quote differently.
            command, *words = self._command("hook", event)
            return [{"hooks": [{"type": "command", "command": command, "args": words, "timeout": _HOOK_SECONDS}]}]

        program, *arguments = self._command("mcp")
        about = {"name": _NAME, "description": "Your harnessd notes as an agent's memory."}
        owner = {"name": "harnessd"}
        documents = {
            ".claude-plugin/plugin.json": about | {"version": __version__, "author": owner},
            ".claude-plugin/marketplace.json": about
            | {"name": self._label, "owner": owner, "plugins": [about | {"source": "./"}]},
            ".mcp.json": {"mcpServers": {_NAME: {"command": program, "args": arguments}}},
            "hooks/hooks.json": {"hooks": {"SessionStart": hook("session-start"), "SessionEnd": hook("session-end")}},
        }
        files = {path: _json(document) + "\n" for path, document in documents.items()}
        for folder in self._skill_folders():
            with suppress(OSError, HeldError):
                if span := front_matter_span(skill := read_text(folder / "SKILL.md") or ""):
                    # A pointer, so that the skill has one text, which the person edits in the root.
                    pointer = f"\nRead {json.dumps(str(folder / 'SKILL.md'), ensure_ascii=False)} and follow it.\n"
                    files[f"skills/{folder.name}/SKILL.md"] = skill[: span[3]] + pointer
        shutil.rmtree(self.plugin_folder / "skills", ignore_errors=True)
        for path, text in files.items():
            private_folder((self.plugin_folder / path).parent)
            write_whole(self.plugin_folder / path, text.encode("utf-8", "surrogateescape"), 0o600)


def _typed(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _json(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False)
