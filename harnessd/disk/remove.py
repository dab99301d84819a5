"""Deleting and moving files, on a person's request only. Each is compared once more at the last moment."""

import errno
import filecmp
import os
from pathlib import Path

from harnessd.disk.exclusive import NoExclusiveAccessError, exclusive
from harnessd.system.durable import read_all, sync_folder
from harnessd.tree.hold import changed
from harnessd.tree.reading import read_file


def remove_text_file(file: Path, expected: bytes) -> None:
    """Raises HeldError when the file holds anything else, or another program has it open."""
    try:
        with exclusive(file) as descriptor:
            found = read_all(descriptor)
    except (NoExclusiveAccessError, PermissionError):
        found = read_file(file)
    if found != expected:
        raise changed(file)
    os.unlink(file)
    sync_folder(file.parent)


def remove_duplicate(file: Path, kept: Path) -> None:
    filecmp.clear_cache()
    if file.is_symlink() or kept.is_symlink() or not filecmp.cmp(file, kept, shallow=False):
        raise changed(file)
    os.unlink(file)
    sync_folder(file.parent)


def move(source: Path, target: Path) -> None:
    """Never over anything, and never by copying: a move to another volume is refused."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.rename(source, target)
    sync_folder(target.parent)


def remove_from_trash(path: Path) -> None:
    """One file, link or empty folder."""
    if path.is_dir() and not path.is_symlink():
        os.rmdir(path)
    else:
        os.unlink(path)
