"""The traces that sync clients, and editors in the middle of a save, leave beside a note."""

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from harnessd.note.titles import name_key
from harnessd.system.machine import host_name
from harnessd.tree.hold import Hold
from harnessd.tree.reading import placeholder_hold

# Syncthing keeps the temporary file of an abandoned transfer for a day.
TRANSFER_AGE_LIMIT_SECONDS = 15 * 60
_SAVE_SECONDS = 60


class Client(NamedTuple):
    """Patterns of file names, in lower case. `NOTE` stands for the note's file name, `STEM` for that without `.md`."""

    name: str
    temporary: str | None = None
    conflict: str | None = None
    placeholder: str | None = None


CLIENTS = (
    Client(
        "Syncthing",
        r"(?:\.syncthing\.|~syncthing~)(?:NOTE|[0-9a-f]{64})\.tmp",
        r"STEM\.sync-conflict-\d{8}-\d{6}.*\.md",
    ),
    Client("rclone", r"NOTE\.(?:[0-9a-f]{8}\.)?partial", r"NOTE\.(?:conflict\d+|\.path[12])|STEM\.conflict\d+\.md"),
    Client("Unison", r"\.unison\.NOTE\..*unison\.tmp"),
    Client("iCloud Drive", placeholder=r"\.NOTE\.icloud"),
    Client("Nextcloud", r"\.NOTE\.~[0-9a-f]{1,8}", r"STEM_conflict-\d{8}-\d{6}\.md", r"NOTE\.(?:nextcloud|owncloud)"),
    Client("Resilio", r"NOTE\.!sync", r"STEM\.conflict\.md", r"NOTE\.rsls"),
    Client("Remotely Save", conflict=r"STEM\.dup\.md"),
    Client("rsync", r"\.NOTE\.(?!icloud)[0-9a-z]{6}|\.~tmp~"),
    # Dropbox, Nextcloud, Obsidian Sync, Seafile and Unison, in the languages Dropbox translates to.
    Client(
        "a sync client",
        conflict=r"STEM ?\(.*(?:confli[ctk]|konfli[kc]t|конфликт|競合|冲突|衝突|충돌).*\)(?: ?\(?\d+\)?)?\.md",
    ),
    Client("an editor", r"NOTE[0-9a-z]{6}\.bck|NOTE___jb_(?:tmp|old)___|\.goutputstream-[0-9a-z]{6}"),
)
# No file name holds a slash, so one stands for the note's name and the patterns compile once.
_STEM = "/"


def _compiled(field: str) -> list[tuple[str, re.Pattern[str]]]:
    rows = ((client.name, getattr(client, field)) for client in CLIENTS)
    return [(name, re.compile(text.replace("NOTE", r"STEM\.md").replace("STEM", _STEM))) for name, text in rows if text]


_TEMPORARY, _CONFLICT, _PLACEHOLDER = map(_compiled, ("temporary", "conflict", "placeholder"))


def _matches(rows: list[tuple[str, re.Pattern[str]]], note: str, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    stem = name_key(note).removesuffix(".md")
    for name in names:
        key = name_key(name)
        # The few patterns that lack the note's name are of hidden files.
        if stem not in key and not key.startswith((".", "~")):
            continue
        # A short stem may also occur within a client's own prefix, so try each place.
        forms = [key, *(key[:at] + _STEM + key[at + len(stem) :] for at in range(12) if key.startswith(stem, at))]
        yield from [(client, name) for client, pattern in rows if any(map(pattern.fullmatch, forms))][:1]


def conflict_copies(note: str, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(name for _, name in _matches(_CONFLICT, note, names)))


def is_conflict_copy(file: Path) -> bool:
    cuts = (found.start() for found in re.finditer(r"[ ._(]", file.name))
    return any(conflict_copies(f"{file.name[:cut]}.md", [file.name]) for cut in cuts if cut)


def conflict_hold(copies: tuple[str, ...], since: float | None = None) -> Hold:
    more = f" and {len(copies) - 1} more" if len(copies) > 1 else ""
    return Hold(
        "sync-conflict",
        f"A sync client left a conflict copy: {copies[0]}{more}. "
        "Merge what you want to keep into the note, then remove the copy.",
        since,
    )


def lookalikes(note: str, names: Iterable[str]) -> tuple[str, ...]:
    """iCloud, Google Drive and OneDrive give conflict copies names that a person might choose too."""
    stem = note.removesuffix(".md")
    found = []
    for name in names:
        if name_key(name).startswith(name_key(stem)) and name.endswith(".md"):
            suffix = name[len(stem) : -3]
            is_a_computer = suffix.startswith("-") and (suffix != suffix.lower() or suffix[1:] == host_name().lower())
            if is_a_computer or re.fullmatch(r" (?:\d+|\(\d+\))", suffix):
                found.append(name)
    return tuple(found)


def stand_in_hold(note: str, names: list[str]) -> Hold | None:
    """Why a file is absent, when a placeholder or conflict copies stand in its place."""
    if any(_matches(_PLACEHOLDER, note, names)):
        return placeholder_hold(note)
    copies = tuple(name for name in conflict_copies(note, names) if not name.endswith(".md"))
    return conflict_hold(copies) if copies else None


def transfer_hold(file: Path, names: Iterable[str], now: float) -> Hold | None:
    for client, name in _matches(_TEMPORARY, file.name, names):
        since = modified_at(file.parent / name)
        if since is not None and abs(now - since) < TRANSFER_AGE_LIMIT_SECONDS:
            return Hold(
                "syncing", f"{file.name} is being written by {client} ({name}). Filing goes on once it is done.", since
            )
    return None


def is_mid_save(file: Path, siblings: list[str]) -> bool:
    """Whether an absent or empty note is likely to be back in a moment."""
    times = (modified_at(path) for path in (file, file.parent, *(file.with_name(name) for name in siblings)))
    return any(moment is not None and abs(time.time() - moment) < _SAVE_SECONDS for moment in times)


def modified_at(file: Path) -> float | None:
    try:
        return file.lstat().st_mtime
    except OSError:
        return None
