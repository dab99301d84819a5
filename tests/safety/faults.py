"""Failures, crashes and power cuts at a chosen file operation, in this process."""

import errno
import os
import sqlite3
import stat
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

from harnessd.disk import swap
from harnessd.state.store import Store

_CHANGING = (
    *("write", "fsync", "ftruncate", "posix_fallocate", "utime", "chmod", "chown"),
    *("rename", "replace", "link", "unlink", "mkdir"),
)
_READING = ("read", "stat", "lstat", "fstat", "listdir", "scandir")


def without_syncs():
    """They take most of a run's time, and only a power cut could tell. `Drive` stands in for that."""
    return mock.patch.object(os, "fsync", lambda descriptor: None)


class Crash(BaseException):
    """The process is gone: no handler that runs after this can touch a file."""


class Faults:
    """Numbers the operations on files under `folders`, and the state's transactions.

    `script` maps a number to "fail" (once), "jam" (from then on) or "crash". A write that meets one is half done.
    """

    def __init__(self, folders, script=None, *, reads=False, before=None):
        self.operations = []
        self.has_crashed = False
        self._folders = tuple(str(folder) for folder in folders)
        self._script = script or {}
        self._reads = reads
        self._before = before or (lambda number: None)
        self._descriptors = set()
        self._is_jammed = False
        self._is_spared = False
        self._patches = ExitStack()

    def __enter__(self):
        names = [name for name in (*_CHANGING, *_READING, "open") if hasattr(os, name)]
        for owner, name in (*((os, name) for name in names), (swap, "_exchange"), (Store, "_transact")):
            self._patches.enter_context(mock.patch.object(owner, name, self._wrap(name, getattr(owner, name))))
        return self

    def __exit__(self, kind, *_):
        self._patches.close()
        return kind is Crash

    @contextmanager
    def spared(self):
        """For what others do meanwhile."""
        self._is_spared = True
        try:
            yield
        finally:
            self._is_spared = False

    def _wrap(self, name, real):
        def call(subject=".", *rest, **options):
            is_ours = name == "_transact" or self._is_ours(subject)
            if is_ours and not self._is_spared and (self._reads or _changes(name, rest)):
                self._meet(name, real, subject, rest)
            result = real(subject, *rest, **options)
            if name == "open":
                (self._descriptors.add if is_ours else self._descriptors.discard)(result)
            return result

        return call

    def _is_ours(self, subject):
        if isinstance(subject, int):
            # On Windows, a note's descriptor does not come from os.open.
            return subject in self._descriptors or os.name == "nt"
        return os.fsdecode(subject).startswith(self._folders)

    def _meet(self, name, real, subject, rest):
        if self.has_crashed:
            raise Crash
        number = len(self.operations)
        self.operations.append(name)
        with self.spared():
            self._before(number)
        fault = self._script.get(number)
        if fault and name == "write":
            real(subject, rest[0][: len(rest[0]) // 2])
        self._is_jammed |= fault == "jam"
        if fault == "crash":
            self.has_crashed = True
            raise Crash
        if (fault or self._is_jammed) and name == "_transact":
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorname = "SQLITE_IOERR"
            raise error
        if fault or self._is_jammed:
            raise OSError(errno.EIO, os.strerror(errno.EIO))


def _changes(name, rest):
    if name == "open":
        return bool(rest[0] & (os.O_WRONLY | os.O_RDWR))
    return rest[1] if name == "_transact" else name not in _READING


class Drive:
    """What has really reached the disk: a file's bytes when it was last synced, and a folder's names likewise."""

    def __init__(self, folders):
        self._folders = folders
        self._synced = {}
        # Linux only: these keep an inode's number from being used again, and do not count against a lease.
        self._pins = []
        for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
            self._record(path)
        self._patch = mock.patch.object(os, "fsync", self._fsync)

    def __enter__(self):
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()
        for pin in self._pins:
            os.close(pin)

    def cut_power(self, *, but):
        """Every change that was not synced is lost, except those to one file."""
        self._record(but)
        for folder in self._folders:
            self._restore(folder, folder.stat().st_ino)

    def _fsync(self, descriptor):
        self._record(Path(f"/proc/self/fd/{descriptor}"))

    def _record(self, path):
        if path.is_dir():
            self._synced[path.stat().st_ino] = {
                child.name: (self._pin(child), stat.S_ISDIR(child.lstat().st_mode)) for child in path.iterdir()
            }
        else:
            self._synced[self._pin(path)] = path.read_bytes()

    def _pin(self, path):
        self._pins.append(os.open(path, os.O_PATH))
        return path.stat().st_ino

    def _restore(self, folder, inode):
        names = self._synced.get(inode, {})
        for child in folder.iterdir():
            if child.is_dir() and child.name not in names:
                self._restore(child, None)
                child.rmdir()
            elif child.name not in names:
                child.unlink()
        for name, (child, is_folder) in names.items():
            if is_folder:
                self._restore(folder / name, child)
                continue
            with suppress(FileNotFoundError):
                if (folder / name).stat().st_ino != child:
                    (folder / name).unlink()
            (folder / name).write_bytes(self._synced.get(child, b""))
