"""One root, opened: its settings, its state, and the means to look at it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from harnessd import __version__
from harnessd.config.load import Config
from harnessd.engines.routing import fingerprint
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError, Note, digest_of
from harnessd.note.outline import Outline, outline_of
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.state.records import State
from harnessd.system.clock import Clock
from harnessd.tree.hold import HeldError, Hold, changed, malformed_hold
from harnessd.tree.holds import note_hold, trash_hold
from harnessd.tree.layout import TRASH_FILE, Layout
from harnessd.tree.reading import read_file
from harnessd.tree.spool import Spooled, spooled_in
from harnessd.tree.survey import Surveyor
from harnessd.tree.theme import Theme, Tree

T = TypeVar("T")


class Root:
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
        reader = digest_of(msgspec.json.encode((__version__, aliases)))[:8]
        self.surveyor = Surveyor(self.layout, self.titles, self.state.store, reader)
        self._themes_ever_seen: tuple[Tree | None, int] = (None, 0)

    def read(self, theme: Theme) -> Note:
        """Raises HeldError when the note is gone, unreadable or malformed."""
        return self._read(theme, parse_note)

    def outline(self, theme: Theme) -> Outline:
        """Much cheaper than `read`. Raises HeldError as it does."""
        if theme.facts.hold:
            raise HeldError(theme.facts.hold)
        return self._read(theme, outline_of)

    def _read(self, theme: Theme, parse: Callable[[bytes, Titles], T]) -> T:
        try:
            return parse(read_file(theme.file, MAX_NOTE_BYTES + 1), self.titles)
        except FileNotFoundError:
            raise changed(theme.file) from None
        except MalformedError as error:
            raise HeldError(malformed_hold(error)) from None

    def trash_file(self, theme: Theme) -> Path:
        return self.layout.trash_folder(theme.folder if theme.is_private else self.path) / TRASH_FILE

    def trash_folders(self, tree: Tree) -> list[Path]:
        """The root's, and every theme's own."""
        folders = [theme.folder / theme.own_trash for theme in tree.themes.values() if theme.own_trash]
        with suppress(OSError):
            folders.append(self.layout.trash_folder(self.path))
        return folders

    def spooled(self, tree: Tree) -> list[Spooled]:
        return spooled_in([self.places.spool, *self.trash_folders(tree)], tree)

    def note_hold(self, theme: Theme, *, ignore_open: bool = False) -> Hold | None:
        return theme.facts.hold or note_hold(
            theme.file, self.settings.watch, self.clock.wall(), ignore_open=ignore_open
        )

    def trash_hold(self, theme: Theme, *, ignore_open: bool = False) -> Hold | None:
        try:
            return trash_hold(self.trash_file(theme), self.clock.wall(), ignore_open=ignore_open)
        except OSError:
            return changed(theme.file).hold

    def circumstances(self, tree: Tree, engine: str) -> str:
        """Changes when a block that stayed deserves another try: a new engine, or a theme never seen before."""
        counted, count = self._themes_ever_seen
        if counted is not tree:
            count = self.state.count_themes_ever_seen(tree.targets)
            self._themes_ever_seen = (tree, count)
        return f"{fingerprint(engine, self.settings.engines[engine])}/{count}"
