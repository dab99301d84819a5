"""What every pass works with: a root, the engines, the locks, and a fresh look at a theme."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harnessd.config.load import Config
from harnessd.engines.gateway import Gateway
from harnessd.note.model import Note
from harnessd.note.titles import name_key
from harnessd.plan.batch import Sheet
from harnessd.plan.schema import Plan
from harnessd.reports.note_status import Ask
from harnessd.reports.root import Root
from harnessd.state.records import State
from harnessd.system.clock import Clock
from harnessd.system.locks import locked
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree

_READINGS = 3


class Errand(Struct, frozen=True):
    """On whose behalf a pass runs. The defaults are a person's command, which waits for no quiet."""

    ask: Ask = Ask(explicitly=True)
    dry_run: bool = False
    # Whether the theme's content, as just seen, has been left alone for long enough.
    is_quiet: Callable[[Theme], bool] = lambda _theme: True
    # False once the daemon is paused, or another machine has claimed the root.
    may_write: Callable[[], bool] = lambda: True
    waits_for_lock: bool = True


class Opened(NamedTuple):
    """A theme and its note, from the same bytes."""

    tree: Tree
    theme: Theme
    note: Note

    @property
    def key(self) -> str:
        return self.tree.key_of(self.theme)


class Proposal(Struct, frozen=True):
    """A checked plan. Its stamp is fixed, so that trying its commit again adds nothing to the trash."""

    sheet: Sheet
    plan: Plan
    stamp: str


class Bench(Root):
    def __init__(self, config: Config, clock: Clock | None = None, state: State | None = None) -> None:
        super().__init__(config, clock, state)
        self.cancel = threading.Event()
        # Plans that wait for a hold to lift, by the note's key.
        self.shelf: dict[str, Proposal] = {}
        # The digest last written to each theme, by its folder.
        self.own_writes: dict[str, str] = {}
        # What other themes' requests say of a theme, with the digest it was read from, by its folder.
        self.summaries: dict[str, tuple[str, str]] = {}

    @property
    def gateway(self) -> Gateway:
        return Gateway(self.settings, self.state, self.clock, (self.path, self.places.data), self.cancel)

    def stamp(self) -> str:
        return self.clock.now().strftime("%Y-%m-%d %H:%M:%S")

    def note_lock(self, theme: Theme, *, waits: bool = True) -> AbstractContextManager[bool]:
        """Spans a pass, so that two processes never both pay for one note. It follows a renamed folder."""
        device, inode = theme.identity
        return locked(self.places.locks, f"note-{device:x}-{inode:x}", wait_seconds=-1 if waits else 0)

    def locate(self, tree: Tree, theme: Theme) -> tuple[Tree, Theme]:
        """The theme as it is now, wherever it has moved. Its tier may tighten during a pass, and never loosens."""
        found = self.surveyor.theme_at(theme.folder_path)
        if found is None or found.identity != theme.identity:
            was_shared = name_key(theme.name) in tree.shared_names
            tree = self.surveyor.survey()
            same = [other for other in tree.themes.values() if other.identity == theme.identity]
            # A sync client moves a folder by making a new one.
            namesakes = [other for other in tree.themes.values() if name_key(other.name) == name_key(theme.name)]
            candidates = same or ([] if was_shared else namesakes)
            if len(candidates) != 1:
                raise HeldError(Hold("changed", f"{theme.path} is no longer there, so nothing was written."))
            found = candidates[0]
        return tree, found if is_at_least(found.tier, theme.tier) else replace(found, tier=theme.tier)

    def open(self, tree: Tree, theme: Theme) -> Opened:
        """Raises HeldError when the note is gone, malformed or being saved."""
        for _ in range(_READINGS):
            tree, theme = self.locate(tree, theme)
            if theme.facts.hold:
                raise HeldError(theme.facts.hold)
            note = self.read(theme)
            if note.digest == theme.facts.digest:
                return Opened(tree, theme, note)
        raise changed(theme.file)
