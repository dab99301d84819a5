"""The notes that are not clean: why each waits, and which pass starts next."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from harnessd.daemon import log
from harnessd.daemon.entry import Chore, Entry, Request
from harnessd.daemon.pacing import Pacing, poll_delay
from harnessd.daemon.permission import Duty
from harnessd.daemon.tracker import Lookout
from harnessd.distill.bench import Bench, Errand
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import distill
from harnessd.engines.contract import OUTAGES
from harnessd.errors import HarnessError
from harnessd.reports.note_status import Ask, Standing, assess
from harnessd.tree.theme import Theme, Tree

WORKERS = 4
DISTILL = Chore("distill", distill)
# Runs the first argument elsewhere, then gives its result to the second on the deciding thread.
Start = Callable[[Callable[[], Outcome], Callable[[Outcome], None]], None]

# When the note itself is their cause, these holds end only with a change to its folder.
_NOT_POLLED = ("malformed", "too-large", "sync-conflict")
_CHORE_ATTEMPTS = 3
_LATER = Standing("queued", None, "It waits for the next scheduled run.")
_BUSY = Standing("held", "budget", "It has had its passes for this hour (passes_per_note_per_hour), and will resume.")


class _Job(NamedTuple):
    chore: Chore
    # The engine it will call, if any.
    engine: str


class Queue:
    def __init__(self, lookout: Lookout, duty: Duty, start: Start, on_outcome: Callable[[Outcome], None]) -> None:
        self.entries: dict[str, Entry] = {}
        self.pacing = Pacing()
        self.running = 0
        self._lookout = lookout
        self._duty = duty
        self._start = start
        self._on_outcome = on_outcome
        # Those that wait only for a worker, oldest first.
        self._ready: dict[str, None] = {}

    @property
    def _bench(self) -> Bench:
        return self._lookout.bench

    def notice(self, themes: Iterable[Theme]) -> None:
        for theme in themes:
            if theme.facts.blocks or theme.facts.hold or theme.conflicts or theme.folder_path in self.entries:
                self._entry(theme.folder_path)

    def review(self) -> None:
        for entry in self.entries.values():
            entry.due = -math.inf

    def request(self, theme: Theme, ask: Ask) -> None:
        entry = self._entry(theme.folder_path)
        entry.request = Request(ask, theme.facts.digest)
        entry.start_afresh()

    def assign(self, theme: Theme, chore: Chore) -> None:
        entry = self._entry(theme.folder_path)
        if chore not in entry.chores:
            entry.chores.append(chore)

    def release(self) -> None:
        for entry in self.entries.values():
            entry.is_scheduled, entry.due = True, -math.inf

    def due(self) -> list[str]:
        now = self._bench.clock.monotonic()
        return [folder for folder, entry in self.entries.items() if entry.due <= now and not entry.is_running]

    def next_due(self) -> float:
        return min((entry.due for entry in self.entries.values() if not entry.is_running), default=math.inf)

    def advance(self, tree: Tree | None) -> None:
        for folder in self.due():
            self._judge(tree, folder, is_its_turn=not self._ready)
        while self._ready and self.running < WORKERS:
            folder = next(iter(self._ready))
            del self._ready[folder]
            self._judge(tree, folder, is_its_turn=True)

    def _entry(self, folder: str) -> Entry:
        entry = self.entries.setdefault(folder, Entry())
        entry.due = -math.inf
        return entry

    def _judge(self, tree: Tree | None, folder: str, *, is_its_turn: bool) -> None:
        entry = self.entries[folder]
        theme = tree.themes.get(folder) if tree else None
        standing, job = None, None
        entry.due = math.inf
        if tree and theme:
            try:
                standing, job = self._decide(tree, theme, entry)
            except Exception as error:
                # One bad note never stops the others.
                detail = str(error) if isinstance(error, HarnessError) else log.defect(error, note=theme.name)
                standing = Standing("failed", "write-error", detail)
        if job is None:
            self._ready.pop(folder, None)
        elif tree and theme and is_its_turn and self.running < WORKERS:
            self._run(tree, theme, entry, job)
            return
        else:
            self._ready[folder] = None
        if theme is None or standing is None:
            del self.entries[folder]
        elif entry.show(standing, self._bench.clock.wall()) and standing.state in ("held", "waiting"):
            log.info(standing.state, note=theme.name, reason=standing.reason, detail=standing.detail)

    def _decide(self, tree: Tree, theme: Theme, entry: Entry) -> tuple[Standing | None, _Job | None]:
        """Sets when to look again, and returns a job only if it may start now."""
        bench, key = self._bench, tree.key_of(theme)
        if theme.facts.digest != entry.digest:
            if bench.own_writes.get(theme.folder_path) != theme.facts.digest:
                entry.start_afresh()
            if self._duty.other_writer is None:
                Memory(bench, key).seen(block.hash for block in theme.facts.blocks)
            entry.digest = theme.facts.digest
        has_plan = key in bench.shelf
        found = assess(bench, tree, theme, entry.request.ask if entry.request else Ask(), has_plan=has_plan)
        standing, job = found.standing, None
        is_on_time = entry.request or entry.is_scheduled or bench.settings.schedule.distill == "on-change"
        if found.is_ready and is_on_time:
            job = _Job(DISTILL, found.engine if found.fresh and not has_plan else "")
        elif found.is_ready:
            standing = _LATER
        elif standing is None or standing.state != "held":
            entry.request, entry.is_scheduled = None, False
            bench.shelf.pop(key, None)
        if entry.chores and (job is None or entry.chores[0].is_personal):
            hold = bench.note_hold(theme)
            chore = entry.chores[0]
            job = None if hold else _Job(chore, bench.settings.engine if chore.calls_engine else "")
            standing = Standing.held(hold) if hold else standing
        if job is None:
            if standing and standing.state == "held" and _may_lift_unseen(theme, standing):
                entry.due = bench.clock.monotonic() + poll_delay(entry.polls)
                entry.polls += 1
            return standing, None
        if wait := self._why_wait(theme, entry, job):
            standing, entry.due = wait
            return standing, None
        return Standing("queued"), job

    def _why_wait(self, theme: Theme, entry: Entry, job: _Job) -> tuple[Standing, float] | None:
        bench, duty = self._bench, self._duty
        now = bench.clock.monotonic()
        request = entry.request if job.chore is DISTILL else None
        if (why := duty.why_off()) and not request and (duty.is_paused or not job.chore.is_personal):
            return Standing("queued", None, why), math.inf
        if not (request and request.digest == theme.facts.digest) and (quiet := self._lookout.quiet_at(theme)) > now:
            seconds = bench.settings.watch.quiet_seconds
            return Standing("settling", None, f"It is filed once it has been left alone for {seconds:g} s."), quiet
        if entry.setback and entry.retry_at > now:
            return entry.setback, entry.retry_at
        if request or not job.engine:
            return None
        if (outage := self.pacing.outages.get(job.engine)) and outage.until > now:
            return Standing("failed", "engine-error", str(outage.error)), outage.until
        allowed = self.pacing.next_pass_at(theme.folder_path, bench.settings.limits.passes_per_note_per_hour)
        return (_BUSY, allowed) if allowed > now else None

    def _run(self, tree: Tree, theme: Theme, entry: Entry, job: _Job) -> None:
        bench, request = self._bench, None
        if job.chore is DISTILL:
            request, entry.request = entry.request, None
        errand = Errand(
            request.ask if request else Ask(),
            is_quiet=(lambda _: True) if request and request.digest == theme.facts.digest else self._lookout.is_quiet,
            may_write=(lambda: True) if request or job.chore.is_personal else self._duty.may_write,
            waits_for_lock=False,
        )

        def work() -> Outcome:
            try:
                return job.chore.run(bench, tree, theme, errand)
            except Exception as error:
                detail = str(error) if isinstance(error, HarnessError) else log.defect(error, note=theme.name)
                return Outcome(theme, Standing("failed", "write-error", detail))

        if job.engine and not request:
            self.pacing.note_call(theme.folder_path, job.engine, bench.clock.monotonic())
        self._ready.pop(theme.folder_path, None)
        self.running += 1
        entry.is_running = True
        self._start(work, partial(self._finish, theme.folder_path, job, request))

    def _finish(self, folder: str, job: _Job, request: Request | None, outcome: Outcome) -> None:
        entry, standing, error = self._entry(folder), outcome.standing, outcome.error
        now = self._bench.clock.monotonic()
        self.running -= 1
        entry.is_running = False
        self._on_outcome(outcome)
        if error is not None and error.kind == "cancelled":
            entry.request = entry.request or request
            return
        is_outage = error is not None and error.kind in OUTAGES
        if error is not None and is_outage:
            if self.pacing.note_outage(job.engine, error, now):
                log.warning("engine down", detail=str(error))
            return
        if standing is None or standing.state in ("waiting", "queued"):
            entry.start_afresh()
            self._conclude(entry, job)
        else:
            self._set_back(entry, standing, outcome.theme.name, now)
            if standing.state != "failed":
                entry.request = entry.request or request
            elif entry.setbacks >= _CHORE_ATTEMPTS and job.chore.calls_engine and job.chore is not DISTILL:
                self._conclude(entry, job)
        if (standing is None or standing.state != "held") and job.engine in self.pacing.outages:
            del self.pacing.outages[job.engine]
            log.info("engine back", engine=job.engine)
            self.review()

    def _conclude(self, entry: Entry, job: _Job) -> None:
        if job.chore is DISTILL:
            entry.is_scheduled = False
        elif job.chore in entry.chores:
            entry.chores.remove(job.chore)

    def _set_back(self, entry: Entry, standing: Standing, name: str, now: float) -> None:
        is_failure = standing.state == "failed" or standing.reason == "hook-failed"
        is_repeat = entry.setback is not None and entry.setback.reason == standing.reason
        entry.setbacks = entry.setbacks + 1 if is_repeat else 1
        entry.setback = standing
        entry.retry_at = now + (self.pacing.retry_delay(entry.setbacks) if is_failure else poll_delay(entry.setbacks))
        if standing.state == "failed" and not is_repeat:
            log.warning("failed", note=name, reason=standing.reason, detail=standing.detail)


def _may_lift_unseen(theme: Theme, standing: Standing) -> bool:
    is_its_own = bool(theme.conflicts or theme.facts.hold)
    return standing.reason != "privacy" and not (is_its_own and standing.reason in _NOT_POLLED)
