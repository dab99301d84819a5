"""Looking in the trash, putting files there whole, and emptying it."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.changeset import Change, Changeset, Delete, Move, RewriteTrash, fingerprint_of
from harnessd.commit.checks import refuse_ignored
from harnessd.errors import HarnessError, UsageError, counted, suggest
from harnessd.note.titles import name_key
from harnessd.operations.adoption.progress import is_unfinished
from harnessd.operations.named_files import paths_meant
from harnessd.trash.format import PREAMBLE, Record, check_format, read_records, without_records
from harnessd.trash.store import is_records_file, owners_of, read_trash, records_files, records_in
from harnessd.tree.hold import held_if_malformed
from harnessd.tree.layout import TRASH_FILE
from harnessd.tree.naming import numbered
from harnessd.tree.reading import list_names
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import is_system_file
from harnessd.workspace import Workspace


class Scope(NamedTuple):
    """A theme's part of the trash. With no theme, the text left under a name or a folder that no theme has now."""

    tree: Tree
    name: str
    theme: Theme | None

    def holds(self, file: Path, section: str, record: Record, *, only_sure: bool = True) -> bool:
        owners = owners_of(self.tree, file, section, record, only_sure=only_sure or self.theme is None)
        if self.theme is None:
            return not owners and self.name in _names_of(section, record)
        return any(owner.key == self.theme.key for owner in owners)


def _names_of(section: str, record: Record) -> list[str]:
    return [name_key(name) for name in (section, *((record.folder, f"./{record.folder}") if record.folder else ()))]


def scope_of(workspace: Workspace, tree: Tree, word: str) -> Scope:
    try:
        tree.named(word)
    except UsageError as error:
        everything = records_in(workspace.trash_folders(tree))
        records = (found for found in everything if not owners_of(tree, *found, only_sure=True))
        names = {name for _, section, record in records for name in _names_of(section, record)}
        if name_key(word) in names:
            return Scope(tree, name_key(word), None)
        raise UsageError(error.problem, suggest(word, names) or error.remedy) from None
    theme = tree.one(word)
    return Scope(tree, name_key(theme.name), theme)


def themes_in_trash(workspace: Workspace, tree: Tree) -> list[dict[str, str | int | None]]:
    """A theme goes by the name it has now. One that is gone, or cannot be told from its namesake, has no path."""
    counts: Counter[tuple[str, str]] = Counter()
    last: dict[tuple[str, str], str] = {}
    for file, section, record in records_in(workspace.trash_folders(tree)):
        owners = owners_of(tree, file, section, record)
        place = (name_key(owners[0].name), owners[0].path) if len(owners) == 1 else (name_key(section), "")
        counts[place] += 1
        last[place] = max(last.get(place, ""), record.stamp)
    return [
        {"name": name, "records": counts[name, path], "last": last[name, path], "path": path or None}
        for name, path in sorted(counts)
    ]


def records_of(workspace: Workspace, scope: Scope) -> list[Record]:
    """Oldest first."""
    found: list[Record] = []
    for file in reversed(records_files(workspace.trash_folders(scope.tree))):
        records = read_records(read_trash(file) or b"")
        found += (record for name, record in records if scope.holds(file, name, record, only_sure=False))
    return sorted(found, key=lambda record: record.stamp)


def trashed_files(folders: list[Path]) -> list[Path]:
    """Without harnessd's own hidden files, which may be text on its way to a note."""
    files = (folder / name for folder in folders if not folder.is_symlink() for name in sorted(list_names(folder)))
    return [file for file in files if not (is_records_file(file.name) or _is_someone_elses(file.name))]


def prepare_put(workspace: Workspace, tree: Tree, named: str) -> Changeset:
    """Under a free name, in its theme's own trash if that is private."""
    file = _file_to_put(workspace, tree, named)
    if owner := tree.holding(file if file.is_file() else file.parent):
        refuse_ignored(owner)
    folder = workspace.trash_file(owner).parent if owner else workspace.layout.trash_folder(workspace.path)
    names = numbered(file.stem, file.suffix, gap=" ")
    target = next(folder / name for name in names if not (is_records_file(name) or os.path.lexists(folder / name)))
    old, new = (path.relative_to(workspace.path).as_posix() for path in (file, target))
    return Changeset((Move(file, target),), f"{old} is in the trash, as {new}.", (f"Move {old} to {new}.",))


def prepare_empty(workspace: Workspace, tree: Tree, scope: Scope | None) -> Changeset:
    folders = workspace.trash_folders(tree)
    changes: list[Change] = []
    steps: list[str] = []
    remarks: list[str] = []
    for file in records_files(folders):
        if emptied := _emptied(file, scope):
            changes.append(emptied[0])
            path = file.relative_to(workspace.path).as_posix()
            steps.append(f"Delete for good {counted(emptied[1], 'record')} of {path}.")
    if scope and scope.theme:
        doubtful = (
            each for each in records_in(folders) if scope.holds(*each, only_sure=False) and not scope.holds(*each)
        )
        remarks += (
            f"The records from {folder} stay, as they may be a namesake's. To delete them, name ./{folder}."
            for folder in sorted({record.folder for *_, record in doubtful})
        )
    own = [
        folder for folder in folders if scope is None or (scope.theme and folder == workspace.own_trash(scope.theme))
    ]
    for file in trashed_files(own):
        if is_unfinished(file):
            remarks.append(f"{file.name} stays: its adoption is not finished. Run `adopt --apply` again.")
            continue
        contents = list(_deletions(file))
        changes += contents
        inside = f", with {counted(len(contents) - 1, 'entry', 'entries')} in it" if len(contents) > 1 else ""
        steps.append(f"Delete for good {file.relative_to(workspace.path).as_posix()}{inside}.")
    result = f"The trash {'is emptied' if changes else 'holds nothing'}{f' of {scope.name}' if scope else ''}."
    return Changeset(tuple(changes), result, tuple(steps), tuple(remarks))


def _file_to_put(workspace: Workspace, tree: Tree, named: str) -> Path:
    here, in_root = paths_meant(named, Path(), workspace.path)
    is_the_persons = workspace.layout.is_the_persons
    if is_the_persons(here) or (is_the_persons(in_root) and not os.path.lexists(here)):
        raise UsageError("harnessd does not touch the dashboard or the inbox.", "Move it yourself.")
    file = next((path for path in (here, in_root) if os.path.lexists(path)), None)
    if file is None:
        raise UsageError(f"There is no file {named}.")
    if workspace.path not in file.parents or file.relative_to(workspace.path).parts[0].startswith("."):
        raise UsageError(f"{file} is not in the notes folder, {workspace.path}.")
    if any(file.is_relative_to(folder) for folder in workspace.trash_folders(tree)):
        raise UsageError(f"{named} is in the trash already.")
    if (owner := tree.holding(file)) and owner.has_folder and file.exists() and file.samefile(owner.file):
        raise UsageError(
            f"{named} is a theme's note.", f"To trash the whole theme, name its folder, {owner.folder_path}."
        )
    return file


def _emptied(file: Path, scope: Scope | None) -> tuple[Change, int] | None:
    """With the number of records that go."""
    expected, old = fingerprint_of(file), read_trash(file) or b""
    with held_if_malformed():
        check_format(old)
    leaving = staying = 0
    for name, record in read_records(old):
        if scope and not scope.holds(file, name, record):
            staying += 1
        elif scope and scope.theme and len(owners := owners_of(scope.tree, file, name, record)) > 1:
            paths = " and ".join(owner.place for owner in owners)
            raise HarnessError(
                f"Some records under '{name}' in {file.name} do not say which theme they are from: {paths}.",
                "Nothing was deleted. Remove them by hand, or empty the whole trash.",
            )
        else:
            leaving += 1
    if not leaving and (scope or old in (b"", PREAMBLE)):
        return None
    if file.name != TRASH_FILE and not staying:
        return Delete(file, expected), leaving
    new = without_records(old, lambda name, record: scope.holds(file, name, record)) if scope else PREAMBLE
    return RewriteTrash(file, old, new), leaving


def _deletions(path: Path) -> Iterator[Delete]:
    """A folder comes after what it holds."""
    with suppress(FileNotFoundError):
        expected = fingerprint_of(path)
        if path.is_dir() and path.resolve() == path:
            for name in sorted(os.listdir(path)):
                yield from _deletions(path / name)
        yield Delete(path, expected)


def _is_someone_elses(name: str) -> bool:
    return name.startswith((".harnessd", f".{TRASH_FILE}", ".syncthing.", "~syncthing~")) or is_system_file(name)
