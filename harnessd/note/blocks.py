"""Cutting Incoming into blocks, and leaving in place what is not one."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from harnessd.languages import fold, pattern
from harnessd.note.addresses import after_address, is_bare_address, is_lone_address, read_address
from harnessd.note.chunks import Chunk, chunks_of
from harnessd.note.markdown import HEADING, TOOL_COMMENT, split_lines
from harnessd.note.marks import read_mark
from harnessd.note.model import Block, TooLargeError
from harnessd.note.pastes import mark_pastes
from harnessd.note.tasks import GLUED_TASK, task_of

MAX_BLOCKS = 100_000

NUMBER = re.compile(r"[ \t]*+(\d{1,9})[.)]")
_BOLD = re.compile(r"(\*\*|__)[^*_:]++\1[ \t]*+")
_UNDERLINE = re.compile(r"(?:={3,}+|-{3,}+)[ \t]*+")
_LIST_NEXT = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)]) \S")
_ENDS_A_BLOCK = frozenset({"ruler", "foreign", "comment"})


class Incoming(NamedTuple):
    blocks: tuple[Block, ...]
    # The headings found there.
    headings: list[Chunk]


@dataclass(slots=True)
class _Draft:
    first: Chunk
    last: Chunk
    # Headings alone so far, which wait for what follows.
    only_headings: bool
    # Its list opens it, or comes right under its heading, so the next entry is another block.
    is_entry: bool
    # The latest entry of its own list.
    entry: Chunk | None
    # A footnote that a draft has run into.
    hides_a_draft: bool = False
    # Each entry of its list has a blank line above it.
    is_spaced: bool = True
    # An address that stands alone in it, and the first line under that.
    address: Chunk | None = None
    addressed: Chunk | None = None
    # That address is a name in a paragraph of its own, which is how one is put above a long text.
    is_address_apart: bool = False


def read_incoming(text: str, start: int, first_line: int, *, with_addresses: bool = True) -> Incoming:
    """Without `with_addresses`, an address that stands alone does not take what follows it."""
    drafts: list[_Draft] = []
    headings: list[Chunk] = []
    rulers: list[int] = []
    # Where a heading stops holding what follows it.
    limits: list[int] = []
    draft: _Draft | None = None
    after_blank = False
    for chunk in chunks_of(text, start, first_line):
        kind = chunk.kind
        if kind == "blank":
            after_blank = True
            continue
        if kind == "ruler" and draft is not None and not after_blank and _is_underline(draft, chunk, text):
            chunk = chunk._replace(kind="text")
        if kind == "anchor" and draft is not None and after_blank:
            draft = _whole_list(drafts)
        if kind == "heading":
            headings.append(chunk)
        if draft is not None and (
            _is_under_address(draft, chunk, after_blank) or _continues(draft, chunk, after_blank)
        ):
            _extend(draft, chunk, after_blank)
        elif kind in _ENDS_A_BLOCK:
            if kind == "foreign" and draft is not None and draft.only_headings:
                # It is the title of a query or of an index.
                del headings[bisect(headings, drafts.pop().first.start - 1, key=lambda heading: heading.start) :]
            draft = None
            rulers += [chunk.start] * (kind == "ruler")
            limits += [chunk.start] * (kind != "comment")
        else:
            is_entry = kind in ("entry", "empty-entry")
            draft = _Draft(chunk, chunk, kind == "heading", is_entry, chunk if is_entry else None)
            drafts.append(draft)
            if len(drafts) > MAX_BLOCKS:
                raise TooLargeError(chunk.line, "Incoming holds over 100,000 drafts. Move its bulk to files/.")
        if draft is not None and with_addresses:
            _follow_address(draft, chunk, after_blank)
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
    marked = mark_pastes(blocks, rulers)
    return Incoming(tuple(_grouped(text, marked, limits)) if headings else marked, headings)


def _follow_address(draft: _Draft, chunk: Chunk, after_blank: bool) -> None:
    if chunk.kind in ("text", "entry") and chunk.indent < draft.first.indent + 2 and is_lone_address(chunk.first):
        draft.address, draft.addressed = chunk, None
    elif draft.address and not draft.addressed:
        draft.addressed, draft.is_address_apart = chunk, after_blank and is_bare_address(draft.address.first)


def _is_under_address(draft: _Draft, chunk: Chunk, after_blank: bool) -> bool:
    """The theme may be private, so it takes all that is not plainly another draft."""
    if draft.address is None or chunk.kind in (*_ENDS_A_BLOCK, "definition"):
        return False
    is_new_entry = chunk.kind == "entry" and draft.address.kind == "entry"
    if (after_blank or is_new_entry) and after_address(chunk.first) is not None:
        return False
    if draft.addressed is None or draft.is_address_apart:
        return True
    if chunk.kind == "heading":
        return draft.addressed.kind == "heading"
    is_marked = after_blank and chunk.kind == "text" and read_mark(chunk.first)
    return not is_marked or read_mark(draft.addressed.first) is not None


def _is_underline(draft: _Draft, ruler: Chunk, text: str) -> bool:
    """People also type `---` between jottings, so it takes a few words above it and a list under it."""
    title = draft.first
    is_title = title is draft.last and title.kind == "text" and len(title.first.split()) <= 4 and ruler.first[0] == "-"
    return is_title and _LIST_NEXT.match(text, ruler.end) is not None and read_mark(title.first) is None


def _whole_list(drafts: list[_Draft]) -> _Draft:
    """A `^block-id` under a list stands for all of it, so its entries become one draft."""
    while len(drafts) > 1:
        above, below = drafts[-2:]
        is_one_list = above.first.kind == below.first.kind == "entry" and above.last.end == below.first.start
        if not is_one_list or read_address(above.first.first) or read_address(below.first.first):
            break
        above.last = drafts.pop().last
    return drafts[-1]


def _extend(draft: _Draft, chunk: Chunk, after_blank: bool) -> None:
    if chunk.indent < draft.first.indent + 2:
        if chunk.kind == "entry":
            draft.is_entry |= draft.only_headings
            draft.entry = chunk
            draft.is_spaced &= after_blank
        draft.hides_a_draft |= draft.first.kind == "definition" and read_mark(chunk.first) is not None
    draft.last = chunk
    draft.only_headings &= chunk.kind == "heading"


def _is_furniture(draft: _Draft) -> bool:
    if draft.last.kind == "unclosed":
        return False
    if draft.first.kind == "definition":
        return not (draft.hides_a_draft or GLUED_TASK.search(draft.last.first))
    return draft.first.kind in ("empty-entry", "anchor") and draft.last is draft.first


def _continues(draft: _Draft, chunk: Chunk, after_blank: bool) -> bool:
    kind, first, last = chunk.kind, draft.first, draft.last
    if chunk.indent >= first.indent + 2 and kind != "definition":
        return not (after_blank and first.kind == "empty-entry" and last is first)
    if kind == "comment":
        return not (after_blank or draft.only_headings) and TOOL_COMMENT.match(chunk.first) is not None
    if kind in ("ruler", "foreign", "definition", "empty-entry"):
        return False
    if first.kind == "definition":
        return kind == "text" and not after_blank and first.first.lstrip().startswith("[^")
    if draft.only_headings:
        return kind == "heading" or read_address(chunk.first) is None
    if kind == "heading" or (first.kind in ("empty-entry", "anchor") and last is first):
        return False
    if kind == "entry":
        if draft.entry and _is_next_step(draft.entry, chunk, after_blank):
            return not draft.is_entry or not (read_address(chunk.first) or read_address(draft.entry.first))
        if after_blank and draft.entry:
            return draft.is_spaced and not draft.is_entry and is_lead_in(first.first) and _is_like(draft.entry, chunk)
        return not draft.is_entry and (not after_blank or _introduces(last, chunk))
    if not after_blank:
        return last.kind != "comment" or kind == "anchor"
    return kind == "anchor" or (kind in ("table", "unit", "quote") and _introduces(last, chunk))


def _is_like(above: Chunk, entry: Chunk) -> bool:
    """With the same bullet and box, and no mark or address to make it a jotting of its own."""
    is_own = read_mark(entry.first) or after_address(entry.first) is not None
    return not is_own and entry.first[0] == above.first[0] and bool(task_of(entry.first)) == bool(task_of(above.first))


def _is_next_step(entry: Chunk, chunk: Chunk, after_blank: bool) -> bool:
    """A numbered list is one block. After a blank line, a `1.` begins another."""
    number = NUMBER.match(chunk.first)
    return bool(number and NUMBER.match(entry.first) and not (after_blank and number[1] == "1"))


def is_lead_in(line: str) -> bool:
    """It ends with a colon or a word such as "below", or it is all bold, as a title is."""
    end = fold(line[-100:]).rstrip(" \t*_=.")
    return end.endswith((":", "：")) or bool(_BOLD.fullmatch(line) or pattern(r"\b<jottings.below>$").search(end))


def _introduces(line: Chunk, following: Chunk) -> bool:
    """Whether a line is about what comes after the blank line under it."""
    if line.kind not in ("text", "entry") or line.first.lstrip().startswith("|"):
        return False
    if is_lead_in(line.first) or (following.kind == "entry" and _UNDERLINE.fullmatch(line.first)):
        return True
    if following.kind != "table":
        return False
    # A table seldom stands without a word about it, but a task is whole in itself.
    mark = read_mark(line.first)
    return line.kind == "text" and not (mark and mark.section == "actions")


def _grouped(text: str, blocks: Sequence[Block], limits: list[int]) -> Iterator[Block]:
    """A heading makes one block with all that is under it. A paste may be too long for that."""
    group: list[Block] = []
    level = 0
    for block in blocks:
        heading = HEADING.match(block.text.partition("\n")[0])
        is_apart = block.in_paste or block.unclosed or read_address(block.text)
        is_cut_off = group and bisect(limits, group[0].start) != bisect(limits, block.start)
        if group and (is_apart or is_cut_off or (heading and len(heading[1]) <= level)):
            yield _joined(text, group)
            group = []
        if group or (heading and not is_apart):
            level = level if group or not heading else len(heading[1])
            group.append(block)
        else:
            yield block
    yield from [_joined(text, group)] if group else []


def _joined(text: str, group: list[Block]) -> Block:
    first = group[0]
    furniture = [
        number
        for above, below in pairwise(group)
        if (between := text[above.end : below.start]).strip()
        for end in [below.line - first.line]
        for number in range(end - len(split_lines(between.lstrip(" \t\r\n"))), end)
    ]
    source = text[first.start : group[-1].end]
    return Block(start=first.start, end=group[-1].end, line=first.line, source=source, furniture=frozenset(furniture))
