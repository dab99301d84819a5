"""A note's headings and open tasks, for reports on many notes: most need no Markdown parser for that."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.note.header import decode, read_any_header
from harnessd.note.markdown import HEADING, LIST_MARKER, Enclosures, split_lines
from harnessd.note.model import WARNING, Title
from harnessd.note.parse import parse_note
from harnessd.note.redaction import masked_lines
from harnessd.note.tasks import task_of
from harnessd.note.titles import Titles

_HEADING = re.compile(r"\n(#{1,6})[ \t]([^\r\n]*)")
# The emoji, with its U+FE0F, is a person's own warning.
_DOUBT = re.compile(f"{WARNING}(?!\ufe0f)")
_UNDERLINE = re.compile(r"\n(?:==|--)")
_NEEDS_PARSING = re.compile(r"\n(?: {0,3}<| {1,3}#)")


class Task(NamedTuple):
    # The range of its words, wrapped lines included.
    start: int
    end: int
    line: int


class Outline(NamedTuple):
    text: str
    # Every heading up to and including Incoming's.
    titles: tuple[Title, ...]

    def end_of(self, title: Title) -> int:
        first = bisect_right(self.titles, title.start, key=lambda other: other.start)
        later = (self.titles[number] for number in range(first, len(self.titles)))
        return next((other.start for other in later if other.role or other.level <= title.level), len(self.text))

    def section(self, role: str) -> str:
        return "".join(self.text[title.start : self.end_of(title)] for title in self.titles if title.role == role)

    def open_tasks(self) -> Iterator[Task]:
        """In Actions: open tasks, and other entries that hold a ⚠."""
        return (task for title in self.titles if title.role == "actions" for task in self._open_under(title))

    def doubts(self) -> Iterator[Task]:
        """In Context and Ideas: the entries that open with ⚠, as one does that may replace another."""
        for title in filter(self._has_doubts, self.titles):
            yield from (task for task in self._open_under(title) if _DOUBT.match(self.text, task.start))

    def _open_under(self, title: Title) -> Iterator[Task]:
        enclosures, task, position = Enclosures(), None, title.start
        for number, line in enumerate(split_lines(self.text[position : self.end_of(title)]), title.line):
            visible = "" if enclosures.is_open else line.strip()
            enclosures.feed(line.rstrip("\r\n"))
            marker, end = LIST_MARKER.match(visible), position + len(line.rstrip())
            sign = task_of(line) if visible else None
            if task and visible and not (marker or sign or enclosures.fence or HEADING.match(line)):
                task = task._replace(end=end)
            else:
                yield from [task] if task else []
                task = None
                if sign and sign.is_open:
                    task = Task(position + sign.words_start, end, number)
                elif marker and WARNING in line and not sign:
                    task = Task(end - len(visible) + marker.end(), end, number)
            position += len(line)
        yield from [task] if task else []

    def masked(self) -> "Outline":
        """Only the sections that hold open entries: the search for secrets is the slow part."""
        text, titles = "", []
        for title in self.titles:
            if title.role == "actions" or self._has_doubts(title):
                titles.append(replace(title, start=len(text)))
                text += masked_lines(self.text[title.start : self.end_of(title)])
        return Outline(text, tuple(titles))

    def _has_doubts(self, title: Title) -> bool:
        return title.role in ("context", "ideas") and bool(_DOUBT.search(self.text, title.start, self.end_of(title)))


def outline_of(data: bytes, titles: Titles) -> Outline:
    """Raises MalformedError."""
    text = decode(data)
    header, after_header = read_any_header(text)
    if not after_header or "```" in text or "~~~" in text or "%%" in text or _NEEDS_PARSING.search(text):
        return Outline(text, parse_note(data, titles).titles)
    headings: list[tuple[Title, bool]] = []
    line, counted, body, own = 1, 0, after_header - 1, titles.with_own(header.titles)
    for heading in _HEADING.finditer(text, body):
        start, level, words = heading.start() + 1, len(heading[1]), heading[2].strip()
        if words.endswith("#") and words.rstrip("#").endswith(" "):
            words = words.rstrip("#").rstrip()
        line, counted = line + text.count("\n", counted, start), start
        headings.append((Title(level, words, start, line, None), level == 2))
        if level == 2 and own.role_of(words) == "incoming":
            break
    found = own.with_roles(headings)
    if len({title.role for title in found if title.role}) < 4 and _UNDERLINE.search(text, body):
        return Outline(text, parse_note(data, titles).titles)
    return Outline(text, tuple(found))
