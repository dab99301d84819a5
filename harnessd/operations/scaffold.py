"""Laying out a new root, or a new theme. Nothing that exists is touched."""

import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from harnessd.config.schema import Settings, Tier
from harnessd.disk.create import create_file, make_folders
from harnessd.disk.place import place_file
from harnessd.errors import HarnessError, UsageError
from harnessd.note.titles import name_key
from harnessd.tree.layout import FILES_FOLDER, Layout
from harnessd.tree.naming import short_name
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

ROOT_FILES = ("AGENTS.md", "CLAUDE.md", "USER.md", ".agents/skills/declutter/SKILL.md")


def lay_out_root(root: Path, settings: Settings, scratch: Path | None = None) -> Iterator[tuple[str, bool]]:
    """Each part of the root layer, and whether it had to be made. Through `scratch`, each appears whole."""
    root.mkdir(parents=True, exist_ok=True)
    layout, usual = Layout(root, settings), Settings().folders
    found = {layout.fixed_role(child.name): child.name for child in sorted(root.iterdir()) if child.is_dir()}
    names = {}
    for role in ("dashboard", "inbox", "trash"):
        names[getattr(usual, role)] = name = found.get(role) or getattr(settings.folders, role)
        make_folders(root, root / name)
        yield f"{name}/", role not in found
    for path in ROOT_FILES:
        template = (files("harnessd.operations") / "templates" / Path(path).name).read_text("utf-8")
        text = re.sub("|".join(names), lambda usual_name: names[usual_name[0]], template)
        file, data = root / path, text.encode()
        yield path, place_file(root, file, data, scratch) if scratch else create_file(root, file, data)


def blank_note(name: str, status: str, privacy: Tier | None, context: str = "") -> str:
    header = f"status: {status}\n" + (f"privacy: {privacy}\n" if privacy else "")
    return f"---\n{header}---\n# {name}\n\n## Actions\n\n## Context\n{context}\n## Ideas\n\n## Incoming\n"


def place_of_theme(workspace: Workspace, tree: Tree, name: str, parent: Path) -> Path:
    """The note of a theme to be made. Raises UsageError for a name or a place where no survey would find it."""
    if not name or name != short_name(name):
        advice = f"Try '{short_name(name)}'." if short_name(name) else ""
        raise UsageError("A theme's name is lower-case letters, digits and hyphens.", advice)
    if not parent.is_relative_to(workspace.path):
        raise UsageError(f"{parent} is outside the root, {workspace.path}.")
    above, in_theme = "", False
    for part in (*parent.relative_to(workspace.path).parts, name):
        is_production = in_theme and above not in tree.themes
        is_repository = above and above not in tree.themes and (workspace.path / above / ".git").exists()
        if is_production or is_repository or workspace.layout.is_off_limits(above, part, in_theme=in_theme):
            raise UsageError(f"No note is sought in {f'{above}/{part}'.lstrip('/')}.", "Choose another name or folder.")
        above = f"{above}/{part}".lstrip("/")
        in_theme = in_theme or above in tree.themes
    if twin := next((theme for theme in tree.themes.values() if name_key(theme.name) == name), None):
        raise HarnessError(f"There is already a theme '{name}', at {twin.folder_path}.")
    return parent / name / f"{name}.md"


def new_theme(workspace: Workspace, tree: Tree, name: str, parent: Path, status: str, privacy: Tier | None) -> Path:
    note = place_of_theme(workspace, tree, name, parent)
    if not create_file(workspace.path, note, blank_note(name, status, privacy).encode()):
        raise HarnessError(f"{note} exists already.", "To make it a theme, give it front matter with `status: active`.")
    make_folders(note.parent, note.parent / FILES_FOLDER)
    return note
