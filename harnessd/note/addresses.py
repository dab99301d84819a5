"""Which theme a block is addressed to: `@theme` or `[[theme]]:`."""

import re
from collections.abc import Set
from typing import NamedTuple

from harnessd.note.titles import name_key

_BULLET = r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?"
_LINK = r"\[\[(?P<link>[^\[\]|#\n]{1,300})(?:\|[^\[\]\n]{0,200})?\]\][ \u00a0]?:"
_ADDRESS = re.compile(
    _BULLET + r"(?:@(?P<at>\w[\w\u0300-\u036f-]{0,100}+(?>\.\w{1,100}+)*+)(?:[ \u00a0]?[:,]|(?=\s)|$)"
    rf"|{_LINK})\s*+"
)

_ANYWHERE = re.compile(r"(?<![\w/])@(\w[\w\u0300-\u036f-]{0,100}+(?>\.\w{1,100}+)*+)|" + _LINK)
# A line, and those that go on from it.
_PASSAGE = re.compile(r"[^\n]++(?>\n(?>[ \t\r]*+\n)*+[ \t]++\S[^\n]*+|\n(?![-*+#]|\d{1,9}[.)] )\S[^\n]*+)*+")
WITHHELD = "[private]"


class Address(NamedTuple):
    theme: str
    rest: str


def read_address(text: str) -> Address | None:
    found = _ADDRESS.match(text)
    if found is None:
        return None
    return Address(found["at"] or _linked(found["link"]), text[found.end() :])


def addressed_names(text: str) -> set[str]:
    """By `name_key`, wherever they stand: behind a mark or a checkbox, or in the middle of a line."""
    found = _ANYWHERE.findall(text) if "@" in text or "[[" in text else ()
    return {name_key(at.rstrip("-") or _linked(link)) for at, link in found}


def without_addressed(text: str, names: Set[str]) -> str:
    """Without the paragraphs and list entries that are addressed to those themes. Every line stays where it was."""
    if not names or names.isdisjoint(addressed_names(text)):
        return text

    def shown(passage: re.Match[str]) -> str:
        if names.isdisjoint(addressed_names(passage[0])):
            return passage[0]
        title = passage[0].partition("\n")[0] + "\n" if passage[0].startswith("#") else ""
        if title and names.isdisjoint(addressed_names(title)):
            return title + _PASSAGE.sub(shown, passage[0][len(title) :])
        return re.sub(r"[^\r\n]+", WITHHELD, passage[0])

    return _PASSAGE.sub(shown, text)


def _linked(target: str) -> str:
    return target.rpartition("/")[2].removesuffix(".md").strip()
