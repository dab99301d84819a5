"""Keeping a long-lived process small, where the C library is glibc."""

import gc
import sys
from contextlib import suppress

from harnessd.system.libc import c_library

_M_ARENA_MAX = -8
_USUAL_THRESHOLD = 700


def share_one_heap() -> None:
    """Otherwise each thread gets a heap of its own, and each stays at its largest."""
    _call("mallopt", _M_ARENA_MAX, 1)


def keep_what_is_loaded() -> None:
    """The modules and the first survey stay for good, so no collection need look at them again."""
    gc.freeze()
    gc.set_threshold(_USUAL_THRESHOLD)


def release_free_memory() -> None:
    gc.collect()
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            getattr(c_library(), function)(*arguments)
