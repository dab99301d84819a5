"""What kind of file system a folder is on."""

import os
import re
import sys
from pathlib import Path

_REMOTE = re.compile(r"(?:mac|osx)?fuse(?!blk)|nfs|cifs|smb|afp|9p|v9fs|webdav|davfs|virtiofs|vboxsf|ceph|afs")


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
