"""This machine: its name, its id, and which processes run on it."""

import hashlib
import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harnessd.config.places import private_folder, user_data_folder

# Process start times are rounded, and a clock adjustment shifts them.
_START_TIME_SLACK_SECONDS = 300


def host_name() -> str:
    return socket.gethostname()


def is_this_host(name: str) -> bool:
    # Editors differ on the domain, and a swap file keeps 39 bytes.
    return name.partition(".")[0][:39].casefold() == host_name().partition(".")[0][:39].casefold()


def machine_id() -> str:
    """Derived, so that it survives its file's loss; then stored, so that it survives a new host name."""
    file = user_data_folder() / "machine-id"
    with suppress(OSError, ValueError):
        version, _, stored = file.read_text("ascii").strip().partition(":")
        if version == "1" and len(stored) == 32:
            return stored
    seed = os.fsencode(f"{host_name()}\0{file}\0")
    with suppress(OSError):
        seed += Path("/etc/machine-id").read_bytes()
    derived = hashlib.sha256(seed).hexdigest()[:32]
    with suppress(OSError):
        private_folder(file.parent)
        file.write_text(f"1:{derived}\n", "ascii")
    return derived


def is_alive(pid: int, *, since: float) -> bool:
    """Whether a process runs. One started well after `since` only inherited the number."""
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        return process.create_time() <= since + _START_TIME_SLACK_SECONDS
    except (psutil.NoSuchProcess, ValueError, OverflowError):
        return False
    except psutil.Error:
        return True


def is_running(programs: Iterable[str]) -> bool:
    import psutil

    names = {program.casefold() for program in programs}
    try:
        return any(
            (process.info["name"] or "").casefold().removesuffix(".exe") in names
            and process.info["status"] != psutil.STATUS_ZOMBIE
            for process in psutil.process_iter(["name", "status"])
        )
    except OSError:
        # A guard that cannot tell means wait.
        return True
