"""Recovery copies: both versions of a note, kept while it is overwritten in place.

Format 1 is one line of JSON (`Label`), then the old bytes, then the new ones.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Struct

from harnessd.config.paths import as_on_disk
from harnessd.note.model import digest_of
from harnessd.system.durable import NO_FOLLOW, sync_file, sync_folder, write_new, write_whole
from harnessd.tree.own_names import kept_name, own_names, own_prefix
from harnessd.tree.reading import read_bytes

FORMAT = 1
_KIND = "recovery"
_LABEL_BYTES = 16 << 10


class Label(Struct, frozen=True):
    format: int
    # The note's absolute path, percent-encoded, and its inode, by which it is found if it has moved.
    path: str
    inode: int
    old_size: int
    digest: str


class Copy(NamedTuple):
    file: Path
    note: Path
    inode: int
    old: bytes
    new: bytes

    def is_whole(self, found: bytes) -> bool:
        """Whether `found` is one of the versions, perhaps with text added to its end since."""
        if found in (self.old, self.new):
            return True
        uncut = self.new + self.old[len(self.new) :]
        if b"\0" in found or self.is_torn(found) or (uncut != self.new and found.startswith(uncut)):
            return False
        return found.startswith((self.old, self.new))

    def is_torn(self, found: bytes) -> bool:
        """Whether `found` is the start of the new bytes, then the rest of the old, then padding."""
        written = next((at for at, pair in enumerate(zip(found, self.new, strict=False)) if pair[0] != pair[1]), None)
        written = min(len(found), len(self.new)) if written is None else written
        rest = found[written:]
        if rest.strip(b"\0"):
            return rest.rstrip(b"\0") == self.old[written:]
        return len(found) >= len(self.old)


def save_copy(folder: Path, note: Path, old: bytes, new: bytes) -> Path:
    label = Label(FORMAT, quote(os.fsencode(note)), note.lstat().st_ino, len(old), digest_of(old, new))
    file = folder / f"{own_prefix(_KIND)}{secrets.token_hex(4)}"
    write_whole(file, (msgspec.json.encode(label) + b"\n", old, new), 0o600)
    return file


def copies_in(folder: Path) -> list[Copy]:
    """The copies left by interrupted writes. Needs the commit lock, or it would find those under way."""
    copies = []
    for file in (folder / name for name in own_names(folder, _KIND)):
        if file.suffix == ".partial":
            # Never finished, so its note was never touched.
            file.unlink()
            continue
        first_line, _, body = read_bytes(file).partition(b"\n")
        label = None
        with suppress(msgspec.DecodeError, UnicodeError):
            label = msgspec.json.decode(first_line, type=Label)
        if label is None or label.format != FORMAT or label.digest != digest_of(body):
            os.rename(file, folder / kept_name("recovery", "unreadable", file.name[-8:]))
            continue
        copies.append(
            Copy(file, as_on_disk(_note_of(label)), label.inode, body[: label.old_size], body[label.old_size :])
        )
    return copies


def notes_with_copies(folder: Path) -> Iterator[Path]:
    """Spelled as they were stored. It changes nothing, so the folder may be another root's."""
    for name in own_names(folder, _KIND):
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            first_line = read_bytes(folder / name, _LABEL_BYTES).partition(b"\n")[0]
            yield _note_of(msgspec.json.decode(first_line, type=Label))


def has_copies(folder: Path) -> bool:
    return bool(own_names(folder, _KIND))


def discard(copy: Copy, *, once_synced: Path | None = None) -> None:
    """A note that reads whole after a crash may still be only in the system's cache."""
    if once_synced is not None:
        descriptor = os.open(once_synced, (os.O_RDWR if os.name == "nt" else os.O_RDONLY) | NO_FOLLOW)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)
    os.unlink(copy.file)


def keep_versions(copy: Copy, found: bytes | None) -> None:
    """Turn a copy into plain files that a person can open, beside the bytes that were found instead."""
    for version, data in (("before", copy.old), ("after", copy.new), ("found", found)):
        if data is not None:
            file = copy.file.with_name(kept_name(copy.note.stem[:100], version, copy.file.name[-8:]))
            # A crash here may have left part of it; the copy is still whole.
            file.unlink(missing_ok=True)
            write_new(file, data, 0o600)
    sync_folder(copy.file.parent)
    discard(copy)


def _note_of(label: Label) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(label.path)))
