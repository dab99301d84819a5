"""The `verify` task: which of a plan's blocks a fresh call should check, and what it is shown."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.tasks import ticked
from harnessd.note.titles import fold
from harnessd.plan.batch import Batch
from harnessd.plan.gates import Problem
from harnessd.plan.prompt import as_json
from harnessd.plan.render import own_words
from harnessd.plan.schema import PROTOCOL, Entry, Plan

# Past this many blocks, one in ten is checked.
LARGE_VOLUME = 30
_SAMPLE_STEP = 10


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

    @property
    def is_word_for_word(self) -> bool:
        return not (self.replaced or self.finished) and self.result == (own_words(self.source),)


class VerifyRequest(Struct, frozen=True):
    protocol: int
    task: str
    theme: str
    checks: tuple[Check, ...]


class Verdict(Struct, frozen=True):
    id: str
    ok: bool
    problem: str = ""


class Verdicts(Struct, frozen=True):
    verdicts: tuple[Verdict, ...]


def checks_for(plan: Plan, batch: Batch, *, everything: bool) -> list[Check]:
    """Without `everything`: pastes, noise, and replacements that drop a sentence."""
    shown = {item.id: item.text for item in batch.request.items}
    entries: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in plan.entries:
        for name in entry.blocks:
            entries[name].append(entry)
    for covered in plan.covered:
        # An item on its way out covers nothing: what replaces it must.
        successors = [replace(entry, replaces=()) for entry in plan.entries if covered.item in entry.replaces]
        entries[covered.block] += successors or [Entry(batch.items[covered.item].section, shown[covered.item])]
    for done in plan.done:
        entries[done.block].append(Entry("actions", ticked(shown[done.item]), replaces=(done.item,)))
    for name, text in batch.besides(plan):
        entries[name].append(Entry("incoming", text))
    noise = set(plan.noise)
    checks = []
    for name, block in batch.blocks.items():
        result = tuple(entry.text for entry in entries[name])
        replaced = tuple(dict.fromkeys(shown[item] for entry in entries[name] for item in entry.replaces))
        # A transfer and a block that stays have nothing to check.
        if not (result or name in noise):
            continue
        if everything or block.in_paste or name in noise or _drops_a_sentence(replaced, result):
            others = [batch.blocks[other].text for entry in entries[name] for other in entry.blocks if other != name]
            others += [shown[item] for entry in entries[name] for item in entry.cites]
            context = tuple(dict.fromkeys(others))
            filed_in = tuple(entry.section for entry in entries[name])
            checks.append(
                Check(name, block.text, replaced, result, context, block.in_paste, block.speaker, filed_in=filed_in)
            )
    return checks


def sample(checks: Sequence[Check], round_number: int, doubted: Collection[str] = ()) -> list[Check]:
    """All of a few; of many, one in ten, and other ones the second time, along with those that failed the first."""
    if len(checks) <= LARGE_VOLUME:
        return list(checks)
    offset = round_number * _SAMPLE_STEP // 2
    return [check for index, check in enumerate(checks) if index % _SAMPLE_STEP == offset or check.id in doubted]


def verify_requests(theme: str, checks: Iterable[Check], max_chars: int) -> list[VerifyRequest]:
    """As few requests as hold the checks. One that fits in none is left out, and so gets no verdict."""
    room = max_chars - len(as_json(VerifyRequest(PROTOCOL, "verify", theme, ())))
    batches: list[list[Check]] = []
    used = room
    for check in checks:
        if len(as_json(check)) > room // 2:
            check = replace(check, context=())
        size = len(as_json(check)) + 2
        if size > room:
            continue
        if used + size > room:
            batches.append([])
            used = 0
        batches[-1].append(check)
        used += size
    return [VerifyRequest(PROTOCOL, "verify", theme, tuple(batch)) for batch in batches]


def problems_from(checks: Iterable[Check], verdicts: Sequence[Verdict]) -> list[Problem]:
    """No verdict is a failure, except for the writer's own words, in which nothing can be lost."""
    passed = {verdict.id for verdict in verdicts if verdict.ok}
    refused = {verdict.id: verdict.problem[:300] or "its meaning changed" for verdict in verdicts if not verdict.ok}
    return [
        Problem("Verification", (check.id,), f"block {check.id}: {refused.get(check.id, 'it could not be checked')}")
        for check in checks
        if check.id in refused or not (check.id in passed or check.is_word_for_word)
    ]


def _drops_a_sentence(replaced: Iterable[str], result: Iterable[str]) -> bool:
    """Whether some sentence has most of its words in no entry. A changed figure alone is no loss."""
    kept = {word[:5] for word in re.findall(r"[^\W\d]{4,}", fold(" ".join(result)))}
    for sentence in re.split(r"[.!?;]\s|\n", "\n".join(replaced)):
        words = {word[:5] for word in re.findall(r"[^\W\d]{4,}", fold(sentence))}
        if 2 * len(words & kept) < len(words):
            return True
    return False
