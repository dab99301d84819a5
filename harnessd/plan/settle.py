"""From what an engine proposed to what may be committed: failing blocks fall back or stay, the rest goes ahead."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from harnessd.note.model import SECTIONS
from harnessd.note.pastes import is_the_writer
from harnessd.note.tasks import has_open_task, read_finished
from harnessd.note.titles import heading_key, is_rules_title
from harnessd.plan.batch import Batch
from harnessd.plan.gates import check_plan, linked_entries
from harnessd.plan.language import stems
from harnessd.plan.problem import Problem
from harnessd.plan.render import own_words, render_entry, structure_problem, without_own_address
from harnessd.plan.schema import Entry, Plan, Stay

# The person's own words mend these.
_OF_WORDING = ("Invention", "Loss", "Verification")
_SHOWN_CHARS = 400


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
            mark=(entry.mark or "").strip().lower() or None,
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
    chosen = {block: entry for block, entry in _first_entries(plan.entries).items() if block in batch.blocks}
    entries = []
    for block, entry in chosen.items():
        # A weak model names items at random, and each would cost the person a decision.
        about = stems(batch.blocks[block].text)
        rivals = tuple(item for item in entry.replaces if about & stems(batch.shown.get(item, "")))
        entries.append(_in_own_words(block, replace(entry, replaces=rivals), batch))
    rest = plan.without({block for entry in entries if len(entry.blocks) > 1 for block in entry.blocks})
    return replace(rest, entries=tuple(dict.fromkeys(entries)))


def complaints(plan: Plan, problems: Iterable[Problem]) -> list[str]:
    """For a fresh call, which has not seen the plan: each problem with what was proposed for its blocks."""
    told = []
    for problem in problems:
        part = plan.without(set(plan.decided()).difference(problem.blocks))
        entries = [entry for entry in plan.entries if not set(problem.blocks).isdisjoint(entry.blocks)]
        shown = [_stated(replace(entry, text=entry.text[:_SHOWN_CHARS])) for entry in entries[:10]]
        refused = msgspec.json.encode(_stated(replace(part, entries=())) | ({"entries": shown} if shown else {}))
        told.append(f"{str(problem).rstrip('.')}. Refused: {refused.decode()}" if len(refused) > 2 else str(problem))
    return told


def mended(first: Plan, second: Plan, blocks: Iterable[str], batch: Batch) -> Plan:
    """The first plan, with the second's fates for those blocks. What has passed is not put at risk again."""
    links = [Entry(blocks=paste) for paste in set(batch.pastes.values())]
    for plan in (first, second):
        links += [
            replace(entry, replaces=(*entry.replaces, *filter(None, [entry.append_to]))) for entry in plan.entries
        ]
        links += [Entry(blocks=(block,), replaces=(item,)) for block, item in plan.told()]
    redone = set(blocks)
    redone.update(*(group for group, _ in linked_entries(links) if not redone.isdisjoint(group)))
    joined = first.without(redone).joined(second.without(set(second.decided()) - redone))
    return replace(joined, entries=_in_order(joined.entries, batch))


def failing_blocks(plan: Plan, batch: Batch, problems: Iterable[Problem]) -> dict[str, list[Problem]]:
    """With those that have no fault of their own, but fall with another."""
    failing: defaultdict[str, list[Problem]] = defaultdict(list)
    for problem in problems:
        for block in problem.blocks:
            failing[block].append(problem)
    # A short paste is filed whole or not at all.
    short = {paste for name, paste in batch.pastes.items() if not batch.blocks[name].in_long_paste}
    links = [*plan.entries, *(Entry(blocks=paste) for paste in short)]
    groups, count = linked_entries(links), -1
    while count < (count := len(failing)):
        for blocks, entries in groups:
            if any(block in failing for block in blocks):
                replaced = {item for entry in entries for item in entry.replaces}
                # A cover falls with what was to replace its item.
                for block in (*blocks, *(covered.block for covered in plan.covered if covered.item in replaced)):
                    failing.setdefault(block, [])
    return dict(failing)


def settle(plan: Plan, batch: Batch, problems: Sequence[Problem], *, strict: bool = True) -> Plan:
    """A plan that gives every block one fate, and has none of the problems."""
    failing = failing_blocks(plan, batch, problems)
    news = (Entry("context", "", (done.block,)) for done in plan.done)
    places = _first_entries((*plan.entries, *_covers_as_entries(plan, batch), *news))
    fallbacks, stays = [], []
    for name in (name for name in batch.blocks if name in failing):
        block = batch.blocks[name]
        together = batch.pastes[name] if block.in_paste and not block.in_long_paste else (name,)
        faults = [problem for other in together for problem in failing[other]]
        may_fall_back = not block.in_long_paste and (block.is_short or block.in_paste or not strict)
        if may_fall_back and (entry := _fallback(name, places.get(name, Entry()), faults, batch)):
            fallbacks.append(entry)
        else:
            reason = faults[0].reason if faults else "it was merged with a draft that could not be filed"
            stays.append(Stay(name, reason).with_remedy())
    # Making a heading bold can spoil a field or an anchor on its line.
    found = check_plan(Plan(tuple(dict.fromkeys(fallbacks))), batch, lambda *_: True) if fallbacks else []
    spoilt = {block: problem.reason for problem in found if problem.gate == "Loss" for block in problem.blocks}
    stays += (Stay(block, reason).with_remedy() for block, reason in spoilt.items())
    fallbacks = [entry for entry in fallbacks if spoilt.keys().isdisjoint(entry.blocks)]

    rest = plan.without(set(failing))
    entries = (*(entry for entry in rest.entries if entry.blocks), *dict.fromkeys(fallbacks))
    return replace(rest, entries=_in_order(entries, batch) if fallbacks else entries, stays=(*rest.stays, *stays))


def _fallback(name: str, place: Entry, faults: Sequence[Problem], batch: Batch) -> Entry | None:
    if any(problem.gate not in _OF_WORDING for problem in faults):
        return None
    refusals = [problem for problem in faults if problem.gate == "Verification"]
    if refusals and not place.text:
        # The item that was said to cover it may be about something else.
        place = replace(place, heading=None)
    section = next((problem.section for problem in refusals if problem.section in SECTIONS), None)
    entry = _in_own_words(name, replace(place, section=section, append_to=None) if section else place, batch)
    is_sound = entry.section in SECTIONS and structure_problem(render_entry(entry.section, entry.text)) is None
    return entry if entry.text and is_sound else None


def _in_own_words(name: str, chosen: Entry, batch: Batch) -> Entry:
    block = batch.blocks[name]
    if block.in_paste and not block.in_long_paste:
        # Apart from its sender, a line of an email would read as the person's own.
        paste = batch.pastes[name]
        return Entry("context", own_words("\n\n".join(batch.blocks[other].text for other in paste)), paste)
    text = without_own_address(block.text, batch.request)
    is_over = read_finished(text) and not has_open_task(text)
    is_no_task = is_over or chosen.append_to or (block.in_paste and not is_the_writer(block.speaker))
    section = "context" if chosen.section == "actions" and is_no_task else chosen.section
    rivals = tuple(item for item in chosen.replaces if item in batch.items)
    if chosen.mark == "may-replace":
        rivals += tuple(item for item in chosen.cites if item in batch.items)
    # A new heading would be the engine's wording, and so would a decision.
    mark = "may-replace" if rivals else chosen.mark if chosen.mark in ("open", "suggestion") else None
    headings = (heading_key(part.heading or "") for part in batch.note.parts if part.section == section)
    keeps_heading = chosen.heading and not is_rules_title(chosen.heading) and heading_key(chosen.heading) in headings
    text = own_words(text, marked_like=chosen.text)
    return Entry(section, text, (name,), chosen.heading if keeps_heading else None, cites=rivals, mark=mark)


def _first_entries(entries: Iterable[Entry]) -> dict[str, Entry]:
    """For each block, its first entry; or its ⚠, which must not be lost. With all that its entries replace."""
    chosen: dict[str, Entry] = {}
    for entry in entries:
        for block in entry.blocks:
            first = chosen.get(block, entry)
            replaces = tuple(dict.fromkeys((*first.replaces, *entry.replaces)))
            chosen[block] = replace(entry if entry.is_open and not first.is_open else first, replaces=replaces)
    return chosen


def _covers_as_entries(plan: Plan, batch: Batch) -> list[Entry]:
    covers = ((covered.block, batch.items.get(covered.item)) for covered in plan.covered)
    return [Entry(item.section, "", (block,), item.heading) for block, item in covers if item]


def _in_order(entries: Iterable[Entry], batch: Batch) -> tuple[Entry, ...]:
    order = {block: index for index, block in enumerate(batch.blocks)}
    return tuple(sorted(entries, key=lambda entry: min((order.get(block, 0) for block in entry.blocks), default=0)))


def _stated(value: Entry | Plan) -> dict[str, object]:
    return {key: field for key, field in msgspec.structs.asdict(value).items() if field}
