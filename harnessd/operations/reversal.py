"""A note as it would be without one commit: exactly as it was if it is unchanged, and else with later edits kept."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from harnessd.commit.history import Hunk, Piece, Step, line_digest
from harnessd.note.append import with_capture
from harnessd.note.blocks import read_incoming
from harnessd.note.markdown import HEADING, split_lines
from harnessd.note.model import Item, MalformedError, Note, Passage, digest_of, plain_lines
from harnessd.note.parse import parse_note
from harnessd.note.splice import Splice, apply_splices
from harnessd.note.titles import Titles


class Reversal(NamedTuple):
    note: Note
    # What leaves the note.
    removed: list[str]
    # Entries of the pass that were edited or deleted since, and so are left as they are.
    edited: int = 0
    # Items that had no place to go back to, and went to Incoming.
    displaced: int = 0


def hash_of(source: str, *, is_block: bool = True) -> str:
    """A block's leaves out the comments and empty entries among its lines."""
    blocks = read_incoming(source, 0, 1).blocks if is_block else ()
    if len(blocks) == 1 and blocks[0].furniture:
        return blocks[0].hash
    return digest_of(plain_lines(source).rstrip().encode())


def reverse(note: Note, step: Step, originals: Mapping[str, str], titles: Titles) -> Reversal:
    """`originals` has the text of each piece to restore, by digest. Raises MalformedError past a note's limits."""
    if note.digest == step.digest and all(piece.digest in originals for hunk in step.hunks for piece in hunk.pieces):
        splices = [Splice(hunk.start, hunk.end, _restored(hunk, originals)) for hunk in step.hunks]
        return Reversal(parse_note(apply_splices(note.text, splices).encode(), titles), _cut_by(splices, note))
    return _EditedNote(note, originals, titles).without(step)


class _EditedNote:
    def __init__(self, note: Note, originals: Mapping[str, str], titles: Titles) -> None:
        self._note = note
        self._originals = originals
        self._titles = titles
        self._line_ends: dict[str, list[int]] = {}
        self._line_starts: list[int] = []
        position = 0
        for line in split_lines(note.text):
            self._line_starts.append(position)
            position += len(line)
            self._line_ends.setdefault(line_digest(line), []).append(position)
        self._leaving: set[Item] = set()
        # What stayed of the blocks that were filed in part, and gives way to the whole.
        self._remains: set[Passage] = set()

    def without(self, step: Step) -> Reversal:
        note, splices, unplaced = self._note, [], []
        for hunk in step.hunks:
            cuts = self._cuts(hunk)
            place = cuts[0].start if cuts else self._place(hunk)
            if place is not None and not cuts and self._pieces(hunk):
                cuts = self._remainder(hunk, place)
            if place is None:
                unplaced += self._pieces(hunk)
            elif restored := _restored(hunk, self._originals):
                cuts = [Splice(place, cuts[0].end if cuts else place, restored), *cuts[1:]]
            splices += cuts
        edited = sum(len(hunk.items) for hunk in step.hunks) - len(self._leaving)
        pieces = [piece for hunk in step.hunks for piece in self._pieces(hunk)]
        placed = list((Counter(pieces) - Counter(unplaced)).elements())
        padded = [self._padded(splice) for splice in splices]
        bare = [splice._replace(text=note.newline) for splice in splices if splice.start < splice.end]
        # A heading that is put back would take in the drafts written since, so it may have to go after them.
        above = [splice for splice in padded if splice.start < (note.incoming_start or 0)]
        items = [piece for piece in placed if not piece.is_block]
        for attempt, back in ((splices, placed), (padded, placed), (above, items), (bare, [])):
            rest = list((Counter(pieces) - Counter(back)).elements())
            if after := self._checked(attempt, back):
                return self._finished(after, rest, _cut_by(attempt, note), edited)
        return self._finished(note, pieces, [], edited + len(self._leaving))

    def _pieces(self, hunk: Hunk) -> list[Piece]:
        return [piece for piece in hunk.pieces if piece.digest in self._originals]

    def _finished(self, note: Note, unplaced: list[Piece], removed: list[str], edited: int) -> Reversal:
        for piece in unplaced:
            note, _ = with_capture(note, self._originals[piece.digest], self._titles)
        return Reversal(note, removed, edited, sum(not piece.is_block for piece in unplaced))

    def _cuts(self, hunk: Hunk) -> list[Splice]:
        """All that the hunk inserted, if it is still whole; otherwise those of its items that are unchanged."""
        items: list[Item] = []
        for wanted in hunk.items:
            twins = [item for item in self._note.items if item.hash == wanted and item not in self._leaving]
            if twins:
                items.append(min(twins, key=lambda item: abs(item.start - (items[-1].end if items else hunk.start))))
                self._leaving.add(items[-1])
        text, length = self._note.text, hunk.end - hunk.start
        if items and len(items) == len(hunk.items):
            for start in (start for start in self._line_starts if items[-1].end - length <= start <= items[0].start):
                inserted = text[start : start + length]
                if digest_of(inserted.encode()) == hunk.inserted and not self._heads_more(inserted, start + length):
                    return [Splice(start, start + length, "")]
        return [Splice(item.start, item.end, "") for item in items]

    def _remainder(self, hunk: Hunk, place: int) -> list[Splice]:
        end = place + hunk.end - hunk.start
        if hunk.items or end == place or digest_of(self._note.text[place:end].encode()) != hunk.inserted:
            return []
        self._remains.update(block for block in self._note.blocks if place <= block.start and block.end <= end)
        return [Splice(place, end, "")]

    def _heads_more(self, inserted: str, end: int) -> bool:
        """Whether the person has since written under a heading that the pass made."""
        following = self._note.text[end:].lstrip()[:8]
        return any(map(HEADING.match, split_lines(inserted))) and bool(following) and not HEADING.match(following)

    def _place(self, hunk: Hunk) -> int | None:
        """After the line that was above, unless it is gone."""
        note, incoming = self._note, self._note.incoming_start
        is_of_blocks = any(piece.is_block for piece in hunk.pieces)
        ends = self._line_ends.get(hunk.above, [])
        ends = [end for end in ends if (incoming is not None and end >= incoming) == is_of_blocks]
        if not ends:
            return None
        place = min(ends, key=lambda end: abs(end - hunk.start))
        passages: Iterable[Passage] = note.blocks if is_of_blocks else note.items
        place = next((passage.end for passage in passages if passage.start < place < passage.end), place)
        return place + len(hunk.space_above) if note.text.startswith(hunk.space_above, place) else place

    def _padded(self, splice: Splice) -> Splice:
        text, newline = self._note.text, self._note.newline
        above = text[max(0, splice.start - 3) : splice.start]
        before = "" if above.endswith(("\n\n", "\n\r\n")) else newline if above.endswith("\n") else 2 * newline
        after = "" if text[splice.end : splice.end + 1] in "\r\n" else newline
        words = splice.text.lstrip("\r\n")
        ending = "" if words.endswith("\n") or not words else newline
        return splice._replace(text=f"{before}{words}{ending}{after}" if words else before and after)

    def _checked(self, splices: list[Splice], restored: list[Piece]) -> Note | None:
        """None when any two passages would run together, or the note's shape would change."""
        note = self._note
        with suppress(MalformedError, ValueError):
            after = parse_note(apply_splices(note.text, splices).encode(), self._titles)
            wanted = Counter(
                (isinstance(passage, Item), passage.hash)
                for passage in (*note.items, *note.blocks)
                if passage not in self._leaving and passage not in self._remains
            )
            wanted.update(
                (not piece.is_block, hash_of(self._originals[piece.digest], is_block=piece.is_block))
                for piece in restored
            )
            found = Counter((isinstance(passage, Item), passage.hash) for passage in (*after.items, *after.blocks))
            if wanted <= found and (after.header, after.rules) == (note.header, note.rules):
                return after
        return None


def _restored(hunk: Hunk, originals: Mapping[str, str]) -> str:
    pieces = [piece for piece in hunk.pieces if piece.digest in originals]
    if hunk.pieces and not pieces:
        return ""
    # The first piece's space is what parts it from the text above.
    spaces = [first.space_before for first in hunk.pieces[:1]] + [piece.space_before for piece in pieces[1:]]
    texts = (space + originals[piece.digest][: piece.length] for space, piece in zip(spaces, pieces, strict=True))
    return "".join(texts) + hunk.space_after


def _cut_by(splices: list[Splice], note: Note) -> list[str]:
    cut = (note.text[splice.start : splice.end] for splice in splices)
    return [text.lstrip("\r\n") for text in cut if text.strip()]
