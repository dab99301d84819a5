"""How far an adoption has got. It is kept with the backup, as empty files, so that it outlives the state."""

from pathlib import Path

from harnessd.disk.create import create_file

# The number is the format's version.
_FOLDER = ".harnessd-adoption-1"


class Progress:
    def __init__(self, root: Path, backup: Path) -> None:
        self._root = root
        self._folder = backup / _FOLDER

    def has(self, stage: str) -> bool:
        return (self._folder / stage).exists()

    def mark(self, stage: str) -> None:
        create_file(self._root, self._folder / stage, b"")

    @property
    def scratch(self) -> Path:
        """Where a file is written before it is moved into place whole."""
        return self._folder / "scratch"


def is_unfinished(backup: Path) -> bool:
    return (backup / _FOLDER).is_dir() and not (backup / _FOLDER / "done").exists()
