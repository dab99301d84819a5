"""One root, opened: its settings, its state, and the means to look at it."""

import copy
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from harnessd import __version__
from harnessd.config.load import Config
from harnessd.note.model import MAX_NOTE_BYTES, Note, digest_of
from harnessd.note.titles import Titles
from harnessd.plan.batch import Batch
from harnessd.plan.schema import Plan
from harnessd.state.records import State
from harnessd.system.clock import Clock
from harnessd.system.locks import locked
from harnessd.trash.format import new_commit_id
from harnessd.tree.buffer import Buffer
from harnessd.tree.editors.served import served_hold
from harnessd.tree.facts import source_titles
from harnessd.tree.hold import HeldError, Hold, changed, held_if_malformed
from harnessd.tree.holds import note_hold, trash_hold
from harnessd.tree.layout import NOTE_TRASH_SUFFIX, TRASH_FILE, Layout
from harnessd.tree.privacy import is_at_least
from harnessd.tree.reading import list_names, read_file
from harnessd.tree.spool import Spooled, spooled_in
from harnessd.tree.survey import Surveyor
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.tiers import Tiers

if TYPE_CHECKING:
    from harnessd.note.outline import Outline

T = TypeVar("T")
_READINGS = 3


class RunOptions(Struct, frozen=True):
    """On whose behalf a pass runs. The defaults are a person's command, which waits for no quiet."""

    explicitly: bool = True
    by_name: bool = False
    retry: bool = False
    ignore_open: bool = False
    dry_run: bool = False
    # Whether the theme's content, as just seen, has been left alone for long enough.
    is_quiet: Callable[[Theme], bool] = lambda _theme: True
    # False once the daemon is paused, or another machine has claimed the root.
    may_write: Callable[[], bool] = lambda: True
    waits_for_lock: bool = True
    # For another commit to end. A negative wait has no end.
    commit_wait_seconds: float = -1
    # Whether to take the drafts whose filing an editor has undone, or never applied.
    refiles: bool = False
    # Without it, only the plans already made are applied.
    asks_engine: bool = True


# The daemon's own passes.
UNASKED = RunOptions(explicitly=False)


class ThemeNote(NamedTuple):
    """A theme and its note, from the same bytes."""

    tree: Tree
    theme: Theme
    note: Note

    @property
    def key(self) -> str:
        return self.theme.key


class Proposal(Struct, frozen=True):
    """A checked plan. Its stamp is fixed, so that trying its commit again adds nothing to the trash."""

    batch: Batch
    plan: Plan
    stamp: str
    engine: str = ""
    commit_id: str = field(default_factory=new_commit_id)


class Workspace:
    def __init__(self, config: Config, clock: Clock | None = None, state: State | None = None) -> None:
        self.config = config
        self.settings = config.settings
        self.path = config.root
        self.places = config.places
        self.clock = clock or Clock()
        self.state = state or State(self.places.state_file)
        self.layout = Layout(self.path, self.settings)
        aliases = msgspec.structs.asdict(self.settings.sections)
        self.titles = Titles(aliases)
        reader = digest_of(msgspec.json.encode((__version__, aliases, self.settings.routing.sources)))[:8]
        self.surveyor = Surveyor(self.layout, self.titles, self.state, reader)
        self._themes_ever_seen: tuple[Tree | None, list[str]] = (None, [])
        # The folders that no engine may see.
        self.hidden: tuple[Path, ...] = (self.path, self.places.data)
        self.cancel = threading.Event()
        # Plans that wait for a hold to lift, by the note's key.
        self.held_plans: dict[str, Proposal] = {}
        # The digest last written to each theme, by its folder.
        self.own_writes: dict[str, str] = {}
        # What other themes' requests say of a theme, with the digest it was read from, by its folder.
        self.summaries: dict[str, tuple[str, str]] = {}
        # What reports have worked out from files that have not changed since, by topic.
        self.caches: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
        self.buffer: Buffer | None = None

    def with_buffer(self, theme: Theme, data: bytes) -> "Workspace":
        """The same workspace, in which that note is read from an editor's text, and committed to it."""
        view = copy.copy(self)
        view.buffer = Buffer(theme, data, self.titles)
        return view

    def buffer_of(self, theme: Theme) -> Buffer | None:
        return self.buffer if self.buffer and self.buffer.key == theme.key else None

    def bytes_of(self, theme: Theme) -> bytes:
        buffer = self.buffer_of(theme)
        return buffer.data if buffer else read_file(theme.file, MAX_NOTE_BYTES + 1)

    def read(self, theme: Theme) -> Note:
        """Raises HeldError when the note is gone, unreadable or malformed."""
        from harnessd.note.parse import parse_note

        return self._read(theme, parse_note)

    def outline(self, theme: Theme) -> "Outline":
        """Much cheaper than `read`. Raises HeldError as it does."""
        from harnessd.note.outline import outline_of

        if theme.facts.hold:
            raise HeldError(theme.facts.hold)
        return self._read(theme, outline_of)

    @held_if_malformed()
    def _read(self, theme: Theme, parse: Callable[[bytes, Titles], T]) -> T:
        try:
            return parse(self.bytes_of(theme), self.titles_of(theme))
        except FileNotFoundError:
            raise changed(theme.file) from None

    def tiers(self, top: Path | None = None) -> Tiers:
        return Tiers(top or self.path, self.titles)

    def titles_of(self, theme: Theme) -> Titles:
        """What its note is parsed with."""
        return source_titles(self.titles, theme.path) if theme.is_source else self.titles

    def trash_file(self, theme: Theme) -> Path:
        return (self.own_trash(theme) if theme.is_private else self.layout.trash_folder(self.path)) / TRASH_FILE

    def own_trash(self, theme: Theme) -> Path:
        """The folder that it has, or would have, as a private theme."""
        return self.layout.trash_folder(theme.folder) if theme.has_folder else theme.note_trash

    def trash_folders(self, tree: Tree) -> list[Path]:
        """The root's, and every theme's own."""
        folders = list(tree.own_trashes)
        with suppress(OSError):
            folders.append(self.layout.trash_folder(self.path))
        return list(dict.fromkeys(folders))

    def spooled(self, tree: Tree) -> list[Spooled]:
        own, roots = self.places.spool, self.places.data.parent
        others = (roots / name / own.name for name in list_names(roots) if name != self.places.label)
        return spooled_in([own, *self.trash_folders(tree)], tree, others)

    def themes_with_spool(self, tree: Tree) -> list[Theme]:
        themes = (spooled.theme for spooled in self.spooled(tree))
        return list({theme.place: theme for theme in themes if theme and not theme.is_ignored}.values())

    def is_trash_or_spool(self, path: Path) -> bool:
        """Whether a file is where the person has already let go of it, or is harnessd's own."""
        if not path.is_relative_to(self.path):
            return path.is_relative_to(self.places.data.parent)
        folders = path.relative_to(self.path).parts[:-1]
        return any(self.layout.fixed_role(name) == "trash" or name.endswith(NOTE_TRASH_SUFFIX) for name in folders)

    def note_hold(self, theme: Theme, *, ignore_open: bool = False) -> Hold | None:
        ignore_open = ignore_open or self.buffer_of(theme) is not None
        hold = theme.facts.hold or note_hold(
            theme.file, self.settings.watch, self.clock.wall(), ignore_open=ignore_open
        )
        if ignore_open or (hold and hold.reason != "open-in-editor"):
            return hold
        return served_hold(self.places.open_notes, theme.file) or hold

    def trash_hold(self, theme: Theme, *, ignore_open: bool = False) -> Hold | None:
        try:
            return trash_hold(self.trash_file(theme), self.clock.wall(), ignore_open=ignore_open)
        except OSError:
            return changed(theme.file).hold

    def themes_ever_seen(self, tree: Tree) -> list[str]:
        """By `name_key`, the newest last."""
        known_for, names = self._themes_ever_seen
        if known_for is not tree:
            names = self.state.themes_ever_seen(tree.targets)
            self._themes_ever_seen = (tree, names)
        return names

    def stamp(self) -> str:
        return self.clock.now().strftime("%Y-%m-%d %H:%M:%S")

    def note_lock(self, theme: Theme, *, waits: bool = True) -> AbstractContextManager[bool]:
        """Spans a pass, so that two processes never both pay for one note. It follows a renamed folder."""
        return locked(self.places.locks, f"note-{theme.key}", wait_seconds=-1 if waits else 0)

    def locate(self, tree: Tree, theme: Theme) -> tuple[Tree, Theme]:
        """The theme as it is now, wherever it has moved. Its tier may tighten during a pass, and never loosens."""
        found = self.surveyor.theme_at(theme.place)
        if found is None or found.key != theme.key:
            tree = self.surveyor.survey()
            if (found := tree.by_key.get(theme.key)) is None:
                raise HeldError(Hold("changed", f"{theme.path} is no longer there, so nothing was written."))
        if buffer := self.buffer_of(found):
            found = buffer.over(found)
        return tree, found if is_at_least(found.tier, theme.tier) else replace(found, tier=theme.tier)

    def open(self, tree: Tree, theme: Theme) -> ThemeNote:
        """Raises HeldError when the note is gone, malformed or being saved."""
        for _ in range(_READINGS):
            tree, theme = self.locate(tree, theme)
            if theme.facts.hold:
                raise HeldError(theme.facts.hold)
            note = self.read(theme)
            if note.digest == theme.facts.digest:
                return ThemeNote(tree, theme, note)
        raise changed(theme.file)
