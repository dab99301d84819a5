"""The distil pass: Incoming, batch by batch, to the sections where it belongs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from harnessd.commit.recover import recover
from harnessd.distill.bench import Bench, Errand, Opened, Proposal
from harnessd.distill.drafts import Drafts, private_addressee
from harnessd.distill.filing import Filing
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.distill.planner import Deliberation
from harnessd.distill.session import Consultation
from harnessd.distill.transfers import target_check
from harnessd.engines.contract import OUTAGES
from harnessd.engines.gateway import refuse_inside_engine
from harnessd.errors import StateError
from harnessd.note.model import Block
from harnessd.note.titles import name_key
from harnessd.plan.batch import Sheet
from harnessd.plan.schema import Plan
from harnessd.reports.note_status import Assessment, Standing, assess, awaited_target
from harnessd.tree.hold import changed
from harnessd.tree.theme import Theme, Tree

# Lets the person leave some of a plan's changes.
Review = Callable[[Sheet, Plan], Plan]
ANOTHER_PASS = Standing("running", None, "Another harnessd process is working on it.")


def distill_all(
    bench: Bench, tree: Tree, themes: Sequence[Theme], errand: Errand, review: Review | None = None
) -> Iterator[Outcome]:
    """Unless the themes were named, those that get a transfer are distilled too."""
    queue = list(themes)
    # An engine that is down would fail for every note, and each call counts against the day's cap.
    down: dict[str, Standing] = {}
    while queue:
        theme = queue.pop(0)
        found = assess(bench, tree, theme, errand.ask) if down else None
        if found and found.is_ready and found.fresh and found.engine in down:
            yield Outcome(theme, down[found.engine])
            continue
        outcome = distill(bench, tree, theme, errand, review)
        if outcome.error and outcome.error.kind in OUTAGES and outcome.standing:
            down[outcome.error.engine] = outcome.standing
        yield outcome
        if not (errand.ask.by_name or errand.dry_run):
            waiting = {theme.folder_path for theme in queue}
            targets = (tree.targets.get(name_key(name)) for name in outcome.transfers)
            queue += [theme for theme in targets if theme and theme.folder_path not in waiting]


def distill(bench: Bench, tree: Tree, theme: Theme, errand: Errand, review: Review | None = None) -> Outcome:
    refuse_inside_engine()
    outcome = Outcome(theme)
    with outcome.catching(), bench.note_lock(theme, waits=errand.waits_for_lock) as obtained:
        if not obtained:
            outcome.standing = ANOTHER_PASS
            return outcome
        if not errand.dry_run:
            recover(bench, tree)
        tree, outcome.theme = bench.locate(tree, theme)
        has_plan = tree.key_of(outcome.theme) in bench.shelf
        assessment = assess(bench, tree, outcome.theme, errand.ask, has_plan=has_plan)
        outcome.standing = assessment.standing
        if assessment.is_ready:
            _Pass(bench, errand, outcome, assessment, review, bench.open(tree, outcome.theme)).run()
    return outcome


class _Pass:
    def __init__(
        self, bench: Bench, errand: Errand, outcome: Outcome, found: Assessment, review: Review | None, opened: Opened
    ) -> None:
        self._bench = bench
        self._errand = errand
        self._outcome = outcome
        self._found = found
        self._review = review
        self._opened = opened
        self._drafts = Drafts(bench, opened, found.fresh)
        self._filing = Filing(bench, errand, outcome, bench.circumstances(opened.tree, found.engine))

    def run(self) -> None:
        outcome = self._outcome
        with outcome.catching():
            self._file_everything()
            outcome.standing = self._standing_after()
        outcome.theme = self._opened.theme
        if not self._errand.dry_run:
            with suppress(StateError):
                Memory(self._bench, self._opened.key).failed(outcome, self._opened.note.digest, self._found.engine)

    def _file_everything(self) -> None:
        bench, opened = self._bench, self._opened
        if not self._errand.dry_run:
            Memory(bench, opened.key).seen(block.hash for block in opened.note.blocks)
            if self._errand.ask.explicitly:
                bench.state.trust([opened.key])
        shelved = bench.shelf.pop(opened.key, None)
        if shelved is not None and shelved.sheet.rebound(shelved.plan, opened.note) is not None:
            self._commit(shelved)
        elif self._found.in_transit:
            self._commit(None)
        while self._drafts.pending(self._opened):
            if proposal := self._propose():
                self._filing.accept(self._opened, proposal)
                self._commit(proposal)

    def _propose(self) -> Proposal | None:
        """None when blocks were set aside without a call."""
        bench, drafts = self._bench, self._drafts
        consultation = Consultation(bench, self._opened)
        is_builtin = consultation.settings.kind == "builtin"
        if not is_builtin:
            # Another theme may have just been made private.
            self._opened = self._opened._replace(tree=bench.surveyor.refreshed(self._opened.tree))
        opened = self._opened
        if not (self._errand.is_quiet(opened.theme) and self._errand.may_write()):
            raise changed(opened.theme.file)
        blocks = drafts.pending(opened)
        if withheld := {block: name for block in blocks if (name := private_addressee(opened, block))}:
            self._withhold(withheld)
            return None
        sheet = drafts.sheet(opened, blocks, consultation.room("distill"), with_summaries=not is_builtin)
        if sheet is None:
            self._filing.leave(opened, blocks[:1], "it is too large for the engine's max_input_chars")
            drafts.done(staying=blocks[:1])
            return None
        plan = Deliberation(consultation, sheet, target_check(bench, opened.tree), self._outcome).plan()
        return Proposal(sheet, self._review(sheet, plan) if self._review else plan, bench.stamp())

    def _withhold(self, addressees: dict[Block, str]) -> None:
        opened = self._opened
        for name in dict.fromkeys(addressees.values()):
            blocks = [block for block, addressee in addressees.items() if addressee == name]
            # A note that cannot be read counts as private only until it can.
            if opened.theme.is_private or self._errand.dry_run or not awaited_target(opened.tree, name):
                self._filing.leave(opened, blocks, "it is meant for a private theme, where only you can move it")
            else:
                Memory(self._bench, opened.key).bound_for((block.hash for block in blocks), name)
        self._drafts.done(staying=addressees)

    def _commit(self, proposal: Proposal | None) -> None:
        bench, key = self._bench, self._opened.key
        if proposal is not None:
            bench.shelf[key] = proposal
            blocks, plan = proposal.sheet.blocks, proposal.plan
            waiting = [blocks[stay.block] for stay in plan.stays] + [blocks[move.block] for move in plan.transfers]
            self._drafts.done((blocks[block] for block in plan.leaving()), staying=waiting)
        self._opened = self._filing.commit(self._opened, proposal, as_read=self._review is not None)
        bench.shelf.pop(key, None)
        self._drafts.add(self._filing.merged)
        self._filing.merged.clear()
        if not self._errand.dry_run and self._drafts.pending(self._opened):
            self._opened = bench.open(self._opened.tree, self._opened.theme)

    def _standing_after(self) -> Standing | None:
        if self._filing.deferred:
            return Standing.held(self._filing.deferred)
        if self._errand.dry_run:
            return None
        Memory(self._bench, self._opened.key).keep_only(self._opened.note)
        tree, theme = self._bench.locate(self._opened.tree, self._opened.theme)
        return assess(self._bench, tree, theme, replace(self._errand.ask, retry=False)).standing
