"""Which theme a block is addressed to: `@theme` or `[[theme]]:`."""

import re
from typing import NamedTuple

_BULLET = r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?"
_ADDRESS = re.compile(
    _BULLET + r"(?:@(?P<at>\w[\w\u0300-\u036f-]{0,100}+(?>\.\w{1,100}+)*+)(?:[ \u00a0]?[:,]|(?=\s)|$)"
    r"|\[\[(?P<link>[^\[\]|#\n]{1,300})(?:\|[^\[\]\n]{0,200})?\]\][ \u00a0]?:)\s*+"
)


class Address(NamedTuple):
    theme: str
    rest: str


def read_address(text: str) -> Address | None:
    found = _ADDRESS.match(text)
    if found is None:
        return None
    theme = found["at"] or found["link"].rpartition("/")[2].removesuffix(".md").strip()
    return Address(theme, text[found.end() :])
