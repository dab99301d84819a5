"""Every decision of the daemon. One thread calls it; it starts no thread and reads time only from its clock."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harnessd.commit.recover import recover
from harnessd.config.load import Config
from harnessd.daemon import log
from harnessd.daemon.alerts import Alerts, Notify, causes_in
from harnessd.daemon.permission import WritePermission
from harnessd.daemon.queue import Queue, Start, assign_deliveries, assign_pruning
from harnessd.daemon.schedule import has_come_round
from harnessd.daemon.tracker import ChangeTracker
from harnessd.distill.outcome import Outcome
from harnessd.errors import RootMissingError, cause_of
from harnessd.note.titles import name_key
from harnessd.reports.note_status import NoteStatus
from harnessd.reports.status import Report, note_entry, status_report, timestamp, tree_warnings, warning
from harnessd.tree.theme import Tree
from harnessd.workspace import RunOptions, Workspace

_TICK_SECONDS = 60
_TIME_JUMP_SECONDS = 30
_UNWATCHED_SURVEY_SECONDS = 10
_UNFAITHFUL_THEMES = 3
_RUNNING = NoteStatus("running")


class Surroundings(NamedTuple):
    start: Start
    notify: Notify
    # Restarts the file watcher if it is dead, or told to be deaf. Returns why it cannot see everything, if so.
    mend_watch: Callable[[bool], str | None] = lambda _is_deaf: None
    socket: str = ""


class Controller:
    def __init__(self, workspace: Workspace, surroundings: Surroundings) -> None:
        self.workspace = workspace
        self.tracker = ChangeTracker(workspace, self._mend_watch)
        self.permission = WritePermission(workspace)
        self.queue = Queue(self.tracker, self.permission, surroundings.start, self.take_in)
        # Why the configuration file was not reloaded.
        self.config_problem: str | None = None
        self.state = "starting"
        self._surroundings = surroundings
        self._alerts = Alerts(workspace, surroundings.notify)
        self._watch_problem: str | None = None
        self._tree_warnings: list[Report] = []
        self._recent: deque[Report] = deque(maxlen=10)
        self._unfaithful: set[str] = set()
        self._started = workspace.clock.wall()
        self._tick_at = -math.inf
        self._must_recover = False
        # The clock's offset, and the latest moment at which the next step is expected.
        self._expected = (self._started - workspace.clock.monotonic(), math.inf)
        # Replaced whole, never edited: the socket's threads read it.
        self.report = self._report()

    def step(self) -> float:
        """Does what is due, and returns the seconds until something else is."""
        clock = self.workspace.clock
        self._notice_lost_time()
        self.tracker.hint(self.queue.due())
        changes = self.tracker.look()
        if (tree := self.tracker.tree) is not None:
            self.queue.notice(tree.themes[folder] for folder in changes.folders)
            if changes.is_survey:
                self._after_survey(tree)
            if changes.is_survey or changes.has_news or (self._must_recover and not self.permission.is_paused):
                self._recover(tree)
                self._tree_warnings = tree_warnings(self.workspace, tree)
            if clock.monotonic() >= self._tick_at:
                self._tick(tree)
        if self._update_state() or changes.is_survey:
            self.queue.review()
        self.queue.advance(tree)
        if tree is not None:
            self._alerts.update(dict(causes_in(tree, self.queue, self.permission)))
        self.report = self._report()
        now = clock.monotonic()
        pause_ends = now + self.permission.paused_until - clock.wall() if self.permission.is_paused else math.inf
        wake_at = min(self.queue.next_due(), self.tracker.survey_at, self._tick_at if tree else math.inf, pause_ends)
        self._expected = (clock.wall() - now, max(now, wake_at))
        return max(0, wake_at - now)

    def check_writer(self) -> None:
        if self.tracker.tree is not None and self.permission.check_writer():
            # The other machine's last pass may still be on its way.
            self.tracker.disturb()

    def request(self, names: Sequence[str], *, retry: bool) -> list[str]:
        """Raises UsageError for an unknown name. Returns the paths of the notes queued."""
        self.tracker.want_survey(is_urgent=True)
        self.step()
        if (tree := self.tracker.tree) is None:
            raise RootMissingError(self.tracker.problem or "")
        everything = [theme for theme in tree.themes.values() if theme.facts.blocks]
        themes = [theme for name in names for theme in tree.named(name)] if names else everything
        for theme in themes:
            self.queue.request(theme, RunOptions(explicitly=True, by_name=bool(names), retry=retry))
        return [theme.path for theme in themes]

    def reconfigure(self, config: Config) -> None:
        old = self.workspace
        self.config_problem = None
        if config.settings == old.settings:
            return
        new = Workspace(config, old.clock, old.state)
        new.own_writes = old.own_writes
        deciding = ("engine", "engines", "privacy", "ignore", "folders", "sections", "hooks")
        if all(getattr(old.settings, key) == getattr(new.settings, key) for key in deciding):
            new.held_plans, new.cancel = old.held_plans, old.cancel
        else:
            old.cancel.set()
        self.workspace = self.tracker.workspace = self.permission.workspace = new
        self.queue.pacing.outages.clear()
        for entry in self.queue.entries.values():
            entry.start_afresh()
        self.tracker.want_survey(is_urgent=True)
        self._tick_at = -math.inf
        log.info("reloaded", config=str(config.file))

    def _notice_lost_time(self) -> None:
        """In sleep the monotonic clock stops on some systems, and runs on others."""
        clock, (offset, latest) = self.workspace.clock, self._expected
        now = clock.monotonic()
        if abs(clock.wall() - now - offset) > _TIME_JUMP_SECONDS or now - latest > _TIME_JUMP_SECONDS:
            self.tracker.disturb()
            self.tracker.want_survey(is_urgent=True)
            self._tick_at = -math.inf

    def _mend_watch(self, is_deaf: bool) -> None:
        self._watch_problem = self._surroundings.mend_watch(is_deaf)

    def _after_survey(self, tree: Tree) -> None:
        self.check_writer()
        self.queue.pacing.forget_old_passes(self.workspace.clock.monotonic())
        assign_deliveries(self.workspace, tree, self.queue)
        if self._watch_problem:
            self.tracker.want_survey(_UNWATCHED_SURVEY_SECONDS)

    def _recover(self, tree: Tree) -> None:
        try:
            self._must_recover = self.permission.is_paused or recover(self.workspace, tree, waits=False)
        except OSError as error:
            log.warning("recovery failed", cause=cause_of(error))

    def _tick(self, tree: Tree) -> None:
        workspace = self.workspace
        # On the minute, as crontab times are.
        self._tick_at = workspace.clock.monotonic() + _TICK_SECONDS - workspace.clock.wall() % _TICK_SECONDS + 0.01
        identity = None
        with suppress(OSError):
            status = tree.root.stat()
            identity = (status.st_dev, status.st_ino)
        # Unmounting or renaming the root raises no event.
        if identity != tree.identity:
            self.tracker.want_survey()
        else:
            self.check_writer()
        if has_come_round(workspace, "distill", workspace.settings.schedule.distill):
            self.queue.release()
        if has_come_round(workspace, "prune", workspace.settings.schedule.prune) and not self.permission.other_writer:
            assign_pruning(workspace, tree, self.queue)

    def _update_state(self) -> bool:
        last, permission = self.state, self.permission
        if self.tracker.tree is None:
            self.state = "root-missing"
        else:
            self.state = "paused" if permission.is_paused else "standby" if permission.other_writer else "watching"
        if self.state != last and last != "starting":
            log.info(self.state, detail=self.tracker.problem)
        return self.state != last

    def take_in(self, outcome: Outcome) -> None:
        theme, tree = outcome.theme, self.tracker.tree
        targets = (tree.targets.get(name_key(name)) for name in outcome.transfers) if tree else ()
        self.tracker.hint([theme.place, *(target.place for target in targets if target)])
        if summary := outcome.summary():
            log.info("filed", note=theme.name, result=summary)
            self._recent.append({"name": theme.name, "at": timestamp(self.workspace.clock.wall()), "summary": summary})
        if outcome.decisions:
            self._alerts.decisions(theme, outcome.decisions)
        if outcome.verified is not None:
            self._unfaithful = set() if outcome.verified else {*self._unfaithful, theme.place}
        if len(self._unfaithful) >= _UNFAITHFUL_THEMES:
            self._unfaithful.clear()
            self.permission.pause(None)
            message = "The engine reworded three themes in a row badly. Check it, then run `harnessd resume`."
            log.warning("pausing", detail=message)
            self._surroundings.notify("harnessd has paused", message)

    def _report(self) -> Report:
        themes = self.tracker.tree.themes if self.tracker.tree else {}
        notes = [
            note_entry(themes[folder], status)
            for folder, entry in sorted(self.queue.entries.items())
            if folder in themes and (status := _RUNNING if entry.is_running else entry.status)
        ]
        daemon = {
            "pid": os.getpid(),
            "state": self.state,
            "socket": self._surroundings.socket,
            "started": timestamp(self._started),
            "paused_until": timestamp(self.permission.paused_until) if self.permission.is_paused else None,
            "writer": self.permission.other_writer.name if self.permission.other_writer else None,
            "passes": list(self._recent),
        }
        count = len(self.tracker.tree.without_sources) if self.tracker.tree else 0
        return status_report(self.workspace, count, notes, list(self._warnings()), daemon)

    def _warnings(self) -> Iterator[Report]:
        if self.tracker.problem:
            yield warning("root-missing", None, self.tracker.problem)
            return
        if self.config_problem:
            yield warning("bad-config", None, f"{self.config_problem} The last good settings stay in force.")
        if self._watch_problem:
            yield warning("not-watching", None, self._watch_problem)
        if remote := self.tracker.remote:
            detail = f"Your notes are on {remote}, where harnessd cannot stop others from writing while it does."
            yield warning("weak-guard", None, f"{detail} So it waits twice as long before it files a note.")
        if self._alerts.has_lasted("standby"):
            yield warning("standby", None, f"A draft has waited over a day. {self.permission.why_off()}")
        yield from self._tree_warnings
