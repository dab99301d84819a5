"""The checks a plan must pass. Each problem names the blocks it keeps from being filed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from harnessd.note.markdown import Enclosures
from harnessd.note.marks import read_mark
from harnessd.note.model import SECTIONS, Block, Item
from harnessd.note.tasks import task_of
from harnessd.note.titles import is_rules_title
from harnessd.plan.batch import Batch
from harnessd.plan.fidelity import KEPT_FROM_ANY, READ_BY_TOOLS, Fidelity, task_signs
from harnessd.plan.problem import Problem
from harnessd.plan.render import render_entry, structure_problem
from harnessd.plan.schema import MARKS, Entry, Plan
from harnessd.plan.values.compare import Values

# Whether a theme's note could take a block and stay well formed.
TargetCheck = Callable[[str, Block], bool]

MAX_REPLACED_PER_BLOCK = 3
_MAX_HEADING_CHARS = 120
_RECURS = "🔁"
# Terminal codes, reversed text and invisible tag letters: only the writer's own are kept.
_UNSEEN = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\U000e0000-\U000e007f]")
_BLOCK_ID = re.compile(r"(?:^|\s)\^[A-Za-z0-9-]+[ \t]*$", re.MULTILINE)


def check_plan(plan: Plan, batch: Batch, target_takes: TargetCheck, *, strict: bool = True) -> list[Problem]:
    """Unless `strict`, what code can only suspect is a problem with a `question`, for a verifier to settle."""
    gates, fidelity = _Gates(plan, batch, target_takes, strict), Fidelity(plan, batch, strict=strict)
    checks = (gates.accounting, gates.structure, gates.amendments, fidelity.invention, fidelity.loss)
    return [problem for check in (*checks, gates.noise, gates.reach) for problem in check()]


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


def _keeps_children(entry: Entry, item: Item) -> bool:
    """Whether every line under the item's first is in the entry, but for those of a fence."""
    first, *rest = item.text.split("\n")
    enclosures, kept = Enclosures(), {line.strip() for line in entry.text.split("\n")} | {""}
    enclosures.feed(first)
    for line in rest:
        was_in_fence = enclosures.fence
        enclosures.feed(line)
        if not (was_in_fence or enclosures.fence or line.strip() in kept):
            return False
    return True


class _Gates:
    def __init__(self, plan: Plan, batch: Batch, target_takes: TargetCheck, strict: bool) -> None:
        self._strict = strict
        self._plan = plan
        self._batch = batch
        self._target_takes = target_takes
        self._replaced = set(plan.replaced())
        self._entries = [(f"entry {number}", entry) for number, entry in enumerate(plan.entries, 1)]

    def accounting(self) -> Iterator[Problem]:
        plan, batch = self._plan, self._batch
        fates = Counter(plan.decided())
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
            if entry.mark not in (None, *MARKS) or (entry.mark == "may-replace" and not entry.cites):
                yield Problem("Accounting", entry.blocks, f"{label} has a mark that is unknown, or lacks its `cites`")
            for item in entry.named_items():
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
            written = (self._batch.blocks[block].text for block in entry.blocks if block in self._batch.blocks)
            if (unseen := set(_UNSEEN.findall(entry.text))) and unseen.difference(*written):
                faults.append("holds a control character")
            for name in (name for name in entry.replaces if name in self._batch.items):
                item, holds_secret = self._batch.items[name], name in self._batch.secret_items
                fault = why_fixed(item, holds_secret=holds_secret, with_children=_keeps_children(entry, item))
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

    def noise(self) -> Iterator[Problem]:
        for name in self._plan.noise:
            if (block := self._batch.blocks.get(name)) is None:
                continue
            values, mark = Values(block.text), read_mark(block.text)
            # A verifier can tell a signature's link from one that matters.
            is_short = block.is_short and (self._strict or not block.in_paste)
            faults = {
                "a task": task_signs(block.text) or (mark and mark.section == "actions"),
                "an embed or a wikilink": values.of(KEPT_FROM_ANY),
                "something that another tool reads": not block.in_paste and values.of(READ_BY_TOOLS),
                "a link": is_short and values.of(("URL", "link")),
                "a sum of money": is_short and values.has_money(),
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
