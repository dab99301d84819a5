"""The gates Invention and Loss: what appears or vanishes between a plan's sources and its entries.

Code knows when a link or a field is gone. It only suspects a figure, since `need 2 email` has none to keep.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from harnessd.languages import fold, pattern
from harnessd.note.marks import read_mark
from harnessd.note.pastes import is_the_writer
from harnessd.note.tasks import has_open_task, is_closed, read_finished, task_of, ticked, with_plain_bullets
from harnessd.plan.batch import Batch, new_heading
from harnessd.plan.language import is_translation, stems
from harnessd.plan.problem import Gate, Problem
from harnessd.plan.render import render_entry, without_own_address
from harnessd.plan.schema import Entry, Plan
from harnessd.plan.values.compare import Values, missing
from harnessd.plan.values.value import Kind, Value

_FIGURES: tuple[Kind, ...] = ("number", "date", "currency", "reference")
_LINKS: tuple[Kind, ...] = ("URL", "link")
_ANCHORS: tuple[Kind, ...] = ("block id", "footnote", "comment")
READ_BY_TOOLS: tuple[Kind, ...] = (*_ANCHORS, "field")
KEPT_FROM_ANY: tuple[Kind, ...] = ("embed", "wikilink")
INVENTED: tuple[Kind, ...] = (*_FIGURES, *_LINKS, *KEPT_FROM_ANY, *_ANCHORS, "code", "field name")
_KEPT_FROM_DRAFT: tuple[Kind, ...] = (*KEPT_FROM_ANY, *READ_BY_TOOLS, *_LINKS, "tag", "code")
KEPT_FROM_SHORT: tuple[Kind, ...] = (*_KEPT_FROM_DRAFT, "number", "date")
_KEPT_FROM_ITEM: tuple[Kind, ...] = (*KEPT_FROM_ANY, *_ANCHORS, *_LINKS, "tag")
_PLAIN_BOX = "[ ]"
_WORD = re.compile(r"\w+")


def listed(values: Iterable[Value]) -> str:
    return ", ".join(f"the {value.kind} '{value.spelling[:80]}'" for value in list(values)[:5])


def task_signs(text: str) -> Counter[str]:
    """How many tasks the text has in each state."""
    tasks = filter(None, map(task_of, with_plain_bullets(text).split("\n")))
    return Counter({"[X]": "[x]", "DONE": "[x]"}.get(task.sign, task.sign) for task in tasks)


def is_refusal(text: str, source: str) -> bool:
    """Whether a model speaks of itself here. People apologise too, so most of the phrase must be new."""
    written = set(_WORD.findall(fold(source).replace("'", "")))
    phrases = (
        _WORD.findall(found[0].replace("'", "")) for found in pattern(r"\b<replies.refusals>\b").finditer(fold(text))
    )
    return any(2 * sum(word in written for word in phrase) <= len(phrase) for phrase in phrases)


class Fidelity:
    def __init__(self, plan: Plan, batch: Batch, *, strict: bool) -> None:
        self._plan = plan
        self._batch = batch
        self._strict = strict
        self._values = cache(Values)
        self._merged = {block for entry in plan.entries if len(entry.blocks) > 1 for block in entry.blocks}

    def _doubt(
        self, gate: Gate, blocks: Sequence[str], message: str, question: str, evidence: Iterable[str] = ()
    ) -> Problem:
        if self._strict:
            return Problem(gate, tuple(blocks), message)
        return Problem(gate, tuple(blocks), message, question, tuple(evidence))

    def invention(self) -> Iterator[Problem]:
        batch = self._batch
        for number, entry in enumerate(self._plan.entries, 1):
            blocks = [block for block in entry.blocks if block in batch.blocks]
            if not self._strict:
                blocks = list(dict.fromkeys(other for block in blocks for other in batch.pastes.get(block, [block])))
            texts = [batch.blocks[block].text for block in blocks]
            texts += [batch.shown[item] for item in entry.named_items() if item in batch.items]
            wording = [entry.text, new_heading(entry.heading, batch.note)]
            values = [value for text in wording for value in self._values(text).of(INVENTED)]
            invented = missing(values, [*map(self._values, texts)], (batch.seen[block] for block in blocks))
            yield from self._invented(f"entry {number}", entry, invented, "\n".join(texts))
            if is_refusal("\n".join(wording), "\n".join(texts)):
                yield Problem("Invention", entry.blocks, f"entry {number} is a refusal or an apology, not the draft")
            if entry.section == "actions" and not entry.append_to and self._is_a_promise(entry):
                message = f"entry {number} makes a task of what someone else promises"
                question = "Someone else promises this. Does the action have the person do it in their place?"
                yield self._doubt("Invention", entry.blocks, message, question)

    def _invented(self, label: str, entry: Entry, invented: list[Value], source: str) -> Iterator[Problem]:
        def is_edited_code(value: Value) -> bool:
            """The code of a replaced item, changed with nothing but words of the draft."""
            code = [str(atom[1]) for atom in value.offers if atom[0] == "text"]
            had_code = any(self._values(self._batch.shown.get(item, "")).of(["code"]) for item in entry.replaces)
            return had_code and bool(code) and set(_WORD.findall(code[0])) <= set(_WORD.findall(source))

        doubtful = [value for value in invented if value.kind in _FIGURES or is_edited_code(value)]
        if sure := [value for value in invented if value not in doubtful]:
            yield Problem("Invention", entry.blocks, f"{label} has {listed(sure)}, found in none of its sources")
        if doubtful:
            evidence = self._evidence(entry, doubtful)
            message = f"{label} has {listed(doubtful)}, found in none of its sources"
            question = f"The result has {listed(doubtful)}, and the source does not. Does it follow from what you see?"
            yield self._doubt("Invention", entry.blocks, message, question, evidence)

    def _evidence(self, entry: Entry, values: list[Value]) -> list[str]:
        """The items that the values may come from: those that have one, and then those on the entry's subject."""
        subject = stems(f"{entry.heading or ''} {entry.text}")
        ranks = {
            name: (len(missing(values, [self._values(text)])) < len(values), len(subject & stems(text)))
            for name, text in self._batch.shown.items()
        }
        return sorted((name for name in ranks if any(ranks[name])), key=ranks.__getitem__, reverse=True)[:2]

    def _is_a_promise(self, entry: Entry) -> bool:
        blocks = (self._batch.blocks[name] for name in entry.blocks if name in self._batch.pastes)
        said = "\n".join(block.text for block in blocks if not is_the_writer(block.speaker))
        promises = (part for part in re.split(r"[.!?\n]", fold(said)) if pattern(r"\b<pastes.promises>\b").search(part))
        return any(
            3 * len(stems(entry.text) & stems(promise)) >= 2 * len(stems(entry.text)) > 0 for promise in promises
        )

    def loss(self) -> Iterator[Problem]:
        plan, batch = self._plan, self._batch
        results: defaultdict[str, list[str]] = defaultdict(list)
        # What stands over the results: headings, and the items that they are details of.
        headings: defaultdict[str, list[str]] = defaultdict(list)
        successors: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in plan.entries:
            for block in entry.blocks:
                results[block].append(_lines(entry))
                headings[block] += filter(None, (entry.heading, batch.shown.get(entry.append_to or "")))
            for item in entry.replaces:
                successors[item].append(entry)
        ticks = set(plan.ticked())
        for block, item in plan.told():
            if (text := batch.shown.get(item)) is not None:
                # An item on its way out covers nothing: what replaces it must.
                results[block] += [*map(_lines, successors.get(item, ()))] or [ticked(text) if item in ticks else text]
                headings[block].append(batch.items[item].heading or "")
        for block, text in batch.besides(plan):
            results[block].append(text)
        for name, texts in results.items():
            if name in batch.blocks:
                yield from self._block_loss(name, texts, headings[name])
        for item, entries in successors.items():
            if item in batch.items:
                yield from self._item_loss(item, entries)

    def _block_loss(self, name: str, texts: list[str], headings: list[str]) -> Iterator[Problem]:
        block, results = self._batch.blocks[name], [*map(self._values, (*texts, *headings))]
        source = self._values(without_own_address(block.text, self._batch.request))
        sure: tuple[Kind, ...] = _KEPT_FROM_DRAFT
        doubtful: tuple[Kind, ...] = ("number", "date")
        if self._strict and not block.is_short:
            sure, doubtful = KEPT_FROM_ANY if block.in_paste else (*KEPT_FROM_ANY, *READ_BY_TOOLS), ()
        elif block.in_paste and not self._strict:
            # Only its substance is kept, and its headers and signature are full of figures and addresses.
            sure, doubtful = KEPT_FROM_ANY, ()
        if lost := missing(source.of(sure), results):
            yield Problem("Loss", (name,), f"block {name} loses {listed(lost)}")
        if lost := missing(source.of(doubtful), results):
            question = f"The source has {listed(lost)}, and the result does not. Is anything lost or changed by that?"
            yield self._doubt("Loss", [name], f"block {name} loses {listed(lost)}", question)
        if block.is_short and is_translation(source.prose, "\n".join(result.prose for result in results)):
            question = "The result seems to be in another language than the source. Is it?"
            yield self._doubt("Loss", [name], f"block {name} changes language; keep the writer's", question)
        is_alone = name not in self._merged and "\n" not in source.text
        if not block.in_paste and (fault := _state_fault(source.text, texts, is_alone=is_alone)):
            yield Problem("Loss", (name,), f"block {name} {fault}")

    def _item_loss(self, item: str, entries: list[Entry]) -> Iterator[Problem]:
        old, texts = self._values(self._batch.shown[item]), [*map(_lines, entries)]
        blocks, results = [block for entry in entries for block in entry.blocks], [*map(self._values, texts)]
        task, still_open = task_of(old.text), any(map(has_open_task, texts))
        # The news that a task is done has no use for its dates, unless it recurs.
        is_over = task is not None and not still_open and "🔁" not in old.text
        if lost := missing(old.of(_KEPT_FROM_ITEM if is_over else (*_KEPT_FROM_ITEM, "field name")), results):
            yield Problem("Loss", tuple(blocks), f"replacing {item} drops {listed(lost)}")
        if not self._strict and (lost := missing(old.of(("number", "date", "reference", "code")), results)):
            question = f"A replaced item has {listed(lost)}, and the result does not. Does the source outdate that?"
            yield self._doubt("Loss", blocks, f"replacing {item} drops {listed(lost)}", question)
        if task and still_open and not (task.is_open and task.sign == _PLAIN_BOX):
            drafts = "\n".join(self._batch.blocks[block].text for block in blocks if block in self._batch.blocks)
            signs = {new.sign for text in texts if (new := task_of(text))}
            if task.sign not in signs and not (task.is_open and signs & task_signs(drafts).keys()):
                yield Problem("Loss", tuple(blocks), f"replacing {item} changes its state, {task.sign}")


def _lines(entry: Entry) -> str:
    return render_entry("context" if entry.append_to else entry.section, entry.text)


def _is_reopened(draft: str, results: list[str], *, is_alone: bool) -> bool:
    """Beside the news that one thing is done, a draft may give a new task."""
    tasks = [text[task.words_start :] for text in results if (task := task_of(text)) and task.is_open]
    if is_alone and read_finished(draft):
        return len(tasks) == len(results) or any(map(read_finished, tasks))
    is_over = any(mark.is_over for mark in map(read_mark, tasks) if mark)
    return is_over and any(map(read_finished, draft.split("\n")))


def _state_fault(draft: str, results: list[str], *, is_alone: bool) -> str | None:
    """Another line, or a draft merged with it, may say that an open task is done."""
    before, after = task_signs(draft), task_signs("\n".join(results))
    if not has_open_task(draft) and _is_reopened(draft, results, is_alone=is_alone):
        return "says that a task is over, so it is no open task"
    if not is_alone and after["[x]"] > before["[x]"]:
        return None
    if sign := next((sign for sign in before - after if sign != _PLAIN_BOX), None):
        return f"is a task in the state {sign}, which its text must open with"
    mark = read_mark(draft)
    is_open = has_open_task(draft) or (mark is not None and mark.section == "actions" and not is_closed(mark.rest))
    is_finished = all(map(is_closed, results)) and not any(map(has_open_task, results))
    return "is an open task, not a finished one" if is_open and is_finished else None
