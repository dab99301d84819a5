"""An editor's marker, and how to tell a live one from a stale one."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from harnessd.system.machine import is_alive, is_this_host

# For a marker that cannot be checked: another machine's, or one with no process id.
MARKER_AGE_LIMIT_SECONDS = 24 * 3600
_WITH_LSP = ("Vim", "Neovim", "Emacs")
_USE_LSP = " To file it while it is open, have the editor start `harnessd lsp`."


class Sighting(NamedTuple):
    detail: str
    since: float
    unsaved: bool = False


class Marker(NamedTuple):
    editor: str
    path: Path
    status: os.stat_result
    note: Path
    now: float

    def open(self, where: str = "", *, unsaved: bool = False) -> Sighting:
        lsp = _USE_LSP if self.editor in _WITH_LSP else ""
        return Sighting(f"Open in {self.editor}{where}. Close it to have it filed.{lsp}", self.status.st_mtime, unsaved)

    def abandoned(self, remedy: str) -> Sighting:
        return Sighting(f"{self.editor} ended with unsaved text. {remedy}", self.status.st_mtime, unsaved=True)

    def unverified(self, where: str = "", *, unsaved: bool = False) -> Sighting | None:
        if self.now - self.status.st_mtime > MARKER_AGE_LIMIT_SECONDS:
            return None
        detail = f"Open in {self.editor}{where}. Close it to have it filed; if it is closed, delete {self.path.name}."
        return Sighting(detail, self.status.st_mtime, unsaved)

    def of_process(self, host: str, pid: int, *, unsaved: bool, if_dead: Sighting | None) -> Sighting | None:
        if not is_this_host(host):
            return self.unverified(f" on {host}" if host else "", unsaved=unsaved)
        if pid > 0 and is_alive(pid, since=max(self.status.st_mtime, self.status.st_ctime)):
            return self.open(f" (pid {pid})", unsaved=unsaved)
        return if_dead


# These give strings, as each look at a note goes through some twenty folders, and pathlib would take most of its time.
def home() -> str:
    return os.path.expanduser("~")


def user_folders(variable: str, usual: str) -> list[str]:
    """Both the folder an XDG variable names and its default: a service may lack the session's variables."""
    return list(dict.fromkeys(filter(None, (os.environ.get(variable), f"{home()}/{usual}"))))


def app_folders() -> list[str]:
    """Where desktop programs keep their settings."""
    if sys.platform == "win32":
        return user_folders("APPDATA", "AppData/Roaming")
    return [*user_folders("XDG_CONFIG_HOME", ".config"), f"{home()}/Library/Application Support"]
