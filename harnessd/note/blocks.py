"""Cutting Incoming into blocks, and leaving in place what is not one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harnessd.note.markdown import DEFINITION, HEADING, LIST_MARKER, QUERY_LANGUAGES, RULER, Enclosures
from harnessd.note.model import Block, TooLargeError
from harnessd.note.pastes import mark_pastes
from harnessd.note.secrets import RELEASE

MAX_BLOCKS = 100_000

_EMPTY_ENTRY = re.compile(r"[ \t]*+(?:[-*+]|\d{1,9}[.)])(?:[ \t]++\[[ xX]?\])?\s*+$")
# The commonest kinds are told at once, and blank lines a run at a time.
_LINE = re.compile(
    r"(?P<blank>(?>[ \t]*+\r?\n)++)|(?P<text>[^\W\d_][^\n%<]*+\n)|(?P<entry>- (?:\[.\] )?[^\W_][^\n%<]*+\n)"
    r"|[^\n]++\n?"
)
_INVISIBLE = " \t\u00a0\u202f\u200b\ufeff\f\v\u3000"


class Incoming(NamedTuple):
    blocks: tuple[Block, ...]
    # The `##` titles found there, with their lines.
    titles: list[tuple[int, str]]


class _Chunk(NamedTuple):
    """A line, or all the lines of a fence or a comment."""

    kind: str
    start: int
    end: int
    line: int
    first: str
    indent: int


@dataclass
class _Draft:
    first: _Chunk
    last: _Chunk
    # Headings alone so far, which wait for what follows.
    only_headings: bool
    # Opens with a list entry, so the next entry is another block.
    is_entry: bool
    has_list: bool


def read_incoming(text: str, start: int, first_line: int) -> Incoming:
    drafts: list[_Draft] = []
    titles: list[tuple[int, str]] = []
    rulers: list[int] = []
    draft: _Draft | None = None
    after_blank = False
    for chunk in _chunks(text, start, first_line):
        if chunk.kind == "blank":
            after_blank = True
            continue
        if chunk.kind == "heading" and (title := HEADING.match(chunk.first)) and len(title[1]) == 2:
            titles.append((chunk.line, chunk.first[title.end() :]))
        if draft is not None and _continues(draft, chunk, after_blank):
            draft.last = chunk
            if draft.only_headings and chunk.kind == "entry":
                draft.is_entry = True
            draft.only_headings &= chunk.kind == "heading"
            draft.has_list |= chunk.kind == "entry"
        elif chunk.kind in ("ruler", "furniture"):
            draft = None
            if chunk.kind == "ruler":
                rulers.append(chunk.start)
        else:
            is_entry = chunk.kind in ("entry", "empty-entry")
            draft = _Draft(chunk, chunk, chunk.kind == "heading", is_entry, is_entry)
            drafts.append(draft)
            if len(drafts) > MAX_BLOCKS:
                raise TooLargeError(chunk.line, "Incoming holds over 100,000 blocks. Move its bulk to files/.")
        after_blank = False
    blocks = [
        Block(
            start=draft.first.start,
            end=draft.last.end,
            line=draft.first.line,
            source=text[draft.first.start : draft.last.end],
            unclosed=draft.last.kind == "unclosed",
        )
        for draft in drafts
        if not _is_furniture(draft)
    ]
    return Incoming(mark_pastes(blocks, rulers), titles)


def _is_furniture(draft: _Draft) -> bool:
    if draft.last.kind == "unclosed":
        return False
    return draft.first.kind == "definition" or (draft.first.kind == "empty-entry" and draft.last is draft.first)


def _continues(draft: _Draft, chunk: _Chunk, after_blank: bool) -> bool:
    if chunk.indent >= draft.first.indent + 2 and chunk.kind != "definition":
        return True
    if chunk.kind in ("ruler", "furniture", "definition", "empty-entry") or draft.first.kind == "definition":
        return False
    if draft.only_headings:
        return True
    if chunk.kind == "heading" or (draft.first.kind == "empty-entry" and draft.last is draft.first):
        return False
    if chunk.kind == "entry":
        introduced = draft.has_list or draft.last.first.rstrip(" *_").endswith(":")
        return not draft.is_entry and (not after_blank or (introduced and _same_list(draft, chunk)))
    return not after_blank


def _same_list(draft: _Draft, chunk: _Chunk) -> bool:
    """After a blank line, an entry joins its lead-in, or carries on a numbered list."""
    return not draft.has_list or (chunk.first.lstrip()[0].isdigit() and not chunk.first.lstrip().startswith("1."))


def _chunks(text: str, start: int, number: int) -> Iterator[_Chunk]:
    enclosures = Enclosures()
    while found := _LINE.match(text, start):
        whole, end = found[0], found.end()
        line = whole.rstrip("\r\n")
        kind = found.lastgroup or _kind(line)
        indent = len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4)) if line[:1] in " \t" else 0
        if found.lastgroup is None:
            visible = enclosures.feed(line).strip(_INVISIBLE)
            is_query = enclosures.fence and enclosures.language in QUERY_LANGUAGES
            last = line
            while enclosures.is_open and (found := _LINE.match(text, end)):
                last, end = found[0].rstrip("\r\n"), found.end()
                visible = enclosures.feed(last).strip(_INVISIBLE + "\r\n") or visible
            if enclosures.is_open:
                kind = "unclosed"
            elif is_query or not (visible or kind == "blank" or RELEASE.search(last)):
                kind = "furniture"
        yield _Chunk(kind, start, end, number, line, indent)
        number += text.count("\n", start, end)
        start = end


def _kind(line: str) -> str:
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
    return "definition" if DEFINITION.match(line) else "text"
