"""What all requests share: the opened root, the latest snapshot of it, and the templates."""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from harnessd.config.load import Config, load_config
from harnessd.control.client import NoAnswerError, NoDaemonError, call
from harnessd.errors import HarnessError, UsageError, cause_of, counted
from harnessd.note.secrets import mask
from harnessd.operations.place import targets_for
from harnessd.reports.status import Report, is_paused, survey_status
from harnessd.system.terminal import printable
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import obsidian_vault_of
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.writer import Writer, other_writer
from harnessd.web import markup, wording
from harnessd.web.doctor import Doctor
from harnessd.web.reviews import Reviews
from harnessd.workspace import Workspace

# A survey that costs more than this is shared by the pages of the next moments.
_SLOW_SURVEY_SECONDS = 0.04
_SHARED_SECONDS = 2.0
_DAEMON_SECONDS = 1.0
_TEMPLATES = Environment(
    loader=PackageLoader("harnessd.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"markup": markup, "wording": wording, "mask": mask, "targets_for": targets_for}
_TEMPLATES.filters |= {"sentence": markup.sentence, "counted": counted, "mask": mask}


class Snapshot:
    """The root at one moment."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.tree: Tree = workspace.surveyor.survey()

    @cached_property
    def by_path(self) -> dict[str, Theme]:
        return {theme.path: theme for theme in self.tree.themes.values()}

    @cached_property
    def daemons_status(self) -> Report | NoDaemonError:
        try:
            report: Report = call(self.workspace.places.endpoint_file, "status", timeout=_DAEMON_SECONDS)
            return report
        except NoDaemonError as error:
            return error

    @cached_property
    def status(self) -> Report:
        if not isinstance(answer := self.daemons_status, NoDaemonError):
            return answer
        return survey_status(self.workspace, self.tree, answer if isinstance(answer, NoAnswerError) else None)

    @cached_property
    def daemon(self) -> wording.DaemonState:
        if isinstance(answer := self.daemons_status, NoDaemonError):
            return wording.no_daemon(is_paused=is_paused(self.workspace), is_frozen=isinstance(answer, NoAnswerError))
        return wording.daemon_state(answer["daemon"])

    @cached_property
    def other_writer(self) -> Writer | None:
        return other_writer(self.workspace.path)

    @cached_property
    def _is_in_a_vault(self) -> bool:
        return obsidian_vault_of(self.workspace.path) is not None

    def theme(self, key: str) -> Theme:
        if key not in self.tree.by_key:
            raise UsageError(
                "That theme is not there any more.", "It may have been moved out of the notes folder, or deleted."
            )
        return self.tree.by_key[key]

    @staticmethod
    def quoted(path: str) -> str:
        return quote(os.fsencode(path))

    def url(self, path: str, line: int | None = None) -> str:
        theme = self.by_path.get(path)
        page = f"/themes/{theme.key}" if theme else f"/file?path={self.quoted(path)}"
        return f"{page}{'?' if theme else '&'}line={line}#L{line}" if line else page

    def obsidian_url(self, path: str) -> str | None:
        file = os.fsencode(self.workspace.path / path)
        return f"obsidian://open?path={quote(file, safe='')}" if self._is_in_a_vault else None


class Site:
    def __init__(self, config: Config, csrf: str, desktop: Mapping[str, str], *, is_demo: bool = False) -> None:
        self.csrf = csrf
        self.desktop = desktop
        self.reviews = Reviews()
        self.doctor = Doctor()
        self._is_demo = is_demo
        self._lock = threading.RLock()
        self._workspace = Workspace(config)
        self._config_bytes = _bytes_of(config.file)
        self._snapshot: Snapshot | None = None
        self._shared_until = 0.0

    @property
    def workspace(self) -> Workspace:
        """With the settings as they are now, so that no text goes to an engine that has been taken out of them."""
        with self._lock:
            config = self._workspace.config
            if (found := _bytes_of(config.file)) != self._config_bytes:
                self._workspace, self._config_bytes = Workspace(load_config(config.flags)), found
            return self._workspace

    def snapshot(self) -> Snapshot:
        with self._lock:
            workspace, start = self.workspace, time.thread_time()
            if not (self._snapshot and self._snapshot.workspace is workspace and time.monotonic() < self._shared_until):
                self._snapshot = Snapshot(workspace)
                is_slow = time.thread_time() - start > _SLOW_SURVEY_SECONDS
                self._shared_until = time.monotonic() + _SHARED_SECONDS if is_slow else 0
            return self._snapshot

    def forget_snapshot(self) -> None:
        with self._lock:
            self._snapshot = None

    def render(self, template: str, snapshot: Snapshot | None, status_code: int = 200, **values: Any) -> HTMLResponse:
        values |= {"snapshot": snapshot, "csrf": self.csrf, "is_demo": self._is_demo}
        page = _TEMPLATES.get_template(f"{template}.html").render(values)
        return HTMLResponse(printable(page), status_code)


def explained(error: Exception) -> tuple[str, int]:
    """What to tell the person, and the HTTP status."""
    if isinstance(error, HeldError):
        return wording.held(error.hold.reason, error.hold.detail), 409
    if isinstance(error, HarnessError):
        return str(error), 400 if isinstance(error, UsageError) else 409
    if isinstance(error, OSError):
        return f"A file cannot be used: {cause_of(error)}. No text is lost.", 409
    if os.environ.get("HARNESSD_DEBUG"):
        raise error
    return f"Internal error ({cause_of(error)}). No text is lost. `HARNESSD_DEBUG=1` shows where, for a report.", 500


def _bytes_of(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None
