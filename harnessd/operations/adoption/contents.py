"""What each theme of a proposal is to hold, and where each link is to lead, worked out without writing anything."""

import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harnessd.errors import UsageError
from harnessd.note.encoding import NotTextError
from harnessd.note.links import as_link
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError
from harnessd.note.redaction import masked_lines
from harnessd.note.titles import name_key
from harnessd.note.wording import lines_of, with_lf
from harnessd.operations.adoption.links import Place, Relinker, Resolver, Vault
from harnessd.operations.adoption.merging import Piece, as_captured, label, numbers_for, piece_of, with_own_labels
from harnessd.operations.adoption.progress import Decisions, digest
from harnessd.operations.adoption.proposal import Candidate, Proposal
from harnessd.operations.scaffold import blank_note
from harnessd.trash.format import Record
from harnessd.tree.layout import FILES_FOLDER
from harnessd.tree.naming import numbered
from harnessd.tree.reading import list_names
from harnessd.tree.walk import file_digest, is_tool_folder, path_from, read_text, text_or_nothing, walk
from harnessd.workspace import Workspace


class ThemeContents(NamedTuple):
    candidate: Candidate
    note: Path
    # The note before its text, should it have to be made.
    blank: str
    # For Incoming, and for Context.
    text: str
    properties: str
    # The lines that were rewritten, as they were.
    originals: list[Record]
    # Each path of the proposal, and where its copy goes.
    copies: dict[str, Path]
    wholes: dict[str, Path]
    rewritten_links: int


class Contents:
    """Links are read as they stood before the adoption began. Methods raise UsageError for a text no note can hold."""

    def __init__(
        self, workspace: Workspace, vault: Vault, proposal: Proposal, notes: dict[str, Path], earlier: Decisions | None
    ) -> None:
        """`earlier` is what an interrupted run decided."""
        self._workspace, self._vault, self._proposal, self._notes = workspace, vault, proposal, notes
        self._backup = backup_of(workspace, proposal)
        self._moving = proposal.moving
        self._pieces: dict[str, Piece] = {}
        self.decisions = earlier or Decisions()
        themes = proposal.themes
        self._files = {each.name: self._places_of_files(each) for each in themes}
        self._wholes = {each.name: self._places_of_wholes(each) for each in themes}
        # Of two themes that name a path, the first is where links lead.
        self._merged = {path: each.name for each in themes[::-1] for path in each.text if path in self._moving}
        self._in_wholes = dict(self._files_in_wholes())
        files = {path: file for each in themes[::-1] for path, file in self._files[each.name].items()}
        self._moved = self._in_wholes | {path: self._path(file) for path, file in files.items() if path in self._moving}
        gone, arrived = self._merged.keys() | self._moved.keys(), set(self._in_wholes.values())
        staying = {path for path in vault.paths if digest(path) not in self.decisions.made} - gone - arrived
        places = (
            *notes.values(),
            *(file for own in (*self._files.values(), *self._wholes.values()) for file in own.values()),
        )
        made = {self._path(file) for file in places} - staying
        # An editor finds the copies in the backup too, and a link must not prefer one.
        copies = (f"{self._path(self._backup)}/{path}" for path in gone - self._in_wholes.keys())
        self._before = Resolver(vault, staying | gone)
        self._after = Resolver(vault, chain(staying, made, arrived, copies))
        if earlier is None:
            self._number_linked_texts(staying)
            self.decisions.made = set(map(digest, made))

    def staying_texts(self) -> Iterator[tuple[str, str, str]]:
        """The texts that are neither merged nor copied: each one's path, its path afterwards, and its text."""
        for path, text in self._texts.items():
            if path in self._in_wholes or not (path in self._moving or digest(path) in self.decisions.made):
                yield path, self._in_wholes.get(path, path), text

    def relinker(self, own_files: dict[str, Path] | None = None) -> Relinker:
        """A theme's texts link to its own copies of files."""

        def destination(old: Place) -> Place:
            if own_files and old.path in own_files:
                return old._replace(path=self._path(own_files[old.path]))
            if theme := self._merged.get(old.path):
                return Place(self._path(self._notes[theme]), self._piece(old.path).subpath_for(old.subpath))
            return old._replace(path=self._moved.get(old.path, old.path))

        return Relinker(self._before, self._after, destination)

    def of(self, candidate: Candidate) -> ThemeContents:
        note, own = self._notes[candidate.name], self._files[candidate.name]
        relinker, home = self.relinker(own), self._path(note)
        pieces = {path: self._piece(path) for path in candidate.text}
        texts = with_own_labels({path: relinker.relinked(path, home, piece.text) for path, piece in pieces.items()})
        properties = "".join(relinker.relinked(path, home, piece.properties) for path, piece in pieces.items())
        try:
            text = as_captured("\n---\n\n".join(texts.values()), self._workspace.titles) if texts else ""
        except MalformedError as error:
            raise UsageError(
                f"The texts of '{candidate.name}' do not fit in one note. {error}", "Split the theme."
            ) from None
        paths = dict.fromkeys(file.relative_to(note.parent).as_posix() for file in own.values())
        listed = "".join(f"- [{label(path)}]({as_link(path)})\n" for path in paths)
        blank = blank_note(candidate.name, candidate.status, candidate.privacy, listed and f"### Files\n{listed}")
        kept = set(lines_of(text))
        originals = [
            Record(self._workspace.stamp(), "captured", "\n".join(lines).encode())
            for path in pieces
            if (lines := _rewritten_lines(_read(path, self._find(path)), kept))
        ]
        wholes = self._wholes[candidate.name]
        return ThemeContents(candidate, note, blank, text, properties, originals, own, wholes, relinker.count)

    def count_rewritten_links(self) -> int:
        relinker = self.relinker()
        for path, home, text in self.staying_texts():
            relinker.relinked(path, home, text)
        return relinker.count + sum(self.of(each).rewritten_links for each in self._proposal.themes)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return dict(self._vault.texts())

    def _piece(self, path: str) -> Piece:
        if path not in self._pieces:
            numbers = self.decisions.numbers.get(digest(path))
            try:
                self._pieces[path] = piece_of(path, _read(path, self._find(path)), numbers, self._workspace.titles)
            except MalformedError as error:
                raise UsageError(f"No note can hold {path}. {error}", "Move it from `text` to `files`.") from None
        return self._pieces[path]

    def _number_linked_texts(self, staying: set[str]) -> None:
        merged = {path: text_or_nothing(self._find(path), MAX_NOTE_BYTES) for path in self._merged}
        texts = self._texts | merged if merged else {}
        linked = {target for source, text in texts.items() for target in self._before.targets(source, text)}
        for candidate in self._proposal.themes:
            note = self._notes[candidate.name]
            around = (
                texts.get(self._path(note), "")
                if self._path(note) in staying
                else blank_note(candidate.name, "active", None)
            )
            own = {path: merged.get(path) or text_or_nothing(self._find(path)) for path in candidate.text}
            found = numbers_for(own, linked & merged.keys(), f"{around}\n### Files\n### Properties\n")
            self.decisions.numbers |= {
                digest(path): each for path, each in found.items() if self._merged[path] == candidate.name
            }

    def _places_of_files(self, candidate: Candidate) -> dict[str, Path]:
        """files/ is flat. A name that another content has taken gets its old folder's in front, then a number."""
        files = self._notes[candidate.name].parent / FILES_FOLDER
        taken: dict[str, Path] = {}
        places = {}
        for path in candidate.files:
            old, source = PurePosixPath(path), self._find(path)
            for name in chain([old.name, f"{old.parent.name}-{old.name}".lstrip("-")], numbered(old.stem, old.suffix)):
                rival = taken.get(name_key(name)) or files / name
                # A private theme's source may have gone on to its own backup, once the theme was made.
                if not (os.path.lexists(rival) and source.exists()) or _is_same(rival, source):
                    taken.setdefault(name_key(name), source)
                    places[path] = files / name
                    break
        return places

    def _places_of_wholes(self, candidate: Candidate) -> dict[str, Path]:
        """Each under its own name, or with a number if that is taken."""
        folder = self._notes[candidate.name].parent
        taken = {FILES_FOLDER, *(name_key(name) for name in list_names(folder) if not self._is_made(folder / name))}
        places = {}
        for path in candidate.whole:
            names = numbered(PurePosixPath(path).name)
            places[path] = folder / next(each for each in names if name_key(each) not in taken)
            taken.add(name_key(places[path].name))
        return places

    def _files_in_wholes(self) -> Iterator[tuple[str, str]]:
        """Each one's path before and after."""
        for path, target in (pair for own in self._wholes.values() for pair in own.items()):
            folder = target if self._is_made(target) and target.exists() else self._find(path)
            for entry in walk(folder, lambda entry: not is_tool_folder(entry.name)):
                inside = path_from(folder, entry)
                yield posixpath.join(path, inside), self._path(target / inside)

    def _find(self, path: str) -> Path:
        """In the backup once it has moved."""
        moved = self._backup / path
        return moved if path in self._moving and os.path.lexists(moved) else self._workspace.path / path

    def _is_made(self, file: Path) -> bool:
        return digest(self._path(file)) in self.decisions.made

    def _path(self, file: Path) -> str:
        return file.relative_to(self._workspace.path).as_posix()


def backup_of(workspace: Workspace, proposal: Proposal) -> Path:
    return workspace.layout.trash_folder(workspace.path) / f"backup-{proposal.id}"


def _read(path: str, file: Path) -> str:
    try:
        text = read_text(file, MAX_NOTE_BYTES, is_exact=True)
    except NotTextError as error:
        raise UsageError(f"{path} {error}", "Or move it from `text` to `files`.") from None
    if text is None:
        raise UsageError(f"{path} is not text that a note can hold.", "Move it from `text` to `files`.")
    return text


def _rewritten_lines(old: str, kept: set[str]) -> list[str]:
    """A line with a secret is never trashed."""
    lines = with_lf(old).split("\n")
    gone = [bool(line.strip()) and not kept.issuperset(lines_of(line)) for line in lines]
    safe = zip(lines, gone, masked_lines(with_lf(old)).split("\n"), strict=True) if any(gone) else ()
    return [line for line, is_gone, masked in safe if is_gone and line == masked]


def _is_same(first: Path, second: Path) -> bool:
    same_size = first.is_file() and first.stat().st_size == second.stat().st_size
    return same_size and file_digest(first) == file_digest(second)
