"""Which Markdown files of a folder are worth parsing. In a vault, nearly all are none of harnessd's business."""

import os
import re
import sys
import time
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from harnessd.errors import StateError
from harnessd.note.header import MAX_HEADER_BYTES
from harnessd.note.titles import name_key
from harnessd.state.store import Store, Topic
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import Layout
from harnessd.tree.reading import read_file

# A key that opts in or sets a tier, or the mark of an encoding in which neither could be seen.
_SIGNS = re.compile(rb"""(?:harnessd|privacy)["']?[ \t]*+:|\A(?:\xff\xfe|\xfe\xff)""", re.IGNORECASE)
_FIRST_BYTES = 2048
FILES_BESIDE_A_STRAY = 5


def may_opt_in(file: Path) -> bool:
    """Reads no more than its front matter. Raises FileNotFoundError or HeldError."""
    head = read_file(file, _FIRST_BYTES)
    if len(head) == _FIRST_BYTES and b"---" in head[:40] and b"\n---" not in head[40:]:
        head = read_file(file, 2 * MAX_HEADER_BYTES)
    return _SIGNS.search(head) is not None


def signature_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def is_old_enough(status: os.stat_result) -> bool:
    """A second write within the same tick of the file system's clock would leave the times as they are."""
    changed = status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns
    tick = 2_000_000_000 if changed % 10_000_000 == 0 else 20_000_000
    return abs(time.time_ns() - changed) > tick


class Candidates:
    """A folder's files are read again only when the name, the size or the times of one of them change."""

    def __init__(self, layout: Layout, store: Store) -> None:
        self._layout = layout
        self._prefix = os.path.join(layout.root, "")
        # By folder: a checksum of its files, and those worth parsing.
        self._topic = Topic(store, "candidates", dict[str, tuple[int, list[str]]])
        self._known = self._topic.get("folders") or {}
        # The folders with nothing of harnessd's in or below them, each with the time of its last change.
        self._bare_topic = Topic(store, "bare", dict[str, int])
        self._bare = self._bare_topic.get("folders") or {}
        self._has_news = False

    def was_bare(self, folder: str, changed: int) -> bool:
        return self._bare.get(folder) == changed

    def note_bare(self, folder: str, changed: int | None) -> None:
        if self._bare.get(folder) != changed and folder.isprintable():
            self._has_news = True
            if changed is None:
                del self._bare[folder]
            else:
                self._bare[folder] = changed

    def among(self, folder: str, files: Sequence[str]) -> list[str]:
        """Leaves out the sources, which are parsed anyway, unless one is named like the folder and may be its note."""
        names = [name for name in files if name.endswith((".md", ".MD")) and not name.startswith((".", "~$"))]
        neighbours = len(names)
        if folder and self._layout.has_sources:
            stem, is_source = name_key(folder.rpartition("/")[2]), self._layout.is_source
            names = [name for name in names if not is_source(f"{folder}/{name}") or name_key(name).startswith(stem)]
        if not names:
            return []
        base = f"{self._prefix}{folder}/"
        try:
            statuses = [os.lstat(base + name) for name in names]
            checksum = hash(tuple(map(signature_of, statuses))) ^ zlib.crc32(os.fsencode("/".join(names)))
        except OSError:
            statuses, checksum = [], 0
        last, found = self._known.get(folder, (0, []))
        if checksum and checksum == last:
            return found
        found = [name for name in names if self._is_candidate(Path(base + name), neighbours, name in found)]
        # JSON cannot hold a file name that is not UTF-8.
        if all(name.isprintable() for name in (folder, *found)):
            self._known[folder] = (checksum if all(map(is_old_enough, statuses)) else 0, found)
            self._has_news = True
        return found

    def as_last_seen(self) -> dict[str, list[str]]:
        return {folder: found for folder, (_, found) in self._known.items()}

    def save(self, folders: Collection[str]) -> None:
        """Takes all the folders that a survey has met."""
        if self._has_news:
            self._known, self._has_news = {key: known for key, known in self._known.items() if key in folders}, False
            self._bare = {folder: changed for folder, changed in self._bare.items() if folder in folders}
            with suppress(StateError):
                self._bare_topic.put("folders", self._bare)
                self._topic.put("folders", self._known)

    def _is_candidate(self, file: Path, neighbours: int, was_one: bool) -> bool:
        try:
            # In a small folder, a note with a status may be a theme's, whose folder was renamed without it.
            is_small = neighbours <= FILES_BESIDE_A_STRAY
            return may_opt_in(file) or (is_small and b"status" in read_file(file, _FIRST_BYTES).lower())
        except FileNotFoundError:
            return False
        except HeldError:
            return was_one
