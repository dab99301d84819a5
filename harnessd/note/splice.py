"""Edits as replaced ranges: every other byte of the note stays as it is."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harnessd.note.markdown import HEADING, LIST_MARKER, split_lines
from harnessd.note.model import Block, Note


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def apply_splices(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one offset keep their order."""
    pieces: list[str] = []
    position = 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        if splice.start < position:
            raise ValueError("splices overlap")
        pieces += (text[position : splice.start], splice.text)
        position = splice.end
    return "".join((*pieces, text[position:]))


def remove_blocks(
    note: Note, blocks: Iterable[Block], staying: Mapping[Block, Collection[int]] | None = None
) -> list[Splice]:
    """Remove blocks with the blank lines that set them apart, so that neither gaps grow nor neighbours merge.

    `staying` has the lines of a block's text, from 0, that are to be left where they are.
    """
    text, floor = note.text, note.incoming_start or 0
    runs: list[list[int]] = []
    splices = []
    for block in sorted(blocks, key=lambda block: block.start):
        lines = (staying or {}).get(block, ())
        if lines or block.furniture:
            splices.append(Splice(block.start, block.end, "".join(_left_of(block, set(lines), note.newline))))
        elif runs and _after_blank_lines(text, runs[-1][1]) >= block.start:
            runs[-1][1] = block.end
        else:
            runs.append([block.start, block.end])
    for start, end in runs:
        before, after = _before_blank_lines(text, start, floor), _after_blank_lines(text, end)
        if after == len(text):
            start, end = before, after
        elif after == note.incoming_end:
            start = before
        elif before < start or start == floor:
            end = after
        splices.append(Splice(start, end, ""))
    return splices


def _left_of(block: Block, staying: set[int], newline: str) -> Iterator[str]:
    """Lines that were apart stay apart, or they would read as one."""
    in_text, last, above = 0, -1, ""
    for number, line in enumerate(split_lines(block.source)):
        is_furniture = number in block.furniture
        if is_furniture or in_text in staying:
            is_apart = HEADING.match(above) or (LIST_MARKER.match(above) and LIST_MARKER.match(line))
            yield newline + line if last < number - 1 and above.strip() and line.strip() and not is_apart else line
            last, above = number, line
        in_text += not is_furniture


def append_blocks(note: Note, sources: Sequence[str]) -> Splice:
    """Add text at the end of the note, word for word, each piece after a blank line."""
    added, ending = "", note.text[-4:]
    for source in sources:
        if not ending.endswith("\n"):
            added += note.newline
        if not ending.endswith(("\n\n", "\n\r\n")):
            added += note.newline
        added += source if source.endswith("\n") else source + note.newline
        ending = added[-4:]
    return Splice(len(note.text), len(note.text), added)


def _after_blank_lines(text: str, position: int) -> int:
    while position < len(text):
        end = text.find("\n", position) + 1 or len(text)
        if text[position:end].strip():
            break
        position = end
    return position


def _before_blank_lines(text: str, position: int, floor: int) -> int:
    while position > floor:
        start = text.rfind("\n", 0, position - 1) + 1
        if text[start:position].strip():
            break
        position = start
    return position
