"""This machine: its name, its id, its file systems, and which processes run on it."""

import hashlib
import os
import re
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harnessd.config.places import private_folder, user_data_folder

# Process start times are rounded, and a clock adjustment shifts them.
_START_TIME_SLACK_SECONDS = 300
_REMOTE = re.compile(r"(?:mac|osx)?fuse(?!blk)|nfs|cifs|smb|afp|9p|v9fs|webdav|davfs|virtiofs|vboxsf|ceph|afs")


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


def remote_kind(folder: Path) -> str | None:
    """The file system's type, if it is FUSE or a network's, where a lock misses writes made beneath it."""
    import psutil

    path = os.path.normcase(os.path.join(folder, ""))
    if sys.platform == "win32" and path.startswith("\\\\"):
        return "network"
    try:
        mounts = psutil.disk_partitions(all=True)
    except (OSError, psutil.Error):
        return None
    holding = [mount for mount in mounts if path.startswith(os.path.normcase(os.path.join(mount.mountpoint, "")))]
    if not holding:
        return None
    mount = max(reversed(holding), key=lambda mount: len(mount.mountpoint))
    return mount.fstype or "network" if _REMOTE.match(mount.fstype) or "remote" in mount.opts.split(",") else None
