"""Whether git is in the middle of changing the files around a note."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from harnessd.tree.hold import Hold
from harnessd.tree.reading import folders_above
from harnessd.tree.sync import TRANSFER_AGE_LIMIT_SECONDS, modified_at

# A stopped operation has no lock file, and lasts until the person ends it.
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def git_hold(file: Path, now: float) -> Hold | None:
    for git_folder in filter(None, map(_git_folder, folders_above(file))):
        for marker, operation in _OPERATIONS.items():
            if (since := modified_at(git_folder / marker)) is not None:
                return Hold("syncing", f"git is in the middle of a {operation}. Finish or abort it.", since)
        since = modified_at(git_folder / "index.lock")
        if since is not None and abs(now - since) < TRANSFER_AGE_LIMIT_SECONDS:
            return Hold("syncing", "git is changing files (index.lock). Filing goes on once it is done.", since)
    return None


def _git_folder(folder: Path) -> Path | None:
    entry = os.path.join(folder, ".git")
    with suppress(OSError, ValueError):
        mode = os.stat(entry).st_mode
        if stat.S_ISDIR(mode):
            return Path(entry)
        # A worktree, or --separate-git-dir.
        if stat.S_ISREG(mode):
            return folder / Path(entry).read_text("utf-8").removeprefix("gitdir:").strip()
    return None
