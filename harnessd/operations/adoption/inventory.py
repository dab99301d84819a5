"""A read-only look at a folder to adopt: its texts, its documents, and what must stay whole or in place."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harnessd.config.schema import Tier
from harnessd.errors import UsageError
from harnessd.note.encoding import NotTextError
from harnessd.note.header import decode
from harnessd.note.model import MalformedError
from harnessd.note.redaction import secret_lines
from harnessd.note.tracking import tracked
from harnessd.operations.adoption.links import Resolver, Vault
from harnessd.operations.track import why_not_trackable
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import ROOT_TEXTS, is_prose_name
from harnessd.tree.reading import is_evicted, list_names, read_file
from harnessd.tree.sync import conflict_copies
from harnessd.tree.theme import Tree
from harnessd.tree.tiers import Tiers
from harnessd.tree.walk import (
    Entry,
    is_document,
    is_folder,
    is_tool_folder,
    path_from,
    read_text,
    text_or_nothing,
    walk,
)
from harnessd.workspace import Workspace

# A longer one is a resource, such as a manuscript or an export.
_MAX_TEXT_BYTES = 512 << 10
_MAX_SEARCHED_BYTES = 4 << 20
_START_CHARS = 300
_TOOL_MARKS = frozenset(
    {".git", "package.json", "pyproject.toml", "setup.py", "makefile", "cargo.toml", "go.mod", "pom.xml"}
    | {"index.html", "_config.yml", "mkdocs.yml", "hugo.toml", "dockerfile", "cmakelists.txt", "main.tex"}
)
_PACKAGES = (".scriv", ".pages", ".numbers", ".key", ".app", ".rtfd", ".textbundle", ".photoslibrary", ".xcodeproj")


class Source(NamedTuple):
    """It holds no secret: a text that does is left where it is."""

    text: str
    tier: Tier

    @property
    def start(self) -> str:
        return " ".join(self.text[: 2 * _START_CHARS].split())[:_START_CHARS]


@dataclass
class Inventory:
    """Paths are from the root."""

    texts: dict[str, Source] = field(default_factory=dict)
    documents: dict[str, Tier] = field(default_factory=dict)
    whole: dict[str, Tier] = field(default_factory=dict)
    # What stays in place, and why.
    left: dict[str, str] = field(default_factory=dict)
    # The notes that stay because they are linked to.
    tracked: list[str] = field(default_factory=list)
    # Of the texts that stay.
    staying_tiers: dict[str, Tier] = field(default_factory=dict)
    # The files that each file of the vault links to.
    links: dict[str, set[str]] = field(default_factory=dict)
    secrets: list[tuple[str, int, str]] = field(default_factory=list)


def take_inventory(workspace: Workspace, tree: Tree, vault: Vault, folder: Path) -> Inventory:
    if why := why_out_of_bounds(workspace, tree, folder.relative_to(workspace.path).as_posix()):
        raise UsageError(f"{folder} {why}.")
    inventory, declared, device = Inventory(), workspace.tiers(), workspace.path.stat().st_dev
    around_themes = {parent.as_posix() for path in tree.themes for parent in Path(path).parents}
    files = []

    def enters(entry: Entry) -> bool:
        path = path_from(workspace.path, entry)
        if why_out_of_bounds(workspace, tree, path) or not _is_utf8(path):
            return False
        names = {name.lower() for name in list_names(Path(entry.path))}
        if os.stat(entry.path).st_dev != device or "vault.cryptomator" in names:
            inventory.left[path] = "a vault, or another drive"
        elif path not in around_themes and (names & _TOOL_MARKS or entry.name.lower().endswith(_PACKAGES)):
            inventory.whole[path] = declared.within(Path(entry.path))
        return path not in inventory.left and path not in inventory.whole

    for entry in walk(folder, enters):
        path = path_from(workspace.path, entry)
        if why_out_of_bounds(workspace, tree, path) or is_folder(entry) or not _is_utf8(path):
            continue
        if entry.is_symlink():
            inventory.left[path] = "a symbolic link"
        elif is_document(entry):
            files.append(path)
    conflicts = _in_conflict(files)
    for path in files:
        _classify(inventory, workspace.path / path, path, declared, path in conflicts)
    resolver = Resolver(vault, vault.paths)
    inventory.links = {path: set(resolver.targets(path, text)) for path, text in vault.texts()}
    _keep_linked(workspace, tree, inventory)
    for whole in inventory.whole:
        for entry in walk(workspace.path / whole, lambda entry: not is_tool_folder(entry.name)):
            path = path_from(workspace.path, entry)
            text = text_or_nothing(Path(entry.path), _MAX_SEARCHED_BYTES)
            inventory.secrets += [(path, *found) for found in secret_lines(text)]
    return inventory


def _keep_linked(workspace: Workspace, tree: Tree, inventory: Inventory) -> None:
    """A merged text becomes drafts, which are filed apart: only a note that stays keeps every link to it good."""
    linked = {target for targets in inventory.links.values() for target in targets}
    for path in [path for path in inventory.texts if path in linked]:
        inventory.staying_tiers[path] = inventory.texts.pop(path).tier
        if _can_be_tracked(workspace, tree, path):
            inventory.tracked.append(path)
        else:
            inventory.left[path] = "linked to, and not a note that can be tracked"
    for path in [path for path in inventory.documents if inventory.links.get(path)]:
        inventory.staying_tiers[path] = inventory.documents.pop(path)
        inventory.left[path] = "too large or too special to merge, and it links to other files"


def _can_be_tracked(workspace: Workspace, tree: Tree, path: str) -> bool:
    with suppress(MalformedError, OSError, HeldError):
        text = decode(read_file(workspace.path / path))
        is_note = path.lower().endswith(".md") and not why_not_trackable(workspace, tree, path, text)
        return is_note and bool(tracked(text, workspace.titles))
    return False


def why_out_of_bounds(workspace: Workspace, tree: Tree, path: str) -> str | None:
    parts = [part for part in path.split("/") if part != "."]
    for number, name in enumerate(parts):
        parent = "/".join(parts[:number])
        if is_tool_folder(name) or workspace.layout.is_off_limits(parent, name, in_theme=False):
            return "is where harnessd does not look"
        if f"{parent}/{name}".lstrip("/") in tree.themes:
            return "belongs to a theme already"
    return "is one of the files for agents" if path in ROOT_TEXTS else None


def _classify(inventory: Inventory, file: Path, path: str, declared: Tiers, is_in_conflict: bool) -> None:
    try:
        status = file.lstat()
        is_context = _is_context(file.name, status.st_size)
        text = None if is_evicted(status) else read_text(file, _MAX_SEARCHED_BYTES, is_exact=is_context)
    except NotTextError:
        inventory.left[path] = "not UTF-8, so save it as UTF-8 and adopt again"
        inventory.staying_tiers[path] = declared.of(file, text_or_nothing(file, _MAX_SEARCHED_BYTES))
        return
    except (OSError, HeldError):
        inventory.left[path] = "cannot be read"
        return
    secrets = secret_lines(text or "")
    inventory.secrets += [(path, line, kind) for line, kind in secrets]
    if is_evicted(status):
        inventory.left[path] = "only in the cloud"
    elif secrets or is_in_conflict:
        inventory.left[path] = f"SECRET on line {secrets[0][0]} ({secrets[0][1]})" if secrets else "a sync conflict"
        inventory.staying_tiers[path] = declared.of(file, text or "")
    elif file.suffix == ".canvas":
        inventory.left[path] = "a canvas, which points to files by their paths"
    elif text is not None and is_context:
        inventory.texts[path] = Source(text, declared.of(file, text))
    else:
        inventory.documents[path] = declared.of(file, text or "")


def _is_context(name: str, size: int) -> bool:
    return is_prose_name(name) and size <= _MAX_TEXT_BYTES and not name.lower().endswith(".excalidraw.md")


def _in_conflict(paths: list[str]) -> set[str]:
    """Conflict copies and their originals: only the person can tell which is right."""
    found = set()
    for copy in (Path(path) for path in paths if "onfli" in path.rpartition("/")[2]):
        for path in paths:
            if Path(path).parent == copy.parent and conflict_copies(Path(path).name, [copy.name]):
                found |= {path, copy.as_posix()}
    return found


def _is_utf8(path: str) -> bool:
    return path == path.encode("utf-8", "replace").decode()
