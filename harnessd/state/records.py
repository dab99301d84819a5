"""What harnessd remembers about a root between runs."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from harnessd.errors import StateError
from harnessd.state.store import Store, Topic

_FOR_EVER = 1e18


class BlockMemory(Struct, omit_defaults=True):
    seen: str = ""
    # The day it was written, where that is known to be before it was seen in this note.
    written: str = ""
    # The engine and the themes under which the block was left; it is asked again when they change.
    stays_under: str = ""
    # A new theme has bought it a second call. A later one does so only if the block names it.
    was_asked_again: bool = False
    # Why it stays, which only the block's own text can open.
    sealed_reason: str = ""
    # The engine that failed on it alone, and our own words for that failure.
    failed_under: str = ""
    failure: str = ""
    undone: bool = False
    came_by_transfer: bool = False
    # Set from the moment a transfer is decided until the block has left its source.
    sent_to: str = ""
    sent_at: str = ""
    # It had been filed or sent, and a stale save brought it back.
    came_back: bool = False
    # Other blocks came back in the same save, so it was not just typed again.
    with_others: bool = False
    # A half-filed paste may lose its heading or its speaker's label.
    paste_role: str = ""


class Failure(Struct):
    digest: str
    engine: str
    reason: str
    detail: str
    # Trying again on the same bytes with the same engine would be pointless.
    final: bool
    at: float = 0


class NoteMemory(Struct, omit_defaults=True):
    blocks: dict[str, BlockMemory] = field(default_factory=dict)
    failure: Failure | None = None


class Guess(Struct, frozen=True, array_like=True):
    """Where `builtin` put an unmarked line, which is known by its hash."""

    theme: str
    line: str
    # Empty when it stayed.
    section: str
    at: float


class Sketch(Struct, frozen=True, array_like=True):
    """A line's hash, and three sets of bits that like lines share, all in hexadecimal."""

    line: str
    words: str
    ends: str
    shape: str


class Correction(Struct, frozen=True, array_like=True):
    """The section that the owner moved a guessed line to."""

    theme: str
    was_private: bool
    section: str
    sketch: Sketch


class Lessons(Struct, frozen=True):
    guesses: list[Guess] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    # By theme, the digests of its note in which no move is left to notice.
    digests: dict[str, tuple[str, ...]] = field(default_factory=dict)


class Usage(Struct, omit_defaults=True):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    input_usd: float = 0.0


class NoteUsage(Struct, frozen=True):
    day: str
    calls: int = 0
    usd: float = 0.0


class Alert(Struct, frozen=True):
    since: float
    is_sent: bool = False


class State:
    def __init__(self, file: Path) -> None:
        self.store = Store(file)
        self.notes = Topic(self.store, "note", NoteMemory)
        # Per day, then per engine.
        self.usage = Topic(self.store, "usage", dict[str, Usage])
        self.note_usage = Topic(self.store, "note usage", NoteUsage)
        # Wall-clock times: the end of a pause, and the last scheduled runs.
        self.times = Topic(self.store, "time", float)
        self.alerts = Topic(self.store, "alert", Alert)
        # What each note held when it was last pruned, and how that ended.
        self.pruned = Topic(self.store, "pruned", str)
        self.lessons = Topic(self.store, "lessons", Lessons)
        self._names = Topic(self.store, "names", list[str])

    def note(self, key: str) -> NoteMemory:
        return self.notes.get(key) or NoteMemory()

    def edit_note(self, key: str, edit: Callable[[NoteMemory], None]) -> NoteMemory:
        def revise(memory: NoteMemory | None) -> NoteMemory:
            memory = memory or NoteMemory()
            edit(memory)
            return memory

        return self.notes.update(key, revise)

    def edit_blocks(self, key: str, hashes: Iterable[str], today: str, **changes: str | bool) -> None:
        wanted = list(hashes)

        def edit(memory: NoteMemory) -> None:
            for block in wanted:
                memory.blocks[block] = replace(memory.blocks.get(block) or BlockMemory(seen=today), **changes)

        if wanted:
            self.edit_note(key, edit)

    def rekey(self, keys: Mapping[str, str]) -> None:
        """Moves what is recorded under each former key to the new one."""
        for name in ("note", "undo", "pruned"):
            topic = Topic(self.store, name, Raw)
            found = {former: record for former, record in topic.all().items() if former in keys}
            topic.change({keys[former]: record for former, record in found.items()}, found)
        trusted = set(self._include("trusted", ()))
        self.trust(key for former, key in keys.items() if _plain(former) in trusted)

    def pause(self, until: float) -> None:
        # JSON has no infinity.
        self.times.put("paused until", min(until, _FOR_EVER))

    def paused_until(self) -> float:
        until = self.times.get("paused until") or 0
        return math.inf if until >= _FOR_EVER else until

    def themes_ever_seen(self, names: Iterable[str]) -> list[str]:
        """With these, and the newest last."""
        return self._include("themes", names)

    def trust(self, keys: Iterable[str]) -> None:
        """In these notes, a `##` after Incoming is from now on a paste, not a section of the person's."""
        self._include("trusted", keys)

    def is_trusted(self, key: str) -> bool:
        return _plain(key) in self._include("trusted", ())

    def _include(self, record: str, names: Iterable[str]) -> list[str]:
        added = list(map(_plain, names))

        def extended(known: list[str] | None) -> list[str]:
            return list(dict.fromkeys((*(known or ()), *added)))

        known = self._names.get(record) or []
        with suppress(StateError):
            return known if not added or set(known).issuperset(added) else self._names.update(record, extended)
        return extended(known)


def _plain(name: str) -> str:
    return name.encode("utf-8", "replace").decode()
