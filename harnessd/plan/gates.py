"""The checks a plan must pass. Each problem names the blocks it keeps from being filed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple

from harnessd.note.marks import read_mark
from harnessd.note.model import SECTIONS, Block, Item
from harnessd.note.tasks import has_open_task, task_of
from harnessd.note.titles import heading_key, is_rules_title
from harnessd.plan.batch import Batch
from harnessd.plan.language import is_translation
from harnessd.plan.render import render_entry, structure_problem, without_own_address
from harnessd.plan.schema import Entry, Plan
from harnessd.plan.values.compare import Values, missing
from harnessd.plan.values.value import Kind, Value

Gate = Literal["Accounting", "Invention", "Loss", "Structure", "Noise", "Reach", "Verification"]
# Whether a theme's note could take a block and stay well formed.
TargetCheck = Callable[[str, Block], bool]

MAX_REPLACED_PER_BLOCK = 3
_MAX_HEADING_CHARS = 120
_RECURS = "🔁"
INVENTED: tuple[Kind, ...] = ("number", "date", "currency", "URL", "link", "wikilink", "embed", "code", "reference")
_KEPT_FROM_ANY: tuple[Kind, ...] = ("embed", "wikilink")
KEPT_FROM_SHORT: tuple[Kind, ...] = (*_KEPT_FROM_ANY, "number", "date", "URL", "link", "tag", "code")
_KEPT_FROM_ITEM: tuple[Kind, ...] = (*_KEPT_FROM_ANY, "URL", "link", "tag")
# Terminal codes, reversed text and invisible tag letters: only the writer's own are kept.
_UNSEEN = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\U000e0000-\U000e007f]")
_BLOCK_ID = re.compile(r"(?:^|\s)\^[A-Za-z0-9-]+[ \t]*$", re.MULTILINE)


class Problem(NamedTuple):
    gate: Gate
    blocks: tuple[str, ...]
    # For the engine and the person's terminal only: it may quote the note.
    message: str

    def __str__(self) -> str:
        return f"{self.gate}: {self.message}"


def check_plan(plan: Plan, batch: Batch, target_takes: TargetCheck) -> list[Problem]:
    gates = _Gates(plan, batch, target_takes)
    checks = (
        gates.accounting,
        gates.structure,
        gates.amendments,
        gates.invention,
        gates.loss,
        gates.noise,
        gates.reach,
    )
    return [problem for check in checks for problem in check()]


def text_fault(section: str, text: str) -> str | None:
    if re.fullmatch(r"\s*(?:[-*+]\s*)?(?:\[.?\])?\s*", text[:100]):
        return "has no text"
    return structure_problem(render_entry(section, text))


def heading_fault(heading: str | None) -> str | None:
    if heading is None:
        return None
    if is_rules_title(heading):
        return "lands under Rules for agents, which only the person writes"
    is_plain = len(heading) <= _MAX_HEADING_CHARS and not re.search(r"[\x00-\x1f]|%%|<!--|```", heading)
    return None if is_plain else "has a heading that is not one short, plain line"


def why_fixed(item: Item, *, holds_secret: bool, with_children: bool = False) -> str | None:
    """Why an item may not leave the note, if it may not."""
    faults = {
        "is under Rules for agents": item.is_rule,
        "has sub-items": item.has_children and not with_children,
        "has a ^block-id that links may point to": _BLOCK_ID.search(item.text),
        "holds a secret": holds_secret,
    }
    return _first(faults)


def _first(faults: Mapping[str, object]) -> str | None:
    return next((fault for fault, found in faults.items() if found), None)


def _named_items(entry: Entry) -> list[str]:
    return [*entry.replaces, *entry.cites, *filter(None, [entry.append_to])]


def listed(values: Iterable[Value]) -> str:
    return ", ".join(f"the {value.kind} '{value.spelling[:80]}'" for value in list(values)[:5])


class _Gates:
    def __init__(self, plan: Plan, batch: Batch, target_takes: TargetCheck) -> None:
        self._plan = plan
        self._batch = batch
        self._target_takes = target_takes
        self._values = cache(Values)
        self._seen = {block.id: block.seen for block in batch.request.blocks}
        # As the engine saw them, with secrets masked.
        self._item_text = {item.id: item.text for item in batch.request.items}
        self._headings = {heading_key(part.heading) for part in batch.note.parts if part.heading}
        self._replaced = set(plan.replaced())
        self._entries = [(f"entry {number}", entry) for number, entry in enumerate(plan.entries, 1)]

    def _blocks(self, entry: Entry) -> list[str]:
        return [block for block in entry.blocks if block in self._batch.blocks]

    def _items(self, names: Iterable[str]) -> list[str]:
        return [item for item in names if item in self._batch.items]

    def accounting(self) -> Iterator[Problem]:
        plan, batch = self._plan, self._batch
        fates = Counter([*plan.leaving(), *(stay.block for stay in plan.stays)])
        for block in batch.blocks:
            if fates[block] != 1:
                count = "no fate" if fates[block] == 0 else "more than one fate"
                yield Problem("Accounting", (block,), f"block {block} has {count}; give it exactly one")
        companions = {block: entry.blocks for entry in plan.entries for block in entry.blocks}
        for block in sorted(fates.keys() - batch.blocks.keys()):
            yield Problem("Accounting", (block, *companions.get(block, ())), f"there is no block '{block[:40]}'")
        for label, entry in self._entries:
            if not entry.blocks:
                yield Problem("Accounting", (), f"{label} names no block")
            if entry.section not in SECTIONS:
                yield Problem("Accounting", entry.blocks, f"{label} has an unknown section, '{entry.section[:40]}'")
            for item in _named_items(entry):
                if item not in batch.items:
                    yield Problem("Accounting", entry.blocks, f"{label} names an unknown item, '{item[:40]}'")
        for block, item in plan.told():
            if item not in batch.items:
                yield Problem("Accounting", (block,), f"there is no item '{item[:40]}'")
        for transfer in plan.transfers:
            if batch.target_named(transfer.theme) is None:
                message = f"block {transfer.block} cannot go to '{transfer.theme[:40]}', which is not among `themes`"
                yield Problem("Accounting", (transfer.block,), message)

    def structure(self) -> Iterator[Problem]:
        for label, entry in self._entries:
            faults = [text_fault(entry.section, entry.text), heading_fault(entry.heading)]
            written = (self._batch.blocks[block].text for block in self._blocks(entry))
            if (unseen := set(_UNSEEN.findall(entry.text))) and unseen.difference(*written):
                faults.append("holds a control character")
            for name in self._items(entry.replaces):
                fault = why_fixed(self._batch.items[name], holds_secret=name in self._batch.secret_items)
                faults.append(fault and f"replaces {name}, which {fault}")
            yield from (Problem("Structure", entry.blocks, f"{label} {fault}") for fault in faults if fault)

    def amendments(self) -> Iterator[Problem]:
        batch = self._batch
        for done in self._plan.done:
            if (item := batch.items.get(done.item)) is None:
                continue
            task = task_of(item.text)
            if fault := self._why_not_amended(done.item) or (None if task and task.is_open else "is no open task"):
                yield Problem("Structure", (done.block,), f"block {done.block} ticks {done.item}, which {fault}")
            elif _RECURS in item.text.partition("\n")[0]:
                # Only the Tasks plugin writes the next occurrence.
                yield Problem("Loss", (done.block,), f"a tick would stop {done.item} recurring; file the news instead")
        for label, entry in self._entries:
            if (name := entry.append_to) is None or (item := batch.items.get(name)) is None:
                continue
            faults = {
                "is in another section": entry.section not in ("context", item.section),
                "has another tool's comment under it": batch.note.text.startswith("<!--", item.end)
                or item.text.rpartition("\n")[2].startswith(("<!--", "%%")),
            }
            if entry.replaces:
                yield Problem("Structure", entry.blocks, f"{label} has both `append_to` and `replaces`")
            elif fault := self._why_not_amended(name) or _first(faults):
                yield Problem("Structure", entry.blocks, f"{label} goes under {name}, which {fault}")

    def _why_not_amended(self, name: str) -> str | None:
        faults = {
            "is under Rules for agents": self._batch.items[name].is_rule,
            # Its earlier form would go to the trash.
            "holds a secret": name in self._batch.secret_items,
            "is also replaced": name in self._replaced,
        }
        return _first(faults)

    def invention(self) -> Iterator[Problem]:
        for label, entry in self._entries:
            blocks = self._blocks(entry)
            sources = [self._values(self._batch.blocks[block].text) for block in blocks]
            sources += [self._values(self._item_text[item]) for item in self._items(_named_items(entry))]
            values = self._values(entry.text).of(INVENTED)
            if entry.heading and heading_key(entry.heading) not in self._headings:
                values += self._values(entry.heading).of(INVENTED)
            if invented := missing(values, sources, (self._seen[block] for block in blocks)):
                yield Problem(
                    "Invention", entry.blocks, f"{label} has {listed(invented)}, found in none of its sources"
                )

    def loss(self) -> Iterator[Problem]:
        results: defaultdict[str, list[str]] = defaultdict(list)
        successors: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self._plan.entries:
            for block in self._blocks(entry):
                results[block] += filter(None, (entry.text, entry.heading, self._item_text.get(entry.append_to or "")))
            for item in self._items(entry.replaces):
                successors[item].append(entry)
        for block, item in self._plan.told():
            if block in self._batch.blocks and item in self._batch.items:
                # An item on its way out covers nothing: what replaces it must.
                standing = [entry.text for entry in successors.get(item, ())]
                results[block] += standing or [self._item_text[item], self._batch.items[item].heading or ""]
        for block, text in self._batch.besides(self._plan):
            results[block].append(text)
        for name, texts in results.items():
            yield from self._block_loss(name, [self._values(text) for text in texts])
        for item, entries in successors.items():
            kept = self._values(self._item_text[item]).of(_KEPT_FROM_ITEM)
            if lost := missing(kept, [self._values(entry.text) for entry in entries]):
                blocks = tuple(block for entry in entries for block in entry.blocks)
                yield Problem("Loss", blocks, f"replacing {item} drops {listed(lost)}")

    def _block_loss(self, name: str, results: list[Values]) -> Iterator[Problem]:
        block = self._batch.blocks[name]
        source = self._values(without_own_address(block.text, self._batch.request.theme))
        if lost := missing(source.of(KEPT_FROM_SHORT if block.is_short else _KEPT_FROM_ANY), results):
            yield Problem("Loss", (name,), f"block {name} loses {listed(lost)}")
        if block.is_short and is_translation(source.prose, "\n".join(result.prose for result in results)):
            yield Problem("Loss", (name,), f"block {name} changes language; keep the writer's")

    def noise(self) -> Iterator[Problem]:
        for name in self._plan.noise:
            if (block := self._batch.blocks.get(name)) is None:
                continue
            values, mark = self._values(block.text), read_mark(block.text)
            faults = {
                "an open task": has_open_task(block.text) or (mark and mark.section == "actions"),
                "an embed or a wikilink": values.of(_KEPT_FROM_ANY),
                "a link": block.is_short and values.of(("URL", "link")),
                "a sum of money": block.is_short and values.has_money(),
            }
            if fault := _first(faults):
                yield Problem("Noise", (name,), f"block {name} holds {fault}, so it is not noise")

    def reach(self) -> Iterator[Problem]:
        allowed = MAX_REPLACED_PER_BLOCK
        for blocks, entries in linked_entries(self._plan.entries):
            if len({item for entry in entries for item in entry.replaces}) > allowed * len(blocks):
                message = f"more than {allowed} items are replaced for each of {', '.join(blocks[:5])}"
                yield Problem("Reach", tuple(blocks), message)
        for transfer in self._plan.transfers:
            block, theme = self._batch.blocks.get(transfer.block), self._batch.target_named(transfer.theme)
            if transfer.block in self._batch.came_by_transfer:
                yield Problem("Reach", (transfer.block,), f"block {transfer.block} came by transfer and cannot go on")
            elif block and theme and not self._target_takes(theme, block):
                yield Problem("Reach", (transfer.block,), f"block {transfer.block} would make {theme} malformed")


def linked_entries(entries: Iterable[Entry]) -> list[tuple[list[str], list[Entry]]]:
    """Groups of entries that stand or fall together, as they share a block or a replaced item."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (parent := leaders.setdefault(name, name)) != name:
            leaders[name] = name = leaders[parent]
        return name

    entries = [entry for entry in entries if entry.blocks]
    for entry in entries:
        for name in (*entry.blocks, *(f"item {item}" for item in entry.replaces)):
            leaders[leader(name)] = leader(entry.blocks[0])
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[leader(entry.blocks[0])].append(entry)
    return [(Plan(tuple(group)).filed(), group) for group in groups.values()]
