"""Exclusive access to a file: a lease on Linux, a share mode on Windows. macOS has nothing like them."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harnessd.system.durable import NO_FOLLOW
from harnessd.tree.hold import HeldError, Hold

_TRIES = 25
_PAUSE_SECONDS = 0.004


class NoExclusiveAccessError(Exception):
    """Neither the system nor the file system offers it, or the file belongs to another user."""


def busy(file: Path) -> HeldError:
    return HeldError(
        Hold("open-in-editor", f"Another program has {file.name} open. Filing goes on once it has closed it.")
    )


@contextmanager
def exclusive(file: Path) -> Iterator[int]:
    """A descriptor that no other program shares. Raises HeldError while one keeps the file open."""
    for _ in range(_TRIES):
        descriptor = _open_alone(file)
        if descriptor is not None:
            try:
                yield descriptor
            finally:
                let_others_in(descriptor)
                os.close(descriptor)
            return
        time.sleep(_PAUSE_SECONDS)
    raise busy(file)


if sys.platform == "linux":
    import fcntl
    import signal

    def _open_alone(file: Path) -> int | None:
        descriptor = os.open(file, os.O_RDWR | NO_FOLLOW)
        try:
            # A program that opens a leased file sends its holder SIGIO, which kills. SIGURG is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError as error:
            os.close(descriptor)
            # NFS and SMB answer EAGAIN too, whoever has the file open, when they cannot grant leases.
            if error.errno == errno.EAGAIN and not _is_on_network(file):
                return None
            raise NoExclusiveAccessError from None
        return descriptor

    def _is_on_network(file: Path) -> bool:
        from harnessd.system.machine import remote_kind

        return not (remote_kind(file.parent) or "fuse").startswith("fuse")

    def is_uncontested(descriptor: int) -> bool:
        return fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_WRLCK

    def let_others_in(descriptor: int) -> None:
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)

else:

    def is_uncontested(descriptor: int) -> bool:
        return True

    def let_others_in(descriptor: int) -> None:
        """A share mode lasts until the descriptor is closed."""

    if sys.platform == "win32":
        import _winapi
        import ctypes
        import msvcrt
        from ctypes import wintypes

        _SHARING_VIOLATION = 32

        def _open_alone(file: Path) -> int | None:
            access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
            kernel = ctypes.WinDLL("kernel32", use_last_error=True)
            kernel.CreateFileW.restype = wintypes.HANDLE
            handle = kernel.CreateFileW(str(file), wintypes.DWORD(access), 0, None, _winapi.OPEN_EXISTING, 0, None)
            if handle != wintypes.HANDLE(-1).value:
                return msvcrt.open_osfhandle(handle, os.O_RDWR | os.O_BINARY | os.O_NOINHERIT)
            if ctypes.get_last_error() == _SHARING_VIOLATION:
                return None
            raise ctypes.WinError(ctypes.get_last_error())

    else:

        def _open_alone(file: Path) -> int | None:
            raise NoExclusiveAccessError
