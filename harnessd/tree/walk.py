"""Listing files, and reading those that are not notes. No link is followed and no cloud placeholder is woken."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from harnessd.note.encoding import NotTextError, decode_text
from harnessd.note.titles import name_key
from harnessd.system.durable import NO_FOLLOW
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import FILES_FOLDER, Layout
from harnessd.tree.reading import read_file, special_file_hold
from harnessd.tree.theme import Theme

Entry = os.DirEntry[str]
MAX_TEXT_BYTES = 64 << 20
_SNIFFED_BYTES = 4096
_WINDOWS_JUNCTION = 0xA0000003
_SYSTEM_FILES = frozenset({".ds_store", "thumbs.db", "desktop.ini", "icon\r"})


def entries_of(folder: str | Path) -> list[Entry]:
    """Raises OSError."""
    with os.scandir(folder) as entries:
        return sorted(entries, key=attrgetter("name"))


def is_folder(entry: Entry) -> bool:
    is_directory = entry.is_dir(follow_symlinks=False)
    if is_directory and sys.platform == "win32":
        # A junction passes for a folder.
        return entry.stat(follow_symlinks=False).st_reparse_tag != _WINDOWS_JUNCTION
    return is_directory


def walk(folder: str | Path, enters: Callable[[Entry], bool]) -> Iterator[Entry]:
    """All but the folders that are entered. One that is refused or cannot be read is yielded like a file."""
    pending: list[Entry] = []
    with suppress(OSError):
        pending = entries_of(folder)[::-1]
    while pending:
        entry = pending.pop()
        if is_folder(entry) and enters(entry):
            with suppress(OSError):
                pending += entries_of(entry.path)[::-1]
                continue
        yield entry


def is_tool_folder(name: str) -> bool:
    return name.startswith(".") or name in ("node_modules", "__pycache__")


def is_system_file(name: str) -> bool:
    return name.lower() in _SYSTEM_FILES


def is_document(entry: Entry) -> bool:
    """A file of the person's, rather than an editor's, a sync client's or the system's."""
    name = entry.name
    is_passing = name.startswith((".", "~", "#")) or name.endswith(("~", ".lock", ".partial", ".tmp", ".!sync"))
    return entry.is_file(follow_symlinks=False) and not (is_passing or is_system_file(name))


def documents_of(
    layout: Layout, theme: Theme, on_symlink: Callable[[Entry], None] = lambda _link: None
) -> Iterator[Entry]:
    """What is beside the note or in files/: nothing of a production folder, the trash or a nested theme."""
    pending, note = [(folder_of(theme), f"{theme.folder_path}/")], theme.path
    is_top = True
    while pending and theme.has_folder:
        folder, prefix = pending.pop()
        with suppress(OSError):
            entries = entries_of(folder)
            for entry in entries if is_top or all(entry.name != ".git" for entry in entries) else ():
                if (path := prefix + entry.name) == note or path in theme.neighbours or layout.is_ignored(path):
                    continue
                if is_document(entry):
                    yield entry
                elif entry.is_symlink():
                    if not entry.name.startswith("."):
                        on_symlink(entry)
                elif is_folder(entry) and (
                    name_key(entry.name) == FILES_FOLDER or not (is_top or is_tool_folder(entry.name))
                ):
                    pending.append((entry.path, f"{path}/"))
        is_top = False


def folder_of(theme: Theme) -> str:
    """`str(theme.folder)`, at a tenth of the cost."""
    return os.path.join(theme.root, theme.folder_path.replace("/", os.sep))


def path_from(base: Path, entry: Entry) -> str:
    """With forward slashes. pathlib would take most of the time of a walk."""
    return entry.path[len(str(base).rstrip(os.sep)) + 1 :].replace(os.sep, "/")


def read_text(file: Path, limit: int = MAX_TEXT_BYTES, *, is_exact: bool = False) -> str | None:
    """None for what is not text, or is over the limit. Raises FileNotFoundError or HeldError.

    Bytes that are not Unicode read as U+FFFD, or with `is_exact` raise NotTextError.
    """
    data = read_file(file, _SNIFFED_BYTES)
    try:
        decode_text(data, errors="replace")
        if file.lstat().st_size > limit:
            return None
        data = read_file(file, limit) if len(data) == _SNIFFED_BYTES else data
        text = decode_text(data, errors="replace")
    except NotTextError:
        return None
    return decode_text(data) if is_exact and "\ufffd" in text else text


def text_or_nothing(file: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Empty for what cannot be read as text, whatever the cause."""
    with suppress(OSError, HeldError):
        return read_text(file, limit) or ""
    return ""


def file_digest(file: Path) -> bytes:
    """Raises OSError or HeldError."""
    if hold := special_file_hold(file, file.lstat()):
        raise HeldError(hold)
    with open(os.open(file, os.O_RDONLY | NO_FOLLOW), "rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
