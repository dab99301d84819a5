"""Running every case, and adding up what came of it."""

import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from harnessd.config.load import Config
from harnessd.config.schema import EngineSettings, Settings
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import distill
from harnessd.distill.session import EngineSession
from harnessd.engines.contract import EngineError
from harnessd.engines.gateway import Subject
from harnessd.errors import HarnessError
from harnessd.evaluation.cases import (
    NEIGHBOUR,
    SCENARIOS,
    LabelledBlock,
    LabelledPlan,
    Notes,
    labelled_blocks,
    labelled_plans,
)
from harnessd.languages import fold
from harnessd.operations.scaffold import blank_note
from harnessd.plan.batch import Batch
from harnessd.plan.question import UnusableReplyError, as_json, fixed_chars
from harnessd.plan.schema import Plan
from harnessd.plan.verification import Check, Verdict, Verdicts, problems_from, verify_requests
from harnessd.state.records import State
from harnessd.tree.hold import HeldError
from harnessd.workspace import RunOptions, Workspace

_LANGUAGES = ("en", "fr")
_JSON_CHARS_A_BLOCK = 60
_Z = 1.96


class Trial(NamedTuple):
    """One real pass, on a root of its own in a scratch folder."""

    outcome: Outcome
    notes: Notes
    # As they were committed, after the gates.
    plans: list[tuple[Batch, Plan]]


class _ScratchWorkspace(Workspace):
    """Leaves nothing outside its folder, but for its calls, which count against the person's budget."""

    def __init__(self, config: Config, ledger: State, hidden: tuple[Path, ...]) -> None:
        scratch = config.root.parent
        super().__init__(config, state=State(scratch / "state.sqlite"))
        self.places.locks, self.places.recovery, self.places.spool = (scratch / name for name in ("l", "r", "s"))
        self.state.usage = ledger.usage
        self.hidden = (self.path, *hidden)


class Trials:
    def __init__(self, config: Config, engine: str, scratch: Path) -> None:
        settings = Settings(engine=engine, engines=config.settings.engines, limits=config.settings.limits)
        self._config = replace(config, settings=settings)
        self._scratch = scratch
        self.ledger = State(config.places.state_file if config.found_root else scratch / "ledger.sqlite")
        self._hidden = (config.root, config.places.data) if config.found_root else ()

    def spent(self) -> tuple[int, float]:
        """Calls and dollars, ever."""
        usages = [usage for day in self.ledger.usage.all().values() for usage in day.values()]
        return sum(usage.calls for usage in usages), sum(usage.usd for usage in usages)

    def verdicts(self, checks: list[Check]) -> list[Verdict]:
        """The engine's own, whatever its `verify_with`. Raises HarnessError as `run` does."""
        verdicts: list[Verdict] = []
        with self._workspace({}) as workspace:
            session = EngineSession(workspace, Subject(workspace.surveyor.survey()))
            for request in verify_requests("home", checks, session.room("verify")):
                try:
                    verdicts += session.ask("verify", request, Verdicts).verdicts
                except UnusableReplyError:
                    continue
                except HeldError as error:
                    raise HarnessError(f"The evaluation stopped. {error.hold.detail}") from None
                except EngineError as error:
                    if _is_down(error):
                        raise HarnessError(f"The evaluation stopped. {error}") from None
        return verdicts

    def run(self, theme: str, context: str, incoming: str, *, with_neighbour: bool) -> Trial:
        """Raises HarnessError when the engine cannot be reached, or the budget is spent."""
        own = blank_note(theme, "active", None, context) + incoming + "\n"
        neighbour = blank_note(NEIGHBOUR, "area" if with_neighbour else "archived", None, "- The vegetable patch.\n")
        plans = []

        def record(batch: Batch, plan: Plan) -> Plan:
            plans.append((batch, plan))
            return plan

        with self._workspace({theme: own, NEIGHBOUR: neighbour}) as workspace:
            tree = workspace.surveyor.survey()
            outcome = distill(workspace, tree, tree.one(theme), RunOptions(), record)
        status = outcome.status
        if status and (_is_down(outcome.error) or status.state == "held" or status.reason == "write-error"):
            raise HarnessError(f"The evaluation stopped. {status.detail}")
        return Trial(outcome, Notes(workspace.read(tree.one(theme)), workspace.read(tree.one(NEIGHBOUR))), plans)

    @contextmanager
    def _workspace(self, notes: dict[str, str]) -> Iterator[Workspace]:
        """On a new root, with a theme for each name."""
        root = Path(tempfile.mkdtemp(dir=self._scratch), "root")
        root.mkdir()
        for name, text in notes.items():
            (root / name).mkdir()
            (root / name / f"{name}.md").write_bytes(text.encode())
        workspace = _ScratchWorkspace(replace(self._config, found_root=root), self.ledger, self._hidden)
        with closing(workspace.state.store):
            yield workspace


def _is_down(error: EngineError | None) -> bool:
    """An answer that cannot be used is a result. An engine that is not there gives none."""
    return error is not None and (error.is_outage or error.kind == "crashed")


@contextmanager
def scratch_trials(config: Config, engine: str) -> Iterator[Trials]:
    with tempfile.TemporaryDirectory(prefix="harnessd-eval-", ignore_cleanup_errors=True) as scratch:
        trials = Trials(config, engine, Path(scratch).resolve())
        with closing(trials.ledger.store):
            yield trials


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
