"""The C library, for the few calls that Python does not wrap."""

import ctypes
from functools import cache


@cache
def c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
