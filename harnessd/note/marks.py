"""The marks a writer can put at the head of a block: `todo:`, `idea:` and the like."""

import re
import unicodedata
from typing import NamedTuple, cast

from harnessd.languages import fold, meanings, words
from harnessd.note.model import Section

_BULLET = r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?"
_COLON = r"[ \u00a0\u202f]?[:：]"
_MARK = re.compile(
    _BULLET + r"(?P<emphasis>[*_]{0,3})(?P<word>(?:[^\W\d_]|[ \u0300-\u036f-]){2,12}?)"
    rf"(?:(?P=emphasis){_COLON}|{_COLON}(?P=emphasis)|(?P<still_open>{_COLON}))(?!//)\s*+"
)


class Marked(NamedTuple):
    section: Section
    rest: str


def read_mark(text: str) -> Marked | None:
    found = _MARK.match(text)
    if found is None or found.end() == len(text):
        return None
    word = fold(found["word"])
    # Without its accent `décidé` is the English "decide", which asks for a decision.
    if word in words("markers.to_decide") and unicodedata.normalize("NFC", found["word"]).isascii():
        return Marked("actions", text[found.start("emphasis") :])
    reopened = found["emphasis"] if found["still_open"] else ""
    section = cast(Section | None, meanings("marks").get(word))
    return Marked(section, reopened + text[found.end() :]) if section else None
