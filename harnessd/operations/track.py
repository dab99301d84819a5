"""Making any Markdown file a theme where it stands, and a plain file again."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harnessd.commit.changeset import Change, Changeset, Delete, Edit
from harnessd.commit.checks import open_to_change
from harnessd.config.paths import real_path
from harnessd.errors import HarnessError, UsageError, counted
from harnessd.note.header import decode, read_any_header
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError, Note, Title, digest_of
from harnessd.note.outline import Outline
from harnessd.note.parse import parse_note
from harnessd.note.titles import name_key
from harnessd.note.tracking import tracked, untracked
from harnessd.operations.named_files import paths_meant
from harnessd.tree.facts import Facts
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import ROOT_TEXTS
from harnessd.tree.reading import read_file
from harnessd.tree.sync import is_conflict_copy
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.tiers import Tiers
from harnessd.tree.walk import is_document, path_from, walk
from harnessd.workspace import RunOptions, Workspace

# These plugins keep their own data at the end of the file, or rewrite all of it.
_OF_A_PLUGIN = re.compile(r"^(?:kanban|excalidraw)-plugin:", re.MULTILINE)
_OTHER_FRONT_MATTER = re.compile(r"\ufeff?(?:\+\+\+|;;;)[ \t]*\r?\n")
_PATHS_NAMED = 5


def text_edit(
    workspace: Workspace, file: Path, old: str, new: str, dropped: str = "", tiers: Tiers | None = None
) -> Edit:
    """An edit of a UTF-8 file that need not be a theme's note. The lines of `dropped` are not worth trashing."""
    path = file.relative_to(workspace.path).as_posix()
    tier, key = (tiers or workspace.tiers()).of(file, old), digest_of(os.fsencode(path))[:12]
    theme = Theme(file.stem, workspace.path, path, (0, 0), tier, Facts(is_tracked=True), key=key)
    return Edit(theme, "text", Note.of_text(old), Note.of_text(new), dropped=dropped)


def prepare_track(workspace: Workspace, tree: Tree, named: Sequence[str]) -> Changeset:
    changes: list[Change] = []
    names, remarks, headings, tiers = [], [], set(), workspace.tiers()
    files = {file: is_named for word in named for file, is_named in _notes_at(workspace, word)}
    for file, is_named in files.items():
        path = file.relative_to(workspace.path).as_posix()
        try:
            old = decode(read_file(file, MAX_NOTE_BYTES + 1))
            if why := why_not_trackable(workspace, tree, path, old):
                remarks.append(f"{path} {why}")
                continue
            note = parse_note(tracked(old, workspace.titles).encode(), workspace.titles)
        except (MalformedError, HeldError) as error:
            if is_named:
                raise HarnessError(f"{path} cannot be tracked. {error}") from None
            remarks.append(f"{path} is left as it is. {error}")
            continue
        former_key = "\n".join(re.findall(r"(?im)^harnessd:.*", old))
        changes += _with_no_trace(workspace, text_edit(workspace, file, old, note.text, former_key, tiers))
        names.append(file.stem)
        headings.add(next(title.text for title in note.titles if title.role == "incoming"))
        if tasks := _tasks_outside_actions(note):
            where = "outside its section for tasks. `agenda`, `actions` and `done:` see only those that are in it"
            remarks.append(f"{path} has {counted(tasks, 'open task')} {where}.")
        if note.blocks:
            remarks.append(f"{path} has {counted(len(note.blocks), 'draft')} under Incoming already, to be filed.")
    if not names:
        return Changeset((), "There is no note to track.", remarks=tuple(remarks))
    done = f"{names[0]} is now a theme" if len(names) == 1 else f"{len(names)} notes are now themes"
    result = f"{done}. Jot under {' or '.join(sorted(headings))}, at the end of the note, then run `harnessd distill`."
    return Changeset(tuple(changes), result, remarks=tuple(remarks))


def _tasks_outside_actions(note: Note) -> int:
    outline = Outline(note.text, note.titles)
    whole = Outline(note.text[: note.incoming_start], (Title(1, "", 0, 1, "actions"),))
    return len(set(whole.open_tasks()) - {*outline.open_tasks(), *outline.doubts()})


def prepare_untrack(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Changeset:
    if not theme.is_tracked:
        remedy = f"To have it left alone, add `harnessd: ignore` to the front matter of {theme.path}."
        raise HarnessError(f"{theme.name} was not made a theme by `harnessd: true`.", remedy)
    _, theme, note = open_to_change(workspace, tree, theme, options)
    new = untracked(note.text, workspace.titles)
    if read_any_header(new)[0].is_tracked:
        raise HarnessError(f"The key `harnessd` of {theme.path} is not on a line of its own.", "Remove it by hand.")
    remarks = [f"Incoming stays, with its {counted(len(note.blocks), 'draft')}."] if note.blocks else []
    if (trash := workspace.own_trash(theme)).exists():
        remarks.append(f"Its private trash stays too: {trash.relative_to(workspace.path).as_posix()}.")
    changes = _with_no_trace(workspace, text_edit(workspace, theme.file, note.text, new, dropped=note.text))
    return Changeset(tuple(changes), f"{theme.name} is no longer a theme.", remarks=tuple(remarks))


def _with_no_trace(workspace: Workspace, edit: Edit) -> list[Change]:
    """A write may make the trash folder, to keep a recovery copy in for a moment."""
    folder = workspace.trash_file(edit.theme).parent
    return [edit] if folder.exists() else [edit, Delete(folder)]


def why_not_trackable(workspace: Workspace, tree: Tree, path: str, text: str) -> str | None:
    folder, theme = path.rpartition("/")[0], tree.holding(workspace.path / path)
    if theme and theme.path == path and not theme.is_source:
        return "is a theme already."
    if workspace.layout.is_source(path):
        return "holds jottings for other notes, so it cannot be a theme."
    if path in ROOT_TEXTS or is_conflict_copy(workspace.path / path) or _OF_A_PLUGIN.search(text, 0, 2000):
        return "is left as it is: it belongs to another program."
    if read_any_header(text)[0].mode in ("ignore", "manual") and not re.search(r"(?im)^harnessd:\s*false", text):
        return "is left as it is: remove its `harnessd` key first."
    if _OTHER_FRONT_MATTER.match(text):
        return "is left as it is: its front matter is not YAML, so harnessd's key has no place there."
    if workspace.layout.is_ignored(path) or not workspace.surveyor.looks_in(folder):
        return "is left as it is: harnessd does not look for notes in that folder. Move it first."
    return None


def _notes_at(workspace: Workspace, word: str) -> Iterator[tuple[Path, bool]]:
    """Each with whether it was named itself, rather than by its folder."""
    root, layout = workspace.path, workspace.layout
    paths = [*paths_meant(word, Path(), root), *paths_meant(f"{word}.md", Path(), root)]
    paths = [real_path(path) if path.is_dir() else path for path in paths]
    path = next((path for path in paths if layout.is_the_persons(path) or os.path.lexists(path)), None)
    path = path or _note_named(workspace, word)
    if layout.is_the_persons(path):
        raise UsageError("harnessd does not open the dashboard or the inbox.", "Move the note out of there first.")
    if not path.is_relative_to(root):
        raise UsageError(
            f"{path} is outside the notes folder, {root}.", "Pass --root, or run `harnessd init` in its folder."
        )
    if not path.is_dir():
        if path.suffix.lower() != ".md":
            raise UsageError(f"{word} is not a Markdown note.", "Its name must end in .md.")
        yield path, True
        return
    yield from ((note, False) for note in _notes_in(workspace, path))


def _note_named(workspace: Workspace, word: str) -> Path:
    """In Obsidian, a note goes by its name alone."""
    root = workspace.path
    found = sorted(
        note for note in _notes_in(workspace, root) if name_key(word) in map(name_key, (note.stem, note.name))
    )
    if not found:
        raise UsageError(f"There is no note {word}.", "Give its path, from here or from the notes folder.")
    if len(found) > 1:
        paths = ", ".join(note.relative_to(root).as_posix() for note in found[:_PATHS_NAMED])
        raise UsageError(f"Several notes are named {word}.", f"Give the path of one, such as {paths}.")
    return found[0]


def _notes_in(workspace: Workspace, folder: Path) -> Iterator[Path]:
    entries = walk(folder, lambda entry: workspace.surveyor.looks_in(path_from(workspace.path, entry)))
    return (Path(entry.path) for entry in entries if is_document(entry) and entry.name.lower().endswith(".md"))
