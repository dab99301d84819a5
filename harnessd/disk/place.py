"""Making a file appear whole or not at all, so that a run that is resumed can trust what it finds."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from harnessd.disk.create import make_folders
from harnessd.disk.remove import move
from harnessd.system.durable import sync_file, write_new


def place_file(base: Path, file: Path, content: bytes | Path, scratch: Path) -> bool:
    """`content` may be a file to copy; `scratch` is a free name on the same volume. Returns whether it was made."""
    if os.path.lexists(file):
        return False
    make_folders(base, file.parent)
    scratch.unlink(missing_ok=True)
    if isinstance(content, bytes):
        write_new(scratch, content)
    else:
        with content.open("rb") as source, scratch.open("xb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            sync_file(copy.fileno())
        with suppress(OSError):
            shutil.copystat(content, scratch)
    move(scratch, file)
    return True


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        os.rmdir(folder)
