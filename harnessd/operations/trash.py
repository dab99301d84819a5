"""Looking in the trash, putting files there whole, and emptying it: the one place where that happens."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.changeset import Change, refuse_ignored, refuse_in_use
from harnessd.commit.commit import at_desk
from harnessd.disk.remove import move, remove_from_trash
from harnessd.disk.swap import swap_in
from harnessd.distill.outcome import counted
from harnessd.errors import UsageError, suggest
from harnessd.note.model import MalformedError
from harnessd.note.titles import name_key
from harnessd.operations.adoption.progress import is_unfinished
from harnessd.system.durable import make_folder
from harnessd.trash.format import PREAMBLE, Record, read_records, without_theme
from harnessd.trash.store import read_trash
from harnessd.tree.hold import HeldError, changed, malformed_hold
from harnessd.tree.holds import trash_hold
from harnessd.tree.layout import TRASH_FILE
from harnessd.tree.reading import list_names
from harnessd.tree.theme import Tree
from harnessd.tree.walk import is_system_file
from harnessd.workspace import RunOptions, Workspace


class Scope(NamedTuple):
    """The whole trash, or one theme's part of it."""

    name: str | None
    # Those whose trash.md may hold its text.
    folders: list[Path]
    # Those whose files are its own.
    own_folders: list[Path]


def scope_of(workspace: Workspace, tree: Tree, word: str | None) -> Scope:
    folders = workspace.trash_folders(tree)
    whole = Scope(None, folders, folders)
    if word is None:
        return whole
    shared = [folder for folder in folders if tree.holding(folder) is None]
    try:
        tree.named(word)
    except UsageError as error:
        # A theme's text outlives it there, and stays under its old name.
        if name_key(word) in (names := records_by_theme(whole)):
            return Scope(name_key(word), folders, [])
        raise UsageError(error.problem, suggest(word, names) or error.remedy) from None
    theme = tree.one(word)
    own = [folder for folder in folders if folder.parent == theme.folder]
    is_a_namesakes = theme.is_private and name_key(theme.name) in tree.shared_names
    return Scope(name_key(theme.name), own if is_a_namesakes else [*shared, *own], own)


def records_by_theme(scope: Scope) -> dict[str, list[Record]]:
    found = defaultdict(list)
    for folder in scope.folders:
        for name, record in read_records(read_trash(folder / TRASH_FILE) or b""):
            found[name_key(name)].append(record)
    return dict(sorted(found.items()))


def trashed_files(folders: list[Path]) -> list[Path]:
    """Without harnessd's own hidden files, which may be text on its way to a note."""
    files = (folder / name for folder in folders if not folder.is_symlink() for name in sorted(list_names(folder)))
    return [file for file in files if file.name != TRASH_FILE and not _is_someone_elses(file.name)]


def place_in_trash(workspace: Workspace, tree: Tree, file: Path) -> Path:
    """A free name, in its theme's own trash if that is private."""
    if owner := tree.holding(file.parent):
        refuse_ignored(owner)
    folder = workspace.trash_file(owner).parent if owner else workspace.layout.trash_folder(workspace.path)
    if folder.is_symlink() and (hold := trash_hold(folder / TRASH_FILE, workspace.clock.wall())):
        raise HeldError(hold)
    names = (file.name if number == 1 else f"{file.stem} {number}{file.suffix}" for number in count(1))
    return next(folder / name for name in names if name != TRASH_FILE and not os.path.lexists(folder / name))


def move_to_trash(file: Path, place: Path) -> None:
    make_folder(place.parent)
    move(file, place)


def prepare_put(workspace: Workspace, tree: Tree, named: str, options: RunOptions) -> Change:
    file = _file_to_put(workspace, tree, named)
    target = place_in_trash(workspace, tree, file)
    notes = [theme.file for theme in tree.themes.values() if theme.file.is_relative_to(file)]

    def refuse_held() -> None:
        for each in (file, *notes):
            refuse_in_use(workspace, each)

    def commit() -> None:
        with at_desk(workspace, tree, options) as desk:
            desk.snapshot()
            refuse_held()
            move_to_trash(file, target)

    refuse_held()
    old, new = (path.relative_to(workspace.path).as_posix() for path in (file, target))
    return Change(f"{old} is in the trash, as {new}.", steps=[f"Move {old} to {new}."], commit=commit)


def prepare_empty(workspace: Workspace, tree: Tree, scope: Scope, options: RunOptions) -> Change:
    name, files = scope.name, trashed_files(scope.own_folders)
    rewrites = [rewrite for folder in scope.folders if (rewrite := _emptied(workspace, folder / TRASH_FILE, name))]
    unfinished = [file for file in files if is_unfinished(file)]
    doomed = {file: list(_contents(file)) for file in files if file not in unfinished}
    remarks = [f"{file.name} stays: its adoption is not finished. Run `adopt --apply` again." for file in unfinished]
    if not (rewrites or doomed):
        return Change(f"The trash holds nothing{f' of {name}' if name else ''}.", remarks=remarks)

    def commit() -> None:
        with at_desk(workspace, tree, options) as desk:
            desk.snapshot()
            for file, old, _ in rewrites:
                if (_emptied(workspace, file, name) or (file, None))[1] != old:
                    raise changed(file)
            for file, contents in doomed.items():
                if list(_contents(file)) != contents:
                    raise changed(file)
            for file, old, new in rewrites:
                swap_in(file, old, new, file.parent)
            for path, _ in (each for contents in doomed.values() for each in contents):
                remove_from_trash(path)

    steps = []
    for file, old, new in rewrites:
        records = len([*read_records(old)]) - len([*read_records(new)])
        steps.append(f"Delete for good {counted(records, 'record')} of {file.relative_to(workspace.path).as_posix()}.")
    for file, contents in doomed.items():
        inside = f", with {counted(len(contents) - 1, 'entry', 'entries')} in it" if len(contents) > 1 else ""
        steps.append(f"Delete for good {file.relative_to(workspace.path).as_posix()}{inside}.")
    return Change(f"The trash is emptied{f' of {name}' if name else ''}.", steps=steps, remarks=remarks, commit=commit)


def _file_to_put(workspace: Workspace, tree: Tree, named: str) -> Path:
    paths = [Path(os.path.abspath(base / os.path.expanduser(named))) for base in (Path(), workspace.path)]
    paths = [path.parent.resolve() / path.name for path in paths]
    if workspace.layout.is_the_persons(paths[0]) or (
        workspace.layout.is_the_persons(paths[1]) and not os.path.lexists(paths[0])
    ):
        raise UsageError("harnessd does not touch the dashboard or the inbox.", "Move it yourself.")
    file = next((path for path in paths if os.path.lexists(path)), None)
    if file is None:
        raise UsageError(f"There is no file {named}.")
    if workspace.path not in file.parents or file.relative_to(workspace.path).parts[0].startswith("."):
        raise UsageError(f"{file} is not among the files of the root, {workspace.path}.")
    if any(file.is_relative_to(folder) for folder in workspace.trash_folders(tree)):
        raise UsageError(f"{named} is in the trash already.")
    if (owner := tree.holding(file)) and file.exists() and file.samefile(owner.file):
        raise UsageError(f"{named} is a theme's note.", f"A theme leaves whole: name its folder, {owner.folder_path}.")
    return file


def _emptied(workspace: Workspace, file: Path, name: str | None) -> tuple[Path, bytes, bytes] | None:
    old = read_trash(file)
    if not old:
        return None
    try:
        # Also run for the whole trash, as it refuses a format that is not known.
        new = without_theme(old, name or "")
    except MalformedError as error:
        raise HeldError(malformed_hold(error)) from None
    new = PREAMBLE if name is None else new
    if new != old and (hold := trash_hold(file, workspace.clock.wall())):
        raise HeldError(hold)
    return None if new == old else (file, old, new)


def _contents(path: Path) -> Iterator[tuple[Path, tuple[int, int]]]:
    """A folder comes after what it holds."""
    with suppress(FileNotFoundError):
        status = path.lstat()
        if path.is_dir() and path.resolve() == path:
            for name in sorted(os.listdir(path)):
                yield from _contents(path / name)
        yield path, (status.st_size, status.st_mtime_ns)


def _is_someone_elses(name: str) -> bool:
    return name.startswith((".harnessd", f".{TRASH_FILE}", ".syncthing.", "~syncthing~")) or is_system_file(name)
