"""Finishing what a crash interrupted. Text that is not recognised is never overwritten."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harnessd.config.paths import real_path
from harnessd.config.places import Places
from harnessd.disk.guarded import (
    OLDER_THAN_ANY_EDIT_NS,
    Copy,
    copies_in,
    discard,
    has_copies,
    keep_versions,
    notes_with_copies,
    overwrite,
)
from harnessd.disk.swap import has_leftovers, sweep
from harnessd.errors import cause_of
from harnessd.note.titles import name_key
from harnessd.system.locks import locked
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.holds import note_hold
from harnessd.tree.reading import names_beginning, read_file
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace


def recover(workspace: Workspace, tree: Tree, *, waits: bool = True) -> bool:
    """Returns whether anything is left for later. Costs a few listings when there is nothing to recover."""
    if not _has_work(workspace, tree):
        return False
    with locked(workspace.places.locks, "commit", wait_seconds=-1 if waits else 0) as obtained:
        if obtained:
            recover_under_lock(workspace, tree)
    return _has_work(workspace, tree)


def recover_under_lock(workspace: Workspace, tree: Tree) -> dict[Path, Hold]:
    """Returns the notes that are still half-written, and why."""
    torn = {}
    for folder in _spare_folders(workspace, tree):
        for copy in copies_in(folder):
            note = _find_note(copy, tree)
            try:
                _resolve(workspace, copy, note)
            except HeldError as error:
                detail = f"A write was interrupted, and will be completed. {error.hold.detail}"
                torn[note] = Hold(error.hold.reason, detail, error.hold.since)
            except OSError as error:
                # It holds its own note, and no other.
                detail = f"A write was interrupted, and cannot be completed yet: {cause_of(error)}."
                torn[note] = Hold("read-only", f"{detail} Free some space or check the permissions.")
        with suppress(OSError):
            sweep(folder)
    return torn


def _has_work(workspace: Workspace, tree: Tree) -> bool:
    return any(has_copies(folder) or has_leftovers(folder) for folder in _spare_folders(workspace, tree))


def _spare_folders(workspace: Workspace, tree: Tree) -> list[Path]:
    # A file displaced on another volume than the trash stays beside its note.
    elsewhere = [theme.folder for theme in tree.themes.values() if theme.identity[0] != tree.identity[0]]
    return [workspace.places.recovery, *_under_other_spellings(workspace), *workspace.trash_folders(tree), *elsewhere]


def _under_other_spellings(workspace: Workspace) -> Iterator[Path]:
    """The first release had a recovery folder for each way in which the root was typed."""
    own, depth = workspace.places, len(workspace.path.parts)
    for label in set(names_beginning(own.data.parent, own.label.removesuffix(own.root_id))) - {own.label}:
        folder = own.data.parent / label / own.recovery.name
        roots = (Path(*note.parts[:depth]) for note in notes_with_copies(folder))
        if any(Places(root, as_spelled=True).label == label and real_path(root) == workspace.path for root in roots):
            yield folder


def _find_note(copy: Copy, tree: Tree) -> Path:
    """The theme may have been moved or renamed since the crash."""
    if os.path.lexists(copy.note):
        return copy.note
    files = [theme.file for theme in tree.themes.values()]
    for file in files:
        with suppress(OSError):
            if file.lstat().st_ino == copy.inode:
                return file
    namesakes = [file for file in files if name_key(file.name) == name_key(copy.note.name)]
    return namesakes[0] if len(namesakes) == 1 else copy.note


def _resolve(workspace: Workspace, copy: Copy, note: Path) -> None:
    try:
        found = read_file(note)
    except FileNotFoundError:
        keep_versions(copy, None)
        return
    if copy.is_whole(found):
        discard(copy, once_synced=note)
    elif not copy.is_torn(found):
        keep_versions(copy, found)
    elif hold := note_hold(note, workspace.settings.watch, workspace.clock.wall()):
        raise HeldError(hold)
    else:
        # The size may not change, and Windows has no other time by which a survey or a sync client could tell.
        overwrite(note, found, copy.new, note.lstat().st_mtime_ns + OLDER_THAN_ANY_EDIT_NS, None)
        discard(copy)
