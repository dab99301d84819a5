"""The blocks that one pass has to ask about, and the request for the next batch of them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from harnessd.note.addresses import own_address
from harnessd.note.mentions import with_plain_sign
from harnessd.note.model import MAX_NOTE_BYTES, Block, Item, MalformedError, Note, digest_of
from harnessd.note.names import names_meant
from harnessd.note.opening import summary_of
from harnessd.note.titles import name_key
from harnessd.plan.batch import Batch
from harnessd.plan.request import Draft, Items, Neighbours, build_batch
from harnessd.state.records import BlockMemory
from harnessd.tree.hold import HeldError
from harnessd.tree.reading import read_file
from harnessd.tree.theme import Theme
from harnessd.workspace import ThemeNote, Workspace

# Each costs tokens in every call. Past this many, the themes that no block mentions go by their name alone.
MAX_SUMMARIES = 64
_UNKNOWN = BlockMemory()


class Drafts:
    """Text that arrives during a pass is left to the next one."""

    def __init__(self, workspace: Workspace, opened: ThemeNote, hashes: frozenset[str]) -> None:
        self._workspace = workspace
        self._left = Counter(block.hash for block in opened.note.blocks if block.hash in hashes)
        # Once its first batch is filed, a paste has lost the heading or the label that told it was one.
        self._speakers = {block.hash: block.speaker for block in opened.note.blocks if block.in_paste}
        # Both serve every batch of one reading of the note.
        self._items: Items | None = None
        self._known: Mapping[str, BlockMemory] = {}

    def pending(self, opened: ThemeNote) -> list[Block]:
        if self._items and self._items.note is not opened.note:
            # It would keep the former text in memory.
            self._items = None
        left = self._left.copy()
        blocks = []
        for block in opened.note.blocks:
            if left[block.hash] > 0 and not is_barred(opened.note, block):
                left[block.hash] -= 1
                blocks.append(block)
        return blocks

    def add(self, blocks: Iterable[Block]) -> None:
        self._left.update(block.hash for block in blocks)

    def keep_only(self, hashes: frozenset[str]) -> None:
        self._left = Counter({block: count for block, count in self._left.items() if block in hashes})

    def done(self, leaving: Iterable[Block] = (), *, staying: Iterable[Block] = ()) -> None:
        self._left.subtract(block.hash for block in leaving)
        for block in staying:
            # Its twins stay with it.
            self._left[block.hash] = 0

    def batch(
        self,
        opened: ThemeNote,
        blocks: Iterable[Block],
        max_chars: int,
        *,
        with_summaries: bool,
        context_chars: int | None = None,
        first_number: int = 1,
    ) -> Batch | None:
        """None when the first block is too large for any request."""
        if self._items is None or self._items.note is not opened.note:
            self._items, self._known = Items(opened.note), self._workspace.state.note(opened.key).blocks
        drafts, neighbours = map(self._draft, blocks), self._neighbours(opened, with_summaries)
        batch = build_batch(opened.theme.name, self._items, drafts, neighbours, max_chars, context_chars, first_number)
        if batch is None:
            return None
        if aliases := _own_aliases(opened, batch.blocks.values()):
            batch = replace(batch, request=replace(batch.request, aliases=aliases))
        # An engine may not replace what the gateway keeps from it.
        secret_items = batch.secret_items | withheld_items(opened, batch.items)
        return replace(batch, secret_items=secret_items, relative_dates=self._workspace.settings.relative_dates)

    def _draft(self, block: Block) -> Draft:
        memory = self._known.get(block.hash, _UNKNOWN)
        if block.hash in self._speakers:
            block = replace(block, in_paste=True, speaker=self._speakers[block.hash])
        elif memory.paste_role:
            block = replace(block, in_paste=True, speaker="assistant" if memory.paste_role == "assistant" else None)
        return Draft(block, memory.written or memory.seen or self._workspace.clock.today(), memory.came_by_transfer)

    def _neighbours(self, opened: ThemeNote, with_summaries: bool) -> Neighbours:
        if opened.theme.is_private:
            return Neighbours()
        own = name_key(opened.theme.name)
        targets = {theme.name: theme for name, theme in opened.tree.targets.items() if name != own}
        allowance = iter(range(MAX_SUMMARIES if with_summaries else 0))
        return Neighbours(
            list(targets), lambda name: "" if next(allowance, None) is None else self._summary(targets[name])
        )

    def _summary(self, theme: Theme) -> str:
        digest, summary = self._workspace.summaries.get(theme.place, ("", ""))
        if digest == theme.facts.digest:
            return summary
        with suppress(HeldError, FileNotFoundError, MalformedError):
            data = read_file(theme.file, MAX_NOTE_BYTES + 1)
            # Other bytes than those surveyed may have made it private.
            if digest_of(data) == theme.facts.digest:
                summary = summary_of(data.decode(), self._workspace.titles)
                self._workspace.summaries[theme.place] = (theme.facts.digest, summary)
                return summary
        return ""


def _own_aliases(opened: ThemeNote, blocks: Iterable[Block]) -> tuple[str, ...]:
    tree, theme, _ = opened
    texts = (with_plain_sign(block.text, tree.private_addresses) for block in blocks)
    own = (text for text in texts if [each.key for each in tree.addressees(text)] == [theme.key])
    said = (address.theme for text in own if (address := own_address(text, [theme.name, *theme.header.aliases])))
    return tuple(dict.fromkeys(name for name in said if not names_meant(name, [theme.name])))


def is_barred(note: Note, block: Block) -> bool:
    """Whether it stays where it is, whatever any engine or agent might say."""
    return block.unclosed or bool(note.secrets.within(block.start, block.end))


def withheld_items(opened: ThemeNote, items: Mapping[str, Item]) -> set[str]:
    return {name for name, item in items.items() if opened.tree.private_addressees(item.text, opened.theme)}
