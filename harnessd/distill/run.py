"""The distil pass: Incoming, batch by batch, to the sections where it belongs."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

from msgspec.structs import replace

from harnessd.commit.recover import recover
from harnessd.distill.drafts import Drafts
from harnessd.distill.filing import Filing
from harnessd.distill.gathering import Gathering
from harnessd.distill.halving import Halving
from harnessd.distill.kept_plans import keep_plan, next_kept
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.distill.parting import fate_by_address, under_private_name
from harnessd.distill.planner import Planner
from harnessd.distill.session import EngineSession
from harnessd.distill.transfers import target_check
from harnessd.engines.builtin.lessons import remember_guesses, remember_moves
from harnessd.engines.contract import EngineError
from harnessd.errors import StateError
from harnessd.note.model import Block
from harnessd.note.titles import name_key
from harnessd.plan.batch import Batch
from harnessd.plan.request import size_of
from harnessd.plan.schema import Plan
from harnessd.reports.note_status import Assessment, NoteStatus, assess, circumstances_of, failed_alone
from harnessd.tree.cache import signature_of
from harnessd.tree.hold import changed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Proposal, RunOptions, ThemeNote, Workspace

T = TypeVar("T")
# Lets the person leave some of a plan's changes.
Review = Callable[[Batch, Plan], Plan]
# `builtin` has no limit of its own, and would spend seconds on reading all of a very long note.
_BUILTIN_CONTEXT_CHARS = 300_000
ANOTHER_PASS = NoteStatus("running", None, "Another harnessd process is working on it.")


def distill(
    workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, review: Review | None = None
) -> Outcome:
    return cast(Outcome, _take_turn(workspace, tree, theme, options, review, gives_way=False))


def _take_turn(
    workspace: Workspace,
    tree: Tree,
    turn: "Theme | Pass",
    options: RunOptions,
    review: Review | None,
    *,
    gives_way: bool,
) -> "Outcome | Pass":
    """Starts a theme's pass, or goes on with one. Returns the pass if it has given way with work left."""
    outcome = turn.outcome if isinstance(turn, Pass) else Outcome(turn)
    with outcome.catching(), workspace.note_lock(outcome.theme, waits=options.waits_for_lock) as obtained:
        if not obtained:
            outcome.status = ANOTHER_PASS
            return outcome
        if isinstance(turn, Theme):
            if not options.dry_run:
                recover(workspace, tree)
                remember_moves(workspace, tree)
            tree, outcome.theme = workspace.locate(tree, turn)
            has_plan = outcome.theme.key in workspace.held_plans or workspace.buffer is not None
            assessment = assess(workspace, tree, outcome.theme, options, has_plan=has_plan)
            outcome.status = assessment.status
            if not assessment.is_ready:
                return outcome
            turn = Pass(workspace, options, outcome, assessment, review, workspace.open(tree, outcome.theme))
        elif not turn.resume():
            return outcome
        return outcome if turn.run(gives_way=gives_way) else turn
    return outcome


class Pass:
    def __init__(
        self,
        workspace: Workspace,
        options: RunOptions,
        outcome: Outcome,
        found: Assessment,
        review: Review | None,
        opened: ThemeNote,
    ) -> None:
        self._workspace = workspace
        self._options = options
        self.outcome = outcome
        self._found = found
        self._review = review
        self._opened = opened
        self._drafts = Drafts(workspace, opened, found.fresh)
        self._circumstances = circumstances_of(workspace, opened.tree, found.engine)
        self._filing = Filing(workspace, options, outcome, self._circumstances)
        self._halving = Halving(failed_before=found.status is not None and found.status.state == "failed")
        self._failed_alone: dict[Block, EngineError] = {}
        self._gathering = Gathering()
        self._has_begun = False

    @property
    def _memory(self) -> Memory:
        return self._filing.memory(self._opened)

    def run(self, *, gives_way: bool) -> bool:
        """Returns whether it has ended."""
        outcome = self.outcome
        with outcome.catching():
            if not self._has_begun:
                self._begin()
            while self._options.asks_engine and (blocks := self._drafts.pending(self._opened)):
                if self._file_some(blocks) and gives_way and self._drafts.pending(self._opened):
                    return False
            self._halving.finish()
            self._leave_blamed()
            outcome.status = self._status_after()
        outcome.theme = self._opened.theme
        with suppress(StateError):
            self._memory.failed(outcome, self._opened.note.digest, self._found.engine)
        outcome.error = outcome.error or next(iter(self._failed_alone.values()), None)
        return True

    def resume(self) -> bool:
        """Whether it may go on. Between turns, the person or another process may have done anything to the note."""
        workspace, outcome = self._workspace, self.outcome
        tree, outcome.theme = workspace.locate(self._opened.tree, self._opened.theme)
        found = assess(workspace, tree, outcome.theme, self._options)
        if not found.is_ready:
            outcome.status, outcome.error = found.status, next(iter(self._failed_alone.values()), None)
        elif not self._options.dry_run:
            self._opened = workspace.open(tree, outcome.theme)
            self._drafts.keep_only(found.fresh)
        return found.is_ready

    def _begin(self) -> None:
        """Commits what an earlier pass has already decided."""
        workspace, opened, self._has_begun = self._workspace, self._opened, True
        file = None if workspace.buffer else opened.theme.file
        self._memory.seen((block.hash for block in opened.note.blocks), file)
        if self._options.explicitly and not self._options.dry_run:
            workspace.state.trust([opened.key])
        held = workspace.held_plans.pop(opened.key, None)
        if held is not None and held.batch.rebound(held.plan, opened.note) is not None:
            self._commit(held)
        elif self._found.in_transit:
            self._commit(None)
        if not (self._options.retry or self._review):
            self._file_as_planned()

    def _leave_blamed(self) -> None:
        for block, error in self._halving.take_blamed().items():
            self._failed_alone[block] = error
            self._filing.leave(self._opened, {block: f"t{error.problem[1:]}"})
            self._memory.failed_alone(block, error, self._found.engine)

    def _within_halving(
        self, session: EngineSession, blocks: list[Block], context_chars: int, ask: Callable[[], T]
    ) -> T | None:
        """None when the call failed, and the pass goes on with a smaller request or the next draft."""
        try:
            answer = ask()
        except EngineError as error:
            self._drafts.done(staying=self._halving.failed(session, error, blocks, context_chars))
            return None
        self._halving.went_through()
        return answer

    def _file_as_planned(self) -> None:
        """The drafts whose filing an editor has had before."""
        while kept := next_kept(self._workspace, self._opened, self._drafts.pending(self._opened)):
            for block, offer in kept.sent.items():
                self._filing.route_again(self._opened, block, offer.sent_to, offer.sent_at)
            self._drafts.done(staying=kept.sent)
            self._commit(kept.proposal)

    def _file_some(self, blocks: list[Block]) -> bool:
        """Settles some of these blocks, and returns whether an engine was paid for it."""
        session = self._session()
        if parted := self._filing.part(self._opened, blocks):
            self._opened = parted
            self._drafts.add(self._filing.take_unseen())
            return False
        if self._send_addressed(blocks) or self._keep_unconcerned(session, blocks):
            return False
        try:
            if self._opened.theme.is_source:
                self._route(session, blocks[: self._halving.blocks])
            else:
                self._gather(session, blocks)
        finally:
            # What was paid for is filed, whatever has stopped the next call.
            if proposal := self._gathering.take():
                self._filing.accept(self._opened, proposal)
                self._commit(proposal)
        self._leave_blamed()
        return session.settings.kind != "builtin"

    def _session(self) -> EngineSession:
        session = EngineSession(self._workspace, self._opened)
        if session.settings.kind != "builtin":
            # Another theme may have just been made private.
            self._opened = self._opened._replace(tree=self._workspace.surveyor.refreshed(self._opened.tree))
        if not (self._options.is_quiet(self._opened.theme) and self._options.may_write()):
            raise changed(self._opened.theme.file)
        return session

    def _gather(self, session: EngineSession, blocks: list[Block]) -> None:
        """Plans one batch or, in a large backlog, several."""
        clock, tree, signature = self._workspace.clock, self._opened.tree, self._signature()
        while batch := self._batch(session, blocks):
            started, plan = clock.monotonic(), self._plan(session, batch)
            self._leave_blamed()
            if plan is None:
                return
            proposal = Proposal(batch, plan, self._workspace.stamp(), session.engine)
            if not self._gathering.add(proposal, clock.monotonic() - started) or self._review:
                return
            # A twin waits for the next reading of the note, which shows what became of the first.
            asked = {block.hash for block in batch.blocks.values()}
            blocks, session = [block for block in blocks if block.hash not in asked], self._session()
            if not blocks or self._opened.tree is not tree or self._signature() != signature:
                return
            if self._workspace.note_hold(self._opened.theme, ignore_open=self._options.ignore_open):
                return

    def _signature(self) -> tuple[int, ...]:
        """Once the note is saved, its drafts may no longer be those that were read."""
        with suppress(OSError):
            return signature_of(self._opened.theme.file.stat())
        return ()

    def _batch(self, session: EngineSession, blocks: list[Block]) -> Batch | None:
        is_builtin, room = session.settings.kind == "builtin", session.room("distill")
        batch = self._drafts.batch(
            self._opened,
            blocks[: self._halving.blocks],
            room,
            with_summaries=not is_builtin,
            context_chars=min(self._halving.context_chars, _BUILTIN_CONTEXT_CHARS if is_builtin else room),
            first_number=self._gathering.next_number,
        )
        if batch is None:
            why = "it is too large for the engine. Cut it with lines of ---, or raise max_input_chars"
            self._filing.leave(self._opened, {blocks[0]: why})
            self._drafts.done(staying=blocks[:1])
        return batch

    def _plan(self, session: EngineSession, batch: Batch) -> Plan | None:
        """None when the batch failed."""
        planner = Planner(session, batch, target_check(self._workspace, self._opened.tree), self.outcome)
        context_chars = size_of((batch.request.items, batch.request.themes))
        plan = self._within_halving(session, list(batch.blocks.values()), context_chars, planner.plan)
        if plan is not None and self._review:
            # A review that is put off is not paid for again.
            with session.resumable():
                return self._review(batch, plan)
        return plan

    def _keep_unconcerned(self, session: EngineSession, blocks: list[Block]) -> bool:
        """Leaves the blocks that are not worth another call, and returns whether there were any."""
        if self._options.retry or session.settings.kind == "builtin":
            return False
        staying = self._memory.unconcerned(blocks, self._opened.tree, self._circumstances)
        self._memory.stay((block.hash for block in staying), self._circumstances)
        self._drafts.done(staying=staying)
        return bool(staying)

    def _send_addressed(self, blocks: list[Block]) -> bool:
        """Settles the blocks that no engine need or may see, and returns whether there were any."""
        under = under_private_name(self._opened)
        fates = {block: fate for block in blocks if (fate := fate_by_address(self._opened, block, under))}
        if fates:
            self._settle(fates)
        return bool(fates)

    def _route(self, session: EngineSession, blocks: list[Block]) -> None:
        from harnessd.distill.sources import choose_themes

        choose = partial(choose_themes, self._workspace, session, self._opened, blocks)
        if (chosen := self._within_halving(session, blocks, 0, choose)) is None:
            return
        self._filing.router = session.engine
        self._settle(chosen)

    def _settle(self, fates: Mapping[Block, Theme | str]) -> None:
        """Each block goes to its theme, or stays for its reason."""
        self._filing.leave(self._opened, {block: fate for block, fate in fates.items() if isinstance(fate, str)})
        self._filing.route(self._opened, {block: fate for block, fate in fates.items() if isinstance(fate, Theme)})
        self._drafts.done(staying=fates)
        self._commit(None)

    def _commit(self, proposal: Proposal | None) -> None:
        workspace, key = self._workspace, self._opened.key
        if proposal is not None:
            workspace.held_plans[key] = proposal
            if workspace.buffer:
                keep_plan(workspace, self._opened, proposal)
            blocks, plan = proposal.batch.blocks, proposal.plan
            waiting = [blocks[stay.block] for stay in plan.stays] + [blocks[move.block] for move in plan.transfers]
            self._drafts.done((blocks[block] for block in plan.leaving()), staying=waiting)
        self._opened = self._filing.commit(self._opened, proposal, as_read=self._review is not None)
        workspace.held_plans.pop(key, None)
        engine = workspace.settings.engines.get(self._found.engine)
        if proposal and engine and engine.kind == "builtin" and engine.guess and not self._options.dry_run:
            remember_guesses(workspace, self._opened, proposal)
        self._drafts.add(self._filing.take_unseen())
        if not self._options.dry_run and self._drafts.pending(self._opened):
            self._opened = workspace.open(self._opened.tree, self._opened.theme)

    def _status_after(self) -> NoteStatus | None:
        if self._filing.deferred:
            return NoteStatus.held(self._filing.deferred)
        if self._options.dry_run:
            failed = [(block.line, str(error)) for block, error in self._failed_alone.items()]
            return failed_alone(failed) if failed else None
        self._memory.keep_only(self._opened.note)
        tree, theme = self._workspace.locate(self._opened.tree, self._opened.theme)
        return assess(self._workspace, tree, theme, replace(self._options, retry=False)).status


def distill_all(
    workspace: Workspace, tree: Tree, themes: Sequence[Theme], options: RunOptions, review: Review | None = None
) -> Iterator[Outcome]:
    """Notes take turns, a commit each. Unless the themes were named, those that get a transfer are distilled too."""
    if not (options.dry_run or themes):
        remember_moves(workspace, tree)
    # Those that failed go last, and in turn, so that a note which only looks like an outage cannot keep the others out.
    ordered = sorted(themes, key=lambda theme: last.at if (last := workspace.state.note(theme.key).failure) else 0)
    queue: deque[Theme | Pass] = deque(ordered)
    # An engine that is down would fail for every note, and each call counts against the day's cap.
    down: dict[str, NoteStatus] = {}
    while queue:
        turn = queue.popleft()
        found = assess(workspace, tree, turn, options) if down and isinstance(turn, Theme) else None
        if isinstance(turn, Theme) and found and found.is_ready and found.fresh and found.engine in down:
            yield Outcome(turn, down[found.engine])
            continue
        # A review is of one note at a time.
        done = _take_turn(workspace, tree, turn, options, review, gives_way=bool(queue) and not review)
        if isinstance(done, Pass):
            queue.append(done)
            continue
        if done.error and done.error.is_outage and done.status:
            down[done.error.engine] = done.status
        yield done
        if not (options.by_name or options.dry_run):
            waiting = {each.place for each in queue if isinstance(each, Theme)}
            targets = (tree.targets.get(name_key(name)) for name in done.transfers)
            queue += [theme for theme in targets if theme and theme.place not in waiting]
