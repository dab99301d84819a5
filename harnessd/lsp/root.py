"""The root as a language server sees it: its settings, its themes, and which of its files are open."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from pygls.uris import to_fs_path

from harnessd.config.file import Flags
from harnessd.config.load import load_config
from harnessd.config.places import private_folder
from harnessd.errors import HarnessError, UsageError
from harnessd.operations.editing import OpenNote, follow_save, note_at
from harnessd.tree.editors.served import marked_since, marker_of
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

# How old a survey may be for a hint or a completion. Whatever writes makes its own.
_SURVEY_SECONDS = 10


class ServedRoot:
    """Any thread may call. The server starts for any Markdown file, so bad settings are told only on a command."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._lock = threading.Lock()
        self._workspace: Workspace | None = None
        self._tree: Tree | None = None
        self._looked_at = 0.0
        self._markers: dict[str, Path] = {}
        self._cancel = threading.Event()

    def to_change(self, uri: str, text: str) -> OpenNote:
        """Raises HarnessError, with the reason why that note cannot be filed."""
        self.look_again()
        with self._lock:
            workspace, tree, path = self._look(uri)
        return OpenNote(workspace, tree, path, text)

    def to_read(self, uri: str, text: str) -> OpenNote | None:
        with suppress(HarnessError, OSError):
            with self._lock:
                workspace, tree, path = self._look(uri)
            note = OpenNote(workspace, tree, path, text) if note_at(tree, path) else None
            return None if note is None or note.theme.is_ignored or note.theme.facts.hold else note
        return None

    def follow_save(self, uri: str) -> None:
        self.look_again()
        with suppress(HarnessError, OSError), self._lock:
            workspace, tree, path = self._look(uri)
            if theme := note_at(tree, path):
                follow_save(workspace, theme)

    def look_again(self) -> None:
        self._looked_at = 0

    def mark_open(self, uri: str) -> None:
        with suppress(HarnessError, OSError):
            # Not under the lock, which a survey may hold.
            config = load_config(self._flags)
            file = config.root / _path_in(config.root, uri)
            for marker in private_folder(config.places.open_notes).iterdir():
                with suppress(OSError):
                    if not marked_since(marker):
                        marker.unlink()
            self._markers[uri] = marker = marker_of(config.places.open_notes, file)
            marker.touch(0o600)

    def mark_closed(self, uri: str) -> None:
        with suppress(KeyError, OSError):
            self._markers.pop(uri).unlink()

    def close(self) -> None:
        self._cancel.set()
        for uri in list(self._markers):
            self.mark_closed(uri)

    def _look(self, uri: str) -> tuple[Workspace, Tree, str]:
        workspace = self._workspace
        if workspace is None or not self._looked_at or time.monotonic() - self._looked_at > _SURVEY_SECONDS:
            config, self._tree = load_config(self._flags), None
            if workspace is None or (config.root, config.settings) != (workspace.path, workspace.settings):
                self._workspace = workspace = Workspace(config)
                workspace.cancel = self._cancel
            self._looked_at = time.monotonic()
        path = _path_in(workspace.path, uri)
        self._tree = self._tree or workspace.surveyor.survey()
        return workspace, self._tree, path


def _path_in(root: Path, uri: str) -> str:
    with suppress(ValueError):
        if file := to_fs_path(uri):
            return Path(os.path.realpath(file)).relative_to(root).as_posix()
    raise UsageError(f"This file is outside the notes folder, {root}.")
