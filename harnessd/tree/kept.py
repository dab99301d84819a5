"""Versions of a file that harnessd did not recognise, and so kept for the person to look at."""

from collections.abc import Iterable
from pathlib import Path

from harnessd.tree.reading import names_beginning

_PREFIX = "harnessd-kept-"


def kept_name(subject: str, version: str, token: str) -> str:
    return f"{_PREFIX}{subject}-{token}-{version}.md"


def kept_files(folders: Iterable[Path]) -> list[Path]:
    return [folder / name for folder in folders for name in names_beginning(folder, _PREFIX)]
