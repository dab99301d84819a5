"""Bending the model's guess to its owner's habits, from a note's items and from the lines that they moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple, cast

from harnessd.engines.builtin.guess.features import Features
from harnessd.engines.builtin.guess.guesser import LABELS, Guesser, chances, reading_of, sure_section
from harnessd.engines.builtin.guess.sketch import likeness, line_key, own_line, sketch_of
from harnessd.languages import fold
from harnessd.note.model import SECTIONS, Section
from harnessd.state.records import Correction

# This bounds the work for a jotting, however long the note.
_ITEMS_PER_SECTION = 12
_ROUNDS = 4
_RATE = 0.8
# The least share of a feature's items that must surprise the model.
_HABIT = 0.6
# An item that the model files this nearly right has nothing to teach.
_LEAST_ERROR = 0.15
# A correction starts to count for a line this much like it, and counts in full from the second.
_UNLIKE, _ALIKE = 0.42, 0.7
# How far a correction that counts in full puts its section ahead.
_LEAD = 3.5
_WORD = re.compile(r"[^\W\d]{2,}")


class _Case(NamedTuple):
    features: Features
    scores: list[float]


class Learner:
    """It keeps nothing: what the items teach is worked out again for each jotting."""

    def __init__(self, items: Sequence[tuple[str, str]], corrections: Sequence[Correction] = ()) -> None:
        """Each item is a section and a text. The corrections come oldest first."""
        self._given = items
        self._corrections = {correction.sketch.line: correction for correction in corrections}
        self._cases: dict[str, _Case | None] = {}

    def section(self, text: str) -> Section | None:
        """Raises OSError or ValueError when the shipped weights cannot be used."""
        if same := self._corrections.get(line_key(text)):
            return cast(Section, same.section)
        case = self._case(text)
        if case is None:
            return None
        return sure_section(_shifted(case, _shifts(self._examples(text))), Guesser.load().threshold)

    @cached_property
    def _items(self) -> list[tuple[str, str]]:
        return [(section, line) for section, text in self._given if (line := own_line(section, text))]

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        """The items that hold each word."""
        holders = defaultdict(list)
        for number, (_, line) in enumerate(self._items):
            for word in set(_WORD.findall(fold(line))):
                holders[word].append(number)
        return holders

    def _case(self, text: str) -> _Case | None:
        if text not in self._cases:
            model, reading = Guesser.load().model, reading_of(text)
            self._cases[text] = reading and _Case(reading.features, self._corrected(text, model.scores(reading)))
        return self._cases[text]

    def _examples(self, text: str) -> list[tuple[_Case, int]]:
        """From each section, the items that share the rarest words with the text, and then the last ones."""
        shared: Counter[int] = Counter()
        for word in sorted(set(_WORD.findall(fold(text)))):
            holders = self._holders.get(word, [])
            shared.update(dict.fromkeys(holders, len(self._items) // max(len(holders), 1)))
        chosen = []
        for label, section in enumerate(SECTIONS):
            numbers = (number for number, item in enumerate(self._items) if item[0] == section)
            best = nlargest(_ITEMS_PER_SECTION, numbers, key=lambda number: (shared[number], number))
            chosen += [(rank, label, self._items[number][1]) for rank, number in enumerate(best)]
        # The sections take turns, and the nearest items have the last word.
        return [(case, label) for _, label, line in sorted(chosen, reverse=True) if (case := self._case(line))]

    def _corrected(self, text: str, scores: list[float]) -> list[float]:
        if not self._corrections:
            return scores
        sketch = sketch_of(text)
        # Of two that are as near, the later one counts.
        nearest = max(reversed(self._corrections.values()), key=lambda one: likeness(sketch, one.sketch))
        pull = min(max((likeness(sketch, nearest.sketch) - _UNLIKE) / (_ALIKE - _UNLIKE), 0.0), 1.0)
        goal = max(scores) + _LEAD
        return [
            score + pull * (goal - score) if label == nearest.section else score
            for label, score in zip(LABELS, scores, strict=True)
        ]


def _habits(examples: list[tuple[_Case, int]]) -> set[str]:
    """The features that recur among the items that the model would misfile, and seldom among the others.

    Only these are learnt. Otherwise one odd item, or a note that is all tasks, would bend every guess.
    """
    surprises = [(case, label) for case, label in examples if chances(case.scores)[label] < 0.5]
    by_label = Counter((name, label) for case, label in surprises for name in case.features)
    surprising = Counter(name for case, _ in surprises for name in case.features)
    everywhere = Counter(name for case, _ in examples for name in case.features) if surprises else surprising
    return {
        name for (name, _), count in by_label.items() if count > 1 and surprising[name] >= _HABIT * everywhere[name]
    }


def _shifts(examples: list[tuple[_Case, int]]) -> dict[str, list[float]]:
    """Extra weights, fitted to what the model gets wrong among the examples."""
    shifts = {name: [0.0] * len(LABELS) for name in _habits(examples)}
    for case, label in examples * _ROUNDS if shifts else []:
        errors = [(other == label) - chance for other, chance in enumerate(chances(_shifted(case, shifts)))]
        for name in case.features.keys() & shifts.keys() if errors[label] >= _LEAST_ERROR else ():
            step = _RATE * case.features[name]
            shifts[name] = [shift + step * error for shift, error in zip(shifts[name], errors, strict=True)]
    return shifts


def _shifted(case: _Case, shifts: dict[str, list[float]]) -> list[float]:
    found = [(shifts[name], value) for name, value in case.features.items() if name in shifts]
    return [score + sum(shift[label] * value for shift, value in found) for label, score in enumerate(case.scores)]
