"""Hiding folders from a child with bubblewrap. It stops accidents, not a hostile program."""

import functools
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from harnessd.system.process import run


@functools.cache
def working_bubblewrap() -> str | None:
    """Some distributions install it and forbid the user namespaces it needs, so try it."""
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    if program is None:
        return None
    trial = [program, "--dev-bind", "/", "/", "--tmpfs", "/proc", "--", "/bin/sh", "-c", ":"]
    try:
        return program if run(trial, timeout_seconds=10).succeeded else None
    except OSError:
        return None


def hiding(folders: Iterable[Path]) -> list[str]:
    """The words to put before a command so that it finds these folders empty; none without bubblewrap."""
    program = working_bubblewrap()
    if program is None:
        return []
    # Resolved, as bubblewrap cannot mount on a path that goes through an absolute link.
    mounts = [word for folder in folders if folder.is_dir() for word in ("--tmpfs", str(folder.resolve()))]
    return [program, "--dev-bind", "/", "/", *mounts, "--die-with-parent", "--"]
