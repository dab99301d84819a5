"""Locks between processes. The system drops them with their holder, so none goes stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harnessd.config.places import private_folder


@contextmanager
def locked(folder: Path, name: str, *, wait_seconds: float = -1) -> Iterator[bool]:
    """Hold a lock, and yield whether it was obtained. A negative wait has no end."""
    lock = FileLock(private_folder(folder) / f"{name}.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=wait_seconds, poll_interval=0.01)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
