"""Reading a file of the root without following a link or waking a cloud placeholder."""

import os
import stat
import sys
import time
from functools import lru_cache
from pathlib import Path

from harnessd.errors import cause_of
from harnessd.system.durable import NO_FOLLOW
from harnessd.tree.hold import HeldError, Hold

_MACOS_DATALESS = 0x40000000
_WINDOWS_NOT_LOCAL = 0x400000 | 0x40000 | 0x1000


def is_evicted(status: os.stat_result) -> bool:
    """Whether the content is only in the cloud. Reading would download it, and may hang."""
    flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
    return bool(flags & _MACOS_DATALESS or attributes & _WINDOWS_NOT_LOCAL)


def placeholder_hold(name: str) -> Hold:
    return Hold("placeholder", f"{name} is only in the cloud. Download it, or keep its folder on this device.")


def special_file_hold(file: Path, status: os.stat_result) -> Hold | None:
    if not stat.S_ISREG(status.st_mode):
        kind = "a symbolic link" if stat.S_ISLNK(status.st_mode) else "not a regular file"
        return Hold("read-only", f"{file.name} is {kind}, so it is not read or written. Put the file itself there.")
    return placeholder_hold(file.name) if is_evicted(status) else None


def read_bytes(file: Path, limit: int = -1) -> bytes:
    """Raises OSError."""
    for _ in range(50 if sys.platform == "win32" else 0):
        try:
            return _read(file, limit)
        except PermissionError:
            # Windows refuses a reader while another program writes.
            time.sleep(0.01)
    return _read(file, limit)


def read_file(file: Path, limit: int = -1) -> bytes:
    """Raises FileNotFoundError when it is gone, and HeldError when it must not or cannot be read."""
    try:
        if hold := special_file_hold(file, file.lstat()):
            raise HeldError(hold)
        return read_bytes(file, limit)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(file) from None
    except OSError as error:
        detail = f"{file.name} cannot be read: {cause_of(error)}. Check its permissions."
        raise HeldError(Hold("read-only", detail)) from None


@lru_cache(maxsize=64)
def folders_above(path: Path) -> tuple[Path, ...]:
    """The nearest first. A pass asks a dozen times, and pathlib would build each one anew."""
    return tuple(path.parents)


def list_names(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def names_beginning(folder: Path, *prefixes: str) -> list[str]:
    return sorted(name for name in list_names(folder) if name.startswith(prefixes))


def _read(file: Path, limit: int) -> bytes:
    with open(os.open(file, os.O_RDONLY | NO_FOLLOW), "rb") as stream:
        if limit < 0:
            return stream.read()
        # Asking for `limit` at once would allocate that much for every note.
        data = stream.read(min(limit, os.fstat(stream.fileno()).st_size + 1))
        return data + stream.read(limit - len(data)) if len(data) < limit and stream.peek(1) else data
