"""Committing one checked plan, along with the blocks on their way to other themes."""

import secrets
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from harnessd.commit.changeset import Diff
from harnessd.commit.commit import Desk, at_desk
from harnessd.commit.history import record_step, step_of
from harnessd.commit.revision import Revision, revise
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.distill.transfers import Transfers, prepare_transfers
from harnessd.note.model import Block, Note, Passage
from harnessd.note.splice import remove_blocks
from harnessd.plan.edits import splices_for
from harnessd.plan.schema import Plan
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.workspace import Proposal, RunOptions, ThemeNote, Workspace

_ATTEMPTS = 3


class Filing:
    """One pass's commits. In a dry run they are only imagined, and nothing is remembered."""

    def __init__(self, workspace: Workspace, options: RunOptions, outcome: Outcome, circumstances: str) -> None:
        self._workspace = workspace
        self._options = options
        self._outcome = outcome
        self._circumstances = circumstances
        self._token = secrets.token_hex(8)
        # Blocks that the pass has not seen, made by two others coming together.
        self.merged: list[Block] = []
        self.deferred: Hold | None = None

    def leave(self, opened: ThemeNote, blocks: Iterable[Block], reason: str) -> None:
        self._leave_each(opened, dict.fromkeys(blocks, reason))

    def _leave_each(self, opened: ThemeNote, reasons: Mapping[Block, str]) -> None:
        for block, reason in reasons.items():
            why = _shortened(reason, 200).rstrip(".") or "the engine gave no reason"
            self._outcome.remarks.append(f"“{_shortened(block.text, 40)}” stays: {why}.")
        if not self._options.dry_run:
            Memory(self._workspace, opened.key).stay((block.hash for block in reasons), self._circumstances)

    def accept(self, opened: ThemeNote, proposal: Proposal) -> None:
        """What needs no write is remembered at once, so that no hold or crash makes it cost a second call."""
        batch, plan = proposal.batch, proposal.plan
        self._leave_each(opened, {batch.blocks[stay.block]: stay.reason for stay in plan.stays})
        if self._options.dry_run:
            return
        memory = Memory(self._workspace, opened.key)
        routes = _routes_of(proposal)
        for name in set(routes.values()):
            memory.bound_for((block.hash for block, theme in routes.items() if theme == name), name)
        if any(batch.blocks[block].in_paste for block in plan.leaving()):
            memory.pasted([block for block in opened.note.blocks if block.in_paste])

    def commit(self, opened: ThemeNote, proposal: Proposal | None, *, as_read: bool = False) -> ThemeNote:
        """Returns the note as it then is. With `as_read`, any change to it since `opened` stops the commit."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with at_desk(self._workspace, opened.tree, self._options) as desk:
                    return self._attempt(desk, opened, proposal, as_read)
            except HeldError as error:
                # Both may be a matter of milliseconds: a save, or a program that reads the note.
                if attempt == _ATTEMPTS or error.hold.reason not in ("changed", "open-in-editor"):
                    raise
        raise AssertionError

    def _attempt(self, desk: Desk, read: ThemeNote, proposal: Proposal | None, as_read: bool) -> ThemeNote:
        workspace = self._workspace
        opened = read if self._options.dry_run else workspace.open(read.tree, read.theme)
        was_withdrawn = opened.theme.is_ignored or (opened.theme.header.mode and not self._options.explicitly)
        if was_withdrawn or (as_read and opened.note.digest != read.note.digest):
            raise changed(opened.theme.file)
        if proposal is not None:
            batch = proposal.batch.rebound(proposal.plan, opened.note)
            if batch is None:
                raise changed(opened.theme.file)
            proposal = replace(proposal, batch=batch)
        removed = _removals(proposal)
        known = workspace.state.note(opened.key).blocks
        routes = {block: known[block.hash].sent_to for block in opened.note.blocks if block.hash in known}
        routes |= _routes_of(proposal)
        barred = {facts.hash for facts in opened.theme.facts.blocks if facts.secret}
        routes = {
            block: name for block, name in routes.items() if name and block not in removed and block.hash not in barred
        }
        transfers = prepare_transfers(workspace, desk, opened, routes, known)
        self.deferred = transfers.deferred or self.deferred
        self.leave(opened, transfers.refused, "the theme it is meant for no longer takes it")
        removed |= {block: f"to {name}" for block, name in transfers.leaving.items()}
        if not removed:
            return opened
        plan = replace(proposal.plan, transfers=()) if proposal else Plan()
        blocks = [passage for passage in removed if isinstance(passage, Block)]
        splices = [*(splices_for(plan, proposal.batch) if proposal else ()), *remove_blocks(opened.note, blocks)]
        revision = revise(opened.note, splices, removed, workspace.titles)
        if revision is None:
            self.leave(opened, blocks, "filing it would change the note's structure")
            return opened
        if self._options.dry_run:
            for write in transfers.writes:
                self._outcome.add_diff(Diff(write.theme.path, write.old.decode(), write.new.decode()))
            self._outcome.add_diff(Diff(opened.theme.path, opened.note.text, revision.after.text))
        else:
            self._write(desk, opened, revision, transfers, proposal.stamp if proposal else workspace.stamp())
        self._count(plan, transfers, opened.note, revision.after)
        return opened._replace(note=revision.after)

    def _write(self, desk: Desk, opened: ThemeNote, revision: Revision, transfers: Transfers, stamp: str) -> None:
        workspace, memory = self._workspace, Memory(self._workspace, opened.key)
        write = revision.write(opened.theme, stamp)
        desk.check(write)
        memory.sent((block.hash for block in transfers.leaving), stamp)
        for key, hashes in transfers.arriving.items():
            Memory(workspace, key).arriving(hashes)
        desk.commit([*transfers.writes, write])
        workspace.held_plans.pop(opened.key, None)
        memory.keep_only(revision.after, (passage.hash for passage in revision.removed))
        record_step(
            workspace.state.store, opened.key, self._token, workspace.clock.wall(), step_of(revision, transfers.leaving)
        )

    def _count(self, plan: Plan, transfers: Transfers, before: Note, after: Note) -> None:
        outcome = self._outcome
        outcome.count(plan)
        outcome.transfers.update(transfers.leaving.values())
        known = {block.hash for block in before.blocks}
        self.merged += [block for block in after.blocks if block.hash not in known]


def _routes_of(proposal: Proposal | None) -> dict[Block, str]:
    if proposal is None:
        return {}
    batch = proposal.batch
    return {batch.blocks[move.block]: batch.target_named(move.theme) or "" for move in proposal.plan.transfers}


def _removals(proposal: Proposal | None) -> dict[Passage, str]:
    if proposal is None:
        return {}
    batch, plan = proposal.batch, proposal.plan
    removed: dict[Passage, str] = {batch.items[item]: "replaced" for item in plan.changed()}
    removed |= {batch.blocks[block]: "filed" for block in (*plan.filed(), *(cover.block for cover in plan.covered))}
    return removed | {batch.blocks[block]: "noise" for block in plan.noise}


def _shortened(text: str, width: int) -> str:
    words = " ".join(text[: 5 * width].split())
    return words if len(words) <= width else f"{words[: width - 1]}…"
