"""A note after splices, checked for shape: the trash records of what left it, and what each passage became."""

import re
import secrets
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.commit.changeset import Cause, Edit
from harnessd.commit.history import Hunk, Piece, Step, line_digest, trash_digest
from harnessd.note.model import Block, Item, MalformedError, Note, Passage, digest_of
from harnessd.note.parse import parse_note
from harnessd.note.splice import Splice, apply_splices
from harnessd.note.titles import Titles
from harnessd.trash.format import Link, Record, heading_hash, reference_to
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


class Product(NamedTuple):
    """Text that is written above Incoming, and the passages that it is made of."""

    text: str
    sources: Sequence[Passage]


def links_of(revision: Revision, products: Sequence[Product], known: Mapping[Passage, Link]) -> dict[Passage, Link]:
    """`known` has what the revision cannot tell of each passage, such as its fate."""
    before, after = revision.before, revision.after
    old_items = _items_at(before, ((splice.start, splice.end) for splice in revision.splices))
    new_items = _items_at(after, ((start, end) for _, start, end in revision.ranges()))
    made = _by_source(_new(new_items, old_items, revision), products)
    remains = [Product(block.source, [block]) for block in known if isinstance(block, Block)]
    stayed = _by_source(_new(after.blocks, before.blocks, revision), remains)
    old_parts = {(part.section, part.heading) for part in before.parts}
    links = {}
    for passage, link in known.items():
        items = [item for item in made[passage] if isinstance(item, Item)]
        headings = (item.heading for item in items if item.heading and (item.section, item.heading) not in old_parts)
        links[passage] = replace(
            link,
            was=reference_to(passage),
            became=(*link.became, *map(reference_to, items)),
            stayed=tuple(map(reference_to, stayed[passage])),
            furniture=tuple(sorted(passage.furniture)) if isinstance(passage, Block) else (),
            headings=tuple(dict.fromkeys(map(heading_hash, headings))),
        )
    return links


def _items_at(note: Note, ranges: Iterable[tuple[int, int]]) -> list[Item]:
    return [note.items[index] for index in sorted({index for each in ranges for index in note.items_touching(*each)})]


def _new(after: Iterable[Passage], before: Iterable[Passage], revision: Revision) -> list[Passage]:
    def identity(passage: Passage) -> object:
        return (passage.source, passage.section, passage.heading) if isinstance(passage, Item) else passage.text

    untouched = Counter(identity(passage) for passage in before if passage not in revision.removed)
    new = []
    for passage in after:
        untouched[identity(passage)] -= 1
        if untouched[identity(passage)] < 0:
            new.append(passage)
    return new


def _by_source(new: Sequence[Passage], products: Sequence[Product]) -> defaultdict[Passage, list[Passage]]:
    """A passage comes from each product that holds all its lines."""
    holders: defaultdict[str, set[int]] = defaultdict(set)
    for number, product in enumerate(products if new else ()):
        for line in _lines(product.text):
            holders[line].add(number)
    made: defaultdict[Passage, list[Passage]] = defaultdict(list)
    for passage in new:
        numbers = set.intersection(*(holders[line] for line in _lines(passage.text) or [""]))
        for source in {source for number in numbers for source in products[number].sources}:
            made[source].append(passage)
    return made


def _lines(text: str) -> set[str]:
    """An entry takes the bullet of the list that it joins."""
    return {re.sub(r"^[*+] ", "- ", line.strip()) for line in text.split("\n")} - {""}
