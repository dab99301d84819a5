"""What the state keeps between surveys, so that a file is read only when its size, times or inode have changed."""

import os
import re
import sys
import time
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from harnessd.errors import StateError
from harnessd.note.header import MAX_HEADER_BYTES
from harnessd.note.model import MAX_NOTE_BYTES, digest_of
from harnessd.note.titles import Titles, name_key
from harnessd.state.records import State
from harnessd.state.store import Store, Topic
from harnessd.tree.facts import Facts, facts_of, unread
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import Layout
from harnessd.tree.reading import is_evicted, read_file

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


def _is_old_enough(status: os.stat_result) -> bool:
    """A second write within the same tick of the file system's clock would leave the times as they are."""
    changed = status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns
    tick = 2_000_000_000 if changed % 10_000_000 == 0 else 20_000_000
    return abs(time.time_ns() - changed) > tick


class Candidates:
    """Which files of a folder are worth parsing: in a vault, nearly none. Read again only when one of them changes."""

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
            self._known[folder] = (checksum if all(map(_is_old_enough, statuses)) else 0, found)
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


class _Known(Struct, frozen=True, array_like=True):
    # What the facts were read with: harnessd's version and the section titles.
    reader: str
    # Empty when the file was too fresh for its times to be trusted.
    signature: tuple[int, ...]
    facts: Facts


class KnownFacts:
    """Paths are from the root. Threads need a lock around all but `last` and `is_current`."""

    def __init__(self, layout: Layout, titles: Titles, state: State, reader: str) -> None:
        self._layout = layout
        self._prefix = os.path.join(layout.root, "")
        self._titles = titles
        self._reader = reader
        self._topic = Topic(state.store, "facts", _Known)
        self._known = self._topic.all()
        self._learnt: dict[str, _Known] = {}
        # The notes that the survey under way has found to be still there.
        self.met: set[str] = set()

    @property
    def is_empty(self) -> bool:
        return not self._known

    def last(self, path: str) -> Facts | None:
        known = self._known.get(path)
        return known.facts if known else None

    def is_current(self, path: str, facts: Facts) -> bool:
        known = self._known.get(path)
        with suppress(OSError):
            if known and known.facts is facts:
                return known.signature == signature_of(os.lstat(self._prefix + path))
        return False

    def unmet(self) -> dict[str, str]:
        """Each with the digest that it last had."""
        return {path: self._known[path].facts.digest for path in self._known.keys() - self.met}

    def read(self, path: str) -> Facts | None:
        """None when the file is gone or empty."""
        known = self._known.get(path)
        known = known if known and known.reader == self._reader else None
        try:
            status = os.lstat(self._prefix + path)
            signature = signature_of(status)
            if known and known.signature == signature and not is_evicted(status):
                self.met.add(path)
                return known.facts
            file = self._layout.root / path
            trusted = _is_old_enough(status)
            data = read_file(file, MAX_NOTE_BYTES + 1)
        except FileNotFoundError:
            return None
        except HeldError as error:
            return unread(error.hold)
        if not data.strip():
            return None
        if known and known.facts.digest == digest_of(data):
            facts = known.facts
        else:
            is_source = self._layout.is_source(path) and not (
                "/" in path and name_key(file.stem) == name_key(file.parent.name)
            )
            facts = facts_of(data, self._titles, path if is_source else None)
        self.met.add(path)
        self._known[path] = self._learnt[path] = _Known(self._reader, signature if trusted else (), facts)
        return facts

    def save(self, gone: set[str]) -> None:
        for path in gone:
            del self._known[path]
        learnt, self._learnt = self._learnt, {}
        with suppress(StateError):
            self._topic.change(learnt, gone)
