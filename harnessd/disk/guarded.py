"""The guarded write: take exclusive access, compare, and overwrite the same file behind a recovery copy.

Comparing and then renaming loses text, since a writer that has opened the note writes into the displaced
file. Overwriting is not atomic, hence the copy. Nothing here can see text that is unsaved in an editor.
"""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessd.config.places import private_folder
from harnessd.disk.exclusive import NoExclusiveAccessError, busy, exclusive, is_uncontested, let_others_in
from harnessd.disk.recovery import save_copy
from harnessd.disk.swap import swap_in
from harnessd.system.durable import make_folder, read_all, sync_file, write_at
from harnessd.tree.hold import HeldError, changed
from harnessd.tree.reading import read_file, special_file_hold

# Just enough for a sync client to notice, so that an edit made meanwhile on another device wins a conflict.
OLDER_THAN_ANY_EDIT_NS = 2_000_000_000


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
