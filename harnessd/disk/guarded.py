"""The guarded write: take exclusive access, compare, and overwrite the same file behind a recovery copy.

Comparing and then renaming loses text, since a writer that has opened the note writes into the displaced
file. Overwriting is not atomic, hence the copy. Nothing here can see text that is unsaved in an editor.

A recovery copy holds both versions. Its format 1 is one line of JSON (`Label`), then the old bytes, then the new ones.
"""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Struct

from harnessd.config.paths import as_on_disk
from harnessd.config.places import private_folder
from harnessd.disk.exclusive import NoExclusiveAccessError, busy, exclusive, is_uncontested, let_others_in
from harnessd.disk.swap import swap_in
from harnessd.note.model import digest_of
from harnessd.system.durable import (
    NO_FOLLOW,
    make_folder,
    read_all,
    sync_file,
    sync_folder,
    write_at,
    write_new,
    write_whole,
)
from harnessd.tree.hold import HeldError, changed
from harnessd.tree.own_names import kept_name, own_names, own_prefix
from harnessd.tree.reading import read_bytes, read_file, special_file_hold

FORMAT = 1
_KIND = "recovery"
_LABEL_BYTES = 16 << 10
# Just enough for a sync client to notice, so that an edit made meanwhile on another device wins a conflict.
OLDER_THAN_ANY_EDIT_NS = 2_000_000_000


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


class SpareFolders(NamedTuple):
    """Where the other versions of a note go while it is written."""

    # For recovery copies, outside the root; None keeps them in the trash folder.
    outside: Path | None
    trash: Path

    def for_recovery(self) -> Path:
        if self.outside is not None:
            return private_folder(self.outside)
        make_folder(self.trash)
        return self.trash

    def for_displaced(self, file: Path) -> Path:
        make_folder(self.trash)
        return self.trash if self.trash.stat().st_dev == file.stat().st_dev else file.parent


def check_unchanged(file: Path, expected: bytes) -> bool:
    """Raises HeldError unless the write could go ahead now. Returns whether it would have exclusive access."""
    try:
        if hold := special_file_hold(file, file.lstat()):
            raise HeldError(hold)
        try:
            with exclusive(file) as descriptor:
                found, is_exclusive = read_all(descriptor), True
        except NoExclusiveAccessError:
            found, is_exclusive = read_file(file), False
    except (FileNotFoundError, NotADirectoryError):
        raise changed(file) from None
    if found != expected:
        raise changed(file)
    return is_exclusive


def write_note(file: Path, old: bytes, new: bytes, spare: SpareFolders, *, is_new_text: bool) -> None:
    """Raises HeldError or OSError, with the note as it was, or with a recovery copy that completes it."""
    is_exclusive = check_unchanged(file, old)
    try:
        mtime_ns = None if is_new_text else file.lstat().st_mtime_ns + OLDER_THAN_ANY_EDIT_NS
        if not is_exclusive:
            swap_in(file, old, new, spare.for_displaced(file), mtime_ns)
            return
        copy = save_copy(spare.for_recovery(), file, old, new)
        overwrite(file, old, new, mtime_ns, copy)
    except FileNotFoundError:
        raise changed(file) from None


def overwrite(file: Path, old: bytes, new: bytes, mtime_ns: int | None, copy: Path | None) -> None:
    """The recovery copy is removed as soon as the note is known to be whole, in either version."""
    is_whole = True
    try:
        with exclusive(file) as descriptor:
            before = os.fstat(descriptor)
            if read_all(descriptor) != old or not os.path.samestat(before, file.lstat()):
                raise changed(file)
            if not is_uncontested(descriptor):
                raise busy(file)
            is_whole = False
            try:
                _replace_content(descriptor, len(old), new)
            except OSError:
                # A full disk must change nothing; if even this fails, the copy stays.
                if read_all(descriptor) != old:
                    _replace_content(descriptor, len(old), old)
                    _stamp(descriptor, before.st_mtime_ns)
                    sync_file(descriptor)
                is_whole = True
                raise
            _stamp(descriptor, mtime_ns)
            # Syncing is slow, and an editor may be waiting.
            let_others_in(descriptor)
            sync_file(descriptor)
            is_whole = True
        # If the folder has moved, it took the change with it.
        if file.parent.exists() and not os.path.samestat(before, file.lstat()):
            # An editor saved by renaming, over our change. Its text is safe, and ours is to do again.
            raise changed(file)
    except NoExclusiveAccessError:
        raise busy(file) from None
    finally:
        if is_whole and copy is not None:
            with suppress(OSError):
                os.unlink(copy)


def _replace_content(descriptor: int, size: int, data: bytes) -> None:
    if len(data) > size:
        _reserve(descriptor, size, len(data))
    write_at(descriptor, data)
    os.ftruncate(descriptor, len(data))


def _reserve(descriptor: int, size: int, wanted: int) -> None:
    """On a full disk this fails before any byte of the note has changed."""
    if sys.platform == "linux":
        try:
            os.posix_fallocate(descriptor, size, wanted - size)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL):
                raise
    write_at(descriptor, bytes(wanted - size), size)


def _stamp(descriptor: int, mtime_ns: int | None) -> None:
    if mtime_ns is None:
        return
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # In tenths of a microsecond since 1601.
        moment = ctypes.c_uint64(mtime_ns // 100 + 116_444_736_000_000_000)
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        ctypes.WinDLL("kernel32").SetFileTime(handle, None, None, ctypes.byref(moment))
    else:
        with suppress(OSError):
            os.utime(descriptor, ns=(os.fstat(descriptor).st_atime_ns, mtime_ns))
