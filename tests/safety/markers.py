"""What editors leave on disk."""

import os
import socket
import subprocess
import sys


def swap_file(*, pid=None, host=None, unsaved=False, program="VIM 9.0"):
    """By default, that of an editor that is running here."""
    header = bytearray(1024)
    for offset, field in (
        (0, b"b0" + program.encode()),
        (24, (pid or os.getpid()).to_bytes(4, "little")),
        (68, (host or socket.gethostname()).encode()[:39]),
        (1007, b"U" if unsaved else b"\0"),
    ):
        header[offset : offset + len(field)] = field
    return bytes(header)


def dead_pid():
    with subprocess.Popen([sys.executable, "-I", "-S", "-c", ""]) as process:
        return process.pid
