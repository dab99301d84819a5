"""The `verify` task: what of a plan a fresh call must check, and what it is shown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.marks import read_mark
from harnessd.note.secrets import mask
from harnessd.note.tasks import ticked
from harnessd.plan.annotations import marked
from harnessd.plan.batch import Batch, new_heading
from harnessd.plan.problem import Problem
from harnessd.plan.question import as_json
from harnessd.plan.render import own_words, without_own_address
from harnessd.plan.request import in_batches, size_of
from harnessd.plan.schema import PROTOCOL, Entry, Plan

_PLAIN_OPENING = re.compile(r"^(?:[-*+][ \t]+)?(?:\[ \][ \t]+)?")
_MAX_QUESTIONS = 8


class Check(Struct, frozen=True, omit_defaults=True):
    id: str
    source: str
    replaced: tuple[str, ...]
    result: tuple[str, ...]
    # The other passages that the result draws on.
    context: tuple[str, ...] = ()
    paste: bool = False
    speaker: str | None = None
    # The source is an action to retire, and the result is the proof that it is done.
    finished: bool = False
    # The section of each passage of the result, which is its status: an idea filed in Actions has become a task.
    filed_in: tuple[str, ...] = ()
    # The heading or the item that each passage of the result goes under, if any does.
    under: tuple[str, ...] = ()
    # The result is in the note already, and the source is dropped as a repeat.
    covered: bool = False
    seen: str = ""
    # What the gates suspect.
    questions: tuple[str, ...] = ()

    @property
    def is_word_for_word(self) -> bool:
        is_plain = not (self.replaced or self.finished or self.covered or self.paste or any(self.under))
        return is_plain and self.result == (own_words(self.source),)


class VerifyRequest(Struct, frozen=True):
    protocol: int
    task: str
    theme: str
    checks: tuple[Check, ...]


class Verdict(Struct, frozen=True):
    id: str
    ok: bool
    problem: str = ""
    # Where the source belongs, should it have to be filed in its own words.
    section: str | None = None


class Verdicts(Struct, frozen=True):
    verdicts: tuple[Verdict, ...]


class Checks:
    """Nothing that the planner gave as a reason is shown, so that it cannot talk the verifier round."""

    def __init__(self, plan: Plan, batch: Batch, doubts: Sequence[Problem]) -> None:
        self._plan = plan
        self._batch = batch
        self._doubts = doubts
        self._dropped = {*plan.noise, *(block for block, _ in plan.told())}
        self._entries: dict[str, list[Entry]] = {name: [] for name in batch.blocks}
        for entry in plan.entries:
            for name in entry.blocks:
                self._entries[name].append(entry)

    def needed(self, max_chars: int, *, wording: str) -> dict[Check, tuple[str, ...]]:
        """One for each block or paste, with the blocks that stand or fall by it.

        `wording` says whose entries count: "all", the "engine"'s, or "none".
        """
        groups = dict.fromkeys(self._batch.pastes.get(name, (name,)) for name in self._batch.blocks)
        leaving = (tuple(name for name in group if self._entries[name] or name in self._dropped) for group in groups)
        wanted = (group for group in leaving if any(self._needs_check(name, wording) for name in group))
        return {check: blocks for group in wanted for check, blocks in self._fitting(group, max_chars)}

    def _needs_check(self, name: str, wording: str) -> bool:
        if name in self._dropped or wording != "engine":
            return name in self._dropped or wording == "all"
        return len(self._entries[name]) > 1 or not self._is_own_words(self._entries[name][0])

    def _is_own_words(self, entry: Entry) -> bool:
        """The whole of one draft, but for its bullet or the mark that chose its section."""
        batch, block = self._batch, self._batch.blocks[entry.blocks[0]]
        if len(entry.blocks) > 1 or block.in_paste or entry.replaces or entry.append_to or entry.mark:
            return False
        if new_heading(entry.heading, batch.note):
            return False
        drafts = [block.text, without_own_address(block.text, batch.request)]
        if (mark := read_mark(drafts[1])) and mark.section == entry.section:
            drafts.append(mark.rest)
        # Outside Actions, a draft without its checkbox is no longer a task.
        opening = _PLAIN_OPENING if entry.section == "actions" else re.compile(r"^[-*+][ \t]+")
        return opening.sub("", entry.text.strip()) in {opening.sub("", own_words(draft)) for draft in drafts}

    def _fitting(self, blocks: tuple[str, ...], max_chars: int) -> Iterator[tuple[Check, tuple[str, ...]]]:
        """A paste too long for the verifier is checked in parts, each with the rest of what was kept in view."""
        check = self._check(blocks)
        if len(blocks) > 1 and size_of(replace(check, context=())) > _room(self._batch.request.theme, max_chars):
            yield from self._fitting(blocks[: len(blocks) // 2], max_chars)
            yield from self._fitting(blocks[len(blocks) // 2 :], max_chars)
        else:
            yield check, blocks

    def _check(self, names: tuple[str, ...]) -> Check:
        plan, batch, shown = self._plan, self._batch, self._batch.shown
        own = [entry for name in names for entry in self._entries[name]]
        covers = [cover.item for cover in plan.covered if cover.block in names]
        ticks = [done.item for done in plan.done if done.block in names]
        replaced = [item for entry in own for item in entry.replaces]
        # What a replaced item said may be spread over other blocks' entries, and one on its way out covers nothing.
        entries = [*own, *(entry for entry in plan.entries if not {*replaced, *covers}.isdisjoint(entry.replaces))]
        results = [(marked(entry, batch), self._section(entry), self._under(entry)) for entry in entries]
        standing = [name for name in covers if name not in plan.replaced()]
        results += [
            (shown[name], batch.items[name].section, mask(batch.items[name].heading or "")) for name in standing
        ]
        results += [(ticked(shown[name]), batch.items[name].section, "") for name in ticks]
        results += [(text, "incoming", "") for name, text in batch.besides(plan) if name in names]
        texts, sections, places = zip(*dict.fromkeys(results), strict=True) if results else ((), (), ())

        doubts = [doubt for doubt in self._doubts if not set(doubt.blocks).isdisjoint(names)]
        others = [name for name in batch.pastes.get(names[0], ()) if name not in names]
        context = [batch.blocks[name].text for entry in entries for name in entry.blocks if name not in names]
        context += [marked(entry, batch) for name in others for entry in self._entries[name] if entry not in entries]
        context += [shown[item] for entry in entries for item in entry.named_items() if item != entry.append_to]
        context += [shown[item] for doubt in doubts for item in doubt.evidence]
        leaving = tuple(dict.fromkeys(shown[item] for item in (*replaced, *ticks)))
        first, seen = batch.blocks[names[0]], batch.seen[names[0]]
        return Check(
            names[0],
            "\n\n".join(batch.blocks[name].text for name in names),
            leaving,
            texts,
            tuple(text for text in dict.fromkeys(context) if text not in leaving),
            first.in_paste,
            first.speaker,
            filed_in=sections,
            under=places if any(places) else (),
            covered=bool(covers) and not (own or ticks),
            seen=seen if doubts or covers or any(seen in text for text in texts) else "",
            questions=tuple(dict.fromkeys(doubt.question for doubt in doubts))[:_MAX_QUESTIONS],
        )

    def _section(self, entry: Entry) -> str:
        """A detail under a task is a fact about it."""
        return "context" if entry.append_to and entry.section == "actions" else entry.section

    def _under(self, entry: Entry) -> str:
        return self._batch.shown[entry.append_to] if entry.append_to else entry.heading or ""


def verify_requests(theme: str, checks: Iterable[Check], max_chars: int) -> list[VerifyRequest]:
    """As few requests as hold the checks. One that fits in none is left out, and so gets no verdict."""
    room = _room(theme, max_chars)
    fitted = (check if size_of(check) <= room else replace(check, context=()) for check in checks)
    return [VerifyRequest(PROTOCOL, "verify", theme, batch) for batch in in_batches(fitted, room)]


def _room(theme: str, max_chars: int) -> int:
    return max_chars - len(as_json(VerifyRequest(PROTOCOL, "verify", theme, ())))


def problems_from(checks: Iterable[Check], verdicts: Sequence[Verdict]) -> list[Problem]:
    """No verdict is a failure, except for the writer's own words, in which nothing can be lost."""
    passed = {verdict.id for verdict in verdicts if verdict.ok}
    refused = {verdict.id: verdict for verdict in verdicts if not verdict.ok}
    problems = []
    for check in checks:
        if verdict := refused.get(check.id):
            message = f"block {check.id}: {verdict.problem[:300] or 'its meaning changed'}"
            problems.append(Problem("Verification", (check.id,), message, section=verdict.section))
        elif not (check.id in passed or check.is_word_for_word):
            problems.append(Problem("Unchecked", (check.id,), f"block {check.id}: the verifier gave no verdict on it"))
    return problems
