"""The commit order: holds, the snapshot hook, access to every file, the trash, then the notes."""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.recover import recover_under_lock
from harnessd.config.places import private_folder
from harnessd.disk.guarded import SpareFolders, check_unchanged, write_note
from harnessd.engines.adapters.child import INSIDE_ENGINE
from harnessd.engines.gateway import refuse_inside_engine
from harnessd.errors import cause_of
from harnessd.note.model import digest_of
from harnessd.system.locks import locked
from harnessd.system.process import run
from harnessd.trash.format import Record
from harnessd.trash.store import put_in_trash
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

_HOOK_SECONDS = 600
_SPARE_BYTES = 64 << 10


class Write(NamedTuple):
    theme: Theme
    old: bytes
    new: bytes
    # What must be in the theme's trash first.
    records: Sequence[Record] = ()
    # Text that exists nowhere else is stamped with the present time, so that it wins a sync conflict.
    is_new_text: bool = False


class Desk:
    """The right to write, which one thread of one process has at a time."""

    def __init__(self, workspace: Workspace, options: RunOptions, torn: dict[Path, Hold]) -> None:
        self._workspace = workspace
        self._options = options
        self._torn = torn

    def check(self, write: Write) -> None:
        """Raises HeldError unless the write could go ahead now."""
        workspace, theme, ignore_open = self._workspace, write.theme, self._options.ignore_open
        hold = self._torn.get(theme.file) or workspace.note_hold(theme, ignore_open=ignore_open)
        if hold := hold or (workspace.trash_hold(theme, ignore_open=ignore_open) if write.records else None):
            raise HeldError(hold)
        if not self._options.is_quiet(theme):
            raise changed(theme.file)
        check_unchanged(theme.file, write.old)

    def commit(self, writes: Sequence[Write]) -> None:
        """Writes in the order given. Raises HeldError or OSError; every step is safe to repeat."""
        self._check_all(writes)
        if self.snapshot():
            self._check_all(writes)
        for step in (self._check_room, self._fill_trash, self._write_note):
            for write in writes:
                try:
                    step(write)
                except (FileNotFoundError, NotADirectoryError):
                    # The theme has just moved: the next attempt follows it.
                    raise changed(write.theme.file) from None

    def snapshot(self) -> bool:
        """Runs the `before_write` hook, and returns whether there is one."""
        hook = self._workspace.settings.hooks.before_write
        if not hook:
            return False
        # A hook that started a pass would wait for ever for the lock held here.
        env = {**os.environ, INSIDE_ENGINE: "1"}
        try:
            finished = run(
                hook, timeout_seconds=_HOOK_SECONDS, cwd=self._workspace.path, env=env, cancel=self._workspace.cancel
            )
            if finished.succeeded:
                return True
            cause = f"exit code {finished.exit_code}" if finished.ending == "exited" else finished.ending
        except (OSError, ValueError) as error:
            cause = cause_of(error)
        raise HeldError(Hold("hook-failed", f"The before_write hook failed ({cause}). Run it in the root to see why."))

    def _check_all(self, writes: Sequence[Write]) -> None:
        if not self._options.may_write():
            raise HeldError(Hold("changed", "The daemon was paused or relieved during the pass."))
        for write in writes:
            self.check(write)

    def _check_room(self, write: Write) -> None:
        """So that a full disk does not leave text in the trash for a note that then cannot be written."""
        workspace, theme = self._workspace, write.theme
        for_copy = _SPARE_BYTES + len(write.old) + len(write.new)
        needed = for_copy + len(write.new) + sum(len(record.data) for record in write.records)
        with suppress(FileNotFoundError):
            needed += workspace.trash_file(theme).stat().st_size if write.records else 0
        _require_room(theme.folder, needed)
        if not theme.is_private:
            _require_room(private_folder(workspace.places.recovery), for_copy)

    def _fill_trash(self, write: Write) -> None:
        if write.records:
            put_in_trash(self._workspace.trash_file(write.theme), write.theme.name, write.records, write.theme.file)

    def _write_note(self, write: Write) -> None:
        workspace, theme = self._workspace, write.theme
        # A large trash takes long enough to write for an editor to open meanwhile.
        if hold := workspace.note_hold(theme, ignore_open=self._options.ignore_open):
            raise HeldError(hold)
        spare = SpareFolders(
            None if theme.is_private else workspace.places.recovery, workspace.trash_file(theme).parent
        )
        workspace.own_writes[theme.folder_path] = digest_of(write.new)
        write_note(theme.file, write.old, write.new, spare, is_new_text=write.is_new_text)


def _require_room(folder: Path, needed: int) -> None:
    usage = shutil.disk_usage(folder)
    # Some mounts report no size at all.
    if usage.total and usage.free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def at_desk(workspace: Workspace, tree: Tree, options: RunOptions) -> Iterator[Desk]:
    refuse_inside_engine()
    with locked(workspace.places.locks, "commit"):
        yield Desk(workspace, options, recover_under_lock(workspace, tree))
