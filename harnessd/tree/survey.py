"""Finding the themes of a root. Events are only hints: this is the truth."""

import os
import sys
import threading
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.config.schema import Tier
from harnessd.errors import RootMissingError, cause_of
from harnessd.note.model import Header, digest_of
from harnessd.note.titles import Titles, name_key
from harnessd.state.records import State
from harnessd.tree import sync
from harnessd.tree.cache import FILES_BESIDE_A_STRAY, Candidates, KnownFacts
from harnessd.tree.facts import Facts, read_facts, unread
from harnessd.tree.keys import Keys
from harnessd.tree.layout import (
    JOTTINGS_FILE,
    NOTE_TRASH_SUFFIX,
    ROLLED_TRASH,
    TRASH_FILE,
    Layout,
    document_kind,
    is_prose_name,
)
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.reading import list_names
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.tiers import Tiers
from harnessd.tree.walk import is_folder

_VAULT_MARKER = "vault.cryptomator"


class _Listing(NamedTuple):
    files: list[str]
    folders: list[str]


class _Place(NamedTuple):
    """A folder to look in, and what the folders above it impose."""

    path: str
    enclosing: Tier
    in_theme: bool


_TOP = _Place("", "cloud", False)


class Surveyor:
    """Reads a note only when its size, times or inode changed. Safe to share between threads."""

    def __init__(self, layout: Layout, titles: Titles, state: State, reader: str) -> None:
        self._layout = layout
        # pathlib would take a third of a survey's time.
        self._prefix = os.path.join(layout.root, "")
        self._titles = titles
        self._known = KnownFacts(layout, titles, state, reader)
        self._keys = Keys(state)
        self._candidates = Candidates(layout, state.store)
        self._lock = threading.RLock()
        self._root_device = 0
        self._start_looking()

    def _start_looking(self) -> None:
        self._tiers = Tiers(self._layout.root, self._titles, self._facts_at, self._candidates_in)
        self._swept: dict[str, list[str]] = {}
        self._strays: list[str] = []
        self._note_trashes: list[str] = []
        self._unrecognised: list[Theme] = []
        self._private_parents: set[Path] = set()

    def survey(self, *, is_quick: bool = False) -> Tree:
        """Raises RootMissingError: a root that cannot be seen is never an empty tree.

        A quick one may miss a note that has opted in since the last, and so must be followed by another.
        """
        with self._lock:
            identity, top = self._root_listing()
            self._known.met.clear()
            self._start_looking()
            self._swept = self._candidates.as_last_seen() if is_quick else {}
            themes, unreadable = self._notes_in(_TOP, top), []
            places = list(self._below(_TOP, top))
            while places:
                place = places.pop()
                try:
                    found, below = self._look_unless_bare(place, is_quick=is_quick)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError:
                    unreadable.append(place.path)
                    continue
                themes += found
                places += below
            gone = self._known.unmet()
            themes = self._keys.assign(themes, gone)
            self._known.save(set(gone))
            self._candidates.save(self._swept)
            unrecognised = tuple(self._unrecognised)
            note_trashes = tuple(sorted(self._note_trashes))
            parents = self._private_parents - {theme.file for theme in themes if self._private_parents}
            strays = tuple(sorted(self._strays))
        themes.sort(key=lambda theme: theme.path)
        return Tree(
            self._layout.root,
            identity,
            {theme.place: theme for theme in themes},
            tuple(self._trash_conflicts(top, themes)),
            tuple(sorted(unreadable)),
            strays,
            tuple(sorted(map(self._from_root, parents))),
            note_trashes,
            self._keys.gone,
            unrecognised,
        )

    def theme_at(self, place: str) -> Theme | None:
        """A fresh look at one theme, and at the folders above it, which set its tier."""
        folder, _, name = place.rpartition("/")
        with self._lock:
            self._start_looking()
            try:
                self._root_device = self._layout.root.stat().st_dev
                has_folder = os.path.isdir(self._prefix + place)
                if (reached := self._reach(place if has_folder else folder)) is None:
                    return None
                where, listing, theme = reached
                if not has_folder:
                    inside = where._replace(enclosing=theme.tier) if theme else where
                    theme = self._note(inside, name, sorted(listing.files)) if name in listing.files else None
                elif theme and theme.loose:
                    theme = self._look(where)[0][0]
            except (OSError, IndexError):
                return None
            finally:
                self._known.save(set())
            if theme and (key := self._keys.known(theme) or self._keys.at_its_path(theme)):
                return self._keys.keyed(theme, key)
            # Only the whole tree tells a new theme from one that has moved.
            return theme and self.survey().themes.get(place)

    def looks_in(self, folder: str) -> bool:
        """Whether a note that opts in would be found there."""
        with self._lock, suppress(OSError):
            return self._reach(folder) is not None
        return False

    def _reach(self, folder: str) -> tuple[_Place, _Listing, Theme | None] | None:
        inside: _Place | None = _TOP
        reached: tuple[_Place, _Listing, Theme | None] = (_TOP, _Listing([], []) if folder else self._list(""), None)
        for name in filter(None, folder.split("/")):
            if inside is None or self._layout.is_off_limits(inside.path, name, in_theme=inside.in_theme):
                return None
            place = inside._replace(path=f"{inside.path}/{name}".lstrip("/"))
            if os.path.islink(self._prefix + place.path):
                return None
            listing = self._list(place.path)
            reached = place, listing, self._theme(place, listing)
            inside = self._inside(*reached)
        return reached

    def refreshed(self, tree: Tree) -> Tree:
        """The tree, or a new survey if a note's header or rules have changed since. Costs one `stat` a theme."""
        # No request names a source, and each day adds one.
        themes = tree.without_sources
        with self._lock:
            self._start_looking()
            above = [strictest(self._causes(theme.place).values()) for theme in themes]
        for theme, imposed in zip(themes, above, strict=True):
            if not is_at_least(theme.tier, imposed):
                return self.survey()
            if self._known.is_current(theme.path, theme.facts):
                continue
            now = self.theme_at(theme.place)
            if now is None or (now.tier, now.takes_transfers) != (theme.tier, theme.takes_transfers):
                return self.survey()
        return tree

    def _root_listing(self) -> tuple[tuple[int, int], _Listing]:
        root = self._layout.root
        try:
            status, top = root.stat(), self._list("")
        except OSError as error:
            raise RootMissingError(
                f"The notes folder {root} cannot be read: {cause_of(error)}.", _remedy(error)
            ) from None
        if not (self._known.is_empty or top.files or top.folders):
            raise RootMissingError(
                f"The notes folder {root} is empty, though it held notes.",
                "Mount its drive, or run `harnessd init` there.",
            )
        if _VAULT_MARKER in top.files:
            raise RootMissingError(f"{root} is the encrypted side of a vault.", "Use the folder it unlocks to.")
        self._root_device = status.st_dev
        return (status.st_dev, status.st_ino), top

    def _list(self, path: str) -> _Listing:
        listing = _Listing([], [])
        with os.scandir(self._prefix + path) as entries:
            for entry in entries:
                (listing.folders if is_folder(entry) else listing.files).append(entry.name)
        return listing

    def _look_unless_bare(self, place: _Place, *, is_quick: bool) -> tuple[list[Theme], list[_Place]]:
        changed = os.stat(self._prefix + place.path).st_mtime_ns
        if is_quick and self._candidates.was_bare(place.path, changed):
            return [], []
        met = len(self._known.met) + len(self._note_trashes)
        found, below = self._look(place)
        has_met = met < len(self._known.met) + len(self._note_trashes)
        has_any = found or below or self._swept.get(place.path) or has_met
        self._candidates.note_bare(place.path, None if has_any else changed)
        return found, below

    def _look(self, place: _Place) -> tuple[list[Theme], list[_Place]]:
        """The folder's own theme comes first."""
        listing = self._list(place.path)
        theme = self._theme(place, listing)
        inside = self._inside(place, listing, theme)
        if theme is None:
            themes = self._notes_in(place, listing)
            self._strays += self._strays_in(place, listing) if inside else ()
            self._unrecognised += self._unrecognised_in(place, listing) if inside else ()
        else:
            others = self._notes_in(place._replace(enclosing=theme.tier), _Listing(list(theme.loose), listing.folders))
            if paths := tuple(other.path for other in others):
                loose = tuple(name for name in theme.loose if f"{place.path}/{name}" not in paths)
                theme = replace(theme, loose=loose, neighbours=paths)
            themes = [theme, *others]
        return themes, list(self._below(inside, listing)) if inside else []

    def _notes_in(self, place: _Place, listing: _Listing) -> list[Theme]:
        """The tracked notes and the sources among its files."""
        lead = f"{place.path}/" if place.path else ""
        self._note_trashes += (lead + name for name in listing.folders if name.endswith(NOTE_TRASH_SUFFIX))
        files = sorted(listing.files)
        names = list(self._swept_in(place.path, files))
        if self._layout.has_sources or not lead:
            names += (name for name in files if self._layout.is_source(lead + name) and is_prose_name(name))
        return list(filter(None, (self._note(place, name, files) for name in dict.fromkeys(names))))

    def _note(self, place: _Place, name: str, files: list[str]) -> Theme | None:
        """`files` is sorted."""
        path = f"{place.path}/{name}".lstrip("/")
        if not (name.lower().endswith(".md") and is_prose_name(name)) or self._layout.is_ignored(path):
            return None
        facts, known = self._known.read(path), self._known.last(path)
        if facts and not facts.digest and known:
            # It cannot be read just now, and is still what it was.
            self._known.met.add(path)
            facts = replace(facts, is_tracked=known.is_tracked, is_source=known.is_source)
        has_work = facts and (facts.has_incoming or facts.hold or name_key(path) == JOTTINGS_FILE)
        if facts is None or not (facts.is_tracked or (facts.is_source and has_work)):
            return None
        if ("onfli" in name or not name.isascii() or ".dup" in name) and sync.is_conflict_copy(Path(name)):
            return None
        stem = name[:-3]
        siblings = [
            each for each in files[bisect_left(files, stem) : bisect_left(files, f"{stem}\U0010ffff")] if each != name
        ]
        status = os.lstat(self._prefix + path)
        return self._described(stem, path, status, facts, place.enclosing, siblings)

    def _unrecognised_in(self, place: _Place, listing: _Listing) -> Iterator[Theme]:
        name, folder = place.path.rpartition("/")[2], self._layout.root / place.path
        if self._swept[place.path] or f"{name}.md" in listing.files:
            for file, tier in self._tiers.causes(folder).items():
                # An empty note, of which vaults have many, names no theme.
                if file.parent == folder and (facts := self._facts_at(file)) and not facts.is_tracked:
                    path, trash = f"{place.path}/{file.name}", self._layout.trash_among(listing.folders)
                    key = digest_of(os.fsencode(place.path))[:12]
                    # If only its folder was renamed, people still call it by the note's name.
                    known = Facts(header=Header(aliases=(file.stem, *facts.header.aliases) if facts.header else ()))
                    yield Theme(name, self._layout.root, path, (0, 0), tier, known, own_trash=trash, key=key)

    def _swept_in(self, folder: str, files: list[str]) -> list[str]:
        if folder not in self._swept:
            self._swept[folder] = self._candidates.among(folder, files)
        return self._swept[folder]

    def _candidates_in(self, folder: Path, files: list[str]) -> list[str]:
        return self._swept_in(self._from_root(folder), files)

    def _strays_in(self, place: _Place, listing: _Listing) -> Iterator[str]:
        """A folder renamed without its note. One with many Markdown files is no theme's."""
        names = self._swept[place.path]
        is_small = names and sum(name.endswith(".md") for name in listing.files) <= FILES_BESIDE_A_STRAY
        for path in (f"{place.path}/{name}" for name in names if is_small):
            facts = None if self._layout.is_ignored(path) else self._known.read(path)
            if facts and facts.header and facts.has_incoming and not (facts.is_tracked or facts.is_source):
                yield path

    def _inside(self, place: _Place, listing: _Listing, theme: Theme | None) -> _Place | None:
        """What the folder imposes on its subfolders; None when no note is sought in them."""
        if theme is not None:
            return _Place(place.path, theme.tier, True)
        if place.in_theme or _VAULT_MARKER in listing.files or ".git" in (*listing.files, *listing.folders):
            return None
        return place

    def _below(self, place: _Place, listing: _Listing) -> Iterator[_Place]:
        for name in listing.folders:
            if not self._layout.is_off_limits(place.path, name, in_theme=place.in_theme):
                yield place._replace(path=f"{place.path}/{name}" if place.path else name)

    def _theme(self, place: _Place, listing: _Listing) -> Theme | None:
        folder_name = place.path.rpartition("/")[2]
        usual = f"{folder_name}.md"
        stem = name_key(folder_name)
        has_related = stem in name_key("/".join(listing.files))
        related = sorted(name for name in listing.files if stem in name_key(name)) if has_related else []
        note_name = (
            usual if usual in related else next((name for name in related if name_key(name) == f"{stem}.md"), None)
        )
        path = f"{place.path}/{note_name or usual}"
        if not (related or self._known.last(path)) or self._layout.is_ignored(path):
            return None
        siblings = [name for name in related if name != note_name]
        facts = self._known.read(path) if note_name else None
        if facts is None:
            facts = self._facts_of_absent(path, usual, siblings)
        if facts is None or not facts.is_note or facts.is_tracked:
            return None
        status = os.stat(self._prefix + place.path)
        return replace(
            self._described(folder_name, path, status, facts, place.enclosing, siblings),
            own_trash=self._layout.trash_among(listing.folders),
            loose=tuple(sorted(name for name in listing.files if name != note_name and is_prose_name(name))),
            documents=tuple(sorted(name for name in listing.files if document_kind(name) and name[0] not in ".~")),
        )

    def _described(
        self, name: str, path: str, status: os.stat_result, facts: Facts, enclosing: Tier, siblings: list[str]
    ) -> Theme:
        # Another volume may be an unlocked vault.
        own = "local" if status.st_dev != self._root_device and facts.privacy is None else facts.tier
        causes = self._causes(path if facts.is_tracked or facts.is_source else path.rpartition("/")[0])
        self._private_parents.update(file for file, tier in causes.items() if not is_at_least(own, tier))
        return Theme(
            unicodedata.normalize("NFC", name).encode("utf-8", "replace").decode(),
            self._layout.root,
            path,
            (status.st_dev, status.st_ino),
            strictest([own, enclosing, *causes.values()]),
            facts,
            sync.conflict_copies(f"{name}.md", siblings),
            sync.lookalikes(f"{name}.md", siblings),
        )

    def _causes(self, place: str) -> dict[Path, Tier]:
        return self._tiers.causes(_joined(self._layout.root, place.rpartition("/")[0]))

    def _facts_at(self, file: Path) -> Facts | None:
        if not str(file).startswith(self._prefix):
            return read_facts(file, self._titles)
        return self._known.read(self._from_root(file))

    def _from_root(self, path: Path) -> str:
        return str(path).removeprefix(self._prefix).replace(os.sep, "/")

    def _facts_of_absent(self, path: str, name: str, siblings: list[str]) -> Facts | None:
        if hold := sync.stand_in_hold(name, siblings):
            return unread(hold)
        # Absent or empty is often half a save. Meanwhile the themes inside must stay as private as they were.
        known = self._known.last(path)
        if known and known.tier != "cloud" and sync.is_mid_save(self._layout.root / path, siblings):
            self._known.met.add(path)
            return Facts(header=known.header, privacy=known.tier)
        return None

    def _trash_conflicts(self, top: _Listing, themes: list[Theme]) -> Iterator[str]:
        folders = [f"{theme.folder_path}/{theme.own_trash}" for theme in themes if theme.own_trash]
        for folder in filter(None, (self._layout.trash_among(top.folders), *folders)):
            for name in sync.conflict_copies(
                TRASH_FILE, filterfalse(ROLLED_TRASH.fullmatch, list_names(self._layout.root / folder))
            ):
                yield f"{folder}/{name}"


@lru_cache(maxsize=256)
def _joined(root: Path, path: str) -> Path:
    return root / path


def _remedy(error: OSError) -> str:
    if isinstance(error, PermissionError) and sys.platform == "darwin":
        program = Path(sys.executable).resolve()
        return f"macOS may be hiding it: in System Settings, Privacy & Security, Full Disk Access, add {program}."
    if isinstance(error, PermissionError):
        return "Check its permissions."
    return "Mount its drive, correct the path, or create it with `harnessd init`."
