"""Telling a pasted transcript or article from jottings, and who speaks in it."""

import re
from bisect import bisect
from collections import Counter
from itertools import groupby

from msgspec.structs import replace

from harnessd.languages import fold, pattern, words
from harnessd.note.markdown import HEADING
from harnessd.note.model import Block

PASTE_CHARS = 2000

_LABEL = (
    r"^(?:#{1,6} |> ?)?(?:[\[(]?\d[\d:/., -]{3,22}[\])]? )?[*_]{0,2}"
    r"([^\W\d_][\w.'’-]{0,20}(?: [\w.'’-]{1,20}){0,2}?)(?: <speakers.said>)?"
    r"(?: [\[(]\d[\d:]{3,8}[\])])?[*_]{0,2}[ \u00a0]?:(?:[*_]{0,2})(?=\s|$)"
)


def is_assistant(speaker: str) -> bool:
    return fold(speaker) in words("speakers.assistants")


def _is_speaker(name: str) -> bool:
    return is_assistant(name) or fold(name) in words("speakers.people")


def mark_pastes(blocks: list[Block], rulers: list[int]) -> tuple[Block, ...]:
    marked: list[Block] = []
    for _, between_rulers in groupby(blocks, lambda block: bisect(rulers, block.start)):
        marked += _mark_run(list(between_rulers))
    return tuple(marked)


def _mark_run(run: list[Block]) -> list[Block]:
    if run[-1].end - run[0].start <= PASTE_CHARS:
        return run
    labels = [_labels(block.text) for block in run]
    counts = Counter(label for found in labels for _, label in found)
    # Any word can come before a colon: a name must come back, and be answered.
    recurring = {label for label, count in counts.items() if count > 1 and label[0].isupper()}
    speakers = {label for label in counts if _is_speaker(label)}
    if len(recurring | speakers) > 1:
        speakers |= recurring
    turns = [[(offset, label) for offset, label in found if label in speakers] for found in labels]

    first = next((n for n, block in enumerate(run) if turns[n] or HEADING.match(block.text.partition("\n")[0])), None)
    if first is None or run[-1].end - run[first].start <= PASTE_CHARS:
        return run
    marked, speaker = run[:first], None
    for block, block_turns in zip(run[first:], turns[first:], strict=True):
        if block_turns and (speaker is None or block_turns[0][0] == 0):
            speaker = block_turns[0][1]
        marked.append(replace(block, in_paste=True, speaker=speaker))
        if block_turns:
            speaker = block_turns[-1][1]
    return marked


def _labels(text: str) -> list[tuple[int, str]]:
    nobody = words("marks") | words("speakers.nobody")
    labels = pattern(_LABEL, re.MULTILINE).finditer(text)
    found = [(label.start(), label[1]) for label in labels if fold(label[1]) not in nobody]
    first_line = text.partition("\n")[0]
    # Exports also write the speaker as a heading, with no colon.
    if (heading := HEADING.match(first_line)) and _is_speaker(name := first_line[heading.end() :].strip()):
        found.insert(0, (0, name))
    return found
