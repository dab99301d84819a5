"""The blocks that stay in Incoming until the person settles them, each with its reason and its likeliest places."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from harnessd.commit.offers import came_back, offers
from harnessd.note.addresses import read_address
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import PASTE_CHARS, SECTIONS, Block, Note, digest_of
from harnessd.note.names import spoken_key
from harnessd.note.secrets import mask
from harnessd.note.tasks import has_open_task
from harnessd.note.titles import name_key
from harnessd.reports.history import passages_of
from harnessd.reports.trail import Passages
from harnessd.state.records import BlockMemory
from harnessd.state.sealing import unsealed
from harnessd.trash.index import ID_LENGTH
from harnessd.tree.facts import BlockFacts
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_SUGGESTIONS = 3
_SHORTEST_ID = 4
_UNKNOWN = BlockMemory()
_OFFERED = BlockMemory(undone=True)


class WaitingBlock(Struct, frozen=True):
    id: str
    theme: str
    path: str
    line: int
    text: str
    reason: str
    suggestions: tuple[str, ...]
    placeable: bool


class Waiting(Struct, frozen=True):
    blocks: tuple[WaitingBlock, ...]
    total: int
    # Drafts that no pass has looked at yet.
    new: int


class _Known(NamedTuple):
    """What can be told of a block without reading its note."""

    theme: Theme
    # Of its blocks among the note's. A paste has several.
    positions: range
    # Of the block whose memory says why it waits.
    telling: int
    id: str
    memory: BlockMemory
    stays: bool


def waiting(
    workspace: Workspace,
    tree: Tree,
    *,
    theme: Theme | None = None,
    with_new: bool = False,
    start: int = 0,
    limit: int | None = None,
) -> Waiting:
    """Only the notes of the blocks from `start` to `limit` are read."""
    drafts = list(_drafts(workspace, tree, theme))
    listed = [known for known in drafts if known.stays or with_new]
    blocks = []
    if limit != 0:
        _expire_suggestions(workspace, tree)
    for known in listed[start:][:limit]:
        with suppress(HeldError):
            passages = passages_of(workspace, known.theme)
            if passages.note.digest == known.theme.facts.digest:
                blocks.append(_described(workspace, tree, known, passages))
    return Waiting(tuple(blocks), len(listed), sum(not known.stays for known in drafts))


def block_named(tree: Tree, block_id: str) -> tuple[Theme, tuple[str, ...], int] | None:
    """Its theme, the hashes of its blocks, and how many drafts just like it stand above it."""
    wanted = block_id.strip().lower()
    drafts = ((theme, *named) for theme in tree.themes.values() for named in _ids(theme))
    found = [(theme, hashes, number) for theme, name, hashes, number, _ in drafts if name.startswith(wanted)]
    return found[0] if len(found) == 1 and len(wanted) >= _SHORTEST_ID else None


def as_one(note: Note, draft: Sequence[Block]) -> Block:
    """From the first block of a draft to its last."""
    first, end = draft[0], draft[-1].end
    if len(draft) == 1:
        return first
    source = note.text[first.start : end]
    return Block(start=first.start, end=end, line=first.line, source=source, unclosed=draft[-1].unclosed, in_paste=True)


def why_barred(note: Note, block: Block) -> str | None:
    if found := note.secrets.within(block.start, block.end):
        return (
            f"It seems to hold a secret ({found[0].kind}), so it is left where it is. "
            "Move it to a password manager, or add %% not-secret %% to it if it is none."
        )
    return "It opens a code block or a comment that is never closed. Close it." if block.unclosed else None


def _ids(theme: Theme) -> Iterator[tuple[str, tuple[str, ...], int, range]]:
    blocks = theme.facts.blocks
    twins: Counter[tuple[str, ...]] = Counter()
    starts = (position for position, block in enumerate(blocks) if not block.continues)
    for start, end in pairwise([*starts, len(blocks)]):
        hashes = tuple(block.hash for block in blocks[start:end])
        number = twins[hashes]
        twins[hashes] += 1
        name = digest_of(f"{theme.key} {' '.join(hashes)} {number}".encode())[:ID_LENGTH]
        yield name, hashes, number, range(start, end)


def _drafts(workspace: Workspace, tree: Tree, only: Theme | None) -> Iterator[_Known]:
    themes = [only] if only else [theme for theme in tree.themes.values() if not theme.is_archived]
    memories, offered = workspace.state.notes.all(), offers(workspace).all()
    for theme in sorted(
        (each for each in themes if each.facts.blocks), key=lambda each: (each.name.lower(), each.path)
    ):
        known = memories[theme.key].blocks if theme.key in memories else {}
        known |= dict.fromkeys(came_back(offered.get(theme.key, {})), _OFFERED)
        for name, _, _, positions in () if theme.is_ignored else _ids(theme):
            blocks = {position: theme.facts.blocks[position] for position in positions}
            staying = [at for at, block in blocks.items() if _stays(block, known.get(block.hash, _UNKNOWN))]
            telling = (staying or positions)[-1]
            yield _Known(theme, positions, telling, name, known.get(blocks[telling].hash, _UNKNOWN), bool(staying))


def _stays(facts: BlockFacts, memory: BlockMemory) -> bool:
    return bool(facts.secret or facts.unclosed or ((memory.undone or memory.stays_under) and not memory.sent_to))


def _described(workspace: Workspace, tree: Tree, known: _Known, passages: Passages) -> WaitingBlock:
    theme, note = known.theme, passages.note
    block = as_one(note, [note.blocks[position] for position in known.positions])
    barred, text = why_barred(note, block), passages.shown(block)
    suggestions = () if barred else _suggestions(workspace, tree, theme, block)
    reason = barred or _reason(known, note.blocks[known.telling])
    return WaitingBlock(known.id, theme.name, theme.path, block.line, text, reason, suggestions, not barred)


def _reason(known: _Known, block: Block) -> str:
    memory = known.memory
    if memory.sent_to:
        return "It is on its way to another theme."
    if not known.stays:
        return "It is new, and no engine has looked at it yet."
    if memory is _OFFERED:
        return "It was filed in an editor, and that was undone or not saved."
    if memory.undone:
        return "You undid its filing."
    said = mask(unsealed(memory.sealed_reason, block.text))
    return f"{said[0].upper()}{said[1:]}." if said else "The engine found no place for it."


def _expire_suggestions(workspace: Workspace, tree: Tree) -> None:
    """A block is compared with every theme, so the result is kept for the day, or until the themes change."""
    themes = [(theme.key, theme.place, theme.tier, theme.takes_blocks) for theme in tree.themes.values()]
    if workspace.caches["suggestions"].get("made for") != (version := (workspace.clock.today(), themes)):
        workspace.caches["suggestions"] = {"made for": version}


def _suggestions(workspace: Workspace, tree: Tree, theme: Theme, block: Block) -> tuple[str, ...]:
    cache = workspace.caches["suggestions"]
    found: tuple[str, ...] | None = cache.get((theme.key, block.hash))
    if found is None:
        themes = _themes_meant(tree, theme, block.text) + (
            _likest(workspace, tree, block.text[:PASTE_CHARS]) if theme.is_source else []
        )
        tier = tree.owner_of(block.text, theme).tier
        takers = (
            each for each in themes if each.takes_blocks and each.key != theme.key and is_at_least(each.tier, tier)
        )
        names = (each.place if name_key(each.name) in tree.shared_names else each.name for each in takers)
        others = ["noise"] if theme.is_source else ["context", "noise"] if block.in_paste else _sections(block.text)
        cache[theme.key, block.hash] = found = tuple(dict.fromkeys([*(f"@{name}" for name in names), *others]))[
            :_SUGGESTIONS
        ]
    return found


def _likest(workspace: Workspace, tree: Tree, text: str) -> list[Theme]:
    from harnessd.engines.builtin.router import Router

    with suppress(OSError, ValueError):
        return Router(workspace, tree).choose(text).best
    return []


def _themes_meant(tree: Tree, theme: Theme, text: str) -> list[Theme]:
    """The private themes that it names, or else the one whose name is nearest to its address."""
    found = tree.private_addressees(text, theme)
    if not found and (address := read_address(text)):
        by_name = {spoken_key(other.name): other for other in tree.without_sources}
        found = [by_name[name] for name in get_close_matches(spoken_key(address.theme), by_name, 1, 0.7)]
    return found


def _sections(text: str) -> list[str]:
    """The likeliest first."""
    from harnessd.engines.builtin.guess.guesser import MAX_CHARS, Guesser, reading_of

    address = read_address(text)
    text = address.rest if address else text
    mark = read_mark(text)
    if not any(map(str.isalnum, text)):
        return ["noise", "context", "ideas"]
    first: list[str] = [mark.section] if mark else ["actions"] if has_open_task(text) else []
    with suppress(OSError, ValueError):
        if reading := reading_of(read_opening(text).rest[:MAX_CHARS]):
            scores = Guesser.load().model.scores(reading)
            first += (section for _, section in sorted(zip(scores, SECTIONS, strict=False), reverse=True))
    return list(dict.fromkeys([*first, "context", *SECTIONS]))
