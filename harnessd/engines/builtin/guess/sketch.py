"""What is remembered of a corrected line: enough to know one like it, and too little to read it back.

Each word sets one bit of 256, which it shares with hundreds of common words, and their order is not kept.
"""

import hashlib
from itertools import pairwise

from harnessd.engines.builtin.guess.features import slot_of
from harnessd.engines.builtin.guess.words import grammar, is_grammar_word, tokens_of, without_typos
from harnessd.languages import fold
from harnessd.note.marks import read_opening
from harnessd.note.tasks import task_of
from harnessd.state.records import Sketch

_BITS = 256
# One weekday is as good as another.
_INTERCHANGEABLE = frozenset({"<weekday>", "<weekdays>", "<month>", "<number>", "<count>"})


def own_line(section: str, item: str) -> str:
    """An item's first line as it may have been jotted. Nothing for a task that was put away, which says nothing."""
    line = item.strip().partition("\n")[0]
    if task := task_of(line) or task_of(line := f"- {read_opening(line).rest}"):
        line = line[task.words_start :] if task.is_open or section == "actions" else ""
    return read_opening(line).rest


def line_key(text: str) -> str:
    """The same for a line however it is spaced, capitalised or ended."""
    plain = " ".join(fold(text).split()).rstrip(".! ")
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:12]


def sketch_of(text: str) -> Sketch:
    tokens = [token.kind if token.kind in _INTERCHANGEABLE else token.text for token in without_typos(tokens_of(text))]
    words = [word for word in tokens if word not in grammar("articles")]
    # The kinds of other words are too unsure to tell two lines apart.
    shape = [
        word if word in _INTERCHANGEABLE or is_grammar_word(word) or not word.isalpha() else "_" for word in tokens
    ]
    return Sketch(
        line=line_key(text),
        words=_bits(words),
        ends=_bits([f"first {words[0]}", f"last {words[-1]}"] if words else []),
        shape=_bits([f"{one} {other}" for one, other in pairwise(["^", *shape, "$"])]),
    )


def likeness(one: Sketch, other: Sketch) -> float:
    """From 0 to 1."""
    same_end = bool(int(one.ends, 16) & int(other.ends, 16))
    return 0.6 * _overlap(one.words, other.words) + 0.2 * same_end + 0.2 * _overlap(one.shape, other.shape)


def _bits(names: list[str]) -> str:
    return f"{sum({1 << slot_of(name, _BITS) for name in names}):x}"


def _overlap(one: str, other: str) -> float:
    ones, others = int(one, 16), int(other, 16)
    return float((ones & others).bit_count() / max(ones.bit_count() * others.bit_count(), 1) ** 0.5)
