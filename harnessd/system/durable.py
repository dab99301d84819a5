"""Writes that survive a power cut, as far as the system and the drive tell the truth."""

import errno
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

NO_FOLLOW: int = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


def write_at(descriptor: int, data: bytes, offset: int = 0) -> None:
    os.lseek(descriptor, offset, os.SEEK_SET)
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def read_all(descriptor: int) -> bytes:
    os.lseek(descriptor, 0, os.SEEK_SET)
    size = os.fstat(descriptor).st_size + 1
    return b"".join(iter(lambda: os.read(descriptor, size), b""))


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache. Network mounts refuse this stronger call.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a file's creation or renaming last. Windows has no such call, and some mounts refuse it."""
    if sys.platform == "win32":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF):
            raise
    finally:
        os.close(descriptor)


def write_new(file: Path, data: bytes | Sequence[bytes], mode: int = 0o666) -> None:
    """Raises FileExistsError and leaves the file alone if it exists. A failure leaves no part behind."""
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL | NO_FOLLOW, mode)
    try:
        try:
            offset = 0
            for part in [data] if isinstance(data, bytes) else data:
                write_at(descriptor, part, offset)
                offset += len(part)
            sync_file(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        with suppress(OSError):
            os.unlink(file)
        raise


def write_whole(file: Path, data: bytes | Sequence[bytes], mode: int = 0o666) -> None:
    """All or nothing, and the last writer wins: for harnessd's own files only."""
    partial = file.with_name(f"{file.name}.partial")
    partial.unlink(missing_ok=True)
    write_new(partial, data, mode)
    os.replace(partial, file)
    sync_folder(file.parent)


def make_folder(folder: Path) -> None:
    """Never makes a parent: a theme or a root that is gone stays gone."""
    if not folder.is_dir():
        with suppress(FileExistsError):
            os.mkdir(folder)
        sync_folder(folder.parent)
