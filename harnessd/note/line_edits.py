"""The difference between two texts of a note, as an editor applies it: whole lines, and as few as may be."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from harnessd.note.markdown import split_lines


class LineEdit(NamedTuple):
    # In UTF-16 code units of the old text.
    start: int
    end: int
    text: str
    # From 0. The end is exclusive.
    start_line: int
    end_line: int


def line_edits(old: str, new: str, anchor: tuple[int, int] = (0, 0)) -> list[LineEdit]:
    """`anchor` is where a line that stays begins, in each text: or a long draft would stay, and its section move."""
    runs: list[tuple[int, int, str]] = []
    lines: list[str] = []
    for before, after in ((old[: anchor[0]], new[: anchor[1]]), (old[anchor[0] :], new[anchor[1] :])):
        part = split_lines(before)
        for start, end, text in _differences(part, split_lines(after)):
            start, end = start + len(lines), end + len(lines)
            if runs and runs[-1][1] == start:
                start, _, earlier = runs.pop()
                text = earlier + text
            runs.append((start, end, text))
        lines += part
    offsets = [0, *accumulate(len(line.encode("utf-16-le")) // 2 for line in lines)]
    return [LineEdit(offsets[start], offsets[end], text, start, end) for start, end, text in runs]


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[int, int, str]]:
    if old != new:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield start, end, "".join(new[new_start:new_end])
