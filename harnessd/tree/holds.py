"""Everything outside a file's content that forbids writing to it right now."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from harnessd.config.schema import Watch
from harnessd.errors import cause_of
from harnessd.tree import sync
from harnessd.tree.editors.markers import Sighting, marker_sightings, vscode_sightings
from harnessd.tree.editors.obsidian import obsidian_sightings
from harnessd.tree.hold import Hold
from harnessd.tree.layout import ROLLED_TRASH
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


def _git_hold(file: Path, now: float) -> Hold | None:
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


def note_hold(file: Path, watch: Watch, now: float, *, ignore_open: bool = False) -> Hold | None:
    names = _siblings(file)
    if isinstance(names, Hold):
        return names
    if copies := sync.conflict_copies(file.name, names):
        return sync.conflict_hold(copies, sync.modified_at(file.with_name(copies[0])))
    if hold := sync.transfer_hold(file, names, now) or _git_hold(file, now) or _read_only_hold(file):
        return hold
    if ignore_open:
        return None
    tabs = obsidian_sightings(file, now, all_tabs=watch.obsidian_tabs == "all")
    sighting = next(_editor_sightings(file, names, now), None) or next(tabs, None)
    return sighting and Hold("open-in-editor", sighting.detail, sighting.since)


def trash_hold(file: Path, now: float, *, ignore_open: bool = False) -> Hold | None:
    """People leave the trash open to read it, and every pass needs it: only unsaved edits count."""
    names = _siblings(file)
    if isinstance(names, Hold):
        return names
    names = list(filterfalse(ROLLED_TRASH.fullmatch, names))
    if file.parent.is_symlink():
        return Hold("read-only", f"{file.parent.name} is a symbolic link, so it is not written. Make it a folder.")
    if hold := sync.transfer_hold(file, names, now) or _read_only_hold(file) or _read_only_hold(file.parent):
        return hold
    if file.name not in names and (hold := sync.stand_in_hold(file.name, names)):
        return hold
    unsaved = (sighting for sighting in _editor_sightings(file, names, now) if sighting.unsaved)
    sighting = None if ignore_open else next(unsaved, None)
    return sighting and Hold("open-in-editor", f"The trash has unsaved edits. {sighting.detail}", sighting.since)


def _read_only_hold(path: Path) -> Hold | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # The mode counts even for root, who could write anyway: the person set it.
    if status.st_mode & stat.S_IWUSR and (os.access(path, os.W_OK) or not os.path.lexists(path)):
        return None
    return Hold("read-only", f"{path.name} is read-only. Make it writable, and filing goes on.", status.st_ctime)


def _siblings(file: Path) -> list[str] | Hold:
    """A folder that cannot be listed may hold any marker."""
    try:
        return os.listdir(file.parent)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        return Hold("read-only", f"{file.parent.name} cannot be listed: {cause_of(error)}. Check its permissions.")


def _editor_sightings(file: Path, names: list[str], now: float) -> Iterator[Sighting]:
    yield from marker_sightings(file, names, now)
    yield from vscode_sightings(file)
