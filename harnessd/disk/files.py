"""Making, moving and deleting files. Nothing is overwritten, and what is deleted is compared at the last moment."""

import errno
import filecmp
import os
import shutil
from contextlib import suppress
from pathlib import Path

from harnessd.disk.exclusive import NoExclusiveAccessError, exclusive
from harnessd.system.durable import make_folder, read_all, sync_file, sync_folder, write_new
from harnessd.tree.hold import changed
from harnessd.tree.reading import read_file

# One name, so that the next attempt clears what a crash left.
_SCRATCH = ".harnessd-partial"


def create(root: Path, path: Path, content: bytes | Path | None) -> None:
    """A file appears whole or not at all, so that a run that is resumed can trust what it finds."""
    _make_folders(root, path if content is None else path.parent)
    if content is None:
        return
    scratch = path.with_name(_SCRATCH)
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
    move(root, scratch, path)


def move(root: Path, source: Path, target: Path) -> None:
    """Never by copying: a move to another volume is refused."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    _make_folders(root, target.parent)
    os.rename(source, target)
    sync_folder(target.parent)


def remove(path: Path, *, is_file: bool) -> None:
    """One file or link, or a folder if it is empty."""
    if is_file and (path.is_symlink() or not path.is_dir()):
        os.unlink(path)
    else:
        with suppress(OSError):
            os.rmdir(path)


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


def _make_folders(root: Path, folder: Path) -> None:
    """A root that is gone stays gone."""
    for name in folder.relative_to(root).parts:
        root /= name
        make_folder(root)
