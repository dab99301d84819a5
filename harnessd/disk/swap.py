"""Replacing a file in one step, and keeping the displaced one until it is seen not to have changed.

An editor that had already opened the file writes into the displaced one, so deleting it at once loses text.
"""

import ctypes
import errno
import os
import re
import secrets
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from harnessd.disk.exclusive import NoExclusiveAccessError, busy, exclusive
from harnessd.note.model import digest_of
from harnessd.system.durable import read_all, sync_folder, write_new
from harnessd.system.libc import c_library
from harnessd.tree.hold import HeldError, changed
from harnessd.tree.own_names import kept_name, own_names, own_prefix
from harnessd.tree.reading import read_bytes

# Without exclusive access, nothing but time says that the last writer has let go.
DISPLACED_GRACE_SECONDS = 60
_EXCHANGE = 2
_AT_WORKING_FOLDER = -100
_REFUSALS = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EACCES, errno.EMLINK)


def swap_in(
    file: Path, old: bytes | None, new: bytes, holding: Path, mtime_ns: int | None = None, mode: int = 0o600
) -> None:
    """Put `new` in place of `old`, None being no file. `holding` is a folder on the same volume."""
    fresh = holding / f"{own_prefix('new')}{secrets.token_hex(4)}"
    write_new(fresh, new, mode)
    is_done = False
    try:
        if old is None:
            _create(fresh, file)
        else:
            _copy_attributes(file, fresh, mtime_ns)
            # The name says which contents are safe to delete, whenever a crash comes.
            known = "-".join([digest_of(old), digest_of(new), secrets.token_hex(4)])
            displaced = holding / f"{own_prefix('displaced')}{known}"
            if not _by_exchange(fresh, displaced, file, old):
                _by_link(fresh, displaced, file, old)
        sync_folder(file.parent)
        is_done = True
    finally:
        with suppress(OSError):
            os.unlink(fresh)
        with suppress(OSError):
            sweep(holding, old if is_done else None)


def sweep(holding: Path, superseded: bytes | None = None) -> None:
    """Delete displaced files that stayed as they were; bring any other into view. Needs the commit lock."""
    for name in own_names(holding, "new", "displaced"):
        file = holding / name
        if name.startswith(own_prefix("new")):
            os.unlink(file)
        elif known := re.fullmatch(rf"{re.escape(own_prefix('displaced'))}(\w+)-(\w+)-\w+", name):
            if (content := _final_content(file)) is None:
                continue
            # With a second name, the file lives on under it.
            if content == superseded or digest_of(content) in known.groups() or file.stat().st_nlink > 1:
                os.unlink(file)
            else:
                os.rename(file, holding / kept_name("edit", "displaced", name[-8:]))


def has_leftovers(holding: Path) -> bool:
    return bool(own_names(holding, "new", "displaced"))


def can_exchange(folder: Path) -> bool:
    """Tried on scratch files: one file system is known to accept the call and overwrite instead."""
    first, second = (folder / f"{own_prefix('new')}{secrets.token_hex(4)}" for _ in range(2))
    try:
        first.write_bytes(b"1")
        second.write_bytes(b"2")
        _exchange(first, second)
        return (first.read_bytes(), second.read_bytes()) == (b"2", b"1")
    except OSError:
        return False
    finally:
        first.unlink(missing_ok=True)
        second.unlink(missing_ok=True)


def _is_settled(file: Path) -> bool:
    return abs(time.time() - file.stat().st_ctime) >= DISPLACED_GRACE_SECONDS


def _final_content(file: Path) -> bytes | None:
    """None while somebody may still write to it."""
    try:
        with exclusive(file) as descriptor:
            return read_all(descriptor)
    except HeldError:
        return None
    except (NoExclusiveAccessError, PermissionError):
        return read_bytes(file) if _is_settled(file) else None


def _copy_attributes(source: Path, target: Path, mtime_ns: int | None) -> None:
    with suppress(OSError):
        shutil.copystat(source, target)
    if sys.platform == "darwin":
        # Python has no call for extended attributes there. 5 asks for them and for the ACL.
        c_library().copyfile(os.fsencode(source), os.fsencode(target), None, 5)
        with suppress(OSError):
            # An mtime older than a file's creation time pulls that back with it, for good.
            born = source.stat().st_birthtime
            os.utime(target, (born, born))
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(target, source.stat().st_uid, source.stat().st_gid)
    moment = time.time_ns() if mtime_ns is None else mtime_ns
    with suppress(OSError):
        os.utime(target, ns=(moment, moment))


def _exchange(first: Path, second: Path) -> None:
    library = c_library() if sys.platform != "win32" else None
    paths = os.fsencode(first), os.fsencode(second)
    if library is not None and hasattr(library, "renamex_np"):
        failed = library.renamex_np(*paths, _EXCHANGE)
    elif library is not None and hasattr(library, "renameat2"):
        failed = library.renameat2(_AT_WORKING_FOLDER, paths[0], _AT_WORKING_FOLDER, paths[1], _EXCHANGE)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _by_exchange(fresh: Path, displaced: Path, file: Path, old: bytes) -> bool:
    if sys.platform != "linux" and not can_exchange(fresh.parent):
        return False
    if read_bytes(file) != old:
        raise changed(file)
    os.rename(fresh, displaced)
    try:
        _exchange(displaced, file)
    except OSError as error:
        os.rename(displaced, fresh)
        if error.errno in _REFUSALS:
            return False
        raise
    if read_bytes(displaced) != old:
        _exchange(displaced, file)
        raise changed(file)
    return True


def _by_link(fresh: Path, displaced: Path, file: Path, old: bytes) -> None:
    """Where links are refused too, this is a last comparison and a rename, with a small gap between."""
    with suppress(OSError):
        os.link(file, displaced)
    try:
        for _ in range(50):
            if read_bytes(file) != old:
                raise changed(file)
            try:
                os.replace(fresh, file)
                return
            except PermissionError:
                # Windows refuses while another program has the file open.
                if sys.platform != "win32":
                    raise
                time.sleep(0.02)
        raise busy(file)
    except (OSError, HeldError):
        with suppress(OSError):
            if os.path.samefile(file, displaced):
                os.unlink(displaced)
        raise


def _create(fresh: Path, file: Path) -> None:
    try:
        os.link(fresh, file)
    except OSError as error:
        if isinstance(error, FileExistsError) or os.path.lexists(file):
            raise changed(file) from None
        os.rename(fresh, file)
