"""The `judge` task: which lines of a backup, absent word for word, survive in a note in other words."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.model import Note
from harnessd.plan.request import Items, in_batches, room_in, size_of, words_of
from harnessd.plan.schema import PROTOCOL, RequestItem


class Line(Struct, frozen=True):
    id: str
    text: str


class JudgeRequest(Struct, frozen=True, omit_defaults=True):
    protocol: int
    task: str
    theme: str
    items: tuple[RequestItem, ...]
    lines: tuple[Line, ...]
    problems: tuple[str, ...] = ()


class Survivor(Struct, frozen=True):
    line: str
    item: str


class Judgement(Struct, frozen=True):
    survivors: tuple[Survivor, ...] = ()


def judge_requests(theme: str, note: Note, lines: Sequence[Line], max_chars: int) -> Iterator[JudgeRequest]:
    empty = JudgeRequest(PROTOCOL, "judge", theme, (), ())
    room = room_in(empty, max_chars)
    for batch in in_batches(lines, room // 3):
        words = words_of(" ".join(line.text for line in batch))
        yield replace(empty, items=Items(note).within(words, room - size_of(batch))[0], lines=batch)
