"""A theme, and all the themes of a root at one moment."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harnessd.config.paths import real_path
from harnessd.config.schema import Tier
from harnessd.errors import UsageError, suggest
from harnessd.note.model import Header
from harnessd.note.names import names_meant
from harnessd.note.titles import name_key
from harnessd.tree.facts import Facts
from harnessd.tree.layout import JOTTINGS_FILE, NOTE_TRASH_SUFFIX
from harnessd.tree.naming import short_name
from harnessd.tree.privacy import is_at_least


class Theme(Struct, frozen=True):
    name: str
    root: Path
    # Of the note, from the root, with forward slashes.
    path: str
    # Device and inode of its place: they survive a rename.
    identity: tuple[int, int]
    tier: Tier
    facts: Facts
    # Beside the note: conflict copies, and files that may be ones.
    conflicts: tuple[str, ...] = ()
    lookalikes: tuple[str, ...] = ()
    # The name of its own trash folder, if it has one.
    own_trash: str | None = None
    # The other text files beside the note.
    loose: tuple[str, ...] = ()
    # The documents beside it, such as a PDF.
    documents: tuple[str, ...] = ()
    # The paths of those that are tracked or are sources, and so are not its own.
    neighbours: tuple[str, ...] = ()
    # What the state, the trash and the spool know it by.
    key: str = ""
    former_names: tuple[str, ...] = ()

    @property
    def file(self) -> Path:
        return self.root / self.path

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def folder_path(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def note_trash(self) -> Path:
        """Its trash folder if it is private and has no folder."""
        return self.file.with_suffix(NOTE_TRASH_SUFFIX)

    @property
    def is_tracked(self) -> bool:
        return self.facts.is_tracked

    @property
    def is_source(self) -> bool:
        """No theme at all, but a note whose drafts belong elsewhere. It is watched and written as a theme is."""
        return self.facts.is_source

    @property
    def has_folder(self) -> bool:
        """Whether the folder of its note, and all in it, is its own."""
        return not (self.facts.is_tracked or self.facts.is_source)

    @property
    def place(self) -> str:
        """From the root: its folder if it has one, or else its note."""
        return self.folder_path if self.has_folder else self.path

    @property
    def header(self) -> Header:
        return self.facts.header or Header()

    @property
    def addresses(self) -> set[str]:
        """Its name and its aliases, by `name_key`."""
        return set(map(name_key, (self.name, *self.header.aliases)))

    @property
    def is_private(self) -> bool:
        return self.tier != "cloud"

    @property
    def is_archived(self) -> bool:
        return self.header.status == "archived"

    @property
    def is_ignored(self) -> bool:
        return self.header.mode == "ignore"

    @property
    def takes_blocks(self) -> bool:
        return self.facts.has_incoming and not (self.is_archived or self.is_ignored or self.is_source)

    @property
    def takes_transfers(self) -> bool:
        """A private theme takes only what the person addresses to it."""
        return self.takes_blocks and not self.is_private


class Tree(Struct, frozen=True, dict=True):
    root: Path
    identity: tuple[int, int]
    # By their place. Sources are among them.
    themes: Mapping[str, Theme]
    trash_conflicts: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    # Files that read as a theme's note, in a folder of another name.
    strays: tuple[str, ...] = ()
    # Files that are no theme's note, and yet make the themes below them private.
    private_parents: tuple[str, ...] = ()
    # The trash folders of private notes that have no folder, wherever they lie.
    note_trashes: tuple[str, ...] = ()
    # The keys of the themes that were here once.
    gone_keys: frozenset[str] = frozenset()
    # What says that it is private, and may be a theme whose note is damaged. Text may still be addressed to it.
    unrecognised: tuple[Theme, ...] = ()
    # The names and aliases of the themes that `seen_from` left out.
    hidden_names: frozenset[str] = frozenset()

    @cached_property
    def without_sources(self) -> list[Theme]:
        """Each day adds a source, so what a pass asks of all themes starts from these where it can."""
        return [theme for theme in self.themes.values() if not theme.is_source]

    @cached_property
    def jottings(self) -> Theme:
        """Where `jot` puts what names no theme. It has no key until its file is made."""
        at_the_top = (theme for place, theme in self.themes.items() if "/" not in place and not theme.has_folder)
        found = (theme for theme in at_the_top if name_key(theme.path) == JOTTINGS_FILE)
        return next(found, Theme("jottings", self.root, JOTTINGS_FILE, (0, 0), "cloud", Facts(is_source=True)))

    @cached_property
    def is_vault(self) -> bool:
        """Whether the root is mostly the person's own notes, rather than laid out as the method says."""
        own = sum(theme.has_folder and theme.facts.has_incoming for theme in self.themes.values())
        tracked = sum(theme.is_tracked for theme in self.themes.values())
        return tracked > own or (not own and (self.root / ".obsidian").is_dir())

    @cached_property
    def by_key(self) -> dict[str, Theme]:
        return {theme.key: theme for theme in self.themes.values()}

    @cached_property
    def by_name(self) -> dict[str, list[Theme]]:
        """By `name_key`."""
        named: dict[str, list[Theme]] = {}
        for theme in self.without_sources:
            named.setdefault(name_key(theme.name), []).append(theme)
        return named

    @cached_property
    def shared_names(self) -> frozenset[str]:
        return frozenset(name for name, themes in self.by_name.items() if len(themes) > 1)

    @cached_property
    def targets(self) -> dict[str, Theme]:
        """The themes that a block may be transferred to, by `name_key`."""
        named = ((name_key(theme.name), theme) for theme in self.without_sources if theme.takes_transfers)
        return {name: theme for name, theme in named if name not in self.shared_names}

    @cached_property
    def own_trashes(self) -> list[Path]:
        """Also those that a private note with no folder has yet to get."""
        themes = (*self.themes.values(), *self.unrecognised)
        return [
            *(theme.folder / theme.own_trash for theme in themes if theme.own_trash),
            *(theme.note_trash for theme in self.themes.values() if theme.is_private and not theme.has_folder),
            *(self.root / path for path in self.note_trashes),
        ]

    @cached_property
    def private_names(self) -> frozenset[str]:
        return frozenset(name_key(theme.name) for theme in self.without_sources if theme.is_private)

    def find(self, key: str) -> Theme | None:
        """By its key; or by its name, which is what format 1 of the state recorded."""
        found = self.candidates(key, key)
        return found[0] if len(found) == 1 else None

    def candidates(self, key: str, name: str, folder: str = "") -> list[Theme]:
        """Whose a record may be. One that is old, or from another machine, has no key that is known here."""
        if key in self.by_key or key in self.gone_keys:
            return [self.by_key[key]] if key in self.by_key else []
        named = self._by_any_name.get(name_key(name), [])
        return [theme for theme in named if theme.place == folder] or named

    @cached_property
    def _by_any_name(self) -> dict[str, list[Theme]]:
        named = {name: list(themes) for name, themes in self.by_name.items()}
        for theme in self.themes.values():
            for name in set(theme.former_names) - {name_key(theme.name)}:
                named.setdefault(name, []).append(theme)
        return named

    @cached_property
    def by_address(self) -> dict[str, list[Theme]]:
        """By what may follow an `@`. A name comes before another theme's alias."""
        found: dict[str, list[Theme]] = {}
        for theme in (*self.without_sources, *self.unrecognised):
            for name in {name_key(theme.name), *(theme.addresses - self.by_name.keys())}:
                found.setdefault(name, []).append(theme)
        return found

    def addressees(self, text: str) -> list[Theme]:
        """Those that the address at the head of a text fits: by name, by alias, or as the start of either."""
        from harnessd.note.addresses import names_fitting
        from harnessd.note.mentions import with_plain_sign

        names = names_fitting(with_plain_sign(text, self.private_addresses), self.by_address)
        return list({theme.place: theme for name in names for theme in self.by_address[name]}.values())

    def private_addressees(self, text: str, typed_in: Theme) -> list[Theme]:
        """The other private themes that a text is addressed to, the strictest first."""
        from harnessd.note.mentions import names_mentioned

        if not (names := names_mentioned(text, self.private_addresses, self.by_address)):
            return []
        named = (theme for name in sorted(names) for theme in self.by_address[name])
        themes = {theme.place: theme for theme in (*self.addressees(text), *named) if theme.is_private}
        others = (theme for theme in themes.values() if name_key(theme.name) != name_key(typed_in.name))
        return sorted(others, key=lambda theme: theme.tier != "local")

    @cached_property
    def private_addresses(self) -> frozenset[str]:
        return frozenset(name for name, themes in self.by_address.items() if any(each.is_private for each in themes))

    def owner_of(self, text: str, typed_in: Theme) -> Theme:
        """Text addressed to a private theme is that theme's, wherever it was typed."""
        addressees = self.private_addressees(text, typed_in)
        return next((theme for theme in addressees if is_at_least(theme.tier, typed_in.tier)), typed_in)

    def notes_in(self, folder: str) -> list[Theme]:
        """Its tracked notes and sources."""
        return self._by_folder.get(folder, [])

    @cached_property
    def _by_folder(self) -> dict[str, list[Theme]]:
        found: dict[str, list[Theme]] = {}
        for theme in (theme for theme in self.themes.values() if not theme.has_folder):
            found.setdefault(theme.folder_path, []).append(theme)
        return found

    def with_themes(self, themes: Iterable[Theme]) -> "Tree":
        return replace(self, themes={**self.themes, **{theme.place: theme for theme in themes}})

    def seen_from(self, tier: Tier) -> "Tree":
        """Without the themes that a reader of that tier may not know of."""
        visible = {path: theme for path, theme in self.themes.items() if is_at_least(tier, theme.tier)}
        return Tree(self.root, self.identity, visible, hidden_names=self.names_hidden_from(tier))

    def names_hidden_from(self, tier: Tier, about: Theme | None = None) -> frozenset[str]:
        """A theme's own names are not hidden in what is `about` it."""
        addresses = self.by_address.items()
        hidden = (name for name, themes in addresses if not all(is_at_least(tier, each.tier) for each in themes))
        return self.hidden_names.union(hidden).difference(about.addresses if about else ())

    def holding(self, path: Path) -> Theme | None:
        """The innermost theme whose folder holds a path."""
        inside = path.relative_to(self.root) if path.is_relative_to(self.root) else Path()
        return next(filter(None, (self.themes.get(folder.as_posix()) for folder in (inside, *inside.parents))), None)

    def named(self, word: str) -> list[Theme]:
        """The themes a person means by a name, however it is said, or by the path of a folder or a note."""
        wanted = name_key(word.replace(os.sep, "/").rstrip("/"))
        by_name = [theme for theme in self.themes.values() if name_key(theme.name) == wanted.removesuffix(".md")]
        if by_name:
            return [theme for theme in by_name if not theme.is_source] or by_name
        absolute = real_path(os.path.expanduser(word)) if "\0" not in word else Path()
        paths = {wanted.removeprefix("./")}
        if absolute.is_relative_to(self.root):
            paths.add(name_key(absolute.relative_to(self.root).as_posix()))
        by_path = [theme for theme in self.themes.values() if paths & {name_key(theme.path), name_key(theme.place)}]
        if not by_path and "/" not in wanted:
            meant = names_meant(word, self.by_name) or names_meant(short_name(word), self.by_name)
            if meant:
                return [theme for name in meant for theme in self.by_name[name]]
            by_path = [theme for theme in self.without_sources if names_meant(word, theme.header.aliases)]
            if len(by_path) > 1:
                return by_path
        if not by_path:
            advice = self.suggestion_for(word)
            raise UsageError(
                f"There is no theme '{word}'.",
                advice or "`harnessd track NOTE` makes a theme of a note that you have, and `harnessd new` starts one.",
            )
        return by_path[:1]

    def suggestion_for(self, word: str) -> str:
        fitting = self.addressees(f"@{word}")
        return (
            f"Did you mean '{fitting[0].name}'?"
            if fitting
            else suggest(word, (each.name for each in self.without_sources))
        )

    def why_unaddressed(self, text: str) -> str | None:
        """Why the `@name` that opens a text sends it to no theme, if it does not. It tells no theme's name."""
        from harnessd.note.addresses import opening_name

        said, fitting = opening_name(text), self.addressees(text)
        if len(fitting) > 1:
            return f"several themes fit '{said}'"
        if not fitting:
            return f"no theme is named '{said}'" if said else None
        if fitting[0].takes_blocks or (fitting[0].facts.hold and fitting[0].place in self.themes):
            return None
        if fitting[0].place not in self.themes:
            return "it names a private note that is no theme as it stands. `harnessd status` says what to mend"
        if fitting[0].is_archived:
            return "the theme that it names is archived. `harnessd set-status` makes it active again"
        return "the theme that it names is ignored, or has no Incoming heading"

    def one(self, word: str) -> Theme:
        first, *others = self.named(word)
        if others:
            paths = ", ".join(each.place if "/" in each.place else f"./{each.place}" for each in (first, *others))
            raise UsageError(f"Several themes are named '{word}'.", f"Give the path of one: {paths}.")
        return first
