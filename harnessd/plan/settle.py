"""From what an engine proposed to what may be committed: failing blocks fall back or stay, the rest goes ahead."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from harnessd.note.model import SECTIONS
from harnessd.note.titles import heading_key, is_rules_title
from harnessd.plan.batch import Batch
from harnessd.plan.gates import Problem, linked_entries
from harnessd.plan.render import own_words, render_entry, structure_problem, without_own_address
from harnessd.plan.schema import WARNING, Entry, Plan, Stay


def tidied(plan: Plan) -> Plan:
    """Forgives what has one meaning only: a capital, `###` before a heading, an id given twice."""

    def tidy(entry: Entry) -> Entry:
        return replace(
            entry,
            section=entry.section.strip().lower() or ("context" if entry.append_to else ""),
            blocks=tuple(dict.fromkeys(entry.blocks)),
            heading=None if entry.append_to else (entry.heading or "").strip("# \t") or None,
            replaces=tuple(dict.fromkeys(entry.replaces)),
            append_to=entry.append_to or None,
        )

    return replace(
        plan,
        entries=tuple(dict.fromkeys(map(tidy, plan.entries))),
        transfers=tuple(dict.fromkeys(plan.transfers)),
        covered=tuple(dict.fromkeys(plan.covered)),
        noise=tuple(dict.fromkeys(plan.noise)),
        done=tuple(dict.fromkeys(plan.done)),
    )


def verbatim(plan: Plan, batch: Batch) -> Plan:
    """The engine's choice of place, with the writer's words."""
    chosen = _first_entries(plan.entries)
    entries = (_in_own_words(block, entry, batch) for block, entry in chosen.items() if block in batch.blocks)
    return replace(plan, entries=tuple(entries))


def settle(plan: Plan, batch: Batch, problems: Sequence[Problem]) -> Plan:
    """A plan that gives every block one fate, and has none of the problems."""
    failing: defaultdict[str, list[Problem]] = defaultdict(list)
    for problem in problems:
        for block in problem.blocks:
            failing[block].append(problem)
    for blocks, entries in linked_entries(plan.entries):
        if any(block in failing for block in blocks):
            replaced = {item for entry in entries for item in entry.replaces}
            # They have no fault of their own, but their entry, or their cover's successor, is gone.
            for block in (*blocks, *(covered.block for covered in plan.covered if covered.item in replaced)):
                failing.setdefault(block, [])

    news = (Entry("context", "", (done.block,)) for done in plan.done)
    places = _first_entries((*plan.entries, *_covers_as_entries(plan, batch), *news))
    fallbacks, stays = [], []
    for block in (block for block in batch.blocks if block in failing):
        only_wording = all(problem.gate in ("Invention", "Loss") for problem in failing[block])
        if only_wording and batch.blocks[block].is_short and block in places and places[block].section in SECTIONS:
            entry = _in_own_words(block, places[block], batch)
            if entry.text and structure_problem(render_entry(entry.section, entry.text)) is None:
                fallbacks.append(entry)
                continue
        reason = str(failing[block][0]) if failing[block] else "it was merged with a block that could not be filed"
        stays.append(Stay(block, reason))

    rest = plan.without(set(failing))
    entries = [*(entry for entry in rest.entries if entry.blocks), *fallbacks]
    order = {block: index for index, block in enumerate(batch.blocks)}
    if fallbacks:
        entries.sort(key=lambda entry: min(order[block] for block in entry.blocks))
    return replace(rest, entries=tuple(entries), stays=(*rest.stays, *stays))


def _first_entries(entries: Iterable[Entry]) -> dict[str, Entry]:
    """For each block, its first entry; or its ⚠, which must not be lost."""
    chosen: dict[str, Entry] = {}
    for entry in entries:
        for block in entry.blocks:
            if block not in chosen or (WARNING in entry.text and WARNING not in chosen[block].text):
                chosen[block] = entry
    return chosen


def _covers_as_entries(plan: Plan, batch: Batch) -> list[Entry]:
    covers = ((covered.block, batch.items.get(covered.item)) for covered in plan.covered)
    return [Entry(item.section, "", (block,), item.heading) for block, item in covers if item]


def _in_own_words(block: str, chosen: Entry, batch: Batch) -> Entry:
    text = without_own_address(batch.blocks[block].text, batch.request.theme)
    # A new heading would be the engine's wording.
    keeps_heading = (
        chosen.heading
        and not is_rules_title(chosen.heading)
        and any(
            part.section == chosen.section and heading_key(part.heading or "") == heading_key(chosen.heading)
            for part in batch.note.parts
        )
    )
    heading = chosen.heading if keeps_heading else None
    return Entry(chosen.section, own_words(text, marked_like=chosen.text), (block,), heading)
