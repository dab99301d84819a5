"""A note after splices, checked for shape, with the trash records of what left it and the means to undo it."""

import secrets
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from harnessd.commit.changeset import Cause, Edit
from harnessd.commit.history import Hunk, Piece, Step, line_digest, trash_digest
from harnessd.note.model import Block, MalformedError, Note, Passage, digest_of
from harnessd.note.parse import parse_note
from harnessd.note.splice import Splice, apply_splices
from harnessd.note.titles import Titles
from harnessd.trash.format import Record
from harnessd.trash.link import Link
from harnessd.tree.theme import Theme


class Revision(NamedTuple):
    before: Note
    after: Note
    splices: Sequence[Splice]
    # Each passage that left, with its kind of record in the trash.
    removed: Mapping[Passage, str]
    links: Mapping[Passage, Link] = MappingProxyType({})

    def ranges(self) -> Iterator[tuple[Splice, int, int]]:
        """Each splice in order, with the range of its text in the new note."""
        shift = 0
        for splice in sorted(self.splices):
            yield splice, splice.start + shift, splice.start + shift + len(splice.text)
            shift += len(splice.text) - (splice.end - splice.start)

    def edit(self, theme: Theme, cause: Cause, stamp: str, sent: Mapping[Block, str] | None = None) -> Edit:
        passages = sorted(self.removed, key=lambda passage: passage.start)
        records = tuple(
            Record(stamp, self.removed[each], each.source.encode(), link=self.links.get(each)) for each in passages
        )
        step = None if cause == "undo" else _step_of(self, sent or {})
        return Edit(theme, cause, self.before, self.after, records, step, secrets.token_hex(8))


def revise(note: Note, splices: Sequence[Splice], removed: Mapping[Passage, str], titles: Titles) -> Revision | None:
    """None when the result would have another shape, or lack text that is not bound for the trash."""
    try:
        after = parse_note(apply_splices(note.text, splices).encode(), titles)
    except MalformedError:
        return None
    later_titles = iter((title.level, title.text) for title in after.titles)
    is_same_shape = (
        all((title.level, title.text) in later_titles for title in note.titles)
        and (after.header, after.rules) == (note.header, note.rules)
        and (after.incoming_start is None) == (note.incoming_start is None)
    )
    return Revision(note, after, splices, removed) if is_same_shape and _cuts_only(note, splices, removed) else None


def _cuts_only(note: Note, splices: Sequence[Splice], removed: Iterable[Passage]) -> bool:
    """Whether the splices take out the same words as those passages do. Only the lines that they touch are read."""
    cuts = [(each.start, each.end, True) for each in splices] + [(each.start, each.end, False) for each in removed]
    stretches: list[tuple[int, int, list[tuple[int, int, bool]]]] = []
    for cut in sorted(cuts):
        start, end = note.text.rfind("\n", 0, cut[0]) + 1, note.text.find("\n", cut[1]) + 1 or len(note.text)
        first, last, inside = stretches.pop() if stretches and start < stretches[-1][1] else (start, end, [])
        inside.append(cut)
        stretches.append((first, max(last, end), inside))

    def words_left(by_splices: bool) -> Iterator[list[str]]:
        for start, end, inside in stretches:
            own = (Splice(cut[0] - start, cut[1] - start, "") for cut in inside if cut[2] == by_splices)
            yield apply_splices(note.text[start:end], own).split()

    return list(words_left(True)) == list(words_left(False))


def _step_of(revision: Revision, sent: Mapping[Block, str]) -> Step:
    before, after = revision.before.text, revision.after.text
    passages = sorted(revision.removed, key=lambda passage: passage.start)
    starts = [passage.start for passage in passages]
    hunks = []
    for splice, start, end in revision.ranges():
        pieces, position = [], splice.start
        for passage in passages[bisect_left(starts, splice.start) : bisect_left(starts, splice.end)]:
            pieces.append(_piece(before[position : passage.start], passage, sent))
            position = passage.end
        items = (revision.after.items[index] for index in revision.after.items_touching(start, end))
        above_start, above_end = _line_above(after, start)
        hunks.append(
            Hunk(
                start,
                end,
                digest_of(splice.text.encode()),
                tuple(item.hash for item in items if start <= item.start < end),
                line_digest(after[above_start:above_end]),
                after[above_end:start],
                tuple(pieces),
                before[position : splice.end],
            )
        )
    return Step(revision.after.digest, tuple(hunks))


def _piece(space: str, passage: Passage, sent: Mapping[Block, str]) -> Piece:
    sent_to = sent.get(passage, "") if isinstance(passage, Block) else ""
    return Piece(space, trash_digest(passage.source), len(passage.source), isinstance(passage, Block), sent_to)


def _line_above(text: str, end: int) -> tuple[int, int]:
    while True:
        start = text.rfind("\n", 0, end - 1) + 1
        if start == 0 or text[start:end].strip():
            return start, end
        end = start
