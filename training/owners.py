"""Measures what learning does for simulated owners: `python -m training.owners`.

Each group of `habits.txt` is one owner's habit, which goes against the usual way to file. The Italian groups are one
owner's note. `look-alikes.txt` has lines that share words with a habit and are no part of it.
The development set stands for all the other lines that they write.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import groupby

from harnessd.engines.builtin.guess.learning import Learner
from harnessd.engines.builtin.guess.sketch import sketch_of
from harnessd.note.model import SECTIONS
from harnessd.state.records import Correction
from training.corpus import DEVELOPMENT, LANGUAGES, Example, read_file

HABITS = DEVELOPMENT.with_name("habits.txt")
LOOK_ALIKES = DEVELOPMENT.with_name("look-alikes.txt")
# The items of a note, the lines that were corrected, and the lines to file.
Trial = tuple[Sequence[Example], Sequence[Example], Sequence[Example]]


def main() -> None:
    print(f"{'':66}{'right':>14}{'wrong':>14}{'lines':>7}")
    for name, trials in _experiments():
        before, after = _counts([((), (), lines) for _, _, lines in trials]), _counts(trials)
        print(f"{name:66}{before[0]:6} to {after[0]:4}{before[1]:6} to {after[1]:4}{after[2]:7}")


def _experiments() -> Iterator[tuple[str, list[Trial]]]:
    chance = random.Random(1)
    rows, usual = read_file(HABITS), [one for one in read_file(DEVELOPMENT) if one.label in SECTIONS]
    habits = [list(group) for _, group in groupby(rows, lambda one: one.theme)]
    foreign = next(habit for habit in habits if habit[0].language not in LANGUAGES)
    habits.remove(foreign)
    by_language = {name: [one for one in usual if one.language == name] for name in LANGUAGES}
    halves = {name: (lines[::2], lines[1::2]) for name, lines in by_language.items()}
    notes = [(habit, *halves[habit[0].language]) for habit in habits]
    firsts = [habit[0] for habit in habits]

    yield (
        "Like lines, after one correction in this note",
        [([*note, own[0]], own[:1], own[1:]) for own, note, _ in notes],
    )
    yield "Like lines, after one correction in another note", [(note, own[:1], own[1:]) for own, note, _ in notes]
    yield "Like lines, with three such items in the note", [([*note, *own[:3]], (), own[3:]) for own, note, _ in notes]
    look_alikes = read_file(LOOK_ALIKES)
    yield (
        "Lines that only look alike, after that correction",
        [
            ([*note, own[0]], own[:1], [one for one in look_alikes if one.theme == own[0].theme])
            for own, note, _ in notes
        ],
    )
    yield "Italian, with 30 Italian items in the note", [(foreign[::2], (), foreign[1::2])]
    yield "Other lines, with a note of usual items", [(note, (), rest) for note, rest in halves.values()]
    yield "Other lines, with every habit corrected", [(note, firsts, rest) for note, rest in halves.values()]
    with_habits: list[Trial] = [
        ([*note, *(one for one in rows if one.language == name)], (), rest) for name, (note, rest) in halves.items()
    ]
    yield "Other lines, with every habit among the items", with_habits
    careless: list[Trial] = [
        ([one._replace(label=chance.choice(SECTIONS)) if chance.random() < 0.3 else one for one in note], (), rest)
        for note, rest in halves.values()
    ]
    yield "Other lines, with a fifth of the items misplaced", careless
    lopsided: list[Trial] = [
        ([one for one in note if one.label == label], (), rest) for note, rest in halves.values() for label in SECTIONS
    ]
    yield "Other lines, with items in one section only", lopsided


def _counts(trials: Sequence[Trial]) -> tuple[int, int, int]:
    """How many lines are filed rightly, how many wrongly, and how many there are."""
    outcomes = []
    for items, corrected, lines in trials:
        corrections = [Correction("theme", False, one.label, sketch_of(one.text)) for one in corrected]
        learner = Learner([(one.label, one.text) for one in items], corrections)
        outcomes += [(learner.section(one.text), one.label) for one in lines]
    right = sum(section == label for section, label in outcomes)
    return right, sum(section is not None for section, _ in outcomes) - right, len(outcomes)


if __name__ == "__main__":
    main()
