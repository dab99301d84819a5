"""What the state must know of an edit: before it is written, so that no crash or race hides it, and after."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from harnessd.commit.changeset import Edit
from harnessd.commit.history import PassRecord, history, record_step
from harnessd.commit.offers import forget_offers, hand_over
from harnessd.commit.stale import follow_edit, follow_offer, follow_saves
from harnessd.errors import StateError
from harnessd.state.records import NoteMemory
from harnessd.trash.format import Record
from harnessd.workspace import Workspace


@contextmanager
def remembering(workspace: Workspace, edit: Edit, trashed: Mapping[str, Sequence[Record]]) -> Iterator[None]:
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
