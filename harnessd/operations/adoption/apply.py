"""Carrying out a proposal. The old files move to a backup in the trash first; themes are then made from it.

Every step is safe to repeat, so a run that was interrupted is simply run again.
"""

import os
from collections import Counter
from pathlib import Path

from harnessd.commit.changeset import Change, open_to_change, refuse_in_use
from harnessd.commit.commit import Desk, at_desk
from harnessd.disk.create import make_folders
from harnessd.disk.place import place_file, remove_if_empty
from harnessd.disk.remove import move
from harnessd.distill.outcome import counted
from harnessd.errors import HarnessError, UsageError
from harnessd.note.titles import name_key
from harnessd.operations.adoption.contents import ThemeContents, contents_of_themes
from harnessd.operations.adoption.inventory import why_out_of_bounds
from harnessd.operations.adoption.progress import Progress
from harnessd.operations.adoption.proposal import Candidate, Proposal
from harnessd.operations.capture import commit_captures, with_captures
from harnessd.operations.scaffold import lay_out_root, place_of_theme
from harnessd.tree.hold import changed
from harnessd.tree.layout import is_prose_name
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace


class Adoption:
    def __init__(self, workspace: Workspace, tree: Tree, proposal: Proposal, options: RunOptions) -> None:
        self._workspace = workspace
        self._tree = tree
        self._proposal = proposal
        self._options = options
        self._name = f"backup-{proposal.id}"
        self._backup = workspace.layout.trash_folder(workspace.path) / self._name
        self._progress = Progress(workspace.path, self._backup)
        named = (path for theme in proposal.themes for path in (*theme.text, *theme.files, *theme.whole))
        self._moving = dict.fromkeys(path for path in named if path not in proposal.leave)

    def backups(self, tree: Tree) -> list[Path]:
        """A private theme has its own."""
        return [folder / self._name for folder in self._workspace.trash_folders(tree) if (folder / self._name).is_dir()]

    def prepare(self) -> Change:
        if self._progress.has("done"):
            return Change("This proposal has been applied already.")
        if not self._proposal.themes:
            return Change("The proposal names no theme.")
        notes = self._notes()
        waiting = [each for each in self._proposal.themes if not self._progress.has(f"theme-{each.name}")]
        if not self._progress.has("moved"):
            self._check_paths()
        # Tried now, so that whatever is wrong is found before anything has moved.
        for _ in contents_of_themes(self._workspace, self._proposal, waiting, notes, self._find):
            continue
        steps = [self._describe(each, notes[each.name]) for each in waiting]
        steps.append(f"Keep the old files in {self._backup.relative_to(self._workspace.path).as_posix()}.")
        result = f"{counted(len(notes), 'theme')} adopted. `harnessd distill` files their Incoming."
        return Change(result, steps=steps, commit=lambda: self._commit(notes, waiting))

    def _describe(self, candidate: Candidate, note: Path) -> str:
        amounts = ((candidate.text, "text"), (candidate.files, "document"), (candidate.whole, "whole folder"))
        contents = ", ".join(counted(len(paths), noun) for paths, noun in amounts if paths) or "nothing"
        verb = "Add to" if self._existing(candidate) else "Make"
        return f"{verb} {note.parent.relative_to(self._workspace.path).as_posix()}: {contents}."

    def _existing(self, candidate: Candidate) -> Theme | None:
        exists = any(name_key(theme.name) == name_key(candidate.name) for theme in self._tree.themes.values())
        return self._tree.one(candidate.name) if exists else None

    def _notes(self) -> dict[str, Path]:
        workspace, notes = self._workspace, {}
        for candidate in self._proposal.themes:
            if candidate.name in notes:
                raise UsageError(f"The proposal has two themes named '{candidate.name}'.", "Merge them.")
            if theme := self._existing(candidate):
                if not is_at_least(theme.tier, candidate.privacy or "cloud"):
                    raise UsageError(f"{theme.path} is less private than the proposal says.", "Set its `privacy`.")
                if theme.identity[0] != self._tree.identity[0]:
                    raise UsageError(f"{theme.path} is on another drive.", "Move its files there yourself.")
                notes[candidate.name] = open_to_change(workspace, self._tree, theme, self._options).theme.file
                continue
            note = notes[candidate.name] = place_of_theme(
                workspace, self._tree, candidate.name, workspace.path / candidate.parent
            )
            if note.parent.resolve() != note.parent:
                raise UsageError(f"{note.parent} is behind a symbolic link.", "Choose another folder.")
            for taken in (note, *([] if note.parent.is_dir() else [note.parent])):
                if os.path.lexists(taken) and not self._will_move(taken):
                    raise UsageError(f"{taken} is in the way.", "Give it to a theme, or choose another name.")
        return notes

    def _will_move(self, path: Path) -> bool:
        inside = path.relative_to(self._workspace.path)
        return not {name_key(each.as_posix()) for each in (inside, *inside.parents)}.isdisjoint(
            map(name_key, self._moving)
        )

    def _check_paths(self) -> None:
        root, themes = self._workspace.path, self._proposal.themes
        wholes = Counter(path for theme in themes for path in theme.whole)
        for path in dict.fromkeys(path for theme in themes for path in (*theme.text, *theme.files, *theme.whole)):
            file = root / path
            if os.path.lexists(self._backup / path):
                continue
            if why := why_out_of_bounds(self._workspace, self._tree, path):
                raise UsageError(
                    f"The proposal names a path that {why}.", f"Remove '{path.partition('/')[0]}…' from it."
                )
            if file.resolve() != file or not (file.is_dir() if path in wholes else file.is_file()):
                kind = "folder" if path in wholes else "file"
                raise UsageError(f"The proposal names {path}, and there is no such {kind}.", "Remove it from there.")
            if wholes[path] > 1 or any(parent.as_posix() in wholes for parent in Path(path).parents):
                raise UsageError(f"{path} is named twice, or is in a folder that stays whole.")
            if path in wholes and (
                path not in self._moving or any(t.startswith(f"{path}/") for t in self._tree.themes)
            ):
                raise UsageError(f"{path} cannot move whole: it holds a theme, or is under `leave`.")
            if is_prose_name(file.name) or path in wholes or file.suffix.lower() in (".odt", ".docx", ".ods", ".xlsx"):
                refuse_in_use(self._workspace, file)

    def _find(self, path: str) -> Path:
        """Where a file is now: in the backup once it has moved."""
        moved = self._backup / path
        return moved if path in self._moving and os.path.lexists(moved) else self._workspace.path / path

    def _commit(self, notes: dict[str, Path], waiting: list[Candidate]) -> None:
        workspace, progress = self._workspace, self._progress
        with at_desk(workspace, self._tree, self._options) as desk:
            if not progress.has("moved"):
                desk.snapshot()
                self._check_paths()
                progress.mark("started")
                self._move_to_backup()
                progress.mark("moved")
            for _ in lay_out_root(workspace.path, workspace.settings, progress.scratch):
                continue
            for contents in contents_of_themes(workspace, self._proposal, waiting, notes, self._find):
                self._make_theme(desk, contents)
                progress.mark(f"theme-{contents.candidate.name}")
            self._hand_over_private_backups(notes)
            progress.mark("done")

    def _move_to_backup(self) -> None:
        root = self._workspace.path
        for path in self._moving:
            if not os.path.lexists(self._backup / path):
                make_folders(root, (self._backup / path).parent)
                move(root / path, self._backup / path)
        _remove_emptied(root, self._moving)

    def _make_theme(self, desk: Desk, contents: ThemeContents) -> None:
        workspace, note, scratch = self._workspace, contents.note, self._progress.scratch
        # The note comes first, as it is what makes the folder private.
        if not (os.path.lexists(note) or place_file(workspace.path, note, contents.blank.encode(), scratch)):
            raise changed(note)
        for source, target in contents.copies:
            place_file(workspace.path, target, source, scratch)
        for path in contents.candidate.whole:
            if os.path.lexists(self._backup / path):
                move(self._backup / path, contents.wholes[path])
        if contents.text:
            opened = workspace.open(self._tree, self._theme_of(note))
            if contents.text not in opened.note.text.replace("\r\n", "\n"):
                write = with_captures(workspace, opened, [contents.text])
                commit_captures(workspace, desk, opened, write._replace(records=[*write.records, *contents.originals]))

    def _theme_of(self, note: Path) -> Theme:
        folder = note.parent.resolve().relative_to(self._workspace.path).as_posix()
        if theme := self._workspace.surveyor.theme_at(folder):
            return theme
        raise HarnessError(f"{note} is not seen as a theme's note.", "Mend or remove it, and apply the proposal again.")

    def _hand_over_private_backups(self, notes: dict[str, Path]) -> None:
        """No copy of a private theme's text is kept outside its folder."""
        for candidate in self._proposal.themes:
            theme = self._theme_of(notes[candidate.name])
            own = self._workspace.trash_file(theme).parent / self._name
            for path in (*candidate.text, *candidate.files) if theme.is_private else ():
                if os.path.lexists(self._backup / path):
                    make_folders(theme.folder, (own / path).parent)
                    move(self._backup / path, own / path)
        _remove_emptied(self._backup, self._moving)


def _remove_emptied(base: Path, paths: dict[str, None]) -> None:
    for folder in sorted({parent for path in paths for parent in Path(path).parents[:-1]}, reverse=True):
        remove_if_empty(base / folder)
