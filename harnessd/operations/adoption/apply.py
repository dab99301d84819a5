"""Carrying out a proposal. The files that stay are edited first. The others move to a backup in the trash, and themes
are made from there.

Every step is safe to repeat, so a run that was interrupted is simply run again.
"""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from harnessd.commit.changeset import Change, Changeset, Create, Delete, Edit, Move, fingerprint_of
from harnessd.commit.checks import open_to_change
from harnessd.config.paths import as_on_disk, real_path
from harnessd.errors import UsageError, counted
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError
from harnessd.note.parse import parse_note
from harnessd.note.redaction import masked_lines
from harnessd.note.titles import name_key
from harnessd.note.tracking import tracked
from harnessd.operations.adoption.contents import Contents, ThemeContents, backup_of
from harnessd.operations.adoption.inventory import why_out_of_bounds
from harnessd.operations.adoption.links import vault_around
from harnessd.operations.adoption.merging import with_properties
from harnessd.operations.adoption.progress import Progress, digest
from harnessd.operations.adoption.proposal import Candidate, Proposal
from harnessd.operations.capture import with_captures
from harnessd.operations.scaffold import place_of_theme, prepare_root
from harnessd.operations.track import text_edit, why_not_trackable
from harnessd.tree.facts import Facts
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.reading import read_file
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace


class Staying:
    """The edits of the files that stay where they are: opting in, and links to what moves."""

    def __init__(self, workspace: Workspace, tree: Tree, proposal: Proposal, contents: Contents) -> None:
        self._workspace, self._tree, self._contents = workspace, tree, contents
        self._to_track = set(proposal.track)
        self._moving = {workspace.path / path for path in proposal.moving}
        self._themes = {theme.path: theme for theme in tree.themes.values()}
        self._tiers = workspace.tiers()
        self.rewritten_links = 0
        self.remarks: list[str] = []

    def edits(self) -> Iterator[Edit]:
        for path, home, text in self._contents.staying_texts():
            relinker = self._contents.relinker()
            has_links = relinker.relinked(path, home, text) != text
            if not (has_links or path in self._to_track):
                continue
            if (old := self._exact_text(path)) is None:
                what = "its links are not rewritten" if has_links else "it is not tracked"
                self.remarks.append(f"{path} is outside the notes folder or is not UTF-8, so {what}.")
            elif digest(f"{path}\0{old}") not in self._contents.decisions.written:
                self.rewritten_links += relinker.count
                new = relinker.relinked(path, home, old) if has_links else old
                if (new := self._tracked(path, new) if path in self._to_track else new) != old:
                    self._contents.decisions.written.add(digest(f"{path}\0{new}"))
                    yield self._edit(path, old, new, has_links)

    def _exact_text(self, path: str) -> str | None:
        with suppress(UnicodeError, OSError, HeldError):
            if not path.startswith("../"):
                return read_file(self._workspace.path / path, MAX_NOTE_BYTES + 1).decode()
        return None

    def _tracked(self, path: str, text: str) -> str:
        if path in self._themes:
            return text
        try:
            if why := why_not_trackable(self._workspace, self._tree, path, text):
                self.remarks.append(f"{path} {why}")
                return text
            text = tracked(text, self._workspace.titles)
        except MalformedError as error:
            self.remarks.append(f"{path} is not tracked. {error}")
            return text
        # The note that made its folder private may be about to leave.
        causes = self._tiers.causes((self._workspace.path / path).parent)
        if tiers := [tier for file, tier in causes.items() if file in self._moving]:
            key = next(line for line in text.splitlines(True) if line.strip() == "harnessd: true")
            return text.replace(key, key + key.replace("harnessd: true", f"privacy: {strictest(tiers)}"), 1)
        return text

    def _edit(self, path: str, old: str, new: str, has_links: bool) -> Edit:
        # A line with a secret is never trashed.
        lines = zip(old.split("\n"), masked_lines(old).split("\n"), strict=True) if has_links else ()
        dropped = "\n".join(line for line, masked in lines if line != masked)
        edit = text_edit(self._workspace, self._workspace.path / path, old, new, dropped, self._tiers)
        return replace(edit, theme=self._themes.get(path, edit.theme))


class Adoption:
    def __init__(self, workspace: Workspace, tree: Tree, proposal: Proposal, options: RunOptions) -> None:
        self._workspace = workspace
        self._tree = tree
        self._proposal = proposal
        self._options = options
        self._backup = backup_of(workspace, proposal)
        self._name = self._backup.name
        self._progress = Progress(self._backup)
        self._moving = proposal.moving
        self._edited: dict[str, bytes] = {}

    def backups(self, tree: Tree) -> list[Path]:
        """A private theme has its own."""
        return [folder / self._name for folder in self._workspace.trash_folders(tree) if (folder / self._name).is_dir()]

    def prepare(self) -> Changeset:
        workspace, proposal, progress = self._workspace, self._proposal, self._progress
        if progress.has("done"):
            return Changeset((), "This proposal has been applied already.")
        if not (proposal.themes or proposal.track):
            return Changeset((), "The proposal names no theme.")
        notes = self._notes()
        waiting = [each for each in proposal.themes if not progress.has(f"theme-{each.name}")]
        if not progress.has("moved"):
            self._check_paths()
        vault = vault_around(workspace.layout)
        contents = Contents(workspace, vault, proposal, notes, progress.decisions())
        staying = Staying(workspace, self._tree, proposal, contents)
        edits = [] if progress.has("edited") else list(staying.edits())
        self._edited, links = {edit.theme.path: edit.after.data for edit in edits}, staying.rewritten_links
        changes: list[Change] = [*prepare_root(workspace).changes, *progress.mark("started")]
        changes += (*progress.record(contents.decisions), *edits, *progress.mark("edited"))
        if not progress.has("moved"):
            changes += (*self._to_backup(), *progress.mark("moved"))
        for theme in map(contents.of, waiting):
            changes += (*self._to_theme(theme), *progress.mark(f"theme-{theme.candidate.name}"))
            links += theme.rewritten_links
        changes += (*self._to_private_backups(notes), *progress.mark("done"))
        steps = [self._describe(each, notes[each.name]) for each in waiting]
        steps += [f"Track {counted(len(proposal.track), 'note')} in place."] if proposal.track else []
        steps.append(f"Rewrite {counted(links, 'link')}.")
        steps += [f"Keep the old files in {self._backup.relative_to(workspace.path).as_posix()}."] if notes else []
        result = (
            f"{counted(len(notes) + len(proposal.track), 'theme')} adopted. `harnessd distill` files their Incoming."
        )
        return Changeset(tuple(changes), result, tuple(steps), tuple(staying.remarks))

    def _describe(self, candidate: Candidate, note: Path) -> str:
        amounts = ((candidate.text, "text"), (candidate.files, "document"), (candidate.whole, "whole folder"))
        contents = ", ".join(counted(len(paths), noun) for paths, noun in amounts if paths) or "nothing"
        verb = "Add to" if self._existing(candidate) else "Make"
        return f"{verb} {note.parent.relative_to(self._workspace.path).as_posix()}: {contents}."

    def _existing(self, candidate: Candidate) -> Theme | None:
        return self._tree.one(candidate.name) if name_key(candidate.name) in self._tree.by_name else None

    def _notes(self) -> dict[str, Path]:
        workspace, notes = self._workspace, {}
        tracked = {name_key(Path(path).stem) for path in self._proposal.track}
        for candidate in self._proposal.themes:
            if candidate.name in notes:
                raise UsageError(f"The proposal has two themes named '{candidate.name}'.", "Merge them.")
            theme = self._existing(candidate)
            if name_key(candidate.name) in tracked or (theme and not theme.has_folder):
                raise UsageError(f"'{candidate.name}' is the name of a tracked note.", "Give the theme another name.")
            if theme:
                if not is_at_least(theme.tier, candidate.privacy or "cloud"):
                    raise UsageError(f"{theme.path} is less private than the proposal says.", "Set its `privacy`.")
                if theme.identity[0] != self._tree.identity[0]:
                    raise UsageError(f"{theme.path} is on another drive.", "Move its files there yourself.")
                notes[candidate.name] = open_to_change(workspace, self._tree, theme, self._options).theme.file
                continue
            note = notes[candidate.name] = place_of_theme(
                workspace, self._tree, candidate.name, as_on_disk(workspace.path / candidate.parent)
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
        named = (path for theme in themes for path in theme.paths)
        untracked = (path for path in self._proposal.track if path not in self._tree.themes)
        for path in self._proposal.track:
            if not path.lower().endswith(".md"):
                raise UsageError(f"{path} is not a Markdown note, so it cannot be tracked.", "Move it to `leave`.")
        for path in dict.fromkeys((*named, *untracked)):
            file = root / path
            if os.path.lexists(self._backup / path):
                continue
            if why := why_out_of_bounds(self._workspace, self._tree, path):
                raise UsageError(
                    f"The proposal names a path that {why}.", f"Remove '{path.partition('/')[0]}…' from it."
                )
            if real_path(file) != file or not (file.is_dir() if path in wholes else file.is_file()):
                kind = "folder" if path in wholes else "file"
                raise UsageError(f"The proposal names {path}, and there is no such {kind}.", "Remove it from there.")
            if wholes[path] > 1 or any(parent.as_posix() in wholes for parent in Path(path).parents):
                raise UsageError(f"{path} is named twice, or is in a folder that stays whole.")
            if path in wholes and (
                path not in self._moving or any(t.startswith(f"{path}/") for t in self._tree.themes)
            ):
                raise UsageError(f"{path} cannot move whole: it holds a theme, or is under `leave`.")

    def _to_backup(self) -> Iterator[Change]:
        root = self._workspace.path
        for path in (path for path in self._moving if not os.path.lexists(self._backup / path)):
            yield Move(
                root / path, self._backup / path, None if (root / path).is_dir() else fingerprint_of(root / path)
            )
        yield from self._emptied(root)

    def _to_theme(self, contents: ThemeContents) -> Iterator[Change]:
        workspace, candidate = self._workspace, contents.candidate
        if theme := self._existing(candidate):
            opened = workspace.open(self._tree, theme)
            if theme.path in self._edited:
                opened = opened._replace(note=parse_note(self._edited[theme.path], workspace.titles))
        else:
            # The note comes first, as it is what makes the folder private.
            yield Create(contents.note, blank := contents.blank.encode())
            opened = ThemeNote(
                self._tree, self._theme_of(candidate, contents.note), parse_note(blank, workspace.titles)
            )
        for target, path in {target: path for path, target in contents.copies.items()}.items():
            if not os.path.lexists(target) or self._will_move(target):
                yield Create(target, (self._backup if path in self._moving else workspace.path) / path)
        for path in filter(self._is_for_backup, candidate.whole):
            yield Move(self._backup / path, contents.wholes[path])
        if contents.text and contents.text not in opened.note.text.replace("\r\n", "\n"):
            edit = with_captures(workspace, opened, [contents.text])
            after = with_properties(edit.after, contents.properties, workspace.titles)
            yield replace(edit, after=after, records=(*edit.records, *contents.originals))

    def _is_for_backup(self, path: str) -> bool:
        """Whether it is in the backup, or is about to be."""
        return os.path.lexists(self._backup / path) or (path in self._moving and not self._progress.has("moved"))

    def _theme_of(self, candidate: Candidate, note: Path) -> Theme:
        """One that is still to be made has no key."""
        root = self._workspace.path
        tier = strictest([candidate.privacy or "cloud", self._workspace.tiers().within(note.parent.parent)])
        path = note.relative_to(root).as_posix()
        return self._existing(candidate) or Theme(candidate.name, root, path, (0, 0), tier, Facts())

    def _to_private_backups(self, notes: dict[str, Path]) -> Iterator[Change]:
        """No copy of a private theme's text is kept outside its folder."""
        targets: dict[str, Path] = {}
        for candidate in self._proposal.themes:
            theme = self._theme_of(candidate, notes[candidate.name])
            own = theme.folder / (theme.own_trash or self._workspace.settings.folders.trash) / self._name
            for path in filter(self._is_for_backup, (*candidate.text, *candidate.files) if theme.is_private else ()):
                targets.setdefault(path, own / path)
        yield from (Move(self._backup / path, target) for path, target in targets.items())
        yield from self._emptied(self._backup)

    def _emptied(self, base: Path) -> Iterator[Delete]:
        folders = {parent for path in self._moving for parent in Path(path).parents[:-1]}
        return (Delete(base / folder) for folder in sorted(folders, reverse=True))
