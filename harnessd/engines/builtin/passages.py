"""Cutting a block into passages: each is a line, with those that carry it on. Part of the `builtin` kind."""

import re
from dataclasses import dataclass

from harnessd.engines.builtin.guess.words import is_grammar_word, tokens_of
from harnessd.languages import fold, pattern, words
from harnessd.note.blocks import NUMBER, is_lead_in
from harnessd.note.chunks import Chunk, chunks_of
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.tasks import task_of

TAGS = re.compile(r"(?>#[\w/-]++[ \t]*+)++")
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


def passages_of(text: str, first_line: int = 0) -> list[Passage]:
    groups: list[list[Chunk]] = []
    ends: list[int] = []
    after_blank = False
    # Such a comment is about the whole paragraph, as under a flashcard.
    chunks = list(chunks_of(text, 0, first_line))
    is_card = chunks[-1].kind == "comment" and not is_marked(chunks[0].first) if chunks else False
    for chunk in chunks:
        if chunk.kind == "blank":
            after_blank = True
            continue
        if groups and chunk.indent >= groups[0][0].indent + 2:
            ends[-1] = chunk.end
        elif groups and ((is_card and not is_marked(chunk.first)) or _continues(groups[-1], chunk, after_blank)):
            groups[-1].append(chunk)
            ends[-1] = chunk.end
        else:
            groups.append([chunk])
            ends.append(chunk.end)
        after_blank = False
    texts = (text[group[0].start : end].rstrip("\n") for group, end in zip(groups, ends, strict=True))
    return [
        Passage(range(group[0].line, group[0].line + own.count("\n") + 1), own, group)
        for group, own in zip(groups, texts, strict=True)
    ]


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
        return first.kind != "entry" and not TAGS.fullmatch(first.first)
    if any(each.kind in ("quote", "table") for each in group[:2]) and above.kind != "unit" and not after_blank:
        return True
    if is_marked(chunk.first) or TAGS.fullmatch(first.first):
        return False
    return is_marked(first.first) or is_lead_in(first.first) or _is_wrapped(above.first.rstrip(), chunk.first)


def _is_wrapped(above: str, line: str) -> bool:
    if pattern(r"<jottings.carries_on>\b").match(fold(line[:40])) or TAGS.fullmatch(line) or line.startswith("|"):
        return True
    if above.endswith((".", "!", "?")) or read_opening(line).stamp:
        return False
    last = [token.text for token in tokens_of(above[-40:])[-1:]]
    dangles = any(is_grammar_word(word) and word not in words("jottings.ends_a_phrase") for word in last)
    return dangles or above.endswith(",") or (len(above) >= _WRAPPED_CHARS and line[:1].islower())
