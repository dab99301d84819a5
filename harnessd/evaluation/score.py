"""Running every case, and adding up what came of it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from harnessd.config.schema import EngineSettings
from harnessd.evaluation.cases import SCENARIOS, LabelledBlock, labelled_blocks
from harnessd.evaluation.rewordings import LabelledPlan, labelled_plans
from harnessd.evaluation.trial import Trial, Trials
from harnessd.languages import fold
from harnessd.plan.prompt import as_json, fixed_chars
from harnessd.plan.verification import problems_from

_LANGUAGES = ("en", "fr")
_JSON_CHARS_A_BLOCK = 60
_Z = 1.96


class Roles(NamedTuple):
    """What an engine is scored as."""

    filer: bool
    verifier: bool

    def steps(self) -> int:
        return self.filer * (len(labelled_blocks()) + len(SCENARIOS)) + self.verifier * len(labelled_plans())


def estimate(engine: EngineSettings, roles: Roles) -> dict[str, Any]:
    """For one call a step. Checks and repairs may triple it."""
    sent = answered = 0
    if roles.filer:
        texts = [block.text for blocks in labelled_blocks().values() for block in blocks]
        texts += [scenario.incoming for scenario in SCENARIOS]
        answered = sum(len(text) + _JSON_CHARS_A_BLOCK for text in texts)
        sent = answered + Roles(True, False).steps() * fixed_chars("distill")
    for plans in labelled_plans() if roles.verifier else ():
        sent += fixed_chars("verify") + len(as_json([plan.checks for plan in plans]))
        answered += len(plans) * 2 * _JSON_CHARS_A_BLOCK
    sent, answered = sent // 4, answered // 4
    usd = (sent * (engine.usd_per_million_input or 0) + answered * (engine.usd_per_million_output or 0)) / 1e6
    return {"calls": roles.steps(), "input_tokens": sent, "output_tokens": answered, "usd": usd or None}


def share(part: int, whole: int) -> dict[str, Any]:
    """With its Wilson 95% interval."""
    if not whole:
        return {"count": 0, "of": 0, "share": None, "low": None, "high": None}
    middle = (part + _Z**2 / 2) / (whole + _Z**2)
    spread = _Z * math.sqrt(part * (whole - part) / whole + _Z**2 / 4) / (whole + _Z**2)
    bounds = {"share": part / whole, "low": max(0.0, middle - spread), "high": min(1.0, middle + spread)}
    return {"count": part, "of": whole} | {key: round(value, 4) for key, value in bounds.items()}


class Scoring:
    def __init__(self, trials: Trials, roles: Roles) -> None:
        self._roles = roles
        self._trials = trials
        self._spent_before = trials.spent()
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._totals: Counter[str] = Counter()
        self._scenarios: dict[str, bool] = {}

    def steps(self) -> Iterator[None]:
        """Yields after each."""
        if self._roles.filer:
            yield from self._passes()
        for plans in labelled_plans() if self._roles.verifier else ():
            self._judge(plans)
            yield

    def _judge(self, plans: list[LabelledPlan]) -> None:
        verdicts = self._trials.verdicts([check for plan in plans for check in plan.checks])
        for plan in plans:
            gates = {problem.gate for problem in problems_from(plan.checks, verdicts)}
            # Silence keeps a careless plan out, but is no judgement.
            is_right = not gates if plan.is_fair else "Verification" in gates
            label = "fair" if plan.is_fair else "careless"
            self._totals.update({label: 1, f"{label} right": is_right, "unanswered": gates == {"Unchecked"}})

    def _passes(self) -> Iterator[None]:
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
            "verifier": self._as_verifier() if self._roles.verifier else None,
        }

    def _as_verifier(self) -> dict[str, Any]:
        return {
            "fair_passed": share(self._totals["fair right"], self._totals["fair"]),
            "careless_refused": share(self._totals["careless right"], self._totals["careless"]),
            "unanswered": self._totals["unanswered"],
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
