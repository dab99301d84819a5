"""The temporary folders of engines: one for each call, and one that stays empty."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, removed with whatever the engine left in it."""
    base = _own_base()
    if base is not None:
        _remove_abandoned(base)
    with tempfile.TemporaryDirectory(prefix=f"harnessd-{os.getpid()}-", dir=base, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def steady_empty_folder() -> Path | None:
    """Agents put their working directory in the prompt, so a new one for each call would defeat its caching."""
    base = _own_base()
    if base is not None:
        with suppress(OSError):
            (base / "empty").mkdir(exist_ok=True)
            if not os.listdir(base / "empty"):
                return base / "empty"
    return None


def _own_base() -> Path | None:
    """None when someone else holds the name, which can be guessed."""
    if sys.platform == "win32":
        base = Path(tempfile.gettempdir(), "harnessd-engines")
    else:
        base = Path(tempfile.gettempdir(), f"harnessd-engines-{os.getuid()}")
    try:
        base.mkdir(mode=0o700, exist_ok=True)
        found = base.lstat()
    except OSError:
        return None
    if sys.platform != "win32" and (found.st_uid != os.getuid() or found.st_mode & 0o077):
        return None
    return base if stat.S_ISDIR(found.st_mode) else None


def _remove_abandoned(base: Path) -> None:
    """A process that was killed during a call left its folder, which may hold the prompt."""
    for folder in base.glob("harnessd-*"):
        owner = re.match(r"harnessd-(\d{1,9})-", folder.name)
        if owner and int(owner[1]) != os.getpid():
            import psutil

            if not psutil.pid_exists(int(owner[1])):
                shutil.rmtree(folder, ignore_errors=True)
