"""Obsidian's open tabs, read from a vault's workspace files. It merges outside changes badly, and sets no lock."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from harnessd.config.paths import real_path
from harnessd.note.titles import name_key
from harnessd.system.machine import is_alive, is_running, is_this_host
from harnessd.tree.editors.markers import Sighting, app_folders, home
from harnessd.tree.reading import folders_above, list_names, read_bytes
from harnessd.tree.sync import modified_at

# Nothing tells whether a phone's app still runs.
PHONE_SECONDS = 15 * 60
_MAX_WORKSPACE_BYTES = 4 << 20
_LOCK = "SingletonLock"
_SANDBOXES = (".var/app/md.obsidian.Obsidian/config", "snap/obsidian/current/.config")
_DESKTOP, _PHONE = "workspace.json", "workspace-mobile.json"
_FREE_BACKGROUND = ' To have background tabs like this one filed, set obsidian_tabs = "visible" under [watch].'
_PLUGIN = "To file it while it is open, run `harnessd connect obsidian`."
_ALL_TABS = ' To have background tabs filed, set obsidian_tabs = "visible" under [watch].'


class _Tab(NamedTuple):
    file: str
    is_visible: bool


def obsidian_sightings(note: Path, now: float, *, all_tabs: bool) -> Iterator[Sighting]:
    for vault, workspace, changed in _workspaces(note):
        on_phone = workspace.name == _PHONE
        if on_phone and abs(now - changed) > PHONE_SECONDS:
            continue
        wanted = name_key(note.relative_to(vault).as_posix())
        try:
            tabs = [tab for tab in _tabs(workspace) if name_key(tab.file.lstrip("/")) == wanted]
        except (OSError, ValueError, RecursionError):
            is_obsidians = workspace.parent.name.startswith(".obsidian") or workspace.with_name("app.json").exists()
            if is_obsidians and (on_phone or _is_showing(vault)):
                yield Sighting(f"Obsidian's {workspace.name} cannot be read, so the note may be open there.", changed)
            continue
        is_visible = any(tab.is_visible for tab in tabs)
        if not (is_visible or (tabs and all_tabs)):
            continue
        advice = "" if not all_tabs else _ALL_TABS if is_visible else _FREE_BACKGROUND
        if on_phone:
            yield Sighting(
                f"Open in Obsidian on a phone. It is filed 15 minutes after the phone's tabs last changed.{advice}",
                changed,
            )
        elif _is_showing(vault):
            yield Sighting(f"Open in Obsidian. Close its tab to have it filed.{advice} {_PLUGIN}", changed)


def _workspaces(note: Path) -> Iterator[tuple[Path, Path, float]]:
    """The vault may be above or below the root, and its settings folder may have any name with a dot."""
    for vault in folders_above(note):
        for name in list_names(vault):
            for file in (_DESKTOP, _PHONE) if name.startswith(".") else ():
                if (changed := modified_at(vault / name / file)) is not None:
                    yield vault, vault / name / file, changed


def _tabs(workspace: Path) -> list[_Tab]:
    layout = _read_json(workspace)
    return list(_leaves(list(layout.values()), True, layout.get("active")))


def _leaves(node: Any, is_visible: bool, active: object) -> Iterator[_Tab]:
    if isinstance(node, list):
        for child in node:
            yield from _leaves(child, is_visible, active)
    elif isinstance(node, dict):
        match node:
            # Backlink and outline panes name a file too, without having it open.
            case {"type": "leaf", "state": {"type": "markdown", "state": {"file": str(file)}}}:
                yield _Tab(file, is_visible or (active is not None and node.get("id") == active))
            case {"children": list(children)}:
                shows_one = node.get("type") in ("tabs", "mobile-drawer") and not node.get("stacked")
                for index, child in enumerate(children):
                    shown = not shows_one or index == node.get("currentTab", 0)
                    yield from _leaves(child, is_visible and shown, active)


def _is_showing(vault: Path) -> bool:
    """A workspace file stays after quitting, and may have come from another device."""
    native = [Path(base, "obsidian") for base in app_folders()]
    sandboxed = [Path(home(), base, "obsidian") for base in _SANDBOXES]
    running = [folder for folder in (*native, *sandboxed) if _has_live_lock(folder)]
    if not (running or is_running(["obsidian"])):
        return False
    # A sandbox has process ids of its own, and Windows has no lock.
    running += [folder for folder in sandboxed if os.path.lexists(folder / _LOCK)]
    running += [folder for folder in native if sys.platform == "win32" and folder.is_dir()]
    # An install's list of open vaults outlives it, so only those that may be running are believed.
    return not (running and all(_has_closed(folder, vault) for folder in running))


def _has_live_lock(folder: Path) -> bool:
    lock = folder / _LOCK
    try:
        host, _, pid = os.readlink(lock).rpartition("-")
        return is_this_host(host) and is_alive(int(pid), since=lock.lstat().st_ctime)
    except (OSError, ValueError):
        return False


def _has_closed(folder: Path, vault: Path) -> bool:
    """Whether Obsidian knows this vault, and has only others open."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        vaults = _read_json(folder / "obsidian.json")["vaults"].values()
        is_open = [bool(entry.get("open")) for entry in vaults if real_path(entry["path"]) == vault]
        return bool(is_open) and not any(is_open) and any(entry.get("open") for entry in vaults)
    return False


def _read_json(file: Path) -> dict[str, Any]:
    document = json.loads(read_bytes(file, _MAX_WORKSPACE_BYTES))
    if not isinstance(document, dict):
        raise ValueError("not an object")
    return document
