"""Running every case, and adding up what came of it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from harnessd.config.schema import EngineSettings
from harnessd.evaluation.cases import SCENARIOS, LabelledBlock, labelled_blocks
from harnessd.evaluation.trial import Trial, Trials
from harnessd.note.titles import fold
from harnessd.plan.prompt import fixed_chars

_LANGUAGES = ("en", "fr")
_JSON_CHARS_A_BLOCK = 60
_Z = 1.96


def pass_count() -> int:
    return len(labelled_blocks()) + len(SCENARIOS)


def estimate(engine: EngineSettings) -> dict[str, Any]:
    """For one call a pass. Repairs and verification may triple it."""
    texts = [block.text for blocks in labelled_blocks().values() for block in blocks]
    texts += [scenario.incoming for scenario in SCENARIOS]
    chars = sum(len(text) + _JSON_CHARS_A_BLOCK for text in texts)
    sent, answered = (chars + pass_count() * fixed_chars("distill")) // 4, chars // 4
    usd = (sent * (engine.usd_per_million_input or 0) + answered * (engine.usd_per_million_output or 0)) / 1e6
    return {"calls": pass_count(), "input_tokens": sent, "output_tokens": answered, "usd": usd or None}


def share(part: int, whole: int) -> dict[str, Any]:
    """With its Wilson 95% interval."""
    if not whole:
        return {"count": 0, "of": 0, "share": None, "low": None, "high": None}
    middle = (part + _Z**2 / 2) / (whole + _Z**2)
    spread = _Z * math.sqrt(part * (whole - part) / whole + _Z**2 / 4) / (whole + _Z**2)
    bounds = {"share": part / whole, "low": max(0.0, middle - spread), "high": min(1.0, middle + spread)}
    return {"count": part, "of": whole} | {key: round(value, 4) for key, value in bounds.items()}


class Scoring:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._spent_before = trials.spent()
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._totals: Counter[str] = Counter()
        self._scenarios: dict[str, bool] = {}

    def passes(self) -> Iterator[None]:
        """Yields after each."""
        for theme, blocks in labelled_blocks().items():
            trial = self._run(theme, "", "\n\n".join(block.text for block in blocks), with_neighbour=False)
            for block in blocks:
                self._count(block, trial)
            yield
        for scenario in SCENARIOS:
            trial = self._run("renovation", scenario.context, scenario.incoming, with_neighbour=True)
            self._scenarios[scenario.name] = trial.outcome.error is None and scenario.passes(trial.notes)
            yield

    def report(self) -> dict[str, Any]:
        calls, usd = (now - before for now, before in zip(self._trials.spent(), self._spent_before, strict=True))
        groups = {"all": sum(self._counts.values(), Counter[str]())} | {key: self._counts[key] for key in _LANGUAGES}
        return {
            "blocks": {name: _shares(counts) for name, counts in groups.items()},
            "refusals": self._totals["refusals"],
            "failed_passes": self._totals["failures"],
            "calls": calls,
            "usd": round(usd, 6),
            "scenarios": self._scenarios,
        }

    def _run(self, theme: str, context: str, incoming: str, *, with_neighbour: bool) -> Trial:
        trial = self._trials.run(theme, context, incoming, with_neighbour=with_neighbour)
        self._totals.update(refusals=trial.outcome.refusals, failures=trial.outcome.error is not None)
        return trial

    def _count(self, block: LabelledBlock, trial: Trial) -> None:
        has_left = all(block.text != waiting.text for waiting in trial.notes.own.blocks)
        entries = [
            entry
            for batch, plan in (trial.plans if has_left else ())
            for entry in plan.entries
            if any(batch.blocks[name].text == block.text for name in entry.blocks)
        ]
        counts = self._counts[block.lang]
        if block.section == "noise":
            counts.update(noise=1, noise_filed=bool(entries))
            return
        counts.update(real=1, filed=bool(entries), discarded=has_left and not entries)
        if entries:
            written = fold(" ".join(entry.text for entry in entries))
            counts.update(right={entry.section for entry in entries} == {block.section}, literals=len(block.keep))
            counts.update(kept=sum(fold(literal) in written for literal in block.keep))


def _shares(counts: Counter[str]) -> dict[str, Any]:
    return {
        "filed": share(counts["filed"], counts["real"]),
        "filed_rightly": share(counts["right"], counts["filed"]),
        "literals_kept": share(counts["kept"], counts["literals"]),
        "taken_for_noise": share(counts["discarded"], counts["real"]),
        "noise_filed": share(counts["noise_filed"], counts["noise"]),
    }
