"""One value, and how it is matched against another text."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

Kind = Literal[
    "number",
    "date",
    "currency",
    "URL",
    "link",
    "wikilink",
    "embed",
    "tag",
    "code",
    "reference",
    "block id",
    "footnote",
    "comment",
    "field",
    "field name",
]
Atom = tuple[Hashable, ...]


class Value(NamedTuple):
    kind: Kind
    spelling: str
    # Its possible readings. Another text has the value if it offers every atom of one reading.
    # With none, the value only offers: "one" may be a number, but need not be.
    readings: tuple[frozenset[Atom], ...]
    offers: frozenset[Atom]


def value(kind: Kind, spelling: str, *readings: set[Atom], also: set[Atom] | None = None) -> Value:
    """A value that offers all its readings, and `also` some atoms besides."""
    return Value(kind, spelling.strip(), tuple(map(frozenset, readings)), frozenset(also or ()).union(*readings))
