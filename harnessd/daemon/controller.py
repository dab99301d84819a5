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
from harnessd.daemon.chores import assign_deliveries, assign_pruning
from harnessd.daemon.permission import Duty
from harnessd.daemon.queue import Queue, Start
from harnessd.daemon.schedule import has_come_round
from harnessd.daemon.tracker import Lookout
from harnessd.distill.bench import Bench
from harnessd.distill.outcome import Outcome
from harnessd.errors import RootMissingError, cause_of
from harnessd.note.titles import name_key
from harnessd.reports.note_status import Ask, Standing
from harnessd.reports.status import Report, note_entry, status_report, timestamp, tree_warnings, warning
from harnessd.tree.theme import Tree

_TICK_SECONDS = 60
_TIME_JUMP_SECONDS = 30
_UNWATCHED_SURVEY_SECONDS = 10
_UNFAITHFUL_THEMES = 3
_RUNNING = Standing("running")


class Surroundings(NamedTuple):
    start: Start
    notify: Notify
    # Restarts the file watcher if it is dead, or told to be deaf. Returns why it cannot see everything, if so.
    mend_watch: Callable[[bool], str | None] = lambda _is_deaf: None
    socket: str = ""


class Keeper:
    def __init__(self, bench: Bench, surroundings: Surroundings) -> None:
        self.bench = bench
        self.lookout = Lookout(bench, self._mend_watch)
        self.duty = Duty(bench)
        self.queue = Queue(self.lookout, self.duty, surroundings.start, self._take_in)
        # Why the configuration file was not reloaded.
        self.config_problem: str | None = None
        self.state = "starting"
        self._surroundings = surroundings
        self._alerts = Alerts(bench, surroundings.notify)
        self._watch_problem: str | None = None
        self._tree_warnings: list[Report] = []
        self._recent: deque[Report] = deque(maxlen=10)
        self._unfaithful: set[str] = set()
        self._started = bench.clock.wall()
        self._tick_at = -math.inf
        self._must_recover = False
        # The clock's offset, and the latest moment at which the next step is expected.
        self._expected = (self._started - bench.clock.monotonic(), math.inf)
        # Replaced whole, never edited: the socket's threads read it.
        self.report = self._report()

    def step(self) -> float:
        """Does what is due, and returns the seconds until something else is."""
        clock = self.bench.clock
        self._notice_lost_time()
        self.lookout.hint(self.queue.due())
        sight = self.lookout.look()
        if (tree := self.lookout.tree) is not None:
            self.queue.notice(tree.themes[folder] for folder in sight.folders)
            if sight.is_survey:
                self._after_survey(tree)
            if sight.is_survey or sight.has_news or (self._must_recover and not self.duty.is_paused):
                self._recover(tree)
                self._tree_warnings = tree_warnings(self.bench, tree)
            if clock.monotonic() >= self._tick_at:
                self._tick(tree)
        if self._update_state() or sight.is_survey:
            self.queue.review()
        self.queue.advance(tree)
        if tree is not None:
            self._alerts.update(dict(causes_in(tree, self.queue, self.duty)))
        self.report = self._report()
        now = clock.monotonic()
        pause_ends = now + self.duty.paused_until - clock.wall() if self.duty.is_paused else math.inf
        wake_at = min(self.queue.next_due(), self.lookout.survey_at, self._tick_at if tree else math.inf, pause_ends)
        self._expected = (clock.wall() - now, max(now, wake_at))
        return max(0, wake_at - now)

    def check_writer(self) -> None:
        if self.lookout.tree is not None and self.duty.check_writer():
            # The other machine's last pass may still be on its way.
            self.lookout.disturb()

    def request(self, names: Sequence[str], *, retry: bool) -> list[str]:
        """Raises UsageError for an unknown name. Returns the paths of the notes queued."""
        self.lookout.want_survey(is_urgent=True)
        self.step()
        if (tree := self.lookout.tree) is None:
            raise RootMissingError(self.lookout.problem or "")
        everything = [theme for theme in tree.themes.values() if theme.facts.blocks]
        themes = [theme for name in names for theme in tree.named(name)] if names else everything
        for theme in themes:
            self.queue.request(theme, Ask(explicitly=True, by_name=bool(names), retry=retry))
        return [theme.path for theme in themes]

    def reconfigure(self, config: Config) -> None:
        old = self.bench
        self.config_problem = None
        if config.settings == old.settings:
            return
        new = Bench(config, old.clock, old.state)
        new.own_writes = old.own_writes
        deciding = ("engine", "engines", "privacy", "ignore", "folders", "sections", "hooks")
        if all(getattr(old.settings, key) == getattr(new.settings, key) for key in deciding):
            new.shelf, new.cancel = old.shelf, old.cancel
        else:
            old.cancel.set()
        self.bench = self.lookout.bench = self.duty.bench = new
        self.queue.pacing.outages.clear()
        for entry in self.queue.entries.values():
            entry.start_afresh()
        self.lookout.want_survey(is_urgent=True)
        self._tick_at = -math.inf
        log.info("reloaded", config=str(config.file))

    def _notice_lost_time(self) -> None:
        """In sleep the monotonic clock stops on some systems, and runs on others."""
        clock, (offset, latest) = self.bench.clock, self._expected
        now = clock.monotonic()
        if abs(clock.wall() - now - offset) > _TIME_JUMP_SECONDS or now - latest > _TIME_JUMP_SECONDS:
            self.lookout.disturb()
            self.lookout.want_survey(is_urgent=True)
            self._tick_at = -math.inf

    def _mend_watch(self, is_deaf: bool) -> None:
        self._watch_problem = self._surroundings.mend_watch(is_deaf)

    def _after_survey(self, tree: Tree) -> None:
        self.check_writer()
        self.queue.pacing.forget_old_passes(self.bench.clock.monotonic())
        assign_deliveries(self.bench, tree, self.queue)
        if self._watch_problem:
            self.lookout.want_survey(_UNWATCHED_SURVEY_SECONDS)

    def _recover(self, tree: Tree) -> None:
        try:
            self._must_recover = self.duty.is_paused or recover(self.bench, tree, waits=False)
        except OSError as error:
            log.warning("recovery failed", cause=cause_of(error))

    def _tick(self, tree: Tree) -> None:
        bench = self.bench
        # On the minute, as crontab times are.
        self._tick_at = bench.clock.monotonic() + _TICK_SECONDS - bench.clock.wall() % _TICK_SECONDS + 0.01
        identity = None
        with suppress(OSError):
            status = tree.root.stat()
            identity = (status.st_dev, status.st_ino)
        # Unmounting or renaming the root raises no event.
        if identity != tree.identity:
            self.lookout.want_survey()
        else:
            self.check_writer()
        if has_come_round(bench, "distill", bench.settings.schedule.distill):
            self.queue.release()
        if has_come_round(bench, "prune", bench.settings.schedule.prune) and not self.duty.other_writer:
            assign_pruning(bench, tree, self.queue)

    def _update_state(self) -> bool:
        last, duty = self.state, self.duty
        if self.lookout.tree is None:
            self.state = "root-missing"
        else:
            self.state = "paused" if duty.is_paused else "standby" if duty.other_writer else "watching"
        if self.state != last and last != "starting":
            log.info(self.state, detail=self.lookout.problem)
        return self.state != last

    def _take_in(self, outcome: Outcome) -> None:
        theme, tree = outcome.theme, self.lookout.tree
        targets = (tree.targets.get(name_key(name)) for name in outcome.transfers) if tree else ()
        self.lookout.hint([theme.folder_path, *(target.folder_path for target in targets if target)])
        if summary := outcome.summary():
            log.info("filed", note=theme.name, result=summary)
            self._recent.append({"name": theme.name, "at": timestamp(self.bench.clock.wall()), "summary": summary})
        if outcome.decisions:
            self._alerts.decisions(theme, outcome.decisions)
        if outcome.verified is not None:
            self._unfaithful = set() if outcome.verified else {*self._unfaithful, theme.folder_path}
        if len(self._unfaithful) >= _UNFAITHFUL_THEMES:
            self._unfaithful.clear()
            self.duty.pause(None)
            message = "Three themes in a row failed verification. Check the engine, then run `harnessd resume`."
            log.warning("pausing", detail=message)
            self._surroundings.notify("harnessd has paused", message)

    def _report(self) -> Report:
        themes = self.lookout.tree.themes if self.lookout.tree else {}
        notes = [
            note_entry(themes[folder], standing)
            for folder, entry in sorted(self.queue.entries.items())
            if folder in themes and (standing := _RUNNING if entry.is_running else entry.standing)
        ]
        daemon = {
            "pid": os.getpid(),
            "state": self.state,
            "socket": self._surroundings.socket,
            "started": timestamp(self._started),
            "paused_until": timestamp(self.duty.paused_until) if self.duty.is_paused else None,
            "writer": self.duty.other_writer.name if self.duty.other_writer else None,
            "passes": list(self._recent),
        }
        return status_report(self.bench, len(themes), notes, list(self._warnings()), daemon)

    def _warnings(self) -> Iterator[Report]:
        if self.lookout.problem:
            yield warning("root-missing", None, self.lookout.problem)
            return
        if self.config_problem:
            yield warning("bad-config", None, f"{self.config_problem} The last good settings stay in force.")
        if self._watch_problem:
            yield warning("not-watching", None, self._watch_problem)
        if remote := self.lookout.remote:
            detail = f"The root is on {remote}, where a write made beneath the mount cannot be locked out."
            yield warning("weak-guard", None, f"{detail} The quiet period is doubled.")
        if self._alerts.has_lasted("standby"):
            yield warning("standby", None, f"A draft has waited over a day. {self.duty.why_off()}")
        yield from self._tree_warnings
