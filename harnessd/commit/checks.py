"""Whether a changeset may be made now: nothing it touches is held, and all is as it expects."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from harnessd.commit.changeset import (
    Change,
    Changeset,
    Create,
    Delete,
    DeleteDuplicate,
    DeleteText,
    Edit,
    Move,
    RewriteTrash,
    fingerprint_of,
)
from harnessd.commit.recover import recover
from harnessd.disk.guarded import check_unchanged
from harnessd.errors import HarnessError
from harnessd.tree.editors.served import served_hold
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.holds import note_hold, trash_hold
from harnessd.tree.layout import TRASH_FILE, is_prose_name
from harnessd.tree.reading import read_file
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

# Looking for a file's markers lists its folder. Past this many changes, only what editors mark is looked at.
_MANY_CHANGES = 200
_OFFICE = (".odt", ".docx", ".ods", ".xlsx")


class Checks:
    """Each method raises HeldError. `torn` is the notes that an interrupted write has left half-written."""

    def __init__(self, workspace: Workspace, tree: Tree, options: RunOptions, torn: Mapping[Path, Hold]) -> None:
        self._workspace = workspace
        self._tree = tree
        self._options = options
        self._torn = torn

    def holds(self, changeset: Changeset) -> None:
        is_large = len(changeset.changes) > _MANY_CHANGES
        for change in _on_present_files(changeset):
            if hold := next(filter(None, self._holds_on(change, is_large)), None):
                raise HeldError(hold)

    def everything(self, changeset: Changeset) -> None:
        if not self._options.may_write():
            raise HeldError(
                Hold("changed", "Filing was paused, or another machine took it over, so nothing was written.")
            )
        self.holds(changeset)
        for change in _on_present_files(changeset):
            try:
                self._expect(change)
            except (FileNotFoundError, NotADirectoryError):
                raise changed(change.path) from None
        if names := {change.path.name for change in changeset.changes if isinstance(change, DeleteDuplicate)}:
            from harnessd.tree.mentioned import mentioned_in_root

            for name in mentioned_in_root(self._workspace.layout, self._workspace.surveyor.survey(), names):
                raise HeldError(Hold("changed", f"Nothing was deleted, as something now links to {name}."))

    def _holds_on(self, change: Change, is_large: bool) -> Iterator[Hold | None]:
        workspace, ignore_open = self._workspace, self._options.ignore_open
        if isinstance(change, Edit):
            refuse_ignored(change.theme)
            yield self._torn.get(change.path) or workspace.note_hold(change.theme, ignore_open=ignore_open)
            yield workspace.trash_hold(change.theme, ignore_open=ignore_open) if change.records else None
            return
        path = change.path
        if workspace.layout.is_the_persons(path) and not (isinstance(change, Create) and path.parent == workspace.path):
            raise HarnessError("harnessd does not touch the dashboard or the inbox.")
        if isinstance(change, RewriteTrash):
            yield trash_hold(path, workspace.clock.wall())
        elif isinstance(change, DeleteDuplicate | DeleteText):
            yield hold_on(workspace, path)
        elif isinstance(change, Move):
            if change.target.parent.is_symlink():
                yield trash_hold(change.target.with_name(TRASH_FILE), workspace.clock.wall())
            files = [path] if not is_large or is_prose_name(path.name) or path.suffix.lower() in _OFFICE else []
            if change.expected is None:
                files = [path, *(each.file for each in self._tree.themes.values() if each.file.is_relative_to(path))]
            # Being read-only does not forbid a move.
            yield from (hold for file in files if (hold := hold_on(workspace, file)) and hold.reason != "read-only")

    def _expect(self, change: Change) -> None:
        match change:
            case Edit(theme=theme):
                if not self._options.is_quiet(theme):
                    raise changed(theme.file)
                if (buffer := self._workspace.buffer_of(theme)) is None:
                    check_unchanged(theme.file, change.before.data)
                elif buffer.data != change.before.data:
                    raise changed(theme.file)
            case Create(path, content) if content is not None and os.path.lexists(path):
                raise changed(path)
            case Move(path, _, expected) | Delete(path, expected) if expected and fingerprint_of(path) != expected:
                raise changed(path)
            case DeleteText(path, data) | RewriteTrash(path, data) if read_file(path) != data:
                raise changed(path)


def _on_present_files(changeset: Changeset) -> Iterator[Change]:
    """Without the changes to a path that an earlier one makes or frees, which are checked as they are made."""
    touched: set[Path] = set()
    for change in changeset.changes:
        path = change.path
        if not touched or touched.isdisjoint((path, *path.parents)):
            yield change
        if isinstance(change, Move):
            touched |= {path, change.target}
        elif isinstance(change, Edit) or (isinstance(change, Create) and change.content is not None):
            touched.add(path)


def hold_on(workspace: Workspace, file: Path) -> Hold | None:
    """Any file is held as a note is: while it is open, syncing, in conflict or read-only."""
    hold = note_hold(file, workspace.settings.watch, workspace.clock.wall())
    hold = hold or served_hold(workspace.places.open_notes, file)
    return hold and Hold(hold.reason, f"{file.name}: {hold.detail}", hold.since)


def open_to_change(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> ThemeNote:
    """Raises HeldError now, rather than after an engine has been paid."""
    refuse_ignored(theme)
    if not options.dry_run:
        recover(workspace, tree)
    opened = workspace.open(tree, theme)
    if hold := workspace.note_hold(opened.theme, ignore_open=options.ignore_open):
        raise HeldError(hold)
    return opened


def refuse_ignored(theme: Theme) -> None:
    if theme.is_ignored:
        raise HarnessError(f"{theme.path} says `harnessd: ignore`.", "Remove that line to let harnessd work on it.")
