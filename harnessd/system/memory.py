"""Keeping a long-lived process small, where the C library is glibc."""

import ctypes
import sys
from contextlib import suppress
from functools import cache

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Otherwise each thread gets a heap of its own, and each stays at its largest."""
    _call("mallopt", _M_ARENA_MAX, 1)


def release_free_memory() -> None:
    _call("malloc_trim", 0)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            getattr(_library(), function)(*arguments)
