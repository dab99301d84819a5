"""Cutting a block into passages: each is a line, with those that carry it on."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from harnessd.engines.builtin.guess.words import is_grammar_word, tokens_of
from harnessd.languages import fold, pattern, words
from harnessd.note.addresses import address_among
from harnessd.note.blocks import NUMBER, is_lead_in
from harnessd.note.chunks import Chunk, chunks_of
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.tasks import task_of

_TAGS = re.compile(r"(?>#[\w/-]++[ \t]*+)++")
LINK = re.compile(
    r"!?\[\[[^\[\]\n]++\]\]|!?\[[^\[\]\n]*+\]\((?>[^()\n]|\([^()\n]{0,200}+\)){1,2000}+\)|<?(?:https?://|www\.)\S+"
)
_LETTERED = re.compile(r"[a-h][.)] ")
_WRAPPED_CHARS = 60


@dataclass
class Passage:
    # Of the block's text, from 0.
    lines: range
    text: str
    # Its lines at the margin, but for the blank ones.
    chunks: list[Chunk]

    @property
    def entries(self) -> list[Chunk]:
        return [chunk for chunk in self.chunks if chunk.kind == "entry"]


def passages_of(text: str, first_line: int = 0, themes: Collection[str] = ()) -> list[Passage]:
    groups: list[list[Chunk]] = []
    ends: list[int] = []
    after_blank = False
    chunks = list(chunks_of(text, 0, first_line))
    is_whole = bool(chunks) and _is_one_unit(chunks)
    for chunk in chunks:
        if chunk.kind == "blank":
            after_blank = True
            continue
        is_nested = bool(groups) and chunk.indent >= groups[0][0].indent + 2
        if not is_nested:
            is_own = not groups or (chunk.kind == "text" and address_among(chunk.first, themes))
            if is_own or not (is_whole or _continues(groups[-1], chunk, after_blank)):
                groups.append([])
                ends.append(0)
            groups[-1].append(chunk)
        ends[-1] = chunk.end
        after_blank = False
    texts = (text[group[0].start : end].rstrip("\n") for group, end in zip(groups, ends, strict=True))
    return [
        Passage(range(group[0].line, group[0].line + own.count("\n") + 1), own, group)
        for group, own in zip(groups, texts, strict=True)
    ]


def _is_one_unit(chunks: list[Chunk]) -> bool:
    if chunks[-1].kind == "anchor":
        return chunks[0].kind == "entry" and chunks[-2].kind == "blank"
    marks = [read_mark(chunk.first) for chunk in chunks if chunk.indent <= chunks[0].indent and chunk.kind != "blank"]
    if chunks[-1].kind == "comment":
        # It is about the whole paragraph, as under a flashcard.
        return not any(marks[1:])
    # Steps keep together, unless their marks part them.
    return bool(NUMBER.match(chunks[0].first)) and all(marks) and len({mark.section for mark in marks if mark}) == 1


def is_label(line: str) -> bool:
    """Only tags, or a time: it is about the lines under it."""
    return bool(_TAGS.fullmatch(line)) or read_opening(f"{line} ")[::2] == ("", "")


def is_marked(line: str) -> bool:
    # A mark may have its words on the next line.
    return bool(task_of(line) or read_mark(f"{line}\nx"))


def points_back(text: str) -> bool:
    """Whether it cannot be understood without what comes before it."""
    bare = fold(read_opening(text).rest[:1000])
    return bool(pattern(r"\A<jottings.carries_on>\b|\A<jottings.takes_back>\b|\b<jottings.points_back>\b").search(bare))


def _continues(group: list[Chunk], chunk: Chunk, after_blank: bool) -> bool:
    first, above = group[0], group[-1]
    if chunk.kind not in ("text", "entry") or first.kind == "definition":
        return True
    if chunk.kind == "entry":
        if NUMBER.match(chunk.first) and NUMBER.match(above.first):
            return not (read_mark(chunk.first) and read_mark(first.first))
        if is_lead_in(first.first) and first.kind != "entry":
            return not (read_mark(chunk.first) and is_marked(first.first))
        if is_marked(chunk.first):
            return False
        # A list belongs to the line that introduces it.
        return first.kind != "entry" and not is_label(first.first)
    if any(each.kind in ("quote", "table") for each in group[:2]) and above.kind != "unit" and not after_blank:
        return True
    if is_marked(chunk.first) or is_label(first.first):
        return False
    if _LETTERED.match(above.first) and _LETTERED.match(chunk.first):
        return True
    return is_marked(first.first) or is_lead_in(first.first) or is_wrapped(above.first.rstrip(), chunk.first)


def is_wrapped(above: str, line: str) -> bool:
    if pattern(r"<jottings.carries_on>\b").match(fold(line[:40])) or _TAGS.fullmatch(line) or line.startswith("|"):
        return True
    # A link on a line of its own illustrates the line above, and a picture may have its caption under it.
    if LINK.fullmatch(line.rstrip()) or (above.startswith("![") and LINK.fullmatch(above) and line[:1].islower()):
        return not (LINK.fullmatch(above) and LINK.fullmatch(line.rstrip()))
    if above.endswith((".", "!", "?")) or read_opening(line).stamp:
        return False
    last = [token.text for token in tokens_of(above[-40:])[-1:]]
    dangles = any(is_grammar_word(word) and word not in words("jottings.ends_a_phrase") for word in last)
    return dangles or above.endswith(",") or (len(above) >= _WRAPPED_CHARS and line[:1].islower())
