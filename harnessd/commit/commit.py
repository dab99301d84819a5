"""The one way to change a root: lock, recover, holds, hook, trash, files, and then what undo needs."""

import errno
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from io import BytesIO
from pathlib import Path

from msgspec.structs import replace

from harnessd.commit.changeset import (
    Change,
    Changeset,
    Create,
    Delete,
    DeleteDuplicate,
    DeleteText,
    Edit,
    InstallPluginFile,
    Move,
    RewriteTrash,
    fingerprint_of,
)
from harnessd.commit.checks import Checks
from harnessd.commit.history import PassRecord, history, record_step
from harnessd.commit.offers import forget_offers, hand_over
from harnessd.commit.recover import recover_under_lock
from harnessd.commit.stale import follow_edit, follow_offer, follow_saves
from harnessd.config.places import private_folder
from harnessd.disk import files
from harnessd.disk.guarded import SpareFolders, write_note
from harnessd.disk.swap import swap_in
from harnessd.engines.nesting import INSIDE_ENGINE, refuse_inside_engine
from harnessd.errors import HarnessError, StateError, cause_of
from harnessd.note.encoding import decode_text
from harnessd.note.wording import lines_of
from harnessd.state.records import NoteMemory
from harnessd.system.locks import locked
from harnessd.system.process import run
from harnessd.trash.format import Record
from harnessd.trash.store import put_in_trash
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.reading import list_names
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

_HOOK_SECONDS = 600
_SPARE_BYTES = 64 << 10
# These bring text that exists nowhere else. It is stamped with the present time, so that it wins a sync conflict.
_NEW_TEXT = ("capture", "transfer", "header", "text", "hand")
# For a changeset that must rest on the notes as they are once the lock is held.
Builder = Callable[[Checks], Changeset]


@contextmanager
def _remembering(workspace: Workspace, edit: Edit, trashed: Mapping[str, Sequence[Record]]) -> Iterator[None]:
    """Tells the state of an edit before it is written, so that no crash or race hides it, and again after."""
    state, key, today = workspace.state, edit.theme.key, workspace.clock.today()
    before, after = (Counter(block.hash for block in note.blocks) for note in (edit.before, edit.after))
    follow_saves(workspace, edit.theme, edit.before)
    if (
        edit.cause == "capture"
        and edit.before.late_title_line is None
        and (edit.after.late_title_line or not edit.theme.is_tracked)
    ):
        # A `##` in the text is then known not to be a section of the person's.
        state.trust([key])
    elif edit.cause == "transfer":
        state.edit_blocks(key, after - before, today, came_by_transfer=True)
        for block, day in edit.written:
            state.edit_blocks(key, [block], today, written=day, came_by_transfer=True)
    elif edit.cause == "undo":
        state.edit_blocks(key, after - before, today, undone=True, sent_to="", sent_at="", came_back=False)
    if edit.prune_mark:
        state.pruned.put(key, edit.prune_mark)
    yield
    forget_offers(workspace, key, before.keys() ^ after.keys())
    if edit.cause in ("hand", "undo") and (gone := before.keys() - after.keys()):
        # The same words, typed again, are a new draft.
        state.edit_note(key, lambda memory: _forget(memory, gone))
    if edit.step and edit.step.hunks:
        record_step(state.store, key, edit.pass_id, workspace.clock.wall(), edit.step)
    elif edit.step:
        history(state.store).put(key, PassRecord("", workspace.clock.wall(), ()))
    elif edit.restored and (last := history(state.store).get(key)):
        history(state.store).put(key, replace(last, restored=(*last.restored, *edit.restored)))
    if edit.placed:
        from harnessd.engines.builtin.lessons import remember_placings

        remember_placings(workspace, edit.theme, edit.placed)
    with suppress(StateError):
        follow_edit(workspace, edit, trashed)


def remember_offer(workspace: Workspace, edit: Edit) -> None:
    """For an edit of an editor's buffer. All of it must hold true whether or not that is ever saved."""
    state, key = workspace.state, edit.theme.key
    hand_over(workspace, edit)
    if edit.cause == "undo":
        back = {block.hash for block in edit.after.blocks} - {block.hash for block in edit.before.blocks}
        state.edit_blocks(key, back, workspace.clock.today(), undone=True, sent_to="", sent_at="", came_back=False)
    elif edit.step and edit.step.hunks:
        record_step(state.store, key, edit.pass_id, workspace.clock.wall(), edit.step)
    if last := history(state.store).get(key):
        history(state.store).put(key, replace(last, is_offered=True))
    with suppress(StateError):
        follow_offer(workspace, edit)


def _forget(memory: NoteMemory, hashes: set[str]) -> None:
    memory.blocks = {block: known for block, known in memory.blocks.items() if block not in hashes}


def commit(workspace: Workspace, tree: Tree, changeset: Changeset | Builder, options: RunOptions) -> Changeset:
    """Returns what was made, or in a dry run would be. Raises HeldError or OSError; every step is safe to repeat."""
    refuse_inside_engine()
    with ExitStack() as locks:
        torn = {}
        if not options.dry_run:
            if not callable(changeset) and (undoings := [edit for edit in changeset.edits if edit.cause == "undo"]):
                # A pass under way would take the blocks that come back for new ones.
                locks.enter_context(workspace.note_lock(undoings[0].theme))
            if not locks.enter_context(
                locked(workspace.places.locks, "commit", wait_seconds=options.commit_wait_seconds)
            ):
                raise HeldError(Hold("changed", "Another harnessd process is writing. That takes only a moment."))
            torn = recover_under_lock(workspace, tree)
        checks = Checks(workspace, tree, options, torn)
        changeset = changeset(checks) if callable(changeset) else changeset
        if options.dry_run or not changeset.changes:
            checks.holds(changeset)
            return changeset
        writer = _Writer(workspace, tree, options)
        checks.everything(changeset := writer.located(changeset))
        if _run_hook(workspace):
            checks.everything(changeset := writer.located(changeset))
        writer.make(changeset.changes)
        return changeset


def _run_hook(workspace: Workspace) -> bool:
    """Returns whether there is one. A root that holds nothing yet needs no snapshot."""
    hook = workspace.settings.hooks.before_write
    if not hook or not list_names(workspace.path):
        return False
    # A hook that started a pass would wait for ever for the lock held here.
    env = {**os.environ, INSIDE_ENGINE: "1"}
    try:
        finished = run(hook, timeout_seconds=_HOOK_SECONDS, cwd=workspace.path, env=env, cancel=workspace.cancel)
        if finished.succeeded:
            return True
        cause = f"exit code {finished.exit_code}" if finished.ending == "exited" else finished.ending
    except (OSError, ValueError) as error:
        cause = cause_of(error)
    raise HeldError(
        Hold("hook-failed", f"The before_write hook failed ({cause}). Run it in the notes folder to see why.")
    )


class _Writer:
    def __init__(self, workspace: Workspace, tree: Tree, options: RunOptions) -> None:
        self._workspace = workspace
        self._tree = tree
        self._options = options
        # What this commit has put in the trash, by the key of the theme whose trash it is.
        self._trashed: dict[str, list[Record]] = defaultdict(list)

    def located(self, changeset: Changeset) -> Changeset:
        """A theme may have moved, or become private, since the changeset was made."""
        changes = (
            replace(change, theme=self._workspace.locate(self._tree, change.theme)[1])
            if isinstance(change, Edit | DeleteText) and change.theme.key in self._tree.by_key
            else change
            for change in changeset.changes
        )
        return replace(changeset, changes=tuple(changes))

    def make(self, changes: Sequence[Change]) -> None:
        present = [each for each in changes if isinstance(each, Edit | DeleteText) and each.theme.key]
        change: Change
        try:
            for change in present:
                self._check_room(change)
            for change in present:
                self._fill_trash(change)
            for change in changes:
                self._make(change)
        except (FileNotFoundError, NotADirectoryError):
            # It has just moved: the next attempt follows it.
            raise changed(change.path) from None

    def _make(self, change: Change) -> None:
        root = self._workspace.path
        match change:
            case Edit(theme=theme) if theme.key:
                self._write_note(change)
            case Edit(theme=theme):
                # An earlier change has just made this theme.
                if (made := self._workspace.surveyor.theme_at(theme.place)) is None:
                    raise HarnessError(f"{theme.path} is not seen as a theme's note.", "`harnessd check` says why.")
                self.make([replace(change, theme=made)])
            case Create(path, content):
                files.create(root, path, content)
            case Move(path, target, expected):
                if expected and fingerprint_of(path) != expected:
                    raise changed(path)
                files.move(root, path, target)
            case Delete(path, expected):
                if expected and not self._workspace.is_trash_or_spool(path):
                    raise HarnessError(f"{path} is not in a trash, so it is not deleted.")
                files.remove(path, is_file=expected is not None)
            case DeleteDuplicate(path, same_as):
                files.remove_duplicate(path, same_as)
            case DeleteText(path, data):
                files.remove_text_file(path, data)
            case RewriteTrash(path, old, new):
                swap_in(path, old, new, path.parent)
            case InstallPluginFile(settings_folder, _, old, new):
                files.create(settings_folder, change.path.parent, None)
                swap_in(change.path, old, new, change.path.parent, mode=0o644)

    def _check_room(self, change: Edit | DeleteText) -> None:
        """So that a full disk does not leave text in the trash for a note that then cannot be written."""
        if isinstance(change, Edit):
            workspace, theme, size = self._workspace, change.theme, len(change.after.data)
            for_copy = _SPARE_BYTES + len(change.before.data) + size
            needed = for_copy + size + sum(len(record.data) for record in change.records)
            with suppress(FileNotFoundError):
                needed += min(workspace.trash_file(theme).stat().st_size, 1 << 20) if change.records else 0
            _require_room(theme.folder, needed)
            if not theme.is_private:
                _require_room(private_folder(workspace.places.recovery), for_copy)

    def _fill_trash(self, change: Edit | DeleteText) -> None:
        by_theme: dict[str, tuple[Theme, list[Record]]] = {}
        for record in self._records_for(change):
            theme = self._tree.owner_of(record.data.decode(), change.theme)
            if record.link and (target := self._tree.by_key.get(record.link.to)) and target.is_private:
                theme = target
            if record.link and theme.key != change.theme.key:
                record = record._replace(link=replace(record.link, source=change.theme.key))
            by_theme.setdefault(theme.key, (theme, []))[1].append(record)
        for theme, records in by_theme.values():
            if hold := self._workspace.trash_hold(theme, ignore_open=self._options.ignore_open):
                raise HeldError(hold)
            put_in_trash(self._workspace.trash_file(theme), theme, records, self._workspace.stamp())
            self._trashed[theme.key] += records

    def _records_for(self, change: Edit | DeleteText) -> Iterator[Record]:
        """Those it names, and one for any line that would otherwise be nowhere."""
        if isinstance(change, Edit):
            named, remaining = change.records, {*_lines(change.after.data), *_lines(change.dropped.encode()), b""}
            leaving = [line.decode() for line in _lines(change.before.data) if line not in remaining]
        else:
            named, leaving = (), decode_text(change.data).split("\n")
        yield from named
        records = [*named, *(record for records in self._trashed.values() for record in records)] if leaving else []
        kept = {"", *(line for record in records for line in lines_of(record.data.decode()))}
        if lost := [line for line in leaving if not kept.issuperset(lines_of(line))]:
            # A note's last line may only have gained its line ending.
            present = set(lines_of(change.after.text)) if isinstance(change, Edit) else set()
            if lost := [line for line in lost if not present.issuperset(lines_of(line)[:1])]:
                kind = "replaced" if isinstance(change, Edit) else "captured"
                yield Record(named[0].stamp if named else self._workspace.stamp(), kind, "\n".join(lost).encode())

    def _write_note(self, edit: Edit) -> None:
        workspace, theme = self._workspace, edit.theme
        if buffer := workspace.buffer_of(theme):
            remember_offer(workspace, edit)
            buffer.write(edit.after.data)
            return
        # An editor may have opened it while the trash was written.
        if hold := workspace.note_hold(theme, ignore_open=self._options.ignore_open):
            raise HeldError(hold)
        outside = None if theme.is_private else workspace.places.recovery
        spare = SpareFolders(outside, workspace.trash_file(theme).parent)
        with nullcontext() if edit.cause == "text" else _remembering(workspace, edit, self._trashed):
            workspace.own_writes[theme.place] = edit.after.digest
            write_note(theme.file, edit.before.data, edit.after.data, spare, is_new_text=edit.cause in _NEW_TEXT)


def _lines(data: bytes) -> Iterator[bytes]:
    """One at a time, as a note may have hundreds of thousands."""
    return (line.removesuffix(b"\n") for line in BytesIO(data))


def _require_room(folder: Path, needed: int) -> None:
    usage = shutil.disk_usage(folder)
    # Some mounts report no size at all.
    if usage.total and usage.free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
