"""Committing one checked plan, along with the blocks on their way to other themes."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from harnessd.commit.changeset import Changeset
from harnessd.commit.checks import Checks
from harnessd.commit.commit import commit
from harnessd.commit.revision import Product, Revision, links_of, revise
from harnessd.distill.drafts import is_barred
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.distill.parting import partings
from harnessd.distill.transfers import prepare_transfers
from harnessd.note.model import Block, Passage
from harnessd.note.splice import remove_blocks
from harnessd.note.tasks import ticked
from harnessd.note.titles import name_key
from harnessd.plan.edits import rendered_entry, splices_for
from harnessd.plan.schema import Plan
from harnessd.trash.format import Link, new_commit_id, reference_to
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.theme import Theme
from harnessd.workspace import Proposal, RunOptions, ThemeNote, Workspace

_ATTEMPTS = 3


def pass_links(
    revision: Revision, proposal: Proposal | None, sent: Mapping[Block, Theme], base: Link
) -> dict[Passage, Link]:
    """What history is to know of a pass. `base` names the commit when there is no plan."""
    base = Link(proposal.commit_id, engine=proposal.engine) if proposal else base
    filed = {proposal.batch.blocks[block] for block in proposal.plan.filed()} if proposal else set()
    known = {}
    for passage, kind in revision.removed.items():
        fate = "covered" if kind == "filed" and passage not in filed else kind
        known[passage] = replace(base, fate=fate if isinstance(passage, Block) else "")
    for block, target in sent.items():
        known[block] = replace(base, fate="transferred", to=target.key, became=(reference_to(block),))
    if proposal is None:
        return links_of(revision, [], known)
    batch, plan, products = proposal.batch, proposal.plan, []
    amended: dict[str, list[Passage]] = {item: [batch.items[item]] for item in plan.amended()}
    texts = {item: [batch.items[item].text, ticked(batch.items[item].text)] for item in amended}
    for done in plan.done:
        amended[done.item].append(batch.blocks[done.block])
    for entry in plan.entries:
        sources = [*(batch.blocks[block] for block in entry.blocks), *(batch.items[item] for item in entry.replaces)]
        if entry.append_to:
            amended[entry.append_to] += sources
            texts[entry.append_to].append(rendered_entry(entry, batch))
        else:
            products.append(Product(rendered_entry(entry, batch), sources))
    products += (Product("\n".join(texts[item]), sources) for item, sources in amended.items())
    for cover in (cover for cover in plan.covered if batch.blocks[cover.block] not in filed):
        # Not even the hash of a secret goes to the trash.
        items = () if cover.item in batch.secret_items else (reference_to(batch.items[cover.item]),)
        known[batch.blocks[cover.block]] = replace(base, fate="covered", became=items)
    return links_of(revision, products, known)


class Filing:
    """One pass's commits. In a dry run they are only imagined, and nothing is remembered."""

    # The note as the last attempt read it.
    _latest: ThemeNote

    def __init__(self, workspace: Workspace, options: RunOptions, outcome: Outcome, circumstances: str) -> None:
        self._workspace = workspace
        self._options = options
        self._outcome = outcome
        self._circumstances = circumstances
        self._token = new_commit_id()
        # Blocks that the pass has not seen, made by two others coming together, or by one being parted.
        self._unseen: list[Block] = []
        self.deferred: Hold | None = None
        # The engine that chose the themes for a source's blocks.
        self.router = ""
        # The target of each block that this pass sends away, by its hash. A dry run has no other memory.
        self._routes: dict[str, str] = {}
        # A paste stays as one, and is remarked on once.
        self._last_remark = ((0, 0), "")

    def memory(self, opened: ThemeNote) -> Memory:
        return Memory(self._workspace, opened.key, dry_run=self._options.dry_run)

    def leave(self, opened: ThemeNote, reasons: Mapping[Block, str], *, is_kept: bool = True) -> None:
        for block, reason in reasons.items():
            self._routes.pop(block.hash, None)
            if not block.in_paste or (block.paste_range, reason) != self._last_remark:
                self._outcome.remark(block.text, "stays", reason)
            self._last_remark = (block.paste_range, reason)
        self.memory(opened).stay((block.hash for block in reasons), self._circumstances)
        self.memory(opened).explain(reasons if is_kept else dict.fromkeys(reasons, ""))

    def route(self, opened: ThemeNote, targets: Mapping[Block, Theme]) -> None:
        """Many at once, as each call writes all that is remembered of the note."""
        routes = {block.hash: target.key for block, target in targets.items()}
        self._routes |= routes
        for key in set(routes.values()):
            self.memory(opened).bound_for((block for block in routes if routes[block] == key), key)

    def route_again(self, opened: ThemeNote, block: Block, key: str, sent_at: str) -> None:
        """It was delivered at that time, and is not delivered twice."""
        self._routes[block.hash] = key
        self.memory(opened).sent([block.hash], sent_at)

    def accept(self, opened: ThemeNote, proposal: Proposal) -> None:
        """What needs no write is remembered at once, so that no hold or crash makes it cost a second call."""
        batch, plan = proposal.batch, proposal.plan
        engine = self._workspace.settings.engines.get(proposal.engine)
        # What a model says of a private theme is kept nowhere.
        is_kept = not opened.theme.is_private or (engine is not None and engine.kind == "builtin")
        self.leave(opened, {batch.blocks[stay.block]: stay.reason for stay in plan.stays}, is_kept=is_kept)
        named = {batch.blocks[move.block]: name_key(batch.target_named(move.theme) or "") for move in plan.transfers}
        targets = opened.tree.targets
        self.route(opened, {block: targets[name] for block, name in named.items() if name in targets})
        if any(batch.blocks[block].in_paste for block in plan.leaving()):
            self.memory(opened).pasted([block for block in opened.note.blocks if block.in_paste])

    def part(self, opened: ThemeNote, blocks: Sequence[Block]) -> ThemeNote | None:
        """Sets apart the lines that go different ways, if there are any, and returns the note as it then is."""
        workspace, note = self._workspace, opened.note
        splices = partings(opened, blocks)
        if not splices or (revision := revise(note, splices, {}, workspace.titles_of(opened.theme))) is None:
            return None
        edit = replace(revision.edit(opened.theme, "pass", workspace.stamp()), pass_id=self._token)
        self._record(commit(workspace, opened.tree, Changeset((edit,)), self._options))
        self.memory(opened).parted(note, edit.after)
        return opened._replace(note=edit.after)

    def take_unseen(self) -> list[Block]:
        unseen, self._unseen = self._unseen, []
        return unseen

    def commit(self, opened: ThemeNote, proposal: Proposal | None, *, as_read: bool = False) -> ThemeNote:
        """Returns the note as it then is. With `as_read`, any change to it since `opened` stops the commit."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                changeset = commit(
                    self._workspace, opened.tree, partial(self._changeset, opened, proposal, as_read), self._options
                )
                break
            except HeldError as error:
                # Both may be a matter of milliseconds: a save, or a program that reads the note.
                if attempt == _ATTEMPTS or error.hold.reason not in ("changed", "open-in-editor"):
                    raise
        if not changeset.changes:
            return self._latest
        edit, outcome = changeset.edits[-1], self._outcome
        outcome.count(proposal.plan if proposal else Plan())
        outcome.transfers.update(record.kind[3:] for record in edit.records if record.kind.startswith("to "))
        self._record(changeset)
        before, after = ({block.hash for block in note.blocks} for note in (edit.before, edit.after))
        self._workspace.held_plans.pop(opened.key, None)
        self.memory(opened).keep_only(edit.after, before - after)
        # Or the former text would stay in memory beside the new.
        self._latest = self._latest._replace(note=edit.after)
        return self._latest

    def _record(self, changeset: Changeset) -> None:
        edit = changeset.edits[-1]
        before = {block.hash for block in edit.before.blocks}
        self._unseen += [block for block in edit.after.blocks if block.hash not in before]
        if self._options.dry_run:
            for diff in changeset.diffs:
                self._outcome.add_diff(diff)

    def _changeset(self, read: ThemeNote, proposal: Proposal | None, as_read: bool, checks: Checks) -> Changeset:
        """The plan, on the note as it is now. The targets of transfers are written first, and the note last."""
        workspace = self._workspace
        self._latest = opened = read if self._options.dry_run else workspace.open(read.tree, read.theme)
        note = opened.note
        was_withdrawn = opened.theme.is_ignored or (opened.theme.header.mode and not self._options.explicitly)
        if was_withdrawn or (as_read and note.digest != read.note.digest):
            raise changed(opened.theme.file)
        if proposal is not None:
            batch = proposal.batch.rebound(proposal.plan, note)
            if batch is None:
                raise changed(opened.theme.file)
            proposal = replace(proposal, batch=batch)
        removed = _removals(proposal)
        memory = self.memory(opened)
        memories = memory.blocks
        targets = {block: known.sent_to for block, known in memories.items()}
        # A stale save has put these back beside the entries that they became.
        twice = {block for block, known in memories.items() if known.came_back and not known.sent_to}
        removed = {block: "filed" for block in note.blocks if block.hash in twice} | removed
        routes = {block: self._routes.get(block.hash) or targets.get(block.hash) for block in note.blocks}
        wanted = {
            block: key for block, key in routes.items() if key and not (block in removed or is_barred(note, block))
        }
        transfers = prepare_transfers(workspace, checks, opened, wanted)
        self.deferred = transfers.deferred or self.deferred
        self.leave(opened, transfers.refused)
        removed |= {block: f"to {target.name}" for block, target in transfers.leaving.items()}
        if not removed:
            return Changeset()
        blocks = [passage for passage in removed if isinstance(passage, Block)]
        entries = splices_for(replace(proposal.plan, transfers=()), proposal.batch) if proposal else ()
        staying = proposal.batch.staying_lines(proposal.plan) if proposal else {}
        revision = revise(
            note, [*entries, *remove_blocks(note, blocks, staying)], removed, workspace.titles_of(opened.theme)
        )
        if revision is None:
            why = "filing it would change the note's structure. Move it yourself"
            self.leave(opened, dict.fromkeys(blocks, why))
            return Changeset()
        stamp = proposal.stamp if proposal else workspace.stamp()
        leaving = {block.hash: block.hash for block in transfers.leaving}
        memory.sent(leaving, stamp)
        arrivals = [memory.dated(arrival, leaving, opened.theme) for arrival in transfers.edits]
        links = pass_links(revision, proposal, transfers.leaving, Link(self._token, engine=self.router))
        revision = revision._replace(links=links)
        edit = revision.edit(opened.theme, "pass", stamp, {block: to.key for block, to in transfers.leaving.items()})
        return Changeset((*arrivals, replace(edit, pass_id=self._token)))


def _removals(proposal: Proposal | None) -> dict[Passage, str]:
    if proposal is None:
        return {}
    batch, plan = proposal.batch, proposal.plan
    removed: dict[Passage, str] = {batch.items[item]: "replaced" for item in plan.changed()}
    removed |= {batch.blocks[block]: "filed" for block in (*plan.filed(), *(cover.block for cover in plan.covered))}
    return removed | {batch.blocks[block]: "noise" for block in plan.noise}
