"""One note's place in the queue."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple, cast

from msgspec.structs import replace

from harnessd.distill.outcome import Outcome
from harnessd.reports.note_status import NoteStatus
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace


def lazily(module: str, name: str) -> Callable[[Workspace, Tree, Theme, RunOptions], Outcome]:
    """A daemon with nothing to do starts without the code of its passes, and stays smaller."""
    return lambda *arguments: cast(Outcome, getattr(import_module(f"harnessd.{module}"), name)(*arguments))


class PassKind(NamedTuple):
    """A kind of pass."""

    name: str
    run: Callable[[Workspace, Tree, Theme, RunOptions], Outcome]
    # Whether it may cost an engine call, and whether a machine on standby does it too.
    calls_engine: bool = True
    is_personal: bool = False


class Request(NamedTuple):
    """A person's call for a pass. It skips the quiet period, but only for the content they saw."""

    options: RunOptions
    digest: str


@dataclass
class Entry:
    status: NoteStatus | None = None
    # The content it was last judged on, and when to judge it again.
    digest: str = ""
    due: float = -math.inf
    polls: int = 0
    is_running: bool = False
    request: Request | None = None
    # The distil schedule came round while it waited.
    is_scheduled: bool = False
    extra_passes: list[PassKind] = field(default_factory=list)
    # How the last pass fell short, how many in a row have, and when to try again.
    setback: NoteStatus | None = None
    setbacks: int = 0
    retry_at: float = -math.inf
    # How many of its passes in a row have met an outage.
    outages: int = 0

    def show(self, status: NoteStatus | None, wall: float) -> bool:
        """Returns whether the state or its reason is new."""
        last = self.status
        is_same = status and last and (status.state, status.reason) == (last.state, last.reason)
        if status:
            # An editor keeps touching its marker, so the earliest time is the true one.
            times = (status.since, last.since if is_same and last else None, wall)
            status = replace(status, since=min(time for time in times if time is not None))
        self.status = status
        return not is_same

    def start_afresh(self) -> None:
        self.setback, self.setbacks, self.retry_at, self.polls = None, 0, -math.inf, 0
        self.outages = 0
