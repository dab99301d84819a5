"""The notes that were parsed last. A survey, a pass and its commit each read the same bytes."""

from collections import deque
from collections.abc import Callable
from weakref import WeakValueDictionary

from harnessd.note.model import Note, digest_of
from harnessd.note.titles import Titles

_SMALL_BYTES = 64 << 10
_in_use: WeakValueDictionary[tuple[str, Titles], Note] = WeakValueDictionary()
_small: deque[Note] = deque(maxlen=4)
_large: deque[Note] = deque(maxlen=1)


def recent_note(data: bytes, titles: Titles, parse: Callable[[bytes, Titles], Note]) -> Note:
    key = (digest_of(data), titles)
    if (note := _in_use.get(key)) is None:
        note = _in_use[key] = parse(data, titles)
        (_small if len(data) <= _SMALL_BYTES else _large).append(note)
    return note


def forget_large_note() -> None:
    _large.clear()
