"""The files that are harnessd's own rather than the person's. No hold or hook applies to them."""

import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harnessd.config.places import private_folder
from harnessd.disk.exclusive import NoExclusiveAccessError, exclusive
from harnessd.disk.files import create
from harnessd.disk.swap import can_exchange
from harnessd.system.durable import make_folder, write_whole
from harnessd.tree.hold import HeldError
from harnessd.tree.spool import encode_spooled, spool_prefix
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.writer import this_machine, writer_file
from harnessd.workspace import Workspace


def claim_root(root: Path) -> None:
    file = writer_file(root)
    create(root, file.parent, None)
    write_whole(file, this_machine().encode())


def spool(workspace: Workspace, tree: Tree, theme: Theme, text: str) -> None:
    """A private theme's text waits in its own trash folder."""
    owner = tree.owner_of(text, theme)
    folder = workspace.trash_file(owner).parent if owner.is_private else private_folder(workspace.places.spool)
    make_folder(folder)
    write_whole(folder / f"{spool_prefix()}{time.time_ns()}-{secrets.token_hex(4)}", encode_spooled(theme, text), 0o600)


def try_guards(holder: Path) -> tuple[bool, bool]:
    """Whether the file system there grants exclusive access, and an exchange in one step. Raises OSError."""
    with tempfile.TemporaryDirectory(prefix=".harnessd-doctor-", dir=holder) as scratch:
        trial, is_exclusive = Path(scratch, "trial"), False
        trial.write_bytes(b"trial")
        with suppress(NoExclusiveAccessError, HeldError), exclusive(trial):
            is_exclusive = True
        return is_exclusive, can_exchange(Path(scratch))
