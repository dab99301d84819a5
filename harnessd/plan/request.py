"""Building a request that fits an engine: a batch of blocks, and as much of the note as there is room for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from harnessd.languages import fold
from harnessd.note.model import Block, Item, Note, plain_lines
from harnessd.note.opening import SUMMARY_CHARS
from harnessd.note.secrets import Secrets, mask
from harnessd.note.titles import name_key
from harnessd.plan.batch import Batch
from harnessd.plan.question import as_json
from harnessd.plan.schema import PROTOCOL, Request, RequestBlock, RequestItem, ThemeSummary

_PROBLEMS_CHARS = 2000
# A word that more items hold says nothing of which bear on a draft.
_RARE = 20
_RUN = 32
# Once this many items have not fitted, the request is as good as full.
_MISSES = 20
_NEEDS_NO_ESCAPE = re.compile(r"[\w .-]*+")
_NAME_PART = re.compile(r"[^\W_]+")
_WORD = re.compile(r"\w{4,}")
T = TypeVar("T")
R = TypeVar("R", bound=Struct)


class Draft(Struct, frozen=True):
    """A block to ask about, with what is remembered of it."""

    block: Block
    seen: str
    came_by_transfer: bool = False


class Neighbours(Struct, frozen=True):
    """The themes a block may go to. A summary costs a read, so only those that fit are asked for."""

    names: Sequence[str] = ()
    summary_of: Callable[[str], str] = lambda _name: ""


class Items:
    """A note's items, as requests show them. Only those that are shown are searched for secrets."""

    def __init__(self, note: Note) -> None:
        self.note = note
        self._shown: dict[int, tuple[RequestItem, int]] = {}
        self._runs: dict[int, dict[int, set[str]]] = {}

    def named(self, name: str) -> Item:
        return self.note.items[int(name[1:]) - 1]

    def size_up_to(self, limit: int) -> int:
        """That of them all, or else some size above the limit."""
        size = size_of([])
        for index in range(len(self.note.items)):
            size += self._show(index)[1] - (0 if index else len(", "))
            if size > limit:
                break
        return size

    def within(self, words: set[str], room: int) -> tuple[tuple[RequestItem, ...], tuple[str, ...] | None]:
        """All of them; or, when they do not fit, those that bear on the words, with the note's outline."""
        if self.size_up_to(room) <= room:
            return tuple(self._show(index)[0] for index in range(len(self.note.items))), None
        headings = (f"{part.section}: {_masked_heading(part.heading)}" for part in self.note.parts if part.heading)
        outline = tuple(_fitting(headings, room // 4))
        room -= size_of(outline) + len('"outline": , ')
        kept, misses = set(), 0
        # The rules are in the request already.
        for index in (index for index in self._by_bearing(words) if not self.note.items[index].is_rule):
            if index in kept:
                continue
            if (size := self._show(index)[1]) <= room:
                room -= size
                kept.add(index)
            elif (misses := misses + 1) > _MISSES:
                break
        return tuple(self._show(index)[0] for index in sorted(kept)), outline

    def _show(self, index: int) -> tuple[RequestItem, int]:
        if index not in self._shown:
            shown = shown_item(f"i{index + 1}", self.note.items[index], self.note.secrets)
            self._shown[index] = shown, size_of(shown)
        return self._shown[index]

    def _by_bearing(self, words: set[str]) -> Iterator[int]:
        """Those that share rare words with the blocks, then Actions, then the note from its top."""
        items, scores = self.note.items, defaultdict[int, float](float)
        for holders in map(self._holders, sorted(words)):
            for index in holders:
                scores[index] += 1 / len(holders)
        yield from sorted(scores, key=lambda index: (-scores[index], items[index].section != "actions", index))
        yield from self._actions
        yield from range(len(items))

    @cached_property
    def _actions(self) -> list[int]:
        parts = (part for part in self.note.parts if part.section == "actions")
        near = (index for part in parts for index in self.note.items_touching(part.start, part.end))
        return [index for index in near if self.note.items[index].section == "actions"]

    def _holders(self, word: str) -> list[int]:
        """The items that hold a word, if it is rare."""
        runs = (self._words_in_run(first) for first in self._runs_by_rare_word.get(word, ()))
        holders = [index for run in runs for index, words in run.items() if word in words]
        return holders if len(holders) <= _RARE else []

    def _words_in_run(self, first: int) -> dict[int, set[str]]:
        if first not in self._runs:
            run = enumerate(self.note.items[first : first + _RUN], first)
            self._runs[first] = {index: words_of(f"{item.heading or ''} {item.source}") for index, item in run}
        return self._runs[first]

    @cached_property
    def _runs_by_rare_word(self) -> dict[str, list[int]]:
        """Items are read some at a time, which is three times as fast. A run is known by its first."""
        items, runs, common = self.note.items, defaultdict[str, list[int]](list), set[str]()
        for first in range(0, len(items), _RUN):
            top, last = items[first], items[min(first + _RUN, len(items)) - 1]
            for word in words_of(f"{top.heading or ''} {self.note.text[top.start : last.end]}") - common:
                runs[word].append(first)
                if len(runs[word]) > _RARE:
                    common.add(word)
                    del runs[word]
        return runs


def build_batch(
    theme: str,
    items: Items,
    drafts: Iterable[Draft],
    neighbours: Neighbours,
    max_chars: int,
    context_chars: int | None = None,
    first_number: int = 1,
) -> Batch | None:
    """A request for the first drafts that fit in `max_chars`; None when even the first does not.

    `context_chars` bounds what is shown beside them, of the note and the other themes.
    """
    note = items.note
    request = Request(
        protocol=PROTOCOL, task="distill", theme=theme, rules=masked_rules(note), themes=(), items=(), blocks=()
    )
    room = room_in(request, max_chars)
    items_size = items.size_up_to(room if context_chars is None else min(room, context_chars))
    themes_size = min(room // 6, sum(len(name) + SUMMARY_CHARS + 30 for name in neighbours.names))

    asked = _batch(enumerate(drafts, first_number), room, room - min(items_size + themes_size, room // 2))
    if not asked:
        return None
    room -= sum(map(size_of, asked))
    if context_chars is not None and context_chars < room:
        room, themes_size = context_chars, min(themes_size, context_chars // 6)
    text = " ".join(block.text for block in asked)
    themes = _themes(neighbours, text, max(min(room, themes_size), room - items_size))
    shown, outline = items.within(words_of(text), room - size_of(themes))

    named = {item.id: items.named(item.id) for item in shown}
    return Batch(
        note,
        replace(request, themes=themes, items=shown, outline=outline, blocks=tuple(asked)),
        blocks={block.id: draft.block for block, draft in asked.items()},
        items=named,
        targets={name_key(name): name for name in neighbours.names},
        secret_items=frozenset(name for name, item in named.items() if note.secrets.within(item.start, item.end)),
        came_by_transfer=frozenset(block.id for block, draft in asked.items() if draft.came_by_transfer),
    )


def room_in(request: Struct, max_chars: int) -> int:
    """What may be added to it, leaving enough for the problems of a second try."""
    return max_chars - size_of(request) - room_for_problems(max_chars)


def room_for_problems(max_chars: int) -> int:
    return min(_PROBLEMS_CHARS, max_chars // 10)


def masked_rules(note: Note) -> str:
    return mask("\n".join(plain_lines(note.secrets.masked(*span)).strip() for span in note.rules_ranges))


def numbered_items(note: Note) -> dict[str, Item]:
    return {f"i{number}": item for number, item in enumerate(note.items, 1)}


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(fold(text)))


def with_problems(request: R, problems: Sequence[str], max_chars: int) -> R:
    room = max_chars - size_of(request) - len('"problems": []')
    kept = _fitting(map(mask, problems), room) or [mask(problems[0])[: max(20, room // 2)]]
    return replace(request, problems=tuple(kept))


def size_of(value: object) -> int:
    if isinstance(value, str) and _NEEDS_NO_ESCAPE.fullmatch(value):
        return len(value) + len('"", ')
    return len(as_json(value)) + len(", ")


def in_batches(things: Iterable[T], room: int) -> Iterator[tuple[T, ...]]:
    """In order. What is too large for any batch is left out."""
    batch: list[T] = []
    used = 0
    for thing in things:
        if (size := size_of(thing)) > room:
            continue
        if used + size > room:
            yield tuple(batch)
            batch, used = [], 0
        batch.append(thing)
        used += size
    if batch:
        yield tuple(batch)


def _fitting(texts: Iterable[str], room: int) -> list[str]:
    kept = []
    for text in texts:
        room -= size_of(text)
        if room < 0:
            break
        kept.append(text)
    return kept


def shown_item(name: str, item: Item, secrets: Secrets) -> RequestItem:
    text = plain_lines(secrets.masked(item.start, item.end))
    return RequestItem(name, item.section, item.heading and _masked_heading(item.heading), text)


# Items that follow each other share their heading.
_masked_heading = lru_cache(maxsize=1)(mask)


def _batch(drafts: Iterable[tuple[int, Draft]], room_for_first: int, room_for_all: int) -> dict[RequestBlock, Draft]:
    blocks: dict[RequestBlock, Draft] = {}
    used = 0
    for number, draft in drafts:
        block = RequestBlock(f"b{number}", draft.seen, draft.block.text, draft.block.in_paste, draft.block.speaker)
        used += size_of(block)
        if used > (room_for_all if blocks else room_for_first):
            break
        blocks[block] = draft
    return blocks


def _themes(neighbours: Neighbours, text: str, room: int) -> tuple[ThemeSummary, ...]:
    """Names before summaries; and when not all fit, the themes that the blocks mention first."""
    words = set(_NAME_PART.findall(fold(text)))

    def rank(name: str) -> tuple[bool, bool]:
        parts = _NAME_PART.findall(fold(name))
        return not words.issuperset(parts), words.isdisjoint(parts)

    themes = []
    frame = size_of(ThemeSummary("", "")) - size_of("")
    for name in sorted(neighbours.names, key=rank):
        if (size := frame + size_of(name)) <= room:
            room -= size
            themes.append(ThemeSummary(name, ""))
    for index, theme in enumerate(themes):
        if summary := neighbours.summary_of(theme.name):
            room -= size_of(summary)
            if room < 0:
                break
            themes[index] = ThemeSummary(theme.name, summary)
    return tuple(sorted(themes, key=lambda theme: theme.name))
