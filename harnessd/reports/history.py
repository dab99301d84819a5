"""Each draft, what it became and where it is now. It is read from the trash and the notes, and never stored."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from itertools import dropwhile, islice

from msgspec import Struct

from harnessd.errors import UsageError
from harnessd.note.model import Item
from harnessd.note.secrets import mask
from harnessd.reports.cache import by_digest
from harnessd.reports.trail import CannotUndoError, Found, Passages, Trail, fate_of
from harnessd.trash.format import Reference
from harnessd.trash.index import Records, Row, searchable
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

# A line that the person has reworded has no hash in the trash. It is traced only if few notes hold the text sought.
_FEW_THEMES = 5
_PARSED_AT_ONCE = 20
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(1), "w": timedelta(7), "y": timedelta(365)}


class Place(Struct, frozen=True):
    theme: str
    path: str
    section: str
    heading: str | None
    line: int
    text: str
    edited: bool


class Change(Struct, frozen=True):
    id: str
    at: str
    theme: str
    path: str | None
    fate: str
    original: str
    engine: str | None
    undoable: bool
    why_not: str | None
    undone: bool
    # The first of `places`.
    now: Place | None
    places: tuple[Place, ...]
    # The items that it replaced, ticked or added to, as they were.
    replaced: tuple[str, ...]
    to: str | None


class Page(Struct, frozen=True):
    changes: tuple[Change, ...]
    more: bool
    unread: tuple[str, ...]


def history(
    workspace: Workspace,
    tree: Tree,
    *,
    theme: Theme | None = None,
    since: str = "",
    find: str = "",
    fate: str = "",
    after: str = "",
    limit: int | None = 50,
) -> Page:
    """Newest first. `since` is a stamp or the start of one, and `after` is the last id of the page before."""
    reader = _Reader(workspace, tree, searchable(find))
    last = reader.trail.named(after) if after else None
    rows = reader.trail.index.newest_first(partial(reader.chosen, theme, fate, last), since)
    found = list(islice(rows, None if limit is None else limit + 1))
    changes = tuple(map(reader.change, found[:limit]))
    return Page(changes, len(found) > len(changes), tuple(reader.trail.index.unread))


def since_stamp(workspace: Workspace, text: str) -> str:
    """From a span such as `7d`, or a day."""
    with suppress(ValueError, OverflowError):
        if span := re.fullmatch(r"([0-9]{1,6}) ?([mhdwy])", text.strip().lower()):
            return (workspace.clock.now() - int(span[1]) * _UNITS[span[2]]).isoformat(" ")[:19]
        return date.fromisoformat(text.strip()).isoformat()
    raise UsageError(f"'{text}' is neither a span nor a day.", "Write it as 30m, 12h, 7d, 2w, 1y or 2026-03-31.")


def passages_of(workspace: Workspace, theme: Theme) -> Passages:
    """Raises HeldError for a note that cannot be read."""
    if theme.facts.hold:
        raise HeldError(theme.facts.hold)
    return by_digest(workspace, "passages", theme, lambda: Passages(workspace.read(theme)))


class _Reader:
    def __init__(self, workspace: Workspace, tree: Tree, needle: str) -> None:
        self._workspace = workspace
        self._tree = tree
        self.trail = Trail(workspace, tree, partial(passages_of, workspace))
        self._needle = needle
        # The themes whose note holds it, until they are parsed. A page of a common word needs only a few of them.
        self._holders = {theme.key for theme in tree.themes.values() if needle and self._holds_needle(theme)}
        # The hashes of the passages that hold it, and then of those that they were made from.
        self._wanted = set[str]()
        few = self._holders.copy() if len(self._holders) <= _PARSED_AT_ONCE else set()
        keys = {key for key in few if self._look_in(tree.by_key[key])}
        self._searched_in_full = keys if len(keys) <= _FEW_THEMES else set()

    def chosen(self, theme: Theme | None, fate: str, last: Row | None, records: Records) -> Iterator[Row]:
        rows = self._holding(records) if self._needle else iter(records.rows)
        if last and records.rows and records.rows[-1].order >= last.order and not self._needle:
            return iter(())
        if last:
            rows = dropwhile(lambda row: row.order >= last.order, rows)
        if theme:
            labels = self.trail.index.labels_from({theme.key}, records)
            rows = (row for row in rows if row.label in labels)
        rows = (row for row in rows if (fate_of(row) == fate if fate else fate_of(row)))
        return filter(self._shows_needle, rows) if self._needle else rows

    def _holds_needle(self, theme: Theme) -> bool:
        def read() -> str:
            return searchable(self._workspace.bytes_of(theme).decode("utf-8", "replace"))

        with suppress(HeldError, FileNotFoundError):
            return not theme.facts.hold and self._needle in by_digest(self._workspace, "searchable", theme, read)
        return False

    def _look_in(self, theme: Theme | None) -> bool:
        """Returns whether that found passages that hold it."""
        if theme is None or theme.key not in self._holders:
            return False
        self._holders.remove(theme.key)
        with suppress(HeldError):
            self._wanted.update(words := passages_of(self._workspace, theme).words_holding(self._needle))
            return bool(words)
        return False

    def _holding(self, records: Records) -> Iterator[Row]:
        """A quick filter, which lets through more than `_shows_needle` will."""
        needle, wanted = self._needle, self._wanted
        labels = self.trail.index.labels_from(self._searched_in_full, records)
        for row, text, became in zip(records.rows, records.searchable, records.became_words, strict=True):
            if became and self._holders:
                self._look_in(self.trail.target_of(row) or self.trail.index.theme_of(row.label))
            if wanted and not wanted.isdisjoint(became):
                wanted.add(Reference.read(row.link.was).words)
                yield row
            elif needle in text or (labels and row.label in labels):
                yield row

    def _shows_needle(self, row: Row) -> bool:
        """A secret is masked before the search, so that it cannot be guessed at."""
        rows = (each for each in self.trail.index.together_with(row) if each is row or not fate_of(each))
        originals = (mask(each.text) for each in rows if self._needle in searchable(each.text))
        if any(self._needle in searchable(text) for text in originals):
            return True
        found = (each for each in self.trail.now(row) if self._needle in searchable(each.passage.text))
        return any(self._needle in searchable(self._place(each).text) for each in found)

    def change(self, row: Row) -> Change:
        trail, why_not = self.trail, None
        theme, target = trail.index.theme_of(row.label), trail.target_of(row)
        try:
            trail.undoing(row)
        except CannotUndoError as error:
            why_not = error.problem
        except HeldError as error:
            why_not = error.hold.detail
        places = tuple(map(self._place, trail.now(row)))
        return Change(
            id=row.id,
            at=row.at,
            theme=theme.name if theme else row.label.name,
            path=theme.path if theme else None,
            fate=fate_of(row),
            original=mask(row.text),
            engine=row.link.engine or None,
            undoable=why_not is None,
            why_not=why_not,
            undone=trail.is_undone(row),
            now=places[0] if places else None,
            places=places,
            replaced=tuple(mask(each.text) for each in trail.index.together_with(row) if not fate_of(each)),
            to=target.name if target else row.kind[3:] if row.kind.startswith("to ") else None,
        )

    def _place(self, found: Found) -> Place:
        theme, passage, is_edited = found
        section, heading = (passage.section, passage.heading) if isinstance(passage, Item) else ("incoming", None)
        text = passages_of(self._workspace, theme).shown(passage)
        return Place(theme.name, theme.path, section, heading and mask(heading), passage.line, text, is_edited)
