"""Making new files and folders in a root. Nothing that exists is overwritten, the writer file aside."""

from contextlib import suppress
from pathlib import Path

from harnessd.system.durable import make_folder, sync_folder, write_new, write_whole
from harnessd.tree.writer import this_machine, writer_file


def make_folders(base: Path, folder: Path) -> None:
    """Make the folders from `base`, which must exist, down to `folder`."""
    for name in folder.relative_to(base).parts:
        base /= name
        make_folder(base)


def create_file(base: Path, file: Path, data: bytes, mode: int = 0o666) -> bool:
    """Returns whether the file was made."""
    make_folders(base, file.parent)
    with suppress(FileExistsError):
        write_new(file, data, mode)
        sync_folder(file.parent)
        return True
    return False


def claim_root(root: Path) -> None:
    file = writer_file(root)
    make_folders(root, file.parent)
    write_whole(file, this_machine().encode())
