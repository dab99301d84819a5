"""Undoing a note's last pass, or one change. The originals come from the trash, and what leaves the note goes there."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import dedent
from typing import TypeVar

from harnessd.commit.changeset import Changeset, Edit
from harnessd.commit.checks import open_to_change
from harnessd.commit.history import PassRecord, Piece, Step, history
from harnessd.commit.revision import revise
from harnessd.errors import HarnessError, counted
from harnessd.note.append import with_capture
from harnessd.note.blocks import read_incoming
from harnessd.note.model import Block, Item, Note, Passage, digest_of
from harnessd.note.parse import parse_note
from harnessd.note.pastes import as_drafts, is_link_to
from harnessd.note.splice import Splice, apply_splices, remove_blocks
from harnessd.operations.prune import undone_mark
from harnessd.operations.reversal import hash_of, reverse
from harnessd.plan.edits import Placement, rearranged
from harnessd.reports.trail import CannotUndoError, Passages, Trail, Undoing
from harnessd.trash.format import Link, Record, Reference, heading_hash, new_commit_id
from harnessd.trash.index import Index, Row
from harnessd.trash.store import records_in
from harnessd.tree.hold import held_if_malformed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

_NAMES_SHOWN = 5
P = TypeVar("P", bound=Passage)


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
    undone = _undone_records(workspace.stamp(), removed, index.latest_with_words(theme, originals.values()))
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


def prepare_undo_change(workspace: Workspace, tree: Tree, change_id: str, options: RunOptions) -> Changeset:
    """However old it is, its entries go to the trash, and what they were made of comes back."""
    undo = Undo(workspace, tree, options)
    row = undo.trail.named(change_id)
    undoing = undo.trail.undoing(row)
    back = undo.reverse(undoing)
    staying = f" Back in Incoming, for you to edit or place: {counted(len(back), 'draft')}."
    result = f"{undoing.theme.name}: change {row.id} is undone.{staying if back else ''}"
    return Changeset(tuple(undo.edits()), result, remarks=tuple(undo.remarks))


def _undone_records(stamp: str, removed: Sequence[str], restored: Iterable[Row]) -> tuple[Record, ...]:
    """For the texts that leave. The first says which changes are undone, and is empty if nothing leaves."""
    first, *others = [Record(stamp, "undone", text.encode()) for text in removed or [""]]
    return first._replace(link=Link(new_commit_id(), undoes=tuple(row.id for row in restored))), *others


@dataclass
class _Revised:
    theme: Theme
    before: Note
    now: Passages
    # The texts that have left it, and the records whose text has come back.
    removed: list[str] = field(default_factory=list)
    restored: list[Row] = field(default_factory=list)


class Undo:
    """The notes that one change has touched, as they are revised in memory."""

    def __init__(self, workspace: Workspace, tree: Tree, options: RunOptions) -> None:
        self._workspace = workspace
        self._tree = tree
        self._options = options
        self._notes: dict[str, _Revised] = {}
        self.trail = Trail(workspace, tree, lambda theme: self._opened(theme).now)
        self.remarks: list[str] = []

    def note_of(self, theme: Theme) -> Note:
        return self._opened(theme).now.note

    @held_if_malformed()
    def reverse(self, undoing: Undoing) -> dict[Row, list[Block]]:
        """Returns the blocks that each draft is, back in Incoming."""
        revised = self._opened(undoing.theme)
        if undoing.then:
            sent = self.reverse(undoing.then).get(undoing.then.row, [])
            self._remove_blocks(self._opened(undoing.then.theme), sent)
        elif undoing.waiting:
            target, arrived = self._opened(undoing.waiting.theme), undoing.waiting.passage
            pastes = as_drafts(target.now.note.blocks) if len(undoing.rows) > 1 else []
            self._remove_blocks(target, next((paste for paste in pastes if arrived in paste), [arrived]))
        entries = [entry for entry in undoing.entries if isinstance(entry, Item)]
        self._swap_items(revised, entries, [row for row in undoing.rows if _is_item(row)])
        self._remove_empty_headings(revised, {heading for row in undoing.rows for heading in row.link.headings})
        revised.restored += undoing.rows
        drafts = [row for row in undoing.rows if not _is_item(row)]
        if len(drafts) > 1 and (paste := self._bring_back_paste(revised, drafts)):
            return dict.fromkeys(drafts, paste)
        if len(drafts) > 1:
            self.remarks.append(f"{len(drafts)} drafts went into the same entry, so they all come back.")
        return {row: self._bring_back(revised, row) for row in drafts}

    def edits(self) -> list[Edit]:
        """The note that the change began in comes first."""
        edits, stamp = [], self._workspace.stamp()
        for revised in (each for each in self._notes.values() if each.removed or each.restored):
            records = _undone_records(stamp, revised.removed, revised.restored)
            after, restored = revised.now.note, tuple(hash_of(row.text) for row in revised.restored)
            mark = undone_mark(after) if revised.restored and all(map(_is_item, revised.restored)) else ""
            edit = Edit(revised.theme, "undo", revised.before, after, records, prune_mark=mark, restored=restored)
            edits.append(edit)
        return edits

    def _opened(self, theme: Theme) -> _Revised:
        if theme.key not in self._notes:
            _, theme, note = open_to_change(self._workspace, self._tree, theme, self._options)
            self._notes[theme.key] = _Revised(theme, note, Passages(note))
        return self._notes[theme.key]

    def _swap_items(self, revised: _Revised, entries: list[Item], former: list[Row]) -> None:
        note, placements = revised.now.note, []
        entries = _as_in(note.items, entries)
        for row in former:
            was = Reference.read(row.link.was)
            section = was.section or "context"
            parts = (part for part in note.parts if part.section == section and not part.is_rule)
            heading = next((part.heading for part in parts if heading_hash(part.heading) == was.heading), None)
            place = next((entry for entry in entries if (entry.section, entry.heading) == (section, heading)), None)
            is_indented = place is not None and place.is_list_entry and place.source.startswith(" ")
            placements.append(Placement(dedent(row.text) if is_indented else row.text, section, heading, place))
        if entries or placements:
            self._revise(revised, rearranged(note, entries, placements), entries)

    def _remove_empty_headings(self, revised: _Revised, hashes: set[str]) -> None:
        """Those that were made for the entries. No other title may follow at a deeper level."""
        note = revised.now.note
        pairs = zip(note.titles, note.titles[1:], strict=False)
        splices = [
            Splice(title.start, below.start, "")
            for title, below in pairs
            if not title.role and title.level >= max(3, below.level) and heading_hash(title.text) in hashes
            if len(note.text[title.start : below.start].strip().split("\n")) == 1
        ]
        if splices:
            revised.removed += (note.text[splice.start : splice.end].strip() for splice in splices)
            revised.now = Passages(
                parse_note(apply_splices(note.text, splices).encode(), self._workspace.titles_of(revised.theme))
            )

    def _bring_back_paste(self, revised: _Revised, rows: list[Row]) -> list[Block]:
        """In one piece, if they are one paste: block by block, rulers would come between them."""
        text, before = "\n\n".join(row.text for row in rows), revised.now.note
        if len(drafts := as_drafts(read_incoming(text, 0, 1).blocks)) != 1 or not drafts[0][-1].in_paste:
            return []
        revised.now = Passages(with_capture(before, f"{text}\n\n---", self._workspace.titles_of(revised.theme))[0])
        return list(revised.now.note.blocks[len(before.blocks) :])

    def _bring_back(self, revised: _Revised, row: Row) -> list[Block]:
        """A draft that was filed in part takes the place of what stayed of it."""
        stayed = list(filter(None, map(revised.now.unchanged, row.link.stayed)))
        if len(stayed) < len(row.link.stayed):
            self.remarks.append("The draft comes back whole, with the lines of it that were filed or edited later.")
        self._remove_blocks(revised, list(dict.fromkeys(stayed)))
        before, lines = revised.now.note, enumerate(row.text.split("\n"))
        text = "\n".join(line for number, line in lines if number not in row.link.furniture)
        revised.now = Passages(with_capture(before, text, self._workspace.titles_of(revised.theme))[0])
        return list(revised.now.note.blocks[len(before.blocks) :])

    def _remove_blocks(self, revised: _Revised, passages: Iterable[Passage]) -> None:
        note = revised.now.note
        if blocks := _as_in(note.blocks, passages):
            self._revise(revised, remove_blocks(note, blocks), blocks)

    def _revise(self, revised: _Revised, splices: list[Splice], leaving: Sequence[Passage]) -> None:
        note = revised.now.note
        if any(note.secrets.within(passage.start, passage.end) for passage in leaving):
            raise CannotUndoError("What it became seems to hold a secret, which is never put in the trash.")
        revision = revise(note, splices, dict.fromkeys(leaving, "undone"), self._workspace.titles_of(revised.theme))
        if revision is None:
            raise CannotUndoError("Undoing it would change the note's structure, so copy back what you need of it.")
        revised.removed += (passage.source for passage in leaving)
        revised.now = Passages(revision.after)


def _is_item(row: Row) -> bool:
    return Reference.read(row.link.was).section is not None


def _as_in(present: Sequence[P], passages: Iterable[Passage]) -> list[P]:
    """The same passages in a later form of their note, where an earlier step may have shifted them."""
    found: list[P] = []
    for passage in passages:
        alike = [each for each in present if each.hash == passage.hash and each not in found]
        found += sorted(alike, key=lambda each: abs(each.start - passage.start))[:1]
    return found
