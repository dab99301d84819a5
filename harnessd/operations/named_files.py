"""A file that the person names in a command: where it may be, and its bytes."""

import os
from pathlib import Path

from harnessd.config.paths import real_entry
from harnessd.errors import UsageError, cause_of


def paths_meant(named: str, *bases: Path) -> list[Path]:
    """From each base in turn. They need not exist, and a link at their end is kept."""
    return [real_entry(Path(os.path.abspath(base / os.path.expanduser(named)))) for base in bases]


def read_named(file: Path, limit: int) -> bytes:
    """Unlike a file that harnessd finds by itself, it may be a link or a pipe."""
    try:
        with file.open("rb") as stream:
            return stream.read(limit)
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {cause_of(error)}.") from None
