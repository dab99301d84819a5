"""The file that a link leads to, found much as Obsidian finds it, among those that harnessd may open."""

import os
import posixpath
from pathlib import Path

from harnessd.config.paths import real_path
from harnessd.note.titles import name_key
from harnessd.tree.layout import FILES_FOLDER
from harnessd.tree.walk import Entry, is_document, path_from, walk
from harnessd.workspace import Workspace


def linked_path(workspace: Workspace, source: str, target: str) -> str | None:
    """Paths are from the root. It looks beside `source`, then from the root, and then for that name anywhere."""
    folder = posixpath.dirname(source)
    for base in (folder, posixpath.join(folder, FILES_FOLDER), ""):
        for suffix in ("", ".md"):
            if may_show(workspace, path := posixpath.normpath(posixpath.join(base, target + suffix))):
                return path

    def enters(entry: Entry) -> bool:
        return _may_enter(workspace, *path_from(workspace.path, entry).rpartition("/")[::2])

    endings = (f"/{name_key(target)}", f"/{name_key(target)}.md")
    paths = (path_from(workspace.path, entry) for entry in walk(workspace.path, enters) if is_document(entry))
    fitting = (path for path in paths if f"/{name_key(path)}".endswith(endings) and may_show(workspace, path))
    return min(fitting, key=len, default=None)


def may_show(workspace: Workspace, path: str) -> bool:
    """Whether it is a file of the root: not hidden, ignored, behind a link, or in the dashboard, inbox or trash."""
    parts = path.split("/")
    if not all(parts) or "\0" in path or parts[-1].startswith(".") or workspace.layout.is_ignored(path):
        return False
    if not all(_may_enter(workspace, "/".join(parts[:depth]), name) for depth, name in enumerate(parts[:-1])):
        return False
    file = os.path.join(workspace.path, *parts)
    is_plain = real_path(file) == Path(file) and os.path.isfile(file)
    # On Windows, a part could hold a backslash or a drive.
    return is_plain and all(os.path.basename(part) == part for part in parts)


def _may_enter(workspace: Workspace, parent: str, name: str) -> bool:
    layout = workspace.layout
    return not (layout.is_off_limits(parent, name, in_theme=False) or layout.fixed_role(name) == "trash")
