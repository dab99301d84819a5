"""Working out, for each passage that leaves a note, which passages of the new note it became."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.commit.revision import Revision
from harnessd.note.model import Block, Item, Note, Passage
from harnessd.trash.link import Link, heading_hash, reference_to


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
