"""Why a note must wait. A guard that cannot tell means wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from harnessd.errors import Exit, HarnessError
from harnessd.note.model import MalformedError

Reason = Literal[
    "open-in-editor",
    "syncing",
    "sync-conflict",
    "placeholder",
    "changed",
    "read-only",
    "malformed",
    "too-large",
    "privacy",
    "budget",
    "hook-failed",
]


class Hold(Struct, frozen=True):
    reason: Reason
    # Who holds the note and what to do. Never the note's text.
    detail: str
    # A wall-clock time, when the marker tells.
    since: float | None = None


class HeldError(HarnessError):
    """Carries a hold up from deep inside a pass."""

    exit_code = Exit.HELD

    def __init__(self, hold: Hold) -> None:
        super().__init__(hold.detail)
        self.hold = hold


def malformed_hold(error: MalformedError) -> Hold:
    return Hold("too-large" if error.reason == "too-large" else "malformed", str(error))


@contextmanager
def held_if_malformed() -> Iterator[None]:
    try:
        yield
    except MalformedError as error:
        raise HeldError(malformed_hold(error)) from None


def changed(file: Path) -> HeldError:
    return HeldError(
        Hold("changed", f"{file.name} changed meanwhile, so it was not written. Next time, its new text is used.")
    )
