"""One real pass, on a root of its own in a scratch folder."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.config.load import Config
from harnessd.config.schema import Settings
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import distill
from harnessd.distill.session import EngineSession
from harnessd.engines.contract import EngineError
from harnessd.engines.gateway import Subject
from harnessd.errors import HarnessError
from harnessd.evaluation.cases import NEIGHBOUR, Notes
from harnessd.operations.scaffold import blank_note
from harnessd.plan.batch import Batch
from harnessd.plan.reply import UnusableReplyError
from harnessd.plan.schema import Plan
from harnessd.plan.verification import Check, Verdict, Verdicts, verify_requests
from harnessd.state.records import State
from harnessd.tree.hold import HeldError
from harnessd.workspace import RunOptions, Workspace


class Trial(NamedTuple):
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
