"""Errors a person can act on, the exit codes they map to, and the phrases that messages share."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NO_DAEMON = 3
    HELD = 75
    CONFIG = 78


class HarnessError(Exception):
    """What happened, and what to do next. Neither may quote a note: both get logged."""

    exit_code = Exit.FAILED

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}".strip())
        self.problem = problem
        self.remedy = remedy


class UsageError(HarnessError):
    exit_code = Exit.USAGE


class ConfigError(HarnessError):
    exit_code = Exit.CONFIG


class RootMissingError(ConfigError):
    """The root is absent, unreadable, or an empty mount point."""


class StateError(HarnessError):
    """The state cache can be neither used nor rebuilt."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the choice nearest to a mistyped word, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word.casefold(), list(choices), n=1, cutoff=0.5)
    return f"Did you mean '{nearest[0]}'?" if nearest else ""


def to_install(extra: str) -> str:
    """What to do about an optional part that is missing."""
    return f"Install harnessd-notes[{extra}]. From harnessd's source folder: `uv tool install --force '.[all]'`."


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def cause_of(error: BaseException) -> str:
    """An error's cause without its arguments, which may hold a note's text."""
    if isinstance(error, HarnessError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return type(error).__name__
