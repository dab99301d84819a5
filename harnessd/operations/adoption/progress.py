"""How far an adoption has got. It is kept with the backup, as empty files, so that it outlives the state."""

from pathlib import Path

from harnessd.commit.changeset import Create

# The number is the format's version.
_FOLDER = ".harnessd-adoption-1"


class Progress:
    def __init__(self, backup: Path) -> None:
        self._folder = backup / _FOLDER

    def has(self, stage: str) -> bool:
        return (self._folder / stage).exists()

    def mark(self, stage: str) -> list[Create]:
        return [] if self.has(stage) else [Create(self._folder / stage, b"")]


def is_unfinished(backup: Path) -> bool:
    return (backup / _FOLDER).is_dir() and not (backup / _FOLDER / "done").exists()
