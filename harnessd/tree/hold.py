"""Why a note must wait. A guard that cannot tell means wait."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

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


class HeldError(Exception):
    """Carries a hold up from deep inside a pass, which returns it as a value."""

    def __init__(self, hold: Hold) -> None:
        super().__init__(hold.detail)
        self.hold = hold


def changed(file: Path) -> HeldError:
    return HeldError(Hold("changed", f"{file.name} changed since it was read. The next pass starts from the new text."))
