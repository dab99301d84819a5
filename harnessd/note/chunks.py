"""A text as its lines, each of a kind. What must never be cut, such as a fence, counts as one line."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

from harnessd.note.markdown import DEFINITION, HEADING, LIST_MARKER, QUERY_LANGUAGES, RULER, Enclosures
from harnessd.note.secrets import RELEASE
from harnessd.note.spans import Spans

Kind = Literal[
    "blank",
    "text",
    "entry",
    "empty-entry",
    "heading",
    "ruler",
    "definition",
    "comment",
    # A fence, a formula or an HTML element.
    "unit",
    "quote",
    "table",
    # A line that holds only a `^block-id`.
    "anchor",
    # A query, a template's script, an index that a plugin keeps.
    "foreign",
    "unclosed",
]

ANCHOR = re.compile(r"[ \t]*+\^[A-Za-z0-9-]++[ \t]*+$")
TABLE = re.compile(r"[^\n|]*+\|[^\n]*+\n[ \t]*+(?=[^\n|]*+\|)(?=[^\n-]*+-)[|: \t-]++\r?(?:\n|\Z)")
_EMPTY_ENTRY = re.compile(r"[ \t]*+(?:[-*+•]|\d{1,9}[.)])(?:\s++\[[\sxX]?\])?\s*+$")
# The commonest kinds are told at once, and blank lines a run at a time.
_LINE = re.compile(
    r"(?P<blank>(?>[ \t]*+\r?\n)++)|(?P<text>[^\W\d_][^\n%<$|]*+\n)|(?P<entry>- (?:\[.\] )?[^\W_][^\n%<$]*+\n)"
    r"|[^\n]++\n?"
)
_INVISIBLE = " \t\u00a0\u202f\u200b\ufeff\f\v\u3000\r\n"


class Chunk(NamedTuple):
    kind: Kind
    start: int
    end: int
    line: int
    # Its first line, without the ending.
    first: str
    indent: int


def chunks_of(text: str, start: int = 0, number: int = 0) -> Iterator[Chunk]:
    spans = Spans(text, start)
    while found := _LINE.match(text, start):
        line, end = found[0].rstrip("\r\n"), found.end()
        kind = cast("Kind | None", found.lastgroup)
        if kind is None:
            kind, end = _read(text, start, end, line, spans)
        yield Chunk(kind, start, end, number, line, _indent(kind, line) if line[:1] in " \t\u00a0" else 0)
        number += text.count("\n", start, end)
        start = end


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _indent(kind: Kind, line: str) -> int:
    # A phone's keyboard, or a paste from the web, may indent a list with no-break spaces.
    return indent_of(line.replace("\u00a0", " ") if kind == "entry" else line)


def _read(text: str, start: int, end: int, line: str, spans: Spans) -> tuple[Kind, int]:
    kind, enclosures = _kind(line), Enclosures()
    visible = enclosures.feed(line).strip(_INVISIBLE)
    span = None if enclosures.fence else spans.at(start, line)
    if span and (span.is_foreign or (visible and not enclosures.is_open)):
        is_unit = kind == "text" and visible.startswith(("<", "$$", "\\", ":::", "#+"))
        return "foreign" if span.is_foreign else "unit" if is_unit else kind, span.end
    if visible in ("$$", "<%", "<%*"):
        return "unclosed", len(text)
    if enclosures.fence:
        kind = "foreign" if enclosures.language in QUERY_LANGUAGES else "unit" if kind == "text" else kind
    elif kind == "text" and TABLE.match(text, start):
        kind = "table"
    last = line
    while enclosures.is_open and (found := _LINE.match(text, end)):
        last, end = found[0].rstrip("\r\n"), found.end()
        visible = enclosures.feed(last).strip(_INVISIBLE) or visible
    if enclosures.is_open:
        return "unclosed", end
    return kind if visible or kind == "blank" or RELEASE.search(last) else "comment", end


def _kind(line: str) -> Kind:
    bare = line.strip(_INVISIBLE)
    if not bare:
        return "blank"
    if RULER.match(line):
        return "ruler"
    if HEADING.match(line):
        return "heading"
    if _EMPTY_ENTRY.match(line):
        return "empty-entry"
    if LIST_MARKER.match(bare):
        return "entry"
    if bare[0] == ">":
        return "quote"
    return "anchor" if ANCHOR.match(line) else "definition" if DEFINITION.match(line) else "text"
