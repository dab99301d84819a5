"""Undoing a note's last pass. The originals come from the trash, and what leaves the note goes there."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from harnessd.commit.changeset import Changeset, Edit
from harnessd.commit.checks import open_to_change
from harnessd.commit.history import PassRecord, Piece, Step, history
from harnessd.commit.revision import revise
from harnessd.errors import HarnessError, counted
from harnessd.note.model import digest_of
from harnessd.note.pastes import is_link_to
from harnessd.note.splice import remove_blocks
from harnessd.operations.prune import undone_mark
from harnessd.operations.reversal import hash_of, reverse
from harnessd.operations.undo_change import undone_records
from harnessd.trash.index import Index
from harnessd.trash.store import records_in
from harnessd.tree.hold import held_if_malformed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

_NAMES_SHOWN = 5


def prepare_undo(workspace: Workspace, tree: Tree, theme: Theme | None, options: RunOptions) -> Changeset:
    """With no theme, the last pass of the whole root."""
    records = history(workspace.state.store).all()
    passes = [(records[each.key], each) for each in tree.themes.values() if each.key in records]
    passes.sort(key=lambda found: -found[0].at)
    last = next(((record, each) for record, each in passes if theme is None or each.path == theme.path), None)
    if last and last[0].steps:
        return _prepare(workspace, open_to_change(workspace, tree, last[1], options), last[0], options)
    others = [each.name for record, each in passes if record.steps and theme is None][:_NAMES_SHOWN]
    remarks = [f"Name a theme to undo its own last filing: {', '.join(others)}."] if others else []
    return Changeset((), f"Nothing is left to undo{f' in {theme.name}' if theme else ''}.", remarks=tuple(remarks))


def _prepare(workspace: Workspace, opened: ThemeNote, record: PassRecord, options: RunOptions) -> Changeset:
    theme, note = opened.theme, opened.note
    pieces = [piece for step in record.steps for hunk in step.hunks for piece in hunk.pieces]
    originals = _originals(workspace, opened, pieces)
    restored = {*record.restored, *(each.hash for each in (*note.blocks, *note.items) if record.is_offered)}
    originals = {digest: text for digest, text in originals.items() if hash_of(text) not in restored}
    pieces = [piece for piece in pieces if piece.digest in originals]
    if record.is_offered and not pieces:
        return Changeset((), f"Nothing is left to undo in {theme.name}.")
    recalls, remarks = _recall_transfers(workspace, opened, pieces, originals, options)
    removed: list[str] = []
    edited = displaced = 0
    with held_if_malformed():
        for step in reversed(record.steps):
            reversal = reverse(note, step, originals, workspace.titles_of(theme))
            note, edited, displaced = reversal.note, edited + reversal.edited, displaced + reversal.displaced
            removed += reversal.removed
    if edited:
        remarks.append(
            f"Not removed, as edited or deleted since: {counted(edited, 'entry', 'entries')} of that filing."
        )
    if displaced:
        remarks.append(f"Put in Incoming, as their place is gone: {counted(displaced, 'item')}.")
    if note.digest == opened.note.digest:
        return Changeset((), f"Nothing is left to undo in {theme.name}.", remarks=tuple(remarks))
    index = Index(opened.tree, workspace.trash_folders(opened.tree), workspace.caches["trash"])
    undone = undone_records(workspace.stamp(), removed, index.latest_with_words(theme, originals.values()))
    mark = "" if any(piece.is_block for piece in pieces) else undone_mark(note)
    edit = Edit(theme, "undo", opened.note, note, undone, Step(note.digest, ()), prune_mark=mark)
    back = Counter(block.hash for block in note.blocks) - Counter(block.hash for block in opened.note.blocks)
    staying = f" Back in Incoming, for you to edit or place: {counted(back.total(), 'draft')}." if back else ""
    return Changeset((edit, *recalls), f"{theme.name}: its last filing is undone.{staying}", remarks=tuple(remarks))


def _originals(workspace: Workspace, opened: ThemeNote, pieces: Iterable[Piece]) -> dict[str, str]:
    theme, wanted, found = opened.theme, {piece.digest for piece in pieces}, {}
    # In any trash: the theme's tier may have changed since, and a block for a private theme is in that one's.
    for _, _, record in records_in(workspace.trash_folders(opened.tree)):
        if (digest := digest_of(record.data)) in wanted:
            found[digest] = record.data.decode()
        if len(found) == len(wanted):
            break
    if absent := wanted - found.keys():
        problem = f"The trash no longer holds {counted(len(absent), 'original')} of the last filing in {theme.name}."
        raise HarnessError(problem, "It cannot be undone, and nothing was changed.")
    return found


def _recall_transfers(
    workspace: Workspace, source: ThemeNote, pieces: list[Piece], originals: dict[str, str], options: RunOptions
) -> tuple[list[Edit], list[str]]:
    """Takes out of `originals` the blocks that their target has filed since."""
    edits, remarks = [], []
    for key in dict.fromkeys(piece.sent_to for piece in pieces if piece.sent_to):
        sent = {hash_of(originals[piece.digest]): piece.digest for piece in pieces if piece.sent_to == key}
        theme = source.tree.find(key)
        if theme and workspace.buffer_of(source.theme):
            # Should the editor drop these edits, the blocks would be in neither note.
            remarks.append(f"What was sent to {theme.name} stays there too.")
            continue
        target = open_to_change(workspace, source.tree, theme, options) if theme else None
        name = theme.name if theme else "their theme"
        there = {block.hash: block for block in (target.note.blocks if target else ()) if block.hash in sent}
        # The link to a document's original was given another path on its way.
        labels = {originals[digest].partition("](")[0]: hashed for hashed, digest in sent.items()}
        for link, document in pairwise(target.note.blocks if target else ()):
            if is_link_to(link, document) and (hashed := labels.get(link.text.partition("](")[0])):
                there[hashed] = link
        if gone := sent.keys() - there.keys():
            remarks.append(f"Not brought back, as no longer in the Incoming of {name}: {counted(len(gone), 'draft')}.")
            for block in gone:
                del originals[sent[block]]
        if target is None:
            continue
        # A block that the target had of its own stays there too.
        known = workspace.state.note(target.key).blocks
        blocks = [
            block
            for block in there.values()
            if (memory := known.get(block.hash)) and (memory.came_by_transfer or memory.undone)
        ]
        splices = remove_blocks(target.note, blocks)
        if blocks and (revision := revise(target.note, splices, dict.fromkeys(blocks, "undone"), workspace.titles)):
            edits.append(revision.edit(target.theme, "undo", workspace.stamp()))
    return edits, remarks
