"""Runs a command in a network namespace that holds only loopback, so that no engine can reach a real provider.

Usage: python -m tests.engines.loopback_only COMMAND...
"""

import os
import shutil
import socket
import struct
import subprocess
import sys

_INSIDE = "--inside"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def _raise_loopback() -> None:
    """As `ip link set lo up` does, which not every machine has."""
    import fcntl

    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def main(command: list[str]) -> None:
    isolating = ["unshare", "--map-root-user", "--net", sys.executable, "-I", __file__, _INSIDE]
    if command[0] == _INSIDE:
        _raise_loopback()
        command = command[1:]
    elif shutil.which("unshare") and subprocess.run([*isolating, "true"], capture_output=True).returncode == 0:
        command = [*isolating, *command]
    else:
        print("No network namespace can be made here: the engines run with this machine's network.", file=sys.stderr)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
