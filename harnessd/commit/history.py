"""What undo needs to know of a note's last pass: hashes, positions and whitespace. The words are in the trash."""

from msgspec import Struct

from harnessd.note.model import digest_of
from harnessd.state.store import Store, Topic


class Piece(Struct, frozen=True, array_like=True):
    """A passage that left the note."""

    space_before: str
    # Of its bytes as the trash holds them.
    digest: str
    length: int
    is_block: bool
    # The key of the theme that got it, if any.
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
    # The hashes of the passages that have since come back one by one.
    restored: tuple[str, ...] = ()
    # An editor has had it, or its undoing, as edits, which it may not have applied.
    is_offered: bool = False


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
