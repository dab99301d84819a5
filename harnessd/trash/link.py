"""What joins a record of the trash to the notes: hashes of the passages that it became, and none of their words."""

import re
import secrets
import time
from typing import NamedTuple

import msgspec
from msgspec import Struct

from harnessd.note.model import SECTIONS, Item, Passage, digest_of
from harnessd.note.titles import heading_key

# What ticking a task changes, or moving it by hand to another section.
_STATE = re.compile(r"^\s*+(?:(?:[-*+]|\d{1,9}[.)])\s++(?:\[[^\[\]\d]\]\s++|(?:TODO|DONE)\s++)?)?|✅ ?\d{4}-\d\d-\d\d")


class Link(Struct, frozen=True, omit_defaults=True, gc=False):
    # The same in all the records of one commit. Later ones sort later.
    commit: str = ""
    # One of history's fates, or "moved". An item that a draft replaced has none: it is part of that draft's change.
    fate: str = ""
    engine: str = ""
    # References: to the passage that it was, the passages that it became, and what stayed of a block filed in part.
    was: str = ""
    became: tuple[str, ...] = ()
    stayed: tuple[str, ...] = ()
    # Its lines, from 0, that never left the note, such as a footnote.
    furniture: tuple[int, ...] = ()
    # Hashes of the headings that were made for it.
    headings: tuple[str, ...] = ()
    # The keys of the theme that got it, and of the one that it left if it is in another's trash.
    to: str = ""
    source: str = ""
    # The ids of the changes that this record reverses.
    undoes: tuple[str, ...] = ()

    def render(self) -> bytes:
        return b"<!-- change %s -->\n" % msgspec.json.encode(self).replace(b">", rb"\u003e")


_DECODER = msgspec.json.Decoder(Link)


def new_commit_id() -> str:
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(1)}"


def read_link(data: bytes) -> Link | None:
    try:
        return _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


class Reference(NamedTuple):
    """To a passage. In a link, its four parts are written as one word."""

    # The first letter of its section, or `b` for a block.
    section_letter: str
    heading: str
    words: str
    exact: str

    @staticmethod
    def read(word: str) -> "Reference":
        return Reference(word[:1], word[1:4], word[4:12], word[12:])

    @property
    def section(self) -> str | None:
        return next((section for section in SECTIONS if section[0] == self.section_letter), None)


def reference_to(passage: Passage) -> str:
    place = passage.section[0] + heading_hash(passage.heading) if isinstance(passage, Item) else "b000"
    return place + words_hash(passage.text) + passage.hash[:6]


def heading_hash(heading: str | None) -> str:
    return digest_of(heading_key(heading).encode())[:3] if heading else "000"


def words_hash(text: str) -> str:
    return digest_of(" ".join(_STATE.sub("", text).split()).encode())[:8]
