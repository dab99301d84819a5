"""What undo needs to know of a note's last pass: hashes, positions and whitespace. The words are in the trash."""

from bisect import bisect_left
from collections.abc import Mapping

from msgspec import Struct

from harnessd.commit.revision import Revision
from harnessd.note.model import Block, Passage, digest_of
from harnessd.state.store import Store, Topic


class Piece(Struct, frozen=True, array_like=True):
    """A passage that left the note."""

    space_before: str
    # Of its bytes as the trash holds them.
    digest: str
    length: int
    is_block: bool
    # The theme that got it, if any.
    sent_to: str


class Hunk(Struct, frozen=True, array_like=True):
    """One splice. Its range is in the note as the pass left it."""

    start: int
    end: int
    inserted: str
    # The hashes of the items that it inserted.
    items: tuple[str, ...]
    # The digest of the nearest line above that is not blank, and the whitespace after that line.
    above: str
    space_above: str
    pieces: tuple[Piece, ...]
    space_after: str


class Step(Struct, frozen=True):
    """One commit."""

    digest: str
    hunks: tuple[Hunk, ...]


class PassRecord(Struct, frozen=True):
    # Tells the commits of one pass from those of the next.
    token: str
    at: float
    steps: tuple[Step, ...]


def history(store: Store) -> Topic[PassRecord]:
    return Topic(store, "undo", PassRecord)


def record_step(store: Store, key: str, token: str, at: float, step: Step) -> None:
    history(store).update(
        key, lambda last: PassRecord(token, at, (*(last.steps if last and last.token == token else ()), step))
    )


def trash_digest(source: str) -> str:
    return digest_of((source if source.endswith("\n") else source + "\n").encode())


def line_digest(line: str) -> str:
    return digest_of(line.rstrip().encode())[:12]


def step_of(revision: Revision, sent: Mapping[Block, str]) -> Step:
    before, after = revision.before.text, revision.after.text
    passages = sorted(revision.removed, key=lambda passage: passage.start)
    starts = [passage.start for passage in passages]
    item_starts = [item.start for item in revision.after.items]
    hunks, shift = [], 0
    for splice in sorted(revision.splices):
        start, end = splice.start + shift, splice.start + shift + len(splice.text)
        shift += len(splice.text) - (splice.end - splice.start)
        pieces, position = [], splice.start
        for passage in passages[bisect_left(starts, splice.start) : bisect_left(starts, splice.end)]:
            pieces.append(_piece(before[position : passage.start], passage, sent))
            position = passage.end
        items = revision.after.items[bisect_left(item_starts, start) : bisect_left(item_starts, end)]
        above_start, above_end = _line_above(after, start)
        hunks.append(
            Hunk(
                start,
                end,
                digest_of(splice.text.encode()),
                tuple(item.hash for item in items),
                line_digest(after[above_start:above_end]),
                after[above_end:start],
                tuple(pieces),
                before[position : splice.end],
            )
        )
    return Step(revision.after.digest, tuple(hunks))


def _piece(space: str, passage: Passage, sent: Mapping[Block, str]) -> Piece:
    sent_to = sent.get(passage, "") if isinstance(passage, Block) else ""
    return Piece(space, trash_digest(passage.source), len(passage.source), isinstance(passage, Block), sent_to)


def _line_above(text: str, end: int) -> tuple[int, int]:
    while True:
        start = text.rfind("\n", 0, end - 1) + 1
        if start == 0 or text[start:end].strip():
            return start, end
        end = start
