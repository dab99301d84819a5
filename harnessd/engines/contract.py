"""What every engine is given, returns and may raise."""

import threading
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct, field

from harnessd.config.schema import EngineSettings
from harnessd.errors import HarnessError
from harnessd.plan.prompt import Question
from harnessd.state.records import Correction

FailureKind = Literal[
    "not-installed",
    "untested-version",
    "logged-out",
    "unknown-model",
    "rate-limited",
    "offline",
    "cut-off",
    "prompt-truncated",
    "timeout",
    "bad-output",
    "crashed",
    "cancelled",
]

_FAILURES: dict[FailureKind, tuple[str, str]] = {
    "not-installed": ("is not installed, or cannot be started", "Install it, or give its full path in the config."),
    "untested-version": ("has an untested version", "Install the tested one, or set allow_untested_version = true."),
    "logged-out": ("is logged out, or its key was refused", "Log in with it, or check its key and `pass_env`."),
    "unknown-model": (
        "was asked for a model or an address that its server lacks",
        "Check `model`, and any `base_url`.",
    ),
    "rate-limited": ("is rate-limited", "Nothing to do but wait."),
    "offline": ("cannot reach its server", "Check the network, or start the server."),
    "cut-off": ("had its answer cut off", "Lower max_input_chars, so that it gets fewer blocks at a time."),
    "prompt-truncated": (
        "could not take the whole prompt",
        "Raise the server's context size, or lower max_input_chars.",
    ),
    "timeout": ("did not answer in time", "Raise timeout_seconds if it is only slow."),
    "bad-output": ("gave an answer that cannot be used", "Check it with `harnessd doctor --probe`."),
    "crashed": ("failed", "Check it with `harnessd doctor --probe`."),
    "cancelled": ("was stopped", ""),
}
# These are no fault of the note at hand: every other note would meet them too.
OUTAGES: frozenset[FailureKind] = frozenset(
    {"not-installed", "untested-version", "logged-out", "unknown-model", "rate-limited", "offline"}
)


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
        problem, remedy = _FAILURES[kind]
        super().__init__(f"The engine '{engine}' {problem}{f' ({fact})' if fact else ''}.", remedy)
        self.engine = engine
        self.kind = kind
        self.said = said.strip()[-500:]
        self.spent = spent or Spent()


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


class Engine(Protocol):
    """Each kind is a module of this package with this one function."""

    def ask(self, setup: Setup, question: Question) -> Reply:
        """Raises EngineError. No process it started is left running."""
        ...
