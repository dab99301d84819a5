"""When a folder was made, which a move or a rename does not change."""

import ctypes
import os
import struct
import sys
from contextlib import suppress

from harnessd.system.libc import c_library

# From statx(2), which Python does not wrap: the mask comes first, and the birth time is at byte 80.
_AT_WORKING_FOLDER, _WANTS_BIRTH, _LAYOUT = -100, 0x800, "I76xqI164x"


def birth_time(folder: str) -> int:
    """In nanoseconds, or 0 where the file system does not tell."""
    with suppress(OSError, AttributeError):
        if sys.platform == "linux":
            answer = ctypes.create_string_buffer(256)
            c_library().statx(_AT_WORKING_FOLDER, os.fsencode(folder), 0, _WANTS_BIRTH, answer)
            mask, seconds, nanoseconds = struct.unpack(_LAYOUT, answer.raw)
            return int(seconds * 10**9 + nanoseconds) if mask & _WANTS_BIRTH else 0
        elif sys.platform == "win32":  # noqa: RET505
            return os.stat(folder).st_ctime_ns
        else:
            return int(os.stat(folder).st_birthtime * 10**9)
    return 0
