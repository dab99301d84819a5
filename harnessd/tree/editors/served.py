"""The markers of `harnessd lsp`, which knows what is open even in an editor that leaves no trace, such as Helix."""

import os
from contextlib import suppress
from pathlib import Path

from harnessd.note.model import digest_of
from harnessd.note.titles import name_key
from harnessd.system.machine import is_alive
from harnessd.tree.hold import Hold
from harnessd.tree.reading import list_names

_DETAIL = (
    "Open in an editor. Close it to have it filed. "
    "To file its drafts while it is open, run the code action “File the drafts”."
)


def marker_of(folder: Path, note: Path) -> Path:
    """This process's. It is empty, and its name does not tell the note's."""
    return folder / f"{_digest(note)}.{os.getpid()}"


def served_hold(folder: Path, note: Path) -> Hold | None:
    for name in list_names(folder):
        with suppress(OSError):
            if name.startswith(_digest(note)) and (since := marked_since(folder / name)):
                return Hold("open-in-editor", _DETAIL, since)
    return None


def marked_since(marker: Path) -> float | None:
    """None when its process has ended. Raises OSError."""
    since, pid = marker.stat().st_mtime, marker.suffix[1:]
    return since if pid.isdecimal() and is_alive(int(pid), since=since) else None


def _digest(note: Path) -> str:
    return digest_of(os.fsencode(name_key(str(note))))
