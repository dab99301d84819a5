"""What every engine is given, returns and may raise.

Each kind is a module with the function `ask(setup, question)`. It returns a `Reply` or raises `EngineError`, and leaves
no process running.
"""

import json
import threading
import time
from pathlib import Path

from msgspec import Struct, field

from harnessd.config.schema import EngineSettings
from harnessd.engines.failures import FAILURES, FailureKind
from harnessd.errors import HarnessError
from harnessd.state.records import Correction


class Spent(Struct, frozen=True):
    # Not counting those read from the provider's cache.
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    # None when the engine reports no cost.
    usd: float | None = None


class Reply(Struct, frozen=True):
    text: str
    spent: Spent = Spent()


class EngineError(HarnessError):
    """`fact` is ours to log, such as an exit code. `said` is the engine's own words, which may quote a note."""

    def __init__(
        self, engine: str, kind: FailureKind, fact: str = "", *, said: str = "", spent: Spent | None = None
    ) -> None:
        self.behaviour, problem, remedy, self.alert = FAILURES[kind]
        super().__init__(f"The engine '{engine}' {problem}{f' ({fact})' if fact else ''}.", remedy)
        self.engine = engine
        self.kind = kind
        self.said = _without_json(said).strip()[-500:]
        self.spent = spent or Spent()

    @property
    def is_outage(self) -> bool:
        """It is no fault of the note at hand: every other note would meet it too."""
        return self.behaviour in ("stop", "wait")

    @property
    def is_repeatable(self) -> bool:
        """The same request would meet it again, however long one waited."""
        return self.behaviour == "halve" and self.kind != "timeout"


def _without_json(said: str) -> str:
    """A server wraps its error in JSON, and an agent passes that on after a few words of its own."""
    before, brace, rest = said.partition("{")
    try:
        error, end = json.JSONDecoder().raw_decode(brace + rest)
        messages = ": ".join(_messages_in(error))
    except (ValueError, RecursionError):
        return said
    return before.removesuffix("[") + messages + rest[end - 1 :].removeprefix("]") if messages else said


def _messages_in(error: object) -> list[str]:
    if isinstance(error, dict):
        keys = ("message", "detail", "error", "metadata", "raw")
        return [message for key in keys for message in _messages_in(error.get(key))]
    return [_without_json(error)] if error and isinstance(error, str) else []


class UnusableEngineError(EngineError):
    """Twice in a row, no answer could be read."""

    def __init__(self, engine: str, cause: Exception) -> None:
        super().__init__(engine, "bad-output", f"twice, {cause}")


class Setup(Struct, frozen=True):
    """One configured engine, and the surroundings of its calls."""

    name: str
    settings: EngineSettings
    # Folders to hide from a child process, where the system can.
    hidden: tuple[Path, ...] = ()
    cancel: threading.Event = field(default_factory=threading.Event)
    # Only `builtin` is given any.
    corrections: tuple[Correction, ...] = ()

    def raise_if_over(self, deadline: float) -> None:
        """When the call is cancelled, or the monotonic clock has passed its deadline."""
        if self.cancel.is_set():
            raise EngineError(self.name, "cancelled")
        if time.monotonic() > deadline:
            raise EngineError(self.name, "timeout", f"{self.settings.timeout_seconds:g} s")
