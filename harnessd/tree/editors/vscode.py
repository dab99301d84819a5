"""VS Code and its forks, which back up each unsaved buffer, and keep it after they quit."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harnessd.note.titles import name_key
from harnessd.tree.editors.marker import Sighting, app_folders, home
from harnessd.tree.reading import list_names, read_bytes

_FIRST_LINE_BYTES = 10_000


def vscode_sightings(note: Path) -> Iterator[Sighting]:
    for editor, backup in _backups():
        try:
            address = re.split(rb"[ \r\n]", read_bytes(backup, _FIRST_LINE_BYTES), maxsplit=1)[0]
            if _names(address.decode("utf-8", "replace"), note):
                detail = f"{editor} has unsaved edits. Save or discard them there to have the note filed."
                yield Sighting(detail, backup.stat().st_mtime, unsaved=True)
        except (OSError, ValueError):
            continue


def _backups() -> Iterator[tuple[str, Path]]:
    """A fork changes only its folder's name, so any folder with this layout counts."""
    flatpaks = f"{home()}/.var/app"
    for base in (*app_folders(), *(f"{flatpaks}/{app}/config" for app in list_names(flatpaks))):
        for program in list_names(base):
            for workspace in list_names(f"{base}/{program}/Backups"):
                folder = Path(base, program, "Backups", workspace, "file")
                for name in list_names(folder):
                    yield "VS Code" if program == "Code" else program, folder / name


def _names(address: str, note: Path) -> bool:
    parts = urlsplit(address)
    path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(parts.path))
    if parts.scheme != "file" or name_key(path.rpartition("/")[2]) != name_key(note.name):
        return False
    return name_key(os.path.realpath(f"//{parts.netloc}{path}" if parts.netloc else path)) == name_key(str(note))
