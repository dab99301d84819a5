"""`distill --review`: the person accepts or leaves each change of a plan."""

from collections.abc import Iterator, Sequence

import click
from msgspec.structs import replace

from harnessd.cli.output import say
from harnessd.note.tasks import ticked
from harnessd.plan.batch import Batch
from harnessd.plan.edits import rendered_entry
from harnessd.plan.gates import linked_entries
from harnessd.plan.schema import Entry, Plan, Stay


def review_plan(batch: Batch, plan: Plan) -> Plan:
    left: list[str] = []
    for blocks, removed, added in _changes(batch, plan):
        say()
        for text in (*(batch.blocks[block].text for block in blocks), *removed):
            say("- " + text.replace("\n", "\n- "), "bad")
        for text in added:
            say("+ " + text.replace("\n", "\n+ "), "good")
        if not click.confirm(f"Make this change in {batch.request.theme}?", default=True, err=True):
            left += blocks
    kept = plan.without(set(left))
    return replace(
        kept,
        stays=(
            *kept.stays,
            *(Stay(block, "you left it. Edit it, or run `harnessd distill --retry`") for block in left),
        ),
    )


def _changes(batch: Batch, plan: Plan) -> Iterator[tuple[Sequence[str], list[str], list[str]]]:
    """Each with its blocks, the items it removes, and what takes their place."""
    with_their_item = set()
    ticks = (
        Entry("actions", ticked(batch.items[done.item].text), (done.block,), replaces=(done.item,))
        for done in plan.done
    )
    for blocks, entries in linked_entries((*plan.entries, *ticks)):
        replaced = Plan(tuple(entries)).replaced()
        # A block that is covered by an item on its way out is covered only if that change is made.
        covered = [cover.block for cover in plan.covered if cover.item in replaced]
        with_their_item.update(covered)
        added = [f"{_place(entry, batch)}: {rendered_entry(entry, batch)}" for entry in entries]
        yield [*blocks, *covered], [batch.items[item].text for item in replaced], added
    for transfer in plan.transfers:
        yield [transfer.block], [], [f"(sent to {transfer.theme})"]
    for cover in plan.covered:
        if cover.block not in with_their_item:
            yield [cover.block], [], [f"(trashed, as the note already says: {batch.items[cover.item].text})"]
    for block in plan.noise:
        yield [block], [], ["(trashed as noise)"]


def _place(entry: Entry, batch: Batch) -> str:
    if entry.append_to:
        return f"Under “{batch.items[entry.append_to].text.splitlines()[0]}”"
    return " › ".join(filter(None, (entry.section.title(), entry.heading)))
