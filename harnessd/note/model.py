"""The parts of a note. Ranges are offsets in `Note.text`, and cover whole lines."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from harnessd.note.secrets import Secrets

Section = Literal["actions", "context", "ideas"]
SECTIONS: tuple[Section, ...] = ("actions", "context", "ideas")
STATUSES = ("active", "area", "backlog", "paused", "archived")
# On an entry that waits for the person to decide.
WARNING = "⚠"
MAX_NOTE_BYTES = 16 << 20
SHORT_BLOCK_CHARS = 600
PASTE_CHARS = 2000


class MalformedError(Exception):
    """Why a note cannot be read. The cause never quotes it."""

    reason = "malformed"

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(f"Line {line}: {cause}" if line else cause)


class TooLargeError(MalformedError):
    reason = "too-large"


def digest_of(data: bytes, more: bytes = b"") -> str:
    (digest := hashlib.sha256(data)).update(more)
    return digest.hexdigest()[:32]


def plain_lines(source: str) -> str:
    """Lines as an engine sees them: LF endings, and none at the end."""
    return source.replace("\r\n", "\n").rstrip("\n")


class Header(Struct, frozen=True, omit_defaults=True):
    status: str = ""
    privacy: str | None = None
    mode: str = ""
    engine: str = ""
    repo: str = ""
    # It says `harnessd: true`.
    is_tracked: bool = False
    # The note's own titles for its sections, each after its section.
    titles: tuple[tuple[str, str], ...] = ()
    aliases: tuple[str, ...] = ()


class Passage(Struct, frozen=True, kw_only=True, dict=True):
    start: int
    end: int
    line: int
    # Exactly as in the file.
    source: str

    @cached_property
    def text(self) -> str:
        return plain_lines(self.source)

    @cached_property
    def hash(self) -> str:
        return digest_of(self.text.rstrip().encode())


class Item(Passage, frozen=True):
    section: Section
    heading: str | None
    is_rule: bool
    is_list_entry: bool
    has_children: bool


class Block(Passage, frozen=True):
    # Opens a fence or a comment that nothing closes, and so runs to the end of the file.
    unclosed: bool = False
    in_paste: bool = False
    speaker: str | None = None
    # Of the whole paste, where that is known.
    paste_range: tuple[int, int] = (0, 0)
    # Lines of its source, from 0, that are no part of it and stay in place: a comment between a heading's entries.
    furniture: frozenset[int] = frozenset()

    @cached_property
    def text(self) -> str:
        text = plain_lines(self.source)
        if not self.furniture:
            return text
        return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in self.furniture)

    @property
    def in_long_paste(self) -> bool:
        return self.in_paste and not 0 < self.paste_range[1] - self.paste_range[0] <= PASTE_CHARS

    @property
    def is_short(self) -> bool:
        return not self.in_long_paste and len(self.text) <= SHORT_BLOCK_CHARS


class Part(Struct, frozen=True, gc=False):
    """A stretch of a section that entries can join: before its first `###`, or under one."""

    section: Section
    heading: str | None
    is_rule: bool
    start: int
    # Where an entry goes: after the last item, or else after the title.
    tail: int
    # After its last line that is not blank.
    end: int


class Title(Struct, frozen=True, gc=False):
    level: int
    text: str
    start: int
    line: int
    # A section's name, "incoming", or None for any other heading.
    role: str | None


class Note(Struct, frozen=True, dict=True, weakref=True):
    text: str
    header: Header
    # The usual line ending, which new lines follow.
    newline: str
    # Every heading up to and including Incoming's.
    titles: tuple[Title, ...]
    parts: tuple[Part, ...]
    items: Sequence[Item]
    rules_ranges: tuple[tuple[int, int], ...]
    # Where Incoming's content begins; None when the note has no such title.
    incoming_start: int | None
    blocks: tuple[Block, ...]
    # The line of the first title after Incoming's that could be a section's.
    late_title_line: int | None
    # In a daily note, the next section ends Incoming.
    incoming_end: int | None = None

    @staticmethod
    def of_text(text: str) -> "Note":
        """A file that is written, and not read as a note."""
        return Note(text, Header(), "\n", (), (), (), (), None, (), None)

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.data)

    @cached_property
    def secrets(self) -> "Secrets":
        from harnessd.note.secrets import Secrets

        return Secrets(self.text)

    def items_touching(self, start: int, end: int) -> range:
        """The indexes of those that overlap a range, or end or begin at its edge."""
        first = bisect_left(self.items, start, key=attrgetter("end"))
        return range(first, bisect_right(self.items, end, first, key=attrgetter("start")))

    @property
    def rules(self) -> str:
        return "\n".join(plain_lines(self.text[start:end]).strip() for start, end in self.rules_ranges)
