"""The notes that are not clean: why each waits, and which pass starts next."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import NamedTuple, cast

from msgspec.structs import replace

from harnessd.daemon import log
from harnessd.daemon.pacing import Pacing, poll_delay
from harnessd.daemon.permission import WritePermission
from harnessd.daemon.tracker import ChangeTracker
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.errors import HarnessError
from harnessd.reports.note_status import NoteStatus, assess
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import UNASKED, RunOptions, Workspace

WORKERS = 4
# Runs the first argument elsewhere, then gives its result to the second on the deciding thread.
Start = Callable[[Callable[[], Outcome], Callable[[Outcome], None]], None]

# When the note itself is their cause, these holds end only with a change to its folder.
_NOT_POLLED = ("malformed", "too-large", "sync-conflict")
_EXTRA_PASS_ATTEMPTS = 3
_LATER = NoteStatus("queued", None, "It waits for the next scheduled run. `harnessd distill` files it now.")
_BUSY = NoteStatus(
    "held", "budget", "It was filed as often this hour as passes_per_note_per_hour allows. That will resume."
)


def _lazily(module: str, name: str) -> Callable[[Workspace, Tree, Theme, RunOptions], Outcome]:
    """A daemon with nothing to do starts without the code of its passes, and stays smaller."""
    return lambda *arguments: cast(Outcome, getattr(import_module(f"harnessd.{module}"), name)(*arguments))


class PassKind(NamedTuple):
    """A kind of pass."""

    name: str
    run: Callable[[Workspace, Tree, Theme, RunOptions], Outcome]
    # Whether it may cost an engine call, and whether a machine on standby does it too.
    calls_engine: bool = True
    is_personal: bool = False


class Request(NamedTuple):
    """A person's call for a pass. It skips the quiet period, but only for the content they saw."""

    options: RunOptions
    digest: str


@dataclass
class Entry:
    """One note's place in the queue."""

    status: NoteStatus | None = None
    # The content it was last judged on, and when to judge it again.
    digest: str = ""
    due: float = -math.inf
    polls: int = 0
    is_running: bool = False
    request: Request | None = None
    # The distil schedule came round while it waited.
    is_scheduled: bool = False
    extra_passes: list[PassKind] = field(default_factory=list)
    # How the last pass fell short, how many in a row have, and when to try again.
    setback: NoteStatus | None = None
    setbacks: int = 0
    retry_at: float = -math.inf
    # How many of its passes in a row have met an outage.
    outages: int = 0

    def show(self, status: NoteStatus | None, wall: float) -> bool:
        """Returns whether the state or its reason is new."""
        last = self.status
        is_same = status and last and (status.state, status.reason) == (last.state, last.reason)
        if status:
            # An editor keeps touching its marker, so the earliest time is the true one.
            times = (status.since, last.since if is_same and last else None, wall)
            status = replace(status, since=min(time for time in times if time is not None))
        self.status = status
        return not is_same

    def start_afresh(self) -> None:
        self.setback, self.setbacks, self.retry_at, self.polls = None, 0, -math.inf, 0
        self.outages = 0


DISTILL = PassKind("distill", _lazily("distill.run", "distill"))


class _Job(NamedTuple):
    kind: PassKind
    # The engine it will call, if any.
    engine: str


class Queue:
    def __init__(
        self, tracker: ChangeTracker, permission: WritePermission, start: Start, on_outcome: Callable[[Outcome], None]
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self.pacing = Pacing()
        self.running = 0
        self._tracker = tracker
        self._permission = permission
        self._start = start
        self._on_outcome = on_outcome
        # Those that wait only for a worker, oldest first.
        self._ready: dict[str, None] = {}

    @property
    def _workspace(self) -> Workspace:
        return self._tracker.workspace

    def notice(self, themes: Iterable[Theme]) -> None:
        for theme in themes:
            if theme.facts.blocks or theme.facts.hold or theme.conflicts or theme.place in self.entries:
                self._entry(theme.place)

    def review(self) -> None:
        for entry in self.entries.values():
            entry.due = -math.inf

    def request(self, theme: Theme, options: RunOptions) -> None:
        entry = self._entry(theme.place)
        entry.request = Request(options, theme.facts.digest)
        entry.start_afresh()

    def assign(self, theme: Theme, kind: PassKind) -> None:
        entry = self._entry(theme.place)
        if kind not in entry.extra_passes:
            entry.extra_passes.append(kind)

    def release(self) -> None:
        for entry in self.entries.values():
            entry.is_scheduled, entry.due = True, -math.inf

    def due(self) -> list[str]:
        now = self._workspace.clock.monotonic()
        return [folder for folder, entry in self.entries.items() if entry.due <= now and not entry.is_running]

    def next_due(self) -> float:
        return min((entry.due for entry in self.entries.values() if not entry.is_running), default=math.inf)

    def advance(self, tree: Tree | None) -> None:
        # Notes take turns to try an engine that is down.
        for folder in sorted(self.due(), key=lambda folder: self.entries[folder].outages):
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
        # A jotting may wait for a jottings.md that is still to be made.
        theme = (tree.jottings if folder == tree.jottings.place else tree.themes.get(folder)) if tree else None
        status, job = None, None
        entry.due = math.inf
        if tree and theme:
            try:
                status, job = self._decide(tree, theme, entry)
            except Exception as error:
                status = _failure(theme, error)
        if job is None:
            self._ready.pop(folder, None)
        elif tree and theme and is_its_turn and self.running < WORKERS:
            self._run(tree, theme, entry, job)
            return
        else:
            self._ready[folder] = None
        if theme is None or status is None:
            del self.entries[folder]
        elif entry.show(status, self._workspace.clock.wall()) and status.state in ("held", "waiting"):
            log.info(status.state, note=theme.name, reason=status.reason, detail=status.detail)

    def _decide(self, tree: Tree, theme: Theme, entry: Entry) -> tuple[NoteStatus | None, _Job | None]:
        """Sets when to look again, and returns a job only if it may start now."""
        workspace, key = self._workspace, theme.key
        if theme.facts.digest != entry.digest:
            if workspace.own_writes.get(theme.place) != theme.facts.digest:
                entry.start_afresh()
            if self._permission.other_writer is None:
                Memory(workspace, key).seen((block.hash for block in theme.facts.blocks), theme.file)
            entry.digest = theme.facts.digest
        has_plan = key in workspace.held_plans
        found = assess(workspace, tree, theme, entry.request.options if entry.request else UNASKED, has_plan=has_plan)
        status, job = found.status, None
        is_on_time = entry.request or entry.is_scheduled or workspace.settings.schedule.distill == "on-change"
        if found.is_ready and is_on_time:
            job = _Job(DISTILL, found.engine if found.fresh and not has_plan else "")
        elif found.is_ready:
            status = _LATER
        elif status is None or status.state != "held":
            entry.request, entry.is_scheduled = None, False
            workspace.held_plans.pop(key, None)
        if entry.extra_passes and (job is None or entry.extra_passes[0].is_personal):
            hold = workspace.note_hold(theme)
            kind = entry.extra_passes[0]
            job = None if hold else _Job(kind, workspace.settings.engine if kind.calls_engine else "")
            status = NoteStatus.held(hold) if hold else status
        if job is None:
            if status and status.state == "held" and _may_lift_unseen(theme, status):
                entry.due = workspace.clock.monotonic() + poll_delay(entry.polls)
                entry.polls += 1
            return status, None
        if wait := self._why_wait(theme, entry, job):
            status, entry.due = wait
            return status, None
        return NoteStatus("queued"), job

    def _why_wait(self, theme: Theme, entry: Entry, job: _Job) -> tuple[NoteStatus, float] | None:
        workspace, permission = self._workspace, self._permission
        now = workspace.clock.monotonic()
        request = entry.request if job.kind is DISTILL else None
        if (why := permission.why_off()) and not request and (permission.is_paused or not job.kind.is_personal):
            return NoteStatus("queued", None, why), math.inf
        is_as_asked = not theme.key or (request and request.digest == theme.facts.digest)
        if not is_as_asked and (quiet := self._tracker.quiet_at(theme)) > now:
            seconds = workspace.settings.watch.quiet_seconds
            return NoteStatus("settling", None, f"It is filed once it has been left alone for {seconds:g} s."), quiet
        if entry.setback and entry.retry_at > now:
            return entry.setback, entry.retry_at
        if request or not job.engine:
            return None
        if (outage := self.pacing.outages.get(job.engine)) and (until := outage.ends_for(theme.place)) > now:
            return NoteStatus("failed", "engine-error", str(outage.error)), until
        allowed = self.pacing.next_pass_at(theme.place, workspace.settings.limits.passes_per_note_per_hour)
        return (_BUSY, allowed) if allowed > now else None

    def _run(self, tree: Tree, theme: Theme, entry: Entry, job: _Job) -> None:
        workspace, request = self._workspace, None
        if job.kind is DISTILL:
            request, entry.request = entry.request, None
        options = replace(
            request.options if request else UNASKED,
            is_quiet=(lambda _: True) if request and request.digest == theme.facts.digest else self._tracker.is_quiet,
            may_write=(lambda: True) if request or job.kind.is_personal else self._permission.may_write,
            waits_for_lock=False,
        )

        def work() -> Outcome:
            try:
                return job.kind.run(workspace, tree, theme, options)
            except Exception as error:
                return Outcome(theme, _failure(theme, error))

        if job.engine and not request:
            self.pacing.note_call(theme.place, job.engine, workspace.clock.monotonic())
        self._ready.pop(theme.place, None)
        self.running += 1
        entry.is_running = True
        self._start(work, partial(self._finish, theme.place, job, request))

    def _finish(self, folder: str, job: _Job, request: Request | None, outcome: Outcome) -> None:
        entry, status, error = self._entry(folder), outcome.status, outcome.error
        now = self._workspace.clock.monotonic()
        self.running -= 1
        entry.is_running = False
        self._on_outcome(outcome)
        if error is not None and error.kind == "cancelled":
            entry.request = entry.request or request
            return
        if error is not None and error.is_outage:
            entry.outages += 1
            if self.pacing.note_outage(folder, job.engine, error, now, entry.outages):
                log.warning("engine down", detail=str(error))
            self.review()
            return
        # With no error, it is a draft that failed alone in an earlier pass, and this pass has gone well.
        is_earlier_failure = job.kind is DISTILL and error is None and status and status.reason == "engine-error"
        if status is None or status.state in ("waiting", "queued") or is_earlier_failure:
            entry.start_afresh()
            self._conclude(entry, job)
        else:
            self._set_back(entry, status, outcome.theme.name, now)
            if status.state != "failed":
                entry.request = entry.request or request
            elif entry.setbacks >= _EXTRA_PASS_ATTEMPTS and job.kind.calls_engine and job.kind is not DISTILL:
                self._conclude(entry, job)
        if (status is None or status.state != "held") and job.engine in self.pacing.outages:
            del self.pacing.outages[job.engine]
            log.info("engine back", engine=job.engine)
            self.review()

    def _conclude(self, entry: Entry, job: _Job) -> None:
        if job.kind is DISTILL:
            entry.is_scheduled = False
        elif job.kind in entry.extra_passes:
            entry.extra_passes.remove(job.kind)

    def _set_back(self, entry: Entry, status: NoteStatus, name: str, now: float) -> None:
        is_failure = status.state == "failed" or status.reason == "hook-failed"
        is_repeat = entry.setback is not None and entry.setback.reason == status.reason
        entry.setbacks = entry.setbacks + 1 if is_repeat else 1
        entry.setback = status
        entry.retry_at = now + (self.pacing.retry_delay(entry.setbacks) if is_failure else poll_delay(entry.setbacks))
        if status.state == "failed" and not is_repeat:
            log.warning("failed", note=name, reason=status.reason, detail=status.detail)


def _failure(theme: Theme, error: Exception) -> NoteStatus:
    """One bad note never stops the others."""
    detail = str(error) if isinstance(error, HarnessError) else log.defect(error, note=theme.name)
    return NoteStatus("failed", "write-error", detail)


def _may_lift_unseen(theme: Theme, status: NoteStatus) -> bool:
    is_its_own = bool(theme.conflicts or theme.facts.hold)
    return status.reason != "privacy" and not (is_its_own and status.reason in _NOT_POLLED)


_DELIVER = PassKind("deliver", _lazily("operations.capture", "deliver"), calls_engine=False, is_personal=True)
_PRUNE = PassKind("prune", _lazily("operations.prune", "prune"))


def assign_deliveries(workspace: Workspace, tree: Tree, queue: Queue) -> None:
    for theme in workspace.themes_with_spool(tree):
        queue.assign(theme, _DELIVER)


def assign_pruning(workspace: Workspace, tree: Tree, queue: Queue) -> None:
    from harnessd.operations.prune import needs_pruning

    for theme in tree.themes.values():
        if not (theme.is_archived or theme.is_source or theme.header.mode) and needs_pruning(workspace, theme):
            queue.assign(theme, _PRUNE)
