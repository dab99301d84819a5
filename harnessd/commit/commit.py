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
from harnessd.disk.guarded import Shelter, check_unchanged, write_note
from harnessd.distill.bench import Bench, Errand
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

    def __init__(self, bench: Bench, errand: Errand, torn: dict[Path, Hold]) -> None:
        self._bench = bench
        self._errand = errand
        self._torn = torn

    def check(self, write: Write) -> None:
        """Raises HeldError unless the write could go ahead now."""
        bench, theme, ignore_open = self._bench, write.theme, self._errand.ask.ignore_open
        hold = self._torn.get(theme.file) or bench.note_hold(theme, ignore_open=ignore_open)
        if hold := hold or (bench.trash_hold(theme, ignore_open=ignore_open) if write.records else None):
            raise HeldError(hold)
        if not self._errand.is_quiet(theme):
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
        hook = self._bench.settings.hooks.before_write
        if not hook:
            return False
        # A hook that started a pass would wait for ever for the lock held here.
        env = {**os.environ, INSIDE_ENGINE: "1"}
        try:
            finished = run(
                hook, timeout_seconds=_HOOK_SECONDS, cwd=self._bench.path, env=env, cancel=self._bench.cancel
            )
            if finished.succeeded:
                return True
            cause = f"exit code {finished.exit_code}" if finished.ending == "exited" else finished.ending
        except (OSError, ValueError) as error:
            cause = cause_of(error)
        raise HeldError(Hold("hook-failed", f"The before_write hook failed ({cause}). Run it in the root to see why."))

    def _check_all(self, writes: Sequence[Write]) -> None:
        if not self._errand.may_write():
            raise HeldError(Hold("changed", "The daemon was paused or relieved during the pass."))
        for write in writes:
            self.check(write)

    def _check_room(self, write: Write) -> None:
        """So that a full disk does not leave text in the trash for a note that then cannot be written."""
        bench, theme = self._bench, write.theme
        for_copy = _SPARE_BYTES + len(write.old) + len(write.new)
        needed = for_copy + len(write.new) + sum(len(record.data) for record in write.records)
        with suppress(FileNotFoundError):
            needed += bench.trash_file(theme).stat().st_size if write.records else 0
        _require_room(theme.folder, needed)
        if not theme.is_private:
            _require_room(private_folder(bench.places.recovery), for_copy)

    def _fill_trash(self, write: Write) -> None:
        if write.records:
            put_in_trash(self._bench.trash_file(write.theme), write.theme.name, write.records, write.theme.file)

    def _write_note(self, write: Write) -> None:
        bench, theme = self._bench, write.theme
        # A large trash takes long enough to write for an editor to open meanwhile.
        if hold := bench.note_hold(theme, ignore_open=self._errand.ask.ignore_open):
            raise HeldError(hold)
        shelter = Shelter(None if theme.is_private else bench.places.recovery, bench.trash_file(theme).parent)
        bench.own_writes[theme.folder_path] = digest_of(write.new)
        write_note(theme.file, write.old, write.new, shelter, is_new_text=write.is_new_text)


def _require_room(folder: Path, needed: int) -> None:
    usage = shutil.disk_usage(folder)
    # Some mounts report no size at all.
    if usage.total and usage.free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def at_desk(bench: Bench, tree: Tree, errand: Errand) -> Iterator[Desk]:
    refuse_inside_engine()
    with locked(bench.places.locks, "commit"):
        yield Desk(bench, errand, recover_under_lock(bench, tree))
