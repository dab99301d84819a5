"""The engine protocol for `distill`: the request, and the plan that answers it."""

from msgspec import Struct
from msgspec.structs import astuple

from harnessd.note.model import WARNING

PROTOCOL = 1
# The marks of status that an entry may have. Code writes them, in the note's language.
MARKS = ("open", "suggestion", "decision", "may-replace")


class ThemeSummary(Struct, frozen=True):
    name: str
    summary: str


class RequestItem(Struct, frozen=True):
    id: str
    section: str
    heading: str | None
    text: str


class RequestBlock(Struct, frozen=True, omit_defaults=True):
    id: str
    seen: str
    text: str
    paste: bool = False
    speaker: str | None = None


class Request(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What changes least comes first, which lets a provider cache it."""

    protocol: int
    task: str
    theme: str
    rules: str
    themes: tuple[ThemeSummary, ...]
    items: tuple[RequestItem, ...]
    # Only when `items` is a slice of the note: every heading, as "section: heading".
    outline: tuple[str, ...] | None = None
    blocks: tuple[RequestBlock, ...]
    # What else these blocks call the theme, after an `@`.
    aliases: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


class Entry(Struct, frozen=True):
    section: str = ""
    text: str = ""
    blocks: tuple[str, ...] = ()
    heading: str | None = None
    replaces: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    # The item that it goes under, as a detail.
    append_to: str | None = None
    mark: str | None = None

    @property
    def is_open(self) -> bool:
        """Whether it waits for the person's decision."""
        return self.mark in ("open", "may-replace") or WARNING in self.text

    def named_items(self) -> list[str]:
        return [*self.replaces, *self.cites, *filter(None, [self.append_to])]


class Transfer(Struct, frozen=True):
    block: str
    theme: str


class Covered(Struct, frozen=True):
    block: str
    item: str


class Done(Struct, frozen=True):
    """The block says that this task is finished."""

    block: str
    item: str


class Stay(Struct, frozen=True):
    block: str
    reason: str = ""

    def with_remedy(self) -> "Stay":
        """For a reason that does not say what to do, as a model's or a gate's."""
        why = " ".join(self.reason.split())[:200].rstrip(".") or "the engine gave no reason"
        return Stay(self.block, f"{why}. Reword it, start it with `todo:`, `idea:` or `note:`, or move it yourself")


class Partial(Struct, frozen=True):
    """What a block holds besides its entries. It is no part of the protocol: only `builtin` files part of a block."""

    block: str
    # The lines that stay in Incoming, from 0.
    lines: tuple[int, ...] = ()
    # The items that its other lines repeat.
    repeats: tuple[str, ...] = ()


class Plan(Struct, frozen=True):
    entries: tuple[Entry, ...] = ()
    transfers: tuple[Transfer, ...] = ()
    covered: tuple[Covered, ...] = ()
    noise: tuple[str, ...] = ()
    stays: tuple[Stay, ...] = ()
    done: tuple[Done, ...] = ()
    partial: tuple[Partial, ...] = ()

    def filed(self) -> list[str]:
        """A block may tick tasks and feed entries too: that is one fate."""
        written = (block for entry in self.entries for block in entry.blocks)
        return list(dict.fromkeys((*written, *(done.block for done in self.done))))

    def replaced(self) -> list[str]:
        return list(dict.fromkeys(item for entry in self.entries for item in entry.replaces))

    def ticked(self) -> list[str]:
        return list(dict.fromkeys(done.item for done in self.done))

    def amended(self) -> list[str]:
        """The items that keep their words, and gain a tick or a detail."""
        return list(dict.fromkeys((*self.ticked(), *(entry.append_to for entry in self.entries if entry.append_to))))

    def changed(self) -> list[str]:
        """The items whose present form goes to the trash."""
        return [*self.replaced(), *self.amended()]

    def named_items(self) -> set[str]:
        cited = (item for entry in self.entries for item in entry.cites)
        repeated = (item for part in self.partial for item in part.repeats)
        return {*self.changed(), *cited, *repeated, *(covered.item for covered in self.covered)}

    def told(self) -> list[tuple[str, str]]:
        """Each block whose words an item stands for, being covered by it or ticking it, with that item."""
        return [(cover.block, cover.item) for cover in self.covered] + [(done.block, done.item) for done in self.done]

    def leaving(self) -> list[str]:
        """The blocks that leave Incoming."""
        moved = (transfer.block for transfer in self.transfers)
        # Items may cover what a block's entries leave out: that is still one fate.
        kept = dict.fromkeys((*self.filed(), *(covered.block for covered in self.covered)))
        return [*kept, *moved, *self.noise]

    def decided(self) -> list[str]:
        """Each block, once for every fate that it is given."""
        return [*self.leaving(), *(stay.block for stay in self.stays)]

    def joined(self, other: "Plan") -> "Plan":
        return Plan(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def without(self, blocks: set[str]) -> "Plan":
        return Plan(
            tuple(entry for entry in self.entries if blocks.isdisjoint(entry.blocks)),
            tuple(transfer for transfer in self.transfers if transfer.block not in blocks),
            tuple(covered for covered in self.covered if covered.block not in blocks),
            tuple(block for block in self.noise if block not in blocks),
            tuple(stay for stay in self.stays if stay.block not in blocks),
            tuple(done for done in self.done if done.block not in blocks),
            tuple(part for part in self.partial if part.block not in blocks),
        )
