"""From a record of the trash to the notes as they are: where its words are now, and what undoing it would take."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from harnessd.commit.offers import came_back, offers
from harnessd.errors import HarnessError, UsageError
from harnessd.languages import fold
from harnessd.note.marks import read_mark
from harnessd.note.model import Block, Item, Note, Passage, plain_lines
from harnessd.note.tasks import is_closed
from harnessd.trash.format import Reference, reference_to, words_hash
from harnessd.trash.index import Index, Row, searchable
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_WORD = re.compile(r"\w{2,}")
# Fewer words than this say too little of where they come from.
_LEAST_WORDS = 3
# Machines whose clocks disagree could make a circle of records.
_MAX_STEPS = 50


class Passages:
    """Finds in a note the passage that a link of the trash refers to, even after the person has touched it."""

    def __init__(self, note: Note) -> None:
        self.note = note
        self._by_words: defaultdict[str, list[tuple[Reference, Passage]]] = defaultdict(list)
        for passage in (*note.items, *note.blocks):
            reference = Reference.read(reference_to(passage))
            self._by_words[reference.words].append((reference, passage))

    def unchanged(self, word: str, taken: Iterable[Passage] = ()) -> Passage | None:
        """Of several that are alike, the last one in the same place."""
        wanted = Reference.read(word)
        found = [
            (reference == wanted, reference.section == wanted.section, passage.start, passage)
            for reference, passage in self._by_words.get(wanted.words, ())
            if reference.exact == wanted.exact and bool(reference.section) == bool(wanted.section)
            if passage not in taken
        ]
        return max(found)[3] if found else None

    def with_words(self, hashed: str) -> Passage | None:
        """An item with those very words, though it may have been ticked or moved."""
        return next((each for _, each in self._by_words.get(hashed, ()) if isinstance(each, Item)), None)

    def filed_verbatim(self, draft: str) -> Passage | None:
        mark = read_mark(draft)
        return self.with_words(words_hash(draft)) or (self.with_words(words_hash(mark.rest)) if mark else None)

    def most_like(self, draft: str) -> Passage | None:
        """The shortest item that has all the words of a draft, or all but one in five."""
        mark = read_mark(draft)
        wanted = set(_WORD.findall(fold(mark.rest if mark else draft)))
        if len(wanted) < _LEAST_WORDS:
            return None
        spare = len(wanted) // 5
        rarest = sorted((self._by_word.get(word, []) for word in wanted), key=len)[: spare + 1]
        found = [
            (len(words), item.start, item)
            for holders in rarest
            for item, words in holders
            if len(wanted - words) <= spare and len(words) <= 3 * len(wanted)
        ]
        return min(found)[2] if found else None

    def as_it_was(self, row: Row) -> Passage | None:
        """The passage that left the note, if it is there again."""
        if row.link.was:
            return self.unchanged(row.link.was)
        return next((each for _, each in self._by_words.get(words_hash(row.text), ()) if isinstance(each, Block)), None)

    def words_holding(self, needle: str) -> set[str]:
        """The hashes of the words of the passages that hold it."""
        return {words for words, text in self._searchable if needle in text}

    def shown(self, passage: Passage) -> str:
        return plain_lines(self.note.secrets.masked(passage.start, passage.end))

    @cached_property
    def _searchable(self) -> list[tuple[str, str]]:
        return [(words, searchable(each.text)) for words, found in self._by_words.items() for _, each in found]

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[Item, set[str]]]]:
        holders = defaultdict(list)
        for item in self.note.items:
            for word in (words := set(_WORD.findall(fold(item.text)))):
                holders[word].append((item, words))
        return holders


class Found(NamedTuple):
    theme: Theme
    passage: Passage
    # By the person, since harnessd last wrote it.
    is_edited: bool = False


class Undoing(NamedTuple):
    theme: Theme
    row: Row
    # The records whose text comes back, and the items that give way to it.
    rows: list[Row]
    entries: list[Passage]
    # For a transfer: the block as it waits in its target, or else what the target did with it.
    waiting: Found | None = None
    then: "Undoing | None" = None


class CannotUndoError(HarnessError):
    def __init__(self, why: str) -> None:
        super().__init__(why, "Nothing was changed.")


def fate_of(row: Row) -> str:
    """Empty for a record that is only a step in another change."""
    if not row.link.commit:
        return "transferred" if row.kind.startswith("to ") else row.kind
    is_part = row.link.fate == "moved" or (not row.link.fate and row.link.became)
    return "" if is_part else row.link.fate or row.kind


class Trail:
    def __init__(self, workspace: Workspace, tree: Tree, passages_of: Callable[[Theme], Passages]) -> None:
        """`passages_of` raises HeldError for a note that cannot be read."""
        self._tree = tree
        self._passages_of = passages_of
        known = offers(workspace).all().values()
        # The commits that an editor was handed, and of which a draft is in the note again.
        self._offered = {each[block].commit for each in known for block in came_back(each)}
        self.index = Index(tree, workspace.trash_folders(tree), workspace.caches["trash"])

    def named(self, change_id: str) -> Row:
        row = self.index.get(change_id.strip().lower())
        if row is None or not fate_of(row):
            remedy = "`harnessd history` lists the changes that the trash still holds."
            raise UsageError(f"There is no change '{change_id}'.", " ".join([*self.index.unread, remedy]))
        return row

    def target_of(self, row: Row) -> Theme | None:
        found = self._tree.candidates(row.link.to, row.kind[3:]) if row.kind.startswith("to ") else []
        return found[0] if len(found) == 1 else None

    def is_undone(self, row: Row) -> bool:
        """The trash says so first. If the note was then not written, the entries are all still there."""
        if not self.index.is_undone(row):
            return self._is_undone_in_editor(row)
        theme = self.index.theme_of(row.label)
        if theme and fate_of(row) == "filed" and row.link.became:
            with suppress(HeldError):
                passages = self._passages_of(theme)
                is_whole = all(map(passages.unchanged, row.link.became)) and not passages.as_it_was(row)
                return not is_whole or self.index.next_with_words(row, theme) is not None
        return True

    def _is_undone_in_editor(self, row: Row) -> bool:
        theme = self.index.theme_of(row.label)
        with suppress(HeldError):
            return bool(theme and row.link.commit in self._offered and self._passages_of(theme).as_it_was(row))
        return False

    def now(self, row: Row, steps: int = _MAX_STEPS) -> list[Found]:
        theme = self.index.theme_of(row.label)
        if theme is None or not steps:
            return []
        with suppress(HeldError):
            if self.is_undone(row) or fate_of(row) == "transferred":
                later = self.since_undone(row) if self.is_undone(row) else self.arrived(row)
                return self.now(later, steps - 1) if isinstance(later, Row) else [later] if later else []
            if fate_of(row) not in ("noise", "retired"):
                return list(
                    {(each.theme.key, each.passage.start): each for each in self._entries(row, theme, steps)}.values()
                )
        return []

    def arrived(self, row: Row) -> Found | Row | None:
        """A transferred block as it waits in its target, or the record of what was next done with it."""
        if (target := self.target_of(row)) is None:
            return None
        passages = self._passages_of(target)
        if block := passages.unchanged(row.link.became[0]) if row.link.became else passages.as_it_was(row):
            return Found(target, block)
        if row.link.became:
            return self.index.successor(row, target, row.link.became[0])
        return self.index.next_with_words(row, target)

    def since_undone(self, row: Row) -> Found | Row | None:
        """The text as it came back, or the record of what was next done with it."""
        if (theme := self.index.theme_of(row.label)) is None:
            return None
        back = self._passages_of(theme).as_it_was(row)
        return Found(theme, back) if back else self.index.next_with_words(row, theme)

    def _entries(self, row: Row, theme: Theme, steps: int) -> Iterator[Found]:
        passages, is_lost = self._passages_of(theme), not row.link.became
        for reference in row.link.became:
            if entry := passages.unchanged(reference):
                yield Found(theme, entry)
            elif successor := self.index.successor(row, theme, reference):
                yield from self.now(successor, steps - 1)
            elif entry := passages.with_words(Reference.read(reference).words):
                yield Found(theme, entry, is_edited=True)
            else:
                is_lost = True
        if is_lost and not row.link.commit and (entry := passages.filed_verbatim(row.text)):
            yield Found(theme, entry)
        elif is_lost and len(row.link.became) < 2 and (entry := passages.most_like(row.text)):
            yield Found(theme, entry, is_edited=bool(row.link.commit))

    def undoing(self, row: Row, steps: int = _MAX_STEPS) -> Undoing:
        """Raises CannotUndoError, or HeldError when a note cannot be read."""
        theme, fate = self.index.theme_of(row.label), fate_of(row)
        if theme is None or not steps:
            raise CannotUndoError(f"The theme {row.label.name} is gone, or cannot be told from another of that name.")
        if theme.is_ignored:
            raise CannotUndoError(f"{theme.path} says `harnessd: ignore`.")
        if self.is_undone(row):
            raise CannotUndoError("It has been undone already.")
        if fate == "transferred":
            arrived = self.arrived(row)
            if arrived is None:
                raise CannotUndoError(f"The draft has since been edited, or is no longer in {row.kind[3:]}.")
            rows = self.index.together_with(row)
            if isinstance(arrived, Row):
                return Undoing(theme, row, rows, [], then=self.undoing(arrived, steps - 1))
            return Undoing(theme, row, rows, [], waiting=arrived)
        if fate in ("noise", "covered", "retired"):
            return Undoing(theme, row, [row], [])
        passages = self._passages_of(theme)
        if not row.link.became:
            entry = passages.filed_verbatim(row.text) if fate == "filed" and not row.link.commit else None
            if entry is None or is_closed(entry.text) != is_closed(row.text):
                raise CannotUndoError("The trash does not say what it became, so copy back what you need of it.")
            return Undoing(theme, row, [row], [entry])
        rows, wanted, entries = self.index.together_with(row), Counter[str](), list[Passage]()
        for member in rows:
            wanted |= Counter(member.link.became)
        for reference in wanted.elements():
            entries.append(self._current_entry(row, theme, reference, entries))
        return Undoing(theme, row, rows, entries)

    def _current_entry(self, row: Row, theme: Theme, reference: str, taken: list[Passage]) -> Passage:
        """The entry as it was written, or as `place` has since moved it."""
        for _ in range(_MAX_STEPS):
            if entry := self._passages_of(theme).unchanged(reference, taken):
                return entry
            successor = self.index.successor(row, theme, reference)
            if successor is None:
                break
            if successor.link.fate != "moved" or len(successor.link.became) != 1:
                later = next((each for each in self.index.together_with(successor) if fate_of(each)), successor)
                raise CannotUndoError(f"A later change has built on it. Undo that one first: {later.id}.")
            row, reference = successor, successor.link.became[0]
        raise CannotUndoError("What it became has since been edited or deleted, and later edits are always kept.")
