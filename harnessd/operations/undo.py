"""Undoing a note's last pass. The originals come from the trash, and what leaves the note goes there."""

from collections import Counter
from collections.abc import Iterable

from harnessd.commit.changeset import Change, diffs_of, open_to_change
from harnessd.commit.commit import Write, at_desk
from harnessd.commit.history import PassRecord, Piece, history
from harnessd.commit.revision import revise
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import counted
from harnessd.errors import HarnessError
from harnessd.note.model import MalformedError, digest_of
from harnessd.note.splice import remove_blocks
from harnessd.note.titles import name_key
from harnessd.operations.prune import spare_from_schedule
from harnessd.operations.reversal import hash_of, reverse
from harnessd.trash.format import Record, read_records
from harnessd.trash.store import read_trash
from harnessd.tree.hold import HeldError, malformed_hold
from harnessd.tree.layout import TRASH_FILE
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

_NAMES_SHOWN = 5


def prepare_undo(workspace: Workspace, tree: Tree, theme: Theme | None, options: RunOptions) -> Change:
    """With no theme, the last pass of the whole root."""
    records = history(workspace.state.store).all()
    passes = [(records[key], each) for each in tree.themes.values() if (key := each.key) in records]
    passes.sort(key=lambda found: -found[0].at)
    last = next(((record, each) for record, each in passes if theme is None or each.path == theme.path), None)
    if last and last[0].steps:
        return _prepare(workspace, open_to_change(workspace, tree, last[1], options), last[0], options)
    others = [each.name for record, each in passes if record.steps and theme is None][:_NAMES_SHOWN]
    remarks = [f"Name a theme to undo its own last pass: {', '.join(others)}."] if others else []
    return Change(f"Nothing is left to undo{f' in {theme.name}' if theme else ''}.", remarks=remarks)


def _prepare(workspace: Workspace, opened: ThemeNote, record: PassRecord, options: RunOptions) -> Change:
    theme, note = opened.theme, opened.note
    pieces = [piece for step in record.steps for hunk in step.hunks for piece in hunk.pieces]
    originals = _originals(workspace, theme, pieces)
    recalls, remarks = _recall_transfers(workspace, opened, pieces, originals, options)
    removed: list[str] = []
    edited = displaced = 0
    try:
        for step in reversed(record.steps):
            reversal = reverse(note, step, originals, workspace.titles)
            note, edited, displaced = reversal.note, edited + reversal.edited, displaced + reversal.displaced
            removed += reversal.removed
    except MalformedError as error:
        raise HeldError(malformed_hold(error)) from None
    if edited:
        remarks.append(f"Not removed, as edited or deleted since: {counted(edited, 'entry', 'entries')} of that pass.")
    if displaced:
        remarks.append(f"Put in Incoming, as their place is gone: {counted(displaced, 'item')}.")
    if note.digest == opened.note.digest:
        return Change(f"Nothing is left to undo in {theme.name}.", remarks=remarks)
    undone = [Record(workspace.stamp(), "undone", text.encode()) for text in removed]
    writes = [Write(theme, opened.note.data, note.data, undone), *recalls]
    back = Counter(block.hash for block in note.blocks) - Counter(block.hash for block in opened.note.blocks)

    def commit() -> None:
        with workspace.note_lock(theme), at_desk(workspace, opened.tree, options) as desk:
            for write in writes:
                desk.check(write)
            # First, so that the daemon never sees the blocks without it.
            Memory(workspace, opened.key).undone(back)
            if not any(piece.is_block for piece in pieces):
                spare_from_schedule(workspace, opened.key, note.digest)
            desk.commit(writes)
            history(workspace.state.store).put(opened.key, PassRecord("", workspace.clock.wall(), ()))

    staying = f" Back in Incoming, until edited or `distill --retry`: {counted(back.total(), 'block')}." if back else ""
    return Change(f"{theme.name}: its last pass is undone.{staying}", diffs_of(writes), remarks=remarks, commit=commit)


def _originals(workspace: Workspace, theme: Theme, pieces: Iterable[Piece]) -> dict[str, str]:
    wanted, found = {piece.digest for piece in pieces}, {}
    # The theme's tier may have changed since.
    for holder in (theme.folder, workspace.path):
        for _, record in read_records(read_trash(workspace.layout.trash_folder(holder) / TRASH_FILE) or b""):
            if (digest := digest_of(record.data)) in wanted:
                found[digest] = record.data.decode()
    if absent := wanted - found.keys():
        problem = f"The trash no longer holds {counted(len(absent), 'original')} of the last pass of {theme.name}."
        raise HarnessError(problem, "It cannot be undone, and nothing was changed.")
    return found


def _recall_transfers(
    workspace: Workspace, source: ThemeNote, pieces: list[Piece], originals: dict[str, str], options: RunOptions
) -> tuple[list[Write], list[str]]:
    """Takes out of `originals` the blocks that their target has filed since."""
    writes, remarks = [], []
    for name in dict.fromkeys(piece.sent_to for piece in pieces if piece.sent_to):
        sent = {hash_of(originals[piece.digest]): piece.digest for piece in pieces if piece.sent_to == name}
        themes = [theme for theme in source.tree.themes.values() if name_key(theme.name) == name_key(name)]
        target = open_to_change(workspace, source.tree, themes[0], options) if len(themes) == 1 else None
        there = {block.hash: block for block in (target.note.blocks if target else ()) if block.hash in sent}
        if gone := sent.keys() - there.keys():
            remarks.append(f"Not brought back, as no longer in the Incoming of {name}: {counted(len(gone), 'block')}.")
            for block in gone:
                del originals[sent[block]]
        if target is None:
            continue
        # A block that the target had of its own stays there too.
        known = workspace.state.note(target.key).blocks
        blocks = [
            block for key, block in there.items() if key in known and (known[key].came_by_transfer or known[key].undone)
        ]
        splices = remove_blocks(target.note, blocks)
        if blocks and (revision := revise(target.note, splices, dict.fromkeys(blocks, "undone"), workspace.titles)):
            writes.append(revision.write(target.theme, workspace.stamp()))
    return writes, remarks
