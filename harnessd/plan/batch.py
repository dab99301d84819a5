"""A request, with the passages of the note that its ids stand for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.model import Block, Item, Note, Passage
from harnessd.note.titles import heading_key, name_key
from harnessd.plan.schema import Plan, Request

P = TypeVar("P", bound=Passage)


class Batch(Struct, frozen=True, dict=True):
    note: Note
    request: Request
    blocks: Mapping[str, Block]
    items: Mapping[str, Item]
    # Every theme that a block may be transferred to, by `name_key`; none for a private theme.
    targets: Mapping[str, str]
    secret_items: frozenset[str] = frozenset()
    came_by_transfer: frozenset[str] = frozenset()
    # The setting of that name.
    relative_dates: str = "off"

    @cached_property
    def seen(self) -> dict[str, str]:
        """The day on which each block was written."""
        return {block.id: block.seen for block in self.request.blocks}

    @cached_property
    def shown(self) -> dict[str, str]:
        """The text of each item as the engine saw it, with secrets masked."""
        return {item.id: item.text for item in self.request.items}

    @cached_property
    def pastes(self) -> dict[str, tuple[str, ...]]:
        """For each block of a paste, all the blocks of that paste."""
        runs = groupby(self.blocks, lambda name: self.blocks[name].in_paste and self.blocks[name].paste_range)
        return {name: paste for key, run in runs if key and (paste := tuple(run)) for name in paste}

    def target_named(self, name: str) -> str | None:
        return self.targets.get(name_key(name.strip()))

    def besides(self, plan: Plan) -> Iterator[tuple[str, str]]:
        """For each block that is filed in part, its other words: those that stay, and the items that it repeats."""
        for part in plan.partial:
            lines = self.blocks[part.block].text.split("\n")
            texts = ["\n".join(lines[number] for number in part.lines)]
            texts += (self.items[item].text for item in part.repeats)
            yield from ((part.block, text) for text in texts if text)

    def staying_lines(self, plan: Plan) -> dict[Block, tuple[int, ...]]:
        return {self.blocks[part.block]: part.lines for part in plan.partial}

    def joined(self, other: "Batch") -> "Batch":
        """With another on the same reading of the note, whose blocks have other ids."""
        ours, theirs = self.request, other.request
        items = (*ours.items, *(item for item in theirs.items if item.id not in self.items))
        aliases = tuple(dict.fromkeys((*ours.aliases, *theirs.aliases)))
        return replace(
            self,
            request=replace(ours, items=items, blocks=ours.blocks + theirs.blocks, aliases=aliases),
            blocks={**self.blocks, **other.blocks},
            items={**self.items, **other.items},
            secret_items=self.secret_items | other.secret_items,
            came_by_transfer=self.came_by_transfer | other.came_by_transfer,
        )

    def rebound(self, plan: Plan, note: Note) -> "Batch | None":
        """The same ids on a newer reading of the note, if every passage the plan names is unchanged."""
        if note.text == self.note.text:
            return self
        items = _match(self.items, self.note.items, note.items, lambda item: (item.hash, item.section, item.is_rule))
        blocks = _match(self.blocks, self.note.blocks, note.blocks, lambda block: block.hash)
        if not (plan.named_items() <= items.keys() and set(plan.leaving()) <= blocks.keys()):
            return None
        return replace(self, note=note, blocks=blocks, items=items)


def new_heading(heading: str | None, note: Note) -> str:
    """The heading if the note has none like it, which makes it the engine's own wording; or else nothing."""
    if not heading or any(heading_key(part.heading or "") == heading_key(heading) for part in note.parts):
        return ""
    return heading


def _match(
    named: Mapping[str, P], before: Iterable[P], after: Iterable[P], identity: Callable[[P], Hashable]
) -> dict[str, P]:
    """Identical passages pair up in order."""
    twins: defaultdict[Hashable, list[P]] = defaultdict(list)
    for passage in reversed(list(after)):
        twins[identity(passage)].append(passage)
    now = {passage.start: twins[identity(passage)].pop() for passage in before if twins[identity(passage)]}
    return {name: now[passage.start] for name, passage in named.items() if passage.start in now}
