"""The facts of each note, kept in the state so that it is read only when its size, times or inode have changed."""

import os
from contextlib import suppress

from msgspec import Struct

from harnessd.errors import StateError
from harnessd.note.model import MAX_NOTE_BYTES, digest_of
from harnessd.note.titles import Titles, name_key
from harnessd.state.records import State
from harnessd.state.store import Topic
from harnessd.tree.candidates import is_old_enough, signature_of
from harnessd.tree.facts import Facts, facts_of, unread
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import Layout
from harnessd.tree.reading import is_evicted, read_file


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
            trusted = is_old_enough(status)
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
