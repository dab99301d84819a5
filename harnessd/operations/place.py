"""Putting a waiting block, or a change that was filed wrongly, where the person says. No engine is asked."""

import os
import shlex
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from harnessd.commit.changeset import Changeset, Edit
from harnessd.commit.checks import open_to_change
from harnessd.commit.history import Step
from harnessd.commit.revision import Product, Revision, links_of, revise
from harnessd.distill.filing import pass_links
from harnessd.distill.memory import Memory
from harnessd.distill.parting import under_private_name
from harnessd.distill.transfers import why_it_would_break
from harnessd.engines.builtin.jotting import as_task
from harnessd.errors import HarnessError, UsageError
from harnessd.note.addresses import address_among, read_address
from harnessd.note.append import with_capture
from harnessd.note.links import as_link, links_in
from harnessd.note.markdown import RULER
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import SECTIONS, Block, Item, Note, Passage
from harnessd.note.names import spoken_key
from harnessd.note.pastes import as_drafts, is_document, is_link_to
from harnessd.note.splice import Splice, remove_blocks
from harnessd.note.tasks import task_of, with_plain_bullets
from harnessd.operations.undo import Undo
from harnessd.plan.batch import Batch
from harnessd.plan.edits import Placement, rearranged, splices_for
from harnessd.plan.render import own_words, render_entry, structure_problem
from harnessd.plan.schema import PROTOCOL, Entry, Plan, Request, RequestBlock
from harnessd.reports.trail import Found, Undoing, fate_of
from harnessd.reports.waiting import WaitingBlock, block_named, why_barred
from harnessd.trash.format import Link, new_commit_id, reference_to
from harnessd.trash.store import records_in
from harnessd.tree.hold import changed, held_if_malformed
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Proposal, RunOptions, ThemeNote, Workspace

# How alike a mistyped address and a theme's name are.
_MISTYPED = 0.7


def prepare_place(workspace: Workspace, tree: Tree, name: str, target: str, options: RunOptions) -> Changeset:
    """`name` is the id of a block in Incoming, or of a change."""
    placing = _Placing(workspace, tree, _read_target(tree, target), options)
    if (waiting := block_named(tree, name)) is None:
        return placing.change(name)
    theme, hashes, number = waiting
    opened = open_to_change(workspace, tree, theme, options)
    twins = [draft for draft in as_drafts(opened.note.blocks) if tuple(block.hash for block in draft) == hashes]
    if number >= len(twins):
        raise changed(theme.file)
    return placing.blocks(opened, twins[number])


def targets_for(theme: Theme, block: WaitingBlock) -> list[str]:
    """What to offer for a block that waits in that note, the likeliest first. A source has no sections."""
    targets = (*block.suggestions, *(() if theme.is_source else SECTIONS), "noise")
    return list(dict.fromkeys(targets)) if block.placeable else []


def _read_target(tree: Tree, word: str) -> Theme | str:
    if word.startswith("@") and word[1:].strip():
        return tree.one(word[1:])
    if word.lower() == "trash":
        return "noise"
    if word.lower() not in (*SECTIONS, "noise"):
        raise UsageError(f"'{word}' is not a place for a draft.", "Give actions, context, ideas, noise or @theme.")
    return word.lower()


class _CannotPlaceError(HarnessError):
    def __init__(self, why: str) -> None:
        super().__init__(f"It cannot be placed there: {why.rstrip('.')}.", "Nothing was changed.")


class _Placing:
    def __init__(self, workspace: Workspace, tree: Tree, target: Theme | str, options: RunOptions) -> None:
        self._workspace = workspace
        self._tree = tree
        self._target = target
        self._options = options

    def change(self, name: str) -> Changeset:
        """From wherever it has got to, if it was transferred."""
        undo = Undo(self._workspace, self._tree, self._options)
        try:
            row = undo.trail.named(name)
        except UsageError:
            remedy = "`harnessd waiting` and `harnessd history` list them. A draft's ID changes when it is edited."
            raise UsageError(f"There is no waiting draft or change '{name}'.", remedy) from None
        if undo.trail.is_undone(row) and (since := undo.trail.since_undone(row)):
            if isinstance(since, Found):
                return self._found(undo, since)
            row = since
        undoing = undo.trail.undoing(row)
        while undoing.then:
            undoing = undoing.then
        if undoing.waiting:
            return self._found(undo, undoing.waiting)
        theme, row, target = undoing.theme, undoing.row, self._target
        if fate_of(row) not in ("filed", "covered", "noise"):
            raise _CannotPlaceError("it is an item of the note, and no draft. `undo --change` puts it back")
        if target == fate_of(row) or (isinstance(target, Theme) and target.key == theme.key):
            return Changeset((), "It is there already.")
        if isinstance(target, str) and target in SECTIONS and undoing.entries and all(map(fate_of, undoing.rows)):
            return self._entries(ThemeNote(self._tree, theme, undo.note_of(theme)), undoing.entries, target)
        return self._redone(undo, undoing)

    def _found(self, undo: Undo, found: Found) -> Changeset:
        if not isinstance(found.passage, Block):
            raise _CannotPlaceError("it is an item of the note, and no draft")
        note = undo.note_of(found.theme)
        draft = next((draft for draft in as_drafts(note.blocks) if found.passage in draft), [found.passage])
        return self.blocks(ThemeNote(self._tree, found.theme, note), draft)

    def _redone(self, undo: Undo, undoing: Undoing) -> Changeset:
        """The change is undone and its draft is placed, in one write."""
        theme, blocks = undoing.theme, undo.reverse(undoing)[undoing.row]
        note = undo.note_of(theme)
        blocks = [block for block in note.blocks if block.start in {each.start for each in blocks}]
        if not blocks:
            raise _CannotPlaceError("it would run into the draft above it. Use `undo --change`")
        placed = self.blocks(ThemeNote(self._tree, theme, note), blocks, undoing.row.at[:10])
        (undone,), (*others, last) = undo.edits(), placed.edits
        edit = replace(
            undone,
            after=last.after,
            placed=last.placed,
            records=undone.records + last.records,
            step=Step(last.after.digest, ()),
        )
        return replace(placed, changes=(*others, edit), remarks=(*undo.remarks, *placed.remarks))

    def blocks(self, opened: ThemeNote, blocks: list[Block], written: str = "") -> Changeset:
        """`written` is the day of a draft that the state no longer knows."""
        theme, note, target = opened.theme, opened.note, self._target
        if why := next(filter(None, (why_barred(note, block) for block in blocks)), None):
            raise HarnessError(why, "Nothing was changed.")
        if any(lead in blocks and block not in blocks for block, lead in under_private_name(opened).items()):
            raise HarnessError(
                "Only this name keeps the drafts under it private, so it stays.",
                "Place those first, or write it as @ and the theme's name to send them all.",
            )
        if isinstance(target, Theme):
            return self._transfer(opened, blocks, target)
        if target == "noise":
            revision = self._revised(opened, remove_blocks(note, blocks), dict.fromkeys(blocks, "noise"))
            links = pass_links(revision, None, {}, Link(new_commit_id()))
            return Changeset((self._edit(theme, revision, links),), f"{theme.name}: it is in the trash, as noise.")
        if theme.is_source:
            raise _CannotPlaceError(f"{theme.path} has no sections. Give a theme, as @name")
        proposal = self._proposal(opened, blocks, target, written)
        splices = [*splices_for(proposal.plan, proposal.batch), *remove_blocks(note, blocks)]
        revision = self._revised(opened, splices, dict.fromkeys(blocks, "filed"))
        edit = self._edit(theme, revision, pass_links(revision, proposal, {}, Link()))
        return Changeset((edit,), f"{theme.name}: it is now in {target.capitalize()}.")

    def _proposal(self, opened: ThemeNote, blocks: list[Block], section: str, written: str) -> Proposal:
        """The plan that an engine would have given, so that the entries are laid out and dated alike."""
        workspace, name = self._workspace, opened.theme.name
        named = {f"b{number}": block for number, block in enumerate(blocks, 1)}
        known, asked, entries = workspace.state.note(opened.key).blocks, [], []
        for key, block in named.items():
            seen = known[block.hash].written or known[block.hash].seen if block.hash in known else ""
            asked.append(RequestBlock(key, seen or written or workspace.clock.today(), block.text))
        keys = {block: key for key, block in named.items()}
        for draft in as_drafts(blocks):
            text = _text_of(draft)
            address = address_among(text, [name, *opened.theme.header.aliases])
            worded = _worded_for(section, (address and address.rest) or text)
            entries.append(Entry(section, worded, tuple(keys[block] for block in draft)))
        request = Request(
            protocol=PROTOCOL, task="distill", theme=name, rules="", themes=(), items=(), blocks=tuple(asked)
        )
        batch = Batch(opened.note, request, named, {}, {}, relative_dates=workspace.settings.relative_dates)
        return Proposal(batch, Plan(tuple(entries)), workspace.stamp())

    def _entries(self, opened: ThemeNote, entries: Sequence[Passage], section: str) -> Changeset:
        """They keep the wording that they were given."""
        theme, note = opened.theme, opened.note
        items = [entry for entry in entries if isinstance(entry, Item) and entry.section != section]
        if not items:
            return Changeset((), "It is there already.")
        if any(note.secrets.within(item.start, item.end) for item in items):
            raise _CannotPlaceError("it seems to hold a secret, which is never put in the trash")
        products = [Product(render_entry(section, _worded_for(section, item.text)), [item]) for item in items]
        splices = rearranged(note, items, [Placement(product.text, section, None, None) for product in products])
        revision = self._revised(opened, splices, dict.fromkeys(items, "replaced"))
        links = links_of(revision, products, dict.fromkeys(items, Link(new_commit_id(), "moved")))
        return Changeset((self._edit(theme, revision, links),), f"{theme.name}: it is now in {section.capitalize()}.")

    def _transfer(self, source: ThemeNote, blocks: list[Block], theme: Theme) -> Changeset:
        if theme.key == source.key:
            return Changeset((), "It is there already.")
        target = open_to_change(self._workspace, self._tree, theme, self._options)
        if why := self._why_refused(source, blocks, target):
            raise _CannotPlaceError(why)
        grown, known = target.note, dict[Passage, Link]()
        link = Link(new_commit_id(), "transferred", to=target.key)
        arriving, remarks = dict[str, str](), []
        for draft in as_drafts(blocks):
            count, text = len(grown.blocks), self._as_sent(source, draft, target.theme)
            with held_if_malformed():
                grown, _ = with_capture(grown, text, self._workspace.titles)
            arrived = grown.blocks[count:]
            named = (*arrived[:1], *arrived[1:][-1:]) if len(draft) > 1 else arrived
            known |= dict.fromkeys(draft, replace(link, became=tuple(map(reference_to, named))))
            arriving |= {block.hash: draft[0].hash for block in arrived}
            if _has_original(draft) and target.theme.tier != source.theme.tier:
                remarks.append(f"Its original stays beside {source.theme.path}, which is less private. Move it too.")
        if target.theme.is_private and self._is_in_shared_trash(source.theme, blocks):
            remedy = (
                f"`harnessd trash empty {shlex.quote(source.theme.name)}` deletes it, with that note's other history"
            )
            remarks.append(f"The shared trash still has its copy: {remedy}.")
        removed: dict[Passage, str] = dict.fromkeys(known, f"to {target.theme.name}")
        revision = self._revised(source, remove_blocks(source.note, blocks), removed)
        revision = revision._replace(links=links_of(revision, [], known))
        edit = revision.edit(source.theme, "hand", self._workspace.stamp(), dict.fromkeys(blocks, target.key))
        arrival = Edit(target.theme, "transfer", target.note, grown)
        arrival = Memory(self._workspace, source.key).dated(arrival, arriving, source.theme)
        # An editor may have dropped the edits that went with an earlier delivery.
        is_there = self._workspace.buffer and _hashes(grown) == _hashes(target.note)
        result = f"{source.theme.name}: it has gone to the Incoming of {target.theme.name}."
        return Changeset((edit,) if is_there else (arrival, edit), result, remarks=tuple(remarks))

    def _is_in_shared_trash(self, theme: Theme, blocks: list[Block]) -> bool:
        """It is if it was jotted there, or has been filed before."""
        if theme.is_private:
            return False
        lines = [block.text.partition("\n")[0].encode() for block in blocks]
        records = records_in([self._workspace.trash_file(theme).parent])
        return any(line in record.data for _, _, record in records for line in lines)

    def _as_sent(self, source: ThemeNote, draft: list[Block], target: Theme) -> str:
        if not draft[-1].in_paste:
            return self._readdressed(draft[0], target)
        text = _text_of(draft)
        for link in links_in(draft[0].text)[:1] if _has_original(draft) else ():
            path = Path(os.path.relpath(source.theme.folder / link.target, target.folder)).as_posix()
            text = text[: link.start] + as_link(path) + text[link.end :]
        # The ruler that ends it here must end it there, or it would take in the next jotting.
        below = source.note.text[draft[-1].end :].lstrip().partition("\n")[0].rstrip()
        return f"{text}\n\n---" if RULER.match(below) else text

    def _why_refused(self, source: ThemeNote, blocks: list[Block], target: ThemeNote) -> str | None:
        name = target.theme.name
        if not target.theme.takes_blocks:
            return f"{name} is archived, has no Incoming title, or is no theme"
        if target.note.blocks and target.note.blocks[-1].unclosed:
            return f"{name} ends in a code block or a comment that is never closed. Close it"
        # A document's own links never led to this folder, and the one to its original is mended.
        documents = {block for draft in as_drafts(blocks) if any(map(is_document, draft[:2])) for block in draft}
        for block in blocks:
            owner = self._tree.owner_of(block.text, source.theme)
            if not is_at_least(target.theme.tier, owner.tier):
                return f"it belongs to {owner.name}, which is more private than {name}. Move it yourself if you mean to"
            if block not in documents and (why := why_it_would_break(self._workspace, block, source, target)):
                return why
        return None

    def _readdressed(self, block: Block, target: Theme) -> str:
        """Without an address that would keep it waiting there: another theme's, or a mistyped one."""
        if [theme.key for theme in self._tree.addressees(block.text)] == [target.key]:
            return block.text
        address = address_among(block.text, [theme.name for theme in self._tree.without_sources])
        if address is None and (typed := read_address(block.text)):
            is_mistyped = SequenceMatcher(None, spoken_key(typed.theme), spoken_key(target.name)).ratio() >= _MISTYPED
            address = typed if is_mistyped else None
        return address.rest if address and address.rest.strip() else block.text

    def _revised(self, opened: ThemeNote, splices: list[Splice], removed: dict[Passage, str]) -> Revision:
        if (revision := revise(opened.note, splices, removed, self._workspace.titles_of(opened.theme))) is None:
            raise _CannotPlaceError("that would change the note's structure. Move it yourself")
        return revision

    def _edit(self, theme: Theme, revision: Revision, links: dict[Passage, Link]) -> Edit:
        edit = revision._replace(links=links).edit(theme, "hand", self._workspace.stamp())
        made = {reference for link in links.values() for reference in link.became}
        return replace(edit, placed=tuple(item for item in revision.after.items if reference_to(item) in made))


def _text_of(draft: list[Block]) -> str:
    gaps = ("\n" if above.end == below.start else "\n\n" for above, below in pairwise(draft))
    return "".join(gap + block.text for gap, block in zip(["", *gaps], draft, strict=True))


def _has_original(draft: list[Block]) -> bool:
    return len(draft) > 1 and is_link_to(draft[0], draft[1])


def _hashes(note: Note) -> set[str]:
    return {block.hash for block in note.blocks}


def _worded_for(section: str, text: str) -> str:
    """With a checkbox only in Actions, and without a mark such as `todo:` that names a section."""
    text = with_plain_bullets(text)
    if (mark := read_mark(text)) and not mark.is_kept:
        text = mark.rest
    text, task = own_words(text), task_of(text)
    if section == "actions":
        text = as_task(text)
    elif task and task.is_open:
        text = read_opening(text).bullet + text[task.words_start :]
    if problem := structure_problem(render_entry(section, text)):
        raise _CannotPlaceError(f"it {problem}. Move it yourself")
    return text
