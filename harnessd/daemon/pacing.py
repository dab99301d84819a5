"""How soon to try again: after a failure, during an engine's outage, and after many passes on one note."""

import math
from collections import deque
from dataclasses import dataclass
from random import Random

from harnessd.engines.contract import EngineError

_FIRST_RETRY_SECONDS = 10
_LONGEST_RETRY_SECONDS = 3600
_LONGEST_POLL_SECONDS = 15
_HOUR = 3600


def poll_delay(polls: int) -> float:
    """Some holds lift with no file event in the root: a process ends, or a marker elsewhere goes."""
    return float(min(_LONGEST_POLL_SECONDS, 1.3 ** min(polls, 20)))


@dataclass
class Outage:
    error: EngineError
    failures: int
    until: float
    # While only one note has met it, that note may be the cause. Another may then try from `doubted_at` on.
    only_note: str | None
    doubted_at: float

    def ends_for(self, folder: str) -> float:
        return self.until if self.only_note in (None, folder) else min(self.until, self.doubted_at)


class Pacing:
    def __init__(self) -> None:
        # By the engine that notes are routed to.
        self.outages: dict[str, Outage] = {}
        self._passes: dict[str, deque[float]] = {}
        self.random = Random()

    def retry_delay(self, failures: int) -> float:
        delay: float = min(_LONGEST_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 20))
        return delay * self.random.uniform(0.8, 1.2)

    def note_outage(self, folder: str, engine: str, error: EngineError, now: float, in_a_row: int) -> bool:
        """`in_a_row` counts the note's own failures, which outlast another's success. Returns whether this is news."""
        last = self.outages.get(engine)
        failures = max(last.failures + 1 if last else 1, in_a_row)
        until = now + self.retry_delay(failures)
        if last is None:
            self.outages[engine] = Outage(error, failures, until, folder, now + self.retry_delay(1))
        else:
            only_note = folder if last.only_note == folder else None
            self.outages[engine] = Outage(error, failures, until, only_note, last.doubted_at)
        return last is None or last.error.kind != error.kind

    def note_call(self, folder: str, engine: str, now: float) -> None:
        self._passes.setdefault(folder, deque()).append(now)
        if outage := self.outages.get(engine):
            # This call is the probe; the other notes wait for its result.
            outage.until = now + self.retry_delay(outage.failures + 1)
            if outage.only_note != folder:
                outage.only_note = None

    def next_pass_at(self, folder: str, per_hour: int) -> float:
        passes = self._passes.get(folder, ())
        return passes[-per_hour] + _HOUR if len(passes) >= per_hour else -math.inf

    def forget_old_passes(self, now: float) -> None:
        recent = ((folder, deque(at for at in passes if at > now - _HOUR)) for folder, passes in self._passes.items())
        self._passes = {folder: passes for folder, passes in recent if passes}
