"""A plan as changes that the person can accept or leave one by one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.note.tasks import ticked
from harnessd.plan.batch import Batch
from harnessd.plan.edits import rendered_entry
from harnessd.plan.gates import linked_entries
from harnessd.plan.schema import Entry, Plan, Stay


class Addition(NamedTuple):
    place: str
    text: str


class ProposedChange(NamedTuple):
    # Their ids in the batch.
    blocks: tuple[str, ...]
    # The text of those blocks, and of the items that go with them.
    removed: tuple[str, ...]
    added: tuple[Addition, ...] = ()
    # What becomes of a block that gives no entry.
    fate: str = ""


def proposed_changes(batch: Batch, plan: Plan) -> Iterator[ProposedChange]:
    def without_entry(block: str, fate: str) -> ProposedChange:
        return ProposedChange((block,), (batch.blocks[block].text,), fate=fate)

    with_their_item = set()
    ticks = (
        Entry("actions", ticked(batch.items[done.item].text), (done.block,), replaces=(done.item,))
        for done in plan.done
    )
    for blocks, entries in linked_entries((*plan.entries, *ticks)):
        replaced = Plan(tuple(entries)).replaced()
        # A block that is covered by an item on its way out is covered only if that change is made.
        covered = [cover.block for cover in plan.covered if cover.item in replaced or cover.block in blocks]
        with_their_item.update(covered)
        leaving = tuple(dict.fromkeys((*blocks, *covered)))
        yield ProposedChange(
            leaving,
            (*(batch.blocks[block].text for block in leaving), *(batch.items[item].text for item in replaced)),
            tuple(Addition(_place(entry, batch), rendered_entry(entry, batch)) for entry in entries),
        )
    for transfer in plan.transfers:
        yield without_entry(transfer.block, f"sent to {transfer.theme}")
    for cover in plan.covered:
        if cover.block not in with_their_item:
            yield without_entry(cover.block, f"trashed, as the note already says: {batch.items[cover.item].text}")
    for block in plan.noise:
        yield without_entry(block, "trashed as noise")


def without_changes(plan: Plan, left: Iterable[ProposedChange], reason: str) -> Plan:
    """Their blocks stay in Incoming."""
    blocks = [block for change in left for block in change.blocks]
    kept = plan.without(set(blocks))
    return replace(kept, stays=(*kept.stays, *(Stay(block, reason) for block in blocks)))


def _place(entry: Entry, batch: Batch) -> str:
    if entry.append_to:
        return f"Under “{batch.items[entry.append_to].text.splitlines()[0]}”"
    return " › ".join(filter(None, (entry.section.title(), entry.heading)))
