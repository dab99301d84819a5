"""Captures that wait for a hold to lift. Format 1 is one line of JSON (`Label`), then the text in UTF-8."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from harnessd.note.titles import name_key
from harnessd.system.machine import machine_id
from harnessd.tree.reading import list_names, read_bytes
from harnessd.tree.theme import Theme, Tree

FORMAT = 1
_LABEL_BYTES = 4096


class Label(Struct, frozen=True):
    format: int
    # The theme's name, and its folder's inode, which tells it from a namesake.
    theme: str
    inode: int


class Spooled(NamedTuple):
    file: Path
    # None when its theme is gone.
    theme: Theme | None

    def text(self) -> str:
        return read_bytes(self.file).partition(b"\n")[2].decode("utf-8", "replace")


def spool_prefix() -> str:
    # A private theme's spool gets synced, and another machine would deliver it a second time.
    return f".harnessd-{machine_id()[:8]}-spool-"


def encode_spooled(theme: Theme, text: str) -> bytes:
    return msgspec.json.encode(Label(FORMAT, theme.name, theme.identity[1])) + b"\n" + text.encode()


def spooled_in(folders: Iterable[Path], tree: Tree) -> list[Spooled]:
    """Oldest first."""
    prefix = spool_prefix()
    files = [folder / name for folder in folders for name in list_names(folder) if name.startswith(prefix)]
    whole = sorted((file for file in files if file.suffix != ".partial"), key=lambda file: file.name)
    return [Spooled(file, _addressee(file, tree)) for file in whole]


def _addressee(file: Path, tree: Tree) -> Theme | None:
    if owner := tree.holding(file):
        return owner
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        label = msgspec.json.decode(read_bytes(file, _LABEL_BYTES).partition(b"\n")[0], type=Label)
        named = [theme for theme in tree.themes.values() if name_key(theme.name) == name_key(label.theme)]
        same = [theme for theme in named if theme.identity[1] == label.inode]
        if label.format == FORMAT and len(same or named) == 1:
            return (same or named)[0]
    return None
