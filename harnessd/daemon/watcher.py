"""File events, boiled down to hints. The watcher may miss things or die; each survey mends it."""

import errno
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from harnessd.config.load import ROOT_MARKER
from harnessd.config.paths import real_path
from harnessd.daemon.tracker import ChangeTracker
from harnessd.errors import cause_of
from harnessd.note.titles import name_key
from harnessd.tree.cache import may_opt_in
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import document_kind, is_prose_name
from harnessd.tree.theme import Tree

# Opened and closed events are left out: harnessd's own reads would raise them.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_RETRY_SECONDS = 300
_MARKER = ROOT_MARKER.as_posix()
_WATCH_LIMIT = (
    "The system's limit on watched folders is reached, so changes are found by looking every few seconds. "
    "Raise fs.inotify.max_user_watches and max_user_instances with sysctl."
)
Concern = Literal["survey", "writer", "config"]


class Hints(NamedTuple):
    folders: set[str]
    # What else to look at.
    others: set[Concern]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, handle: Callable[[events.FileSystemEvent, str], None]) -> None:
        self._handle = handle

    def dispatch(self, event: events.FileSystemEvent) -> None:
        # An exception would end the observer's thread for good.
        with suppress(Exception):
            for path in {event.src_path, event.dest_path or event.src_path}:
                self._handle(event, os.fsdecode(path))


class _LimitListener(logging.Handler):
    """Past the start, watchdog reports the watch limit only in its log."""

    def __init__(self, on_limit: Callable[[], None]) -> None:
        super().__init__(logging.WARNING)
        self._on_limit = on_limit

    def emit(self, record: logging.LogRecord) -> None:
        if "Unable to watch" in str(record.msg):
            self._on_limit()


class Watcher:
    def __init__(self, tracker: ChangeTracker, config_file: Path, wake: Callable[[], None]) -> None:
        self._tracker = tracker
        self._root = tracker.workspace.path
        self._prefix = os.path.join(self._root, "")
        self._config_files = {config_file, real_path(config_file)}
        self._wake = wake
        self._lock = threading.Lock()
        self._hints = Hints(set(), set())
        self._observer: BaseObserver | None = None
        self._identity: tuple[int, int] | None = None
        self._problem: str | None = None
        self._tried_at = 0.0
        logging.getLogger("watchdog").addHandler(_LimitListener(self._on_limit))

    def take(self) -> Hints:
        with self._lock:
            hints, self._hints = self._hints, Hints(set(), set())
        return hints

    def mend(self, is_deaf: bool) -> str | None:
        """Returns why not everything is watched, if so."""
        try:
            status = self._root.stat()
        except OSError:
            self.stop()
            return None
        identity, observer = (status.st_dev, status.st_ino), self._observer
        is_alive = observer is not None and all(thread.is_alive() for thread in (observer, *observer.emitters))
        is_resting = time.monotonic() - self._tried_at < _RETRY_SECONDS
        if identity != self._identity or not (is_resting if self._problem else is_alive and not is_deaf):
            self.stop()
            self._identity, self._problem, self._tried_at = identity, None, time.monotonic()
            self._start()
        return self._problem

    def stop(self) -> None:
        observer, self._observer, self._identity = self._observer, None, None
        if observer is not None:
            with suppress(OSError, RuntimeError):
                observer.stop()

    def _start(self) -> None:
        self._observer = observer = Observer()
        try:
            observer.start()
            observer.schedule(_Handler(self._in_root), str(self._root), recursive=True, event_filter=_WANTED)
        except OSError as error:
            is_limit = error.errno in (errno.ENOSPC, errno.EMFILE)
            other = f"The notes folder cannot be watched ({cause_of(error)}), so it is looked at every few seconds."
            self._problem = _WATCH_LIMIT if is_limit else other
        for folder in {file.parent for file in self._config_files if file.parent.is_dir()}:
            with suppress(OSError):
                observer.schedule(_Handler(self._near_config), str(folder), event_filter=_WANTED)

    def _on_limit(self) -> None:
        self._problem = _WATCH_LIMIT
        self._post("survey")

    def _near_config(self, _event: events.FileSystemEvent, path: str) -> None:
        if Path(path) in self._config_files:
            self._post("config")

    def _in_root(self, event: events.FileSystemEvent, path: str) -> None:
        if isinstance(event, events.EventsLostEvent) or path == str(self._root):
            self._post("survey")
            return
        if not path.startswith(self._prefix):
            return
        relative = path[len(self._prefix) :].replace(os.sep, "/")
        folder, _, name = relative.rpartition("/")
        tree = self._tracker.tree
        if folder == _MARKER:
            self._post("writer")
        elif event.is_directory or (tree is not None and relative in tree.themes and tree.themes[relative].has_folder):
            if self._may_hold_notes(relative):
                self._post("survey")
        elif (not folder or self._may_hold_notes(folder)) and (places := self._places_for(tree, folder, name)):
            self._post(folders=places)

    def _places_for(self, tree: Tree | None, folder: str, name: str) -> list[str]:
        """The themes that a file's change may concern. In a vault, that is nearly always none."""
        path, key = f"{folder}/{name}".lstrip("/"), name_key(name)
        # A note's markers and copies all bear its name, or the end of it.
        places = [folder] if folder and name_key(folder.rpartition("/")[2])[2:] in key else []
        places = [folder] if tree and folder in tree.themes and document_kind(name) else places
        places += (each.path for each in (tree.notes_in(folder) if tree else ()) if name_key(each.name)[2:] in key)
        if path not in places and key.endswith(".md") and is_prose_name(name):
            with suppress(OSError, HeldError):
                if self._tracker.workspace.layout.is_source(path) or may_opt_in(self._root / path):
                    places.append(path)
        return places

    def _may_hold_notes(self, folder: str) -> bool:
        tree, layout = self._tracker.tree, self._tracker.workspace.layout
        themes = tree.themes if tree else {}
        parent, in_theme, in_production = "", False, False
        for name in folder.split("/"):
            if in_production or layout.is_off_limits(parent, name, in_theme=in_theme):
                return False
            parent = f"{parent}/{name}" if parent else name
            in_production, in_theme = in_theme and parent not in themes, parent in themes
        return True

    def _post(self, *others: Concern, folders: Iterable[str] = ()) -> None:
        with self._lock:
            is_first = not any(self._hints)
            self._hints.folders.update(folders)
            self._hints.others.update(others)
        if is_first:
            self._wake()
