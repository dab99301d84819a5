"""Laying out a new root, or a new theme. Nothing that exists is touched."""

import os
import re
from importlib.resources import files
from pathlib import Path

from harnessd.commit.changeset import Changeset, Create
from harnessd.commit.commit import commit
from harnessd.config.schema import Settings, Tier
from harnessd.errors import HarnessError, UsageError
from harnessd.note.names import names_meant
from harnessd.note.titles import name_key
from harnessd.system.durable import write_new
from harnessd.tree.layout import FILES_FOLDER, OBSIDIAN_SETTINGS, ROOT_TEXTS
from harnessd.tree.naming import short_name
from harnessd.tree.reading import list_names
from harnessd.tree.theme import Tree
from harnessd.tree.walk import walk
from harnessd.workspace import RunOptions, Workspace

ROOT_FILES = (*ROOT_TEXTS, ".agents/skills/declutter/SKILL.md")


def prepare_root(workspace: Workspace) -> Changeset:
    """Whatever the root lacks of its fixed folders and files."""
    root, layout, usual = workspace.path, workspace.layout, Settings().folders
    found = {layout.fixed_role(name): name for name in sorted(list_names(root)) if (root / name).is_dir()}
    names, changes = {}, []
    for role in ("dashboard", "inbox", "trash"):
        names[getattr(usual, role)] = name = found.get(role) or getattr(workspace.settings.folders, role)
        changes += [] if role in found else [Create(root / name)]
    for path in (path for path in ROOT_FILES if not os.path.lexists(root / path)):
        template = (files("harnessd.operations") / "templates" / Path(path).name).read_text("utf-8")
        changes.append(Create(root / path, re.sub("|".join(names), lambda name: names[name[0]], template).encode()))
    return Changeset(tuple(changes))


def is_someones_vault(workspace: Workspace) -> bool:
    """Whether the root holds notes already, and is not laid out as the method says."""
    root, layout = workspace.path, workspace.layout
    names = list_names(root)
    if any(layout.fixed_role(name) == "trash" for name in names) and "AGENTS.md" in names:
        return False
    entries = walk(root, lambda entry: not layout.is_off_limits("", entry.name, in_theme=False))
    has_notes = any(entry.name.endswith(".md") and entry.name not in ROOT_FILES for entry in entries)
    if not has_notes:
        return OBSIDIAN_SETTINGS in names
    tree = workspace.surveyor.survey()
    return tree.is_vault or not tree.themes


def make_root(workspace: Workspace) -> list[str]:
    """Returns what had to be made, from the root."""
    root = workspace.path
    root.mkdir(parents=True, exist_ok=True)
    made = commit(workspace, Tree(root, (0, 0), {}), prepare_root(workspace), RunOptions())
    parts = (change for change in made.changes if isinstance(change, Create))
    return [part.path.relative_to(root).as_posix() + ("/" if part.content is None else "") for part in parts]


def blank_note(name: str, status: str, privacy: Tier | None, context: str = "", title: str = "") -> str:
    header = f"status: {status}\n" + (f"privacy: {privacy}\n" if privacy else "")
    return f"---\n{header}---\n# {title or name}\n\n## Actions\n\n## Context\n{context}\n## Ideas\n\n## Incoming\n"


def place_of_theme(workspace: Workspace, tree: Tree, name: str, parent: Path) -> Path:
    """The note of a theme to be made. Raises UsageError for a name or a place where no survey would find it."""
    if not name or name != short_name(name):
        advice = f"Try '{short_name(name)}'." if short_name(name) else ""
        raise UsageError("A theme's name is lower-case letters, digits and hyphens.", advice)
    if not parent.is_relative_to(workspace.path):
        raise UsageError(f"{parent} is outside the notes folder, {workspace.path}.", "Choose a folder inside it.")
    above, in_theme = "", False
    for part in (*parent.relative_to(workspace.path).parts, name):
        is_production = in_theme and above not in tree.themes
        is_repository = above and above not in tree.themes and (workspace.path / above / ".git").exists()
        if is_production or is_repository or workspace.layout.is_off_limits(above, part, in_theme=in_theme):
            raise UsageError(
                f"harnessd does not look for notes in {f'{above}/{part}'.lstrip('/')}.",
                "Choose another name or folder.",
            )
        above = f"{above}/{part}".lstrip("/")
        in_theme = in_theme or above in tree.themes
    if twin := next((theme for theme in tree.themes.values() if name_key(theme.name) == name), None):
        raise HarnessError(f"There is already a theme '{name}', at {twin.place}.")
    return parent / name / f"{name}.md"


def new_theme(workspace: Workspace, tree: Tree, said: str, parent: Path, status: str, privacy: Tier | None) -> Path:
    """Its folder and note take the method's form of the name, and its title the name as it was said."""
    if "/" in said or "\\" in said:
        raise UsageError("A theme's name cannot hold a slash.", "To put the theme in a folder, use --in FOLDER.")
    name, title = short_name(said), " ".join(said.split())
    if not name:
        raise UsageError("A theme's name needs a letter or a digit.")
    if twins := names_meant(name, tree.by_name):
        twin = tree.by_name[twins[0]][0]
        raise HarnessError(f"There is already a theme '{twin.name}', at {twin.place}.")
    is_plain = title.isprintable() and len(title) <= 120 and not re.search(r"[<%`]", title)
    note = place_of_theme(workspace, tree, name, parent)
    if os.path.lexists(note):
        raise HarnessError(f"{note} exists already.", "To make it a theme, give it front matter with `status: active`.")
    changes = (
        Create(note, blank_note(name, status, privacy, title=title if is_plain else "").encode()),
        Create(note.parent / FILES_FOLDER),
    )
    commit(workspace, tree, Changeset(changes), RunOptions())
    return note


def write_first_config(file: Path, root: Path, engine: str) -> None:
    import tomlkit

    document = tomlkit.document()
    document.add(tomlkit.comment("`harnessd config show` lists every setting and its default."))
    document.update({"root": str(root), "engine": engine})
    file.parent.mkdir(parents=True, exist_ok=True)
    write_new(file, tomlkit.dumps(document).encode(), 0o600)
