"""What `check` reports, and the findings that cost nothing once a survey is done."""

import shlex
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from harnessd.commit.stale import missing_arrivals
from harnessd.note.model import STATUSES
from harnessd.note.titles import name_key
from harnessd.tree.layout import document_kind
from harnessd.tree.own_names import kept_files
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import text_or_nothing
from harnessd.workspace import Workspace

Severity = Literal["error", "warning"]
_WHEN = "%Y-%m-%d %H:%M"
ENTRY_FILES = ("agents.md", "claude.md")


class Finding(NamedTuple):
    code: str
    severity: Severity
    # From the root; absolute for a file outside it.
    path: str
    # 1 for a finding about a whole file or folder.
    line: int
    problem: str
    remedy: str


def surveyed_findings(workspace: Workspace, tree: Tree) -> Iterator[Finding]:
    yield from overwritten_findings(workspace, tree)
    for theme in tree.without_sources:
        if follows_the_method(tree, theme):
            yield from _around(theme)
    for first, *others in tree.by_name.values():
        # In a vault, notes may well share a name.
        if others and any(theme.has_folder for theme in (first, *others)):
            places = ", ".join(other.place for other in others)
            problem = f"It shares its name with {places}, so no draft is sent to either."
            yield Finding("duplicate-name", "error", first.path, 1, problem, "Rename one of them.")
    for path in tree.strays:
        folder, _, name = path.rpartition("/")
        problem = "This note is not named after its folder, so it is not seen."
        remedy = f"Rename it {folder.rpartition('/')[2]}.md, or move it to a folder named {name[:-3]}."
        yield Finding("folder-renamed", "error", path, 1, problem, remedy)
    for path in tree.private_parents:
        problem = "This note is not a theme, but it may be marked private, so the themes below it count as private."
        remedy = "Name it after its folder, and put `status: active` and the `privacy` you want in its front matter."
        yield Finding("private-parent", "warning", path, 1, problem, remedy)
    if error := workspace.state.store.problem:
        yield Finding("state-unusable", "warning", str(workspace.places.state_file), 1, error.problem, error.remedy)
    for path in tree.trash_conflicts:
        problem = "This conflict copy of the trash may hold text that the trash lacks."
        remedy = "Run `harnessd countercheck` on it before deleting."
        yield Finding("trash-conflict", "warning", path, 1, problem, remedy)
    for path in tree.unreadable:
        problem = "This folder cannot be read, so no theme in it is seen."
        yield Finding("unreadable-folder", "warning", path, 1, problem, "Check its permissions, or add it to `ignore`.")
    for file in kept_files([workspace.places.recovery, *workspace.trash_folders(tree)]):
        problem = "This copy of a note was kept when a write was interrupted, or clashed with another program's."
        yield Finding("kept-version", "warning", str(file), 1, problem, "Compare it with its note, then delete it.")
    for file, addressee in workspace.spooled(tree):
        if addressee is None:
            problem = "This jotting was kept for a theme, or a notes folder, that is no longer where it was."
            remedy = "Its text follows the file's first line. Jot that again, then delete the file."
            yield Finding("spooled", "warning", str(file), 1, problem, remedy)
        else:
            problem = "A jotting came while this note could not be written, and is kept until it can."
            remedy = "The daemon or `harnessd distill` then adds it."
            yield Finding("spooled", "warning", addressee.path, 1, problem, remedy)


def overwritten_findings(workspace: Workspace, tree: Tree) -> Iterator[Finding]:
    for theme, missing in missing_arrivals(workspace, tree):
        times = dict.fromkeys(
            f"the {each.cause} of {time.strftime(_WHEN, time.localtime(each.at))}" for each in missing
        )
        problem = (
            f"Text from {' and '.join(list(times)[-3:])} is no longer in this note. "
            "If you did not delete or reword it, an editor saved an older version over it."
        )
        owners = dict.fromkeys(tree.by_key[each.copy_in].place for each in missing if each.copy_in in tree.by_key)
        commands = " and ".join(f"`harnessd trash show {shlex.quote(folder)}`" for folder in owners)
        remedies = [f"Its text was put in the trash, with any secret masked: see {commands}."] if owners else []
        remedies.append("`harnessd status --dismiss` ends this warning.")
        yield Finding("overwritten", "warning", theme.path, 1, problem, " ".join(remedies))


def follows_the_method(tree: Tree, theme: Theme) -> bool:
    """In a vault, a folder's note may have a `status` for reasons of its own."""
    return theme.has_folder and not theme.is_ignored and (theme.facts.has_incoming or not tree.is_vault)


def _around(theme: Theme) -> Iterator[Finding]:
    if theme.facts.header and theme.header.status not in STATUSES:
        remedy = f"Use one of {', '.join(STATUSES)}: `harnessd set-status {theme.name} active`."
        yield Finding("unknown-status", "warning", theme.path, 2, "Its status is not one of the usual ones.", remedy)
    if not (theme.facts.has_incoming or theme.facts.hold or theme.is_archived):
        problem = "The note has no Incoming section, so nothing in it is filed."
        yield Finding("missing-section", "error", theme.path, 1, problem, "Add a line `## Incoming` above your drafts.")
    for name in theme.loose:
        path = f"{theme.folder_path}/{name}"
        if name in theme.lookalikes:
            problem = "This may be a sync client's conflict copy."
            yield Finding("possible-conflict", "warning", path, 1, problem, "Compare it with the note.")
        elif name.lower() in ENTRY_FILES:
            if not (theme.folder / ".git").exists():
                problem = "Rules for agents do not go in a file of their own here."
                remedy = "Move its rules to the end of the note's Context, under `### Rules for agents`."
                yield Finding("theme-agents-file", "error", path, 1, problem, remedy)
        elif name not in theme.conflicts:
            problem = "This text file is beside the note, and nothing in it is filed."
            remedy = (
                f"Take it into the note with `harnessd fold {theme.name}`, or keep it as a file by moving it to files/."
            )
            yield Finding("loose-file", "warning", path, 1, problem, remedy)
    for name in _unlinked(theme.file, theme.facts.digest, theme.documents) if theme.documents else ():
        problem = "This document is beside the note, which does not link to it."
        remedy = f"Run `harnessd fold {shlex.quote(theme.name)} {shlex.quote(name)}` to take in its text and keep it."
        yield Finding("loose-document", "warning", f"{theme.folder_path}/{name}", 1, problem, remedy)


@lru_cache(maxsize=1024)
def _unlinked(note: Path, _digest: str, documents: tuple[str, ...]) -> list[str]:
    """One that the note links to is there on purpose, and so is a page of a site or of a repository."""
    from harnessd.note.links import linked_paths

    linked = {path.removeprefix(f"{name_key(note.parent.name)}/") for path in linked_paths(text_or_nothing(note), "")}
    is_project = (note.parent / ".git").exists() or "index.html" in documents
    return [
        name for name in documents if not (name_key(name) in linked or (is_project and document_kind(name) == "html"))
    ]
