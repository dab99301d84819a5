"""Finding in a note the passage that a link of the trash refers to, even after the person has touched it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from harnessd.languages import fold
from harnessd.note.marks import read_mark
from harnessd.note.model import Block, Item, Note, Passage, plain_lines
from harnessd.trash.index import Row, searchable
from harnessd.trash.link import Reference, reference_to, words_hash

_WORD = re.compile(r"\w{2,}")
# Fewer words than this say too little of where they come from.
_LEAST_WORDS = 3


class Passages:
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
