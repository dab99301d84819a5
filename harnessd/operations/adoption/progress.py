"""How far an adoption has got. It is kept with the backup, so that it outlives the state, and holds no text or name."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from harnessd.commit.changeset import Create
from harnessd.errors import HarnessError
from harnessd.note.model import digest_of
from harnessd.operations.adoption.merging import Numbers

# The number is the format's version.
_FOLDER = ".harnessd-adoption-1"
_DECISIONS = "decisions.json"


class Decisions(Struct):
    """What can no longer be worked out once files have changed. Paths and texts are given by `digest`."""

    # Of the merged texts that are linked to.
    numbers: dict[str, Numbers] = {}
    # The paths that the adoption makes, and the texts that it gives to the files that stay.
    made: set[str] = set()
    written: set[str] = set()


class Progress:
    """Each stage is an empty file."""

    def __init__(self, backup: Path) -> None:
        self._folder = backup / _FOLDER

    def has(self, stage: str) -> bool:
        return (self._folder / stage).exists()

    def mark(self, stage: str) -> list[Create]:
        return [] if self.has(stage) else [Create(self._folder / stage, b"")]

    def decisions(self) -> Decisions | None:
        file = self._folder / _DECISIONS
        try:
            return msgspec.json.decode(file.read_bytes(), type=Decisions) if file.exists() else None
        except msgspec.DecodeError:
            raise HarnessError(f"{file} is damaged.", "Delete it to go on, and check the links afterwards.") from None

    def record(self, decisions: Decisions) -> list[Create]:
        data = msgspec.json.encode(decisions, order="sorted")
        return [] if self.has(_DECISIONS) else [Create(self._folder / _DECISIONS, data)]


def digest(text: str) -> str:
    return digest_of(os.fsencode(text))[:16]


def is_unfinished(backup: Path) -> bool:
    return (backup / _FOLDER).is_dir() and not (backup / _FOLDER / "done").exists()
