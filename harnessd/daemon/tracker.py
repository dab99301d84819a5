"""What the daemon knows of the tree, and how long each note has been left alone."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from harnessd.errors import RootMissingError
from harnessd.system.machine import remote_kind
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_MISSING_ROOT_POLL_SECONDS = 2
# A note is absent for a moment when an editor saves by renaming.
_MID_SAVE_SECONDS = 1
# This many themes leaving their place in this long is a rearrangement.
_BURST_OF_MOVES = 3
_BURST_SECONDS = 60
# However many folders change, surveys take no more than this share of the time.
_SURVEY_SHARE = 0.1


class Changes(NamedTuple):
    # The folders of the themes that were looked at; after a survey, all of them.
    folders: Iterable[str] = ()
    is_survey: bool = False
    # Whether any of them differs from before.
    has_news: bool = False


class _Seen(NamedTuple):
    digest: str
    at: float


class ChangeTracker:
    def __init__(self, workspace: Workspace, before_survey: Callable[[bool], None]) -> None:
        self.workspace = workspace
        self.tree: Tree | None = None
        # Why there is no tree.
        self.problem: str | None = None
        # The kind of FUSE or network file system that the root is on, if any.
        self.remote: str | None = None
        self._mounted: tuple[int, int] | None = None
        self.survey_at = -math.inf
        self._before_survey = before_survey
        self._hints: set[str] = set()
        self._seen: dict[str, _Seen] = {}
        self._disturbed_at = -math.inf
        self._rested_at = -math.inf
        self._moved_at: deque[float] = deque(maxlen=_BURST_OF_MOVES)
        self._is_audit = False
        self._missed_events = False

    @property
    def settled_tree(self) -> Tree | None:
        """None while a survey is due, as a theme may have come or gone."""
        return self.tree if self.survey_at == math.inf else None

    def hint(self, folders: Iterable[str]) -> None:
        self._hints.update(folders)

    def want_survey(self, within: float = 0, *, is_urgent: bool = False) -> None:
        moment = self.workspace.clock.monotonic() + within
        self.survey_at = min(self.survey_at, moment if is_urgent else max(moment, self._rested_at))

    def audit(self) -> None:
        """A survey that no event asked for. Any news in it means that the watcher is deaf, as after a mount."""
        self._is_audit = True
        self.want_survey()

    def disturb(self) -> None:
        """After sleep or a rearrangement, a sync client has catching up to do: every note waits for quiet anew."""
        self._disturbed_at = self.workspace.clock.monotonic()

    def quiet_at(self, theme: Theme) -> float:
        """Counted from when the content was seen, as a synced file brings its own mtime."""
        seen, digest = self._seen.get(theme.place), theme.facts.digest
        if self.workspace.own_writes.get(theme.place) == digest:
            seen = _Seen(digest, -math.inf)
        if seen is None or seen.digest != digest:
            return math.inf
        return max(seen.at, self._disturbed_at) + self.workspace.settings.watch.quiet_seconds * (
            2 if self.remote else 1
        )

    def is_quiet(self, theme: Theme) -> bool:
        """Workers call this too."""
        return self.quiet_at(theme) <= self.workspace.clock.monotonic()

    def look(self) -> Changes:
        changes = Changes()
        if self.tree is not None and self._hints and self.survey_at > self.workspace.clock.monotonic():
            changes = self._follow_hints(self.tree)
        hints, self._hints = self._hints, set()
        return self._survey(hints) if self.survey_at <= self.workspace.clock.monotonic() else changes

    def _follow_hints(self, tree: Tree) -> Changes:
        found = []
        for folder in self._hints:
            before, now = tree.themes.get(folder), self.workspace.surveyor.theme_at(folder)
            if before and (now is None or not now.facts.is_note):
                self.want_survey(_MID_SAVE_SECONDS)
            elif now and now != before:
                found.append(now)
                if before is None or before.tier != now.tier:
                    # The themes inside it depend on it.
                    self.want_survey(is_urgent=before is not None or now.is_private)
        if found:
            self.tree = tree = tree.with_themes(found)
            self._note(tree, found)
        return Changes([folder for folder in self._hints if folder in tree.themes], has_news=bool(found))

    def _survey(self, hints: set[str]) -> Changes:
        clock, before = self.workspace.clock, self.tree
        started, is_first = clock.monotonic(), before is None and self.problem is None
        self.survey_at = started + _MISSING_ROOT_POLL_SECONDS
        is_audit, is_deaf, self._is_audit, self._missed_events = self._is_audit, self._missed_events, False, False
        # A root that comes back may have the same identity, and no watch.
        self._before_survey(is_deaf or before is None)
        try:
            tree = self.workspace.surveyor.survey(is_quick=is_first)
        except RootMissingError as error:
            self.tree, self.problem, self._mounted = None, str(error), None
            self._seen.clear()
            self.workspace.own_writes.clear()
            return Changes((), is_survey=True)
        gone = self._seen.keys() - tree.themes.keys()
        self._moved_at.extend(started for _ in gone)
        is_burst = gone and len(self._moved_at) == _BURST_OF_MOVES and started - self._moved_at[0] <= _BURST_SECONDS
        if is_burst or (before is not None and before.identity != tree.identity):
            self.disturb()
        for folder in gone:
            del self._seen[folder]
            self.workspace.own_writes.pop(folder, None)
            self.workspace.summaries.pop(folder, None)
        self.tree, self.problem, self.survey_at = tree, None, math.inf
        self._rested_at = started + (clock.monotonic() - started) / _SURVEY_SHARE
        if is_first:
            self.want_survey()
        # A mount raises no event and brings no watch, and any survey may be the first to meet it.
        is_new_volume = before is not None and not _devices(tree) <= _devices(before)
        if is_new_volume or (is_audit and before is not None and self._has_news_besides(hints, before, tree)):
            self._missed_events = True
            self.want_survey()
        if not is_first:
            self._check_mount(tree)
        self._note(tree, tree.themes.values())
        return Changes(tree.themes, is_survey=True)

    def _check_mount(self, tree: Tree) -> None:
        if self._mounted != tree.identity:
            self._mounted, self.remote = tree.identity, remote_kind(tree.root)

    def _has_news_besides(self, hints: set[str], before: Tree, tree: Tree) -> bool:
        own_writes = self.workspace.own_writes
        return any(
            (last := before.themes.get(folder)) is None
            or last.identity != theme.identity
            or theme.facts.digest not in (last.facts.digest, own_writes.get(folder))
            for folder, theme in tree.themes.items()
            if folder not in hints
        )

    def _note(self, tree: Tree, themes: Iterable[Theme]) -> None:
        now, own_writes, fresh = self.workspace.clock.monotonic(), self.workspace.own_writes, []
        for theme in themes:
            folder, digest = theme.place, theme.facts.digest
            if (seen := self._seen.get(folder)) is None or seen.digest != digest:
                self._seen[folder] = _Seen(digest, now)
                fresh.append(theme)
                if own_writes.get(folder, digest) != digest:
                    own_writes.pop(folder, None)
        # A start leaves this out, but it must be known before any draft's quiet period is counted.
        if any(theme.facts.blocks for theme in fresh):
            self._check_mount(tree)
        # In a note of their own, people go on adding sections at the end.
        plain = [
            theme.key
            for theme in fresh
            if theme.facts.has_incoming and not (theme.facts.late_title_line or theme.is_tracked)
        ]
        if plain:
            self.workspace.state.trust(plain)


def _devices(tree: Tree) -> set[int]:
    return {tree.identity[0], *(theme.identity[0] for theme in tree.themes.values())}
