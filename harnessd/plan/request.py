"""Building a request that fits an engine: a batch of blocks, and as much of the note as there is room for."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from harnessd.languages import fold
from harnessd.note.model import Block, Item, Note, plain_lines
from harnessd.note.opening import SUMMARY_CHARS
from harnessd.note.secrets import Secrets, mask
from harnessd.note.titles import name_key
from harnessd.plan.batch import Batch
from harnessd.plan.prompt import as_json
from harnessd.plan.schema import PROTOCOL, Request, RequestBlock, RequestItem, ThemeSummary

_PROBLEMS_CHARS = 2000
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


def build_batch(
    theme: str,
    note: Note,
    secrets: Secrets,
    drafts: Sequence[Draft],
    neighbours: Neighbours,
    max_chars: int,
    context_chars: int | None = None,
) -> Batch | None:
    """A request for the first drafts that fit in `max_chars`; None when even the first does not.

    `context_chars` bounds what is shown beside them, of the note and the other themes.
    """
    rules = masked_rules(note, secrets)
    request = Request(protocol=PROTOCOL, task="distill", theme=theme, rules=rules, themes=(), items=(), blocks=())
    room = max_chars - size_of(request) - room_for_problems(max_chars)
    items = numbered_items(note)
    shown = [shown_item(name, item, secrets) for name, item in items.items()]
    items_size = size_of(shown)
    themes_size = min(room // 6, sum(len(name) + SUMMARY_CHARS + 30 for name in neighbours.names))

    blocks = _batch(drafts, room, room - min(items_size + themes_size, room // 2))
    if not blocks:
        return None
    room -= sum(map(size_of, blocks))
    if context_chars is not None and context_chars < room:
        room, themes_size = context_chars, min(themes_size, context_chars // 6)
    text = " ".join(block.text for block in blocks)
    themes = _themes(neighbours, text, max(min(room, themes_size), room - items_size))
    room -= size_of(themes)
    shown, outline = (shown, None) if items_size <= room else within_room(note, shown, words_of(text), room)

    named = dict(zip((block.id for block in blocks), drafts, strict=False))
    return Batch(
        note,
        replace(request, themes=themes, items=tuple(shown), outline=outline, blocks=tuple(blocks)),
        blocks={name: draft.block for name, draft in named.items()},
        items={item.id: items[item.id] for item in shown},
        targets={name_key(name): name for name in neighbours.names},
        secret_items=frozenset(name for name, item in items.items() if secrets.within(item.start, item.end)),
        came_by_transfer=frozenset(name for name, draft in named.items() if draft.came_by_transfer),
    )


def room_for_problems(max_chars: int) -> int:
    return min(_PROBLEMS_CHARS, max_chars // 10)


def masked_rules(note: Note, secrets: Secrets) -> str:
    return mask("\n".join(plain_lines(secrets.masked(start, end)).strip() for start, end in note.rules_ranges))


def numbered_items(note: Note) -> dict[str, Item]:
    return {f"i{number}": item for number, item in enumerate(note.items, 1)}


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(fold(text)))


def within_room(
    note: Note, shown: list[RequestItem], words: set[str], room: int
) -> tuple[list[RequestItem], tuple[str, ...] | None]:
    """All the items; or, when they do not fit, those that bear on the words, with the note's outline."""
    if size_of(shown) <= room:
        return shown, None
    headings = (f"{part.section}: {mask(part.heading)}" for part in note.parts if part.heading)
    outline = tuple(_fitting(headings, room // 4))
    return _slice(shown, numbered_items(note), words, room - size_of(outline) - len('"outline": , ')), outline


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


def _batch(drafts: Sequence[Draft], room_for_first: int, room_for_all: int) -> list[RequestBlock]:
    blocks: list[RequestBlock] = []
    used = 0
    for number, draft in enumerate(drafts, 1):
        block = RequestBlock(f"b{number}", draft.seen, draft.block.text, draft.block.in_paste, draft.block.speaker)
        used += size_of(block)
        if used > (room_for_all if blocks else room_for_first):
            break
        blocks.append(block)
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


def _slice(shown: list[RequestItem], items: Mapping[str, Item], words: set[str], room: int) -> list[RequestItem]:
    """Items that share rare words with the blocks, then Actions, then the top of Context."""
    shared = {item.id: words.intersection(_WORD.findall(fold(f"{item.heading} {item.text}"))) for item in shown}
    spread = dict.fromkeys(words, 0)
    for found in shared.values():
        for word in found:
            spread[word] += 1

    def rank(item: RequestItem) -> tuple[float, bool]:
        return -sum(1 / spread[word] for word in shared[item.id] if spread[word] <= 20), item.section != "actions"

    kept = set()
    for item in sorted(shown, key=rank):
        # The rules are in the request already.
        if not items[item.id].is_rule and (size := size_of(item)) <= room:
            room -= size
            kept.add(item.id)
    return [item for item in shown if item.id in kept]
