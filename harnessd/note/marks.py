"""The marks a writer can put at the head of a block: `todo:`, `idea:`, `@theme` and the like."""

import re
import unicodedata
from typing import NamedTuple

from harnessd.note.model import Section
from harnessd.note.titles import fold

MARKS: dict[str, Section] = {
    "todo": "actions",
    "to do": "actions",
    "to-do": "actions",
    "a faire": "actions",
    "tache": "actions",
    "idea": "ideas",
    "idee": "ideas",
    "decided": "context",
    "decision": "context",
    "decide": "context",
}
_BULLET = r"[ \t]*+(?:[-*+][ \t]++)?"
_MARK = re.compile(
    _BULLET + r"([*_]{0,2})((?:[^\W\d_]|[ \u0300-\u036f-]){2,12}?)"
    r"(?:\1[ \u00a0\u202f]?[:：]|[ \u00a0\u202f]?[:：]\1)(?!//)\s*+"
)
_ADDRESS = re.compile(
    _BULLET + r"(?:@(?P<at>\w[\w\u0300-\u036f-]{0,100}+(?:\.\w{1,100}+)*+)(?:[ \u00a0]?[:,]|(?=\s)|$)"
    r"|\[\[(?P<link>[^\[\]|#\n]{1,300})(?:\|[^\[\]\n]{0,200})?\]\][ \u00a0]?:)\s*+"
)


class Marked(NamedTuple):
    section: Section
    rest: str


class Address(NamedTuple):
    theme: str
    rest: str


def read_mark(text: str) -> Marked | None:
    found = _MARK.match(text)
    if found is None:
        return None
    word = fold(found[2])
    # Without its accent `décidé` is the English "decide", which asks for a decision.
    if word == "decide" and unicodedata.normalize("NFC", found[2]).isascii():
        return Marked("actions", text.lstrip(" \t-*+")) if text[found.end() :] else None
    section = MARKS.get(word)
    return Marked(section, text[found.end() :]) if section and text[found.end() :] else None


def read_address(text: str) -> Address | None:
    found = _ADDRESS.match(text)
    if found is None:
        return None
    theme = found["at"] or found["link"].rpartition("/")[2].removesuffix(".md").strip()
    return Address(theme, text[found.end() :])
