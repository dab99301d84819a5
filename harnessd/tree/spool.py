"""Captures that wait for a hold to lift. Format 1 is one line of JSON (`Label`), then the text in UTF-8."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Struct

from harnessd.config.paths import real_path
from harnessd.tree.own_names import own_names, own_prefix
from harnessd.tree.reading import list_names, read_bytes
from harnessd.tree.theme import Theme, Tree

FORMAT = 1
_KIND = "spool"
_LABEL_BYTES = 16384


class Label(Struct, frozen=True):
    format: int
    theme: str
    inode: int
    # A capture from an earlier release has neither.
    key: str = ""
    root: str = ""
    is_jotting: bool = False


class Spooled(NamedTuple):
    file: Path
    # None when its theme is gone.
    theme: Theme | None

    def text(self) -> str:
        return read_bytes(self.file).partition(b"\n")[2].decode("utf-8", "replace")


def spool_prefix() -> str:
    return own_prefix(_KIND)


def encode_spooled(theme: Theme, text: str) -> bytes:
    label = Label(FORMAT, theme.name, theme.identity[1], theme.key, quote(os.fsencode(theme.root)), theme.is_source)
    return msgspec.json.encode(label) + b"\n" + text.encode()


def spooled_in(folders: Iterable[Path], tree: Tree, elsewhere: Iterable[Path]) -> list[Spooled]:
    """Oldest first. `elsewhere` is the spools of the other roots, one of which may be this root before it moved."""
    found = []
    for file, label in _labelled(folders):
        if label and label.is_jotting:
            found.append(Spooled(file, tree.by_key.get(label.key, tree.jottings)))
            continue
        themes = tree.candidates(label.key, label.theme) if label else []
        themes = [theme for theme in themes if label and theme.identity[1] == label.inode] or themes
        holder = None if label and label.key in tree.by_key else tree.holding(file)
        found.append(Spooled(file, holder or (themes[0] if len(themes) == 1 else None)))
    for file, label in _labelled(elsewhere):
        if label is not None:
            root = Path(os.fsdecode(unquote_to_bytes(label.root)))
            has_left = bool(label.root) and (not list_names(root) or real_path(root) == tree.root)
            # A name alone proves nothing: another root, whose drive is not mounted, may have a theme so named.
            themes = tree.candidates(label.key, label.theme) if has_left or not label.root else []
            same = tree.by_key.get(label.key) or next(
                (each for each in themes if each.identity[1] == label.inode), None
            )
            found += [Spooled(file, same)] if same or has_left else []
    return sorted(found, key=lambda spooled: spooled.file.name)


def _labelled(folders: Iterable[Path]) -> Iterator[tuple[Path, Label | None]]:
    for file in (folder / name for folder in folders for name in own_names(folder, _KIND)):
        label = None
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            label = msgspec.json.decode(read_bytes(file, _LABEL_BYTES).partition(b"\n")[0], type=Label)
        if file.suffix != ".partial":
            yield file, label if label and label.format == FORMAT else None
