"""Trains the `builtin` engine's models and writes their weights: `python -m training.train`."""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from harnessd.engines.builtin.guess import guesser
from harnessd.engines.builtin.guess.features import Features, language_features, section_features
from harnessd.engines.builtin.guess.guesser import Guess, Guesser
from harnessd.engines.builtin.guess.weights import SCALE, Linear, Weights, encode
from harnessd.engines.builtin.guess.words import tokens_of
from harnessd.note.model import SECTIONS
from training.corpus import LANGUAGES, Example, digest_of, read_examples
from training.scores import Outcome, interval, report

SEED = 1
FOLDS = 10
# Above the 90% we aim for, since real notes are less like the examples than the examples are like each other.
LEAST_SHARE_RIGHT = 0.955
_INVERSE_PENALTY = 5.0
# A screen's rare class counts this much more. To leave a jotting costs less than to file rubbish.
_LEAVE_WEIGHT = 8.0


class _Row(NamedTuple):
    example: Example
    section: Features
    language: Features


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(guesser.__file__).with_name(guesser.WEIGHTS_FILE))
    parser.add_argument("--errors", action="store_true", help="list the examples that cross-validation misfiles")
    arguments = parser.parse_args()

    examples = read_examples()
    rows = [_Row(one, section_features(tokens := tokens_of(one.text)), language_features(tokens)) for one in examples]
    with threadpool_limits(1):
        guesses = _guesses_on_unseen_themes(rows)
        threshold = _lowest_safe_threshold(guesses)
        data = encode(Weights(digest_of(examples), threshold, *_fit_models(rows)))
    arguments.output.write_bytes(data)

    outcomes = _outcomes(guesses, threshold)
    for (example, _), outcome in zip(guesses, outcomes, strict=True):
        if arguments.errors and outcome.filed_in not in (None, example.label):
            print(f"{example.label} filed in {outcome.filed_in}: {example.text}")
    print(f"{len(examples)} examples, {FOLDS} folds by theme, threshold {threshold}, {len(data)} bytes written")
    print(report(outcomes))


def _guesses_on_unseen_themes(rows: Sequence[_Row]) -> list[tuple[Example, Guess | None]]:
    themes = sorted({row.example.theme for row in rows})
    random.Random(SEED).shuffle(themes)
    guesses = []
    for fold in range(FOLDS):
        unseen = set(themes[fold::FOLDS])
        trained = Guesser(Weights("", 0.0, *_fit_models([row for row in rows if row.example.theme not in unseen])))
        guesses += [(row.example, trained.best_guess(row.example.text)) for row in rows if row.example.theme in unseen]
    return guesses


def _outcomes(guesses: Sequence[tuple[Example, Guess | None]], threshold: float) -> list[Outcome]:
    return [
        Outcome(example.language, example.label, guess.section if guess and guess.chance >= threshold else None)
        for example, guess in guesses
    ]


def _lowest_safe_threshold(guesses: Sequence[tuple[Example, Guess | None]]) -> float:
    """Safe when, in each language, even the low end of the interval is right often enough."""
    for percent in range(50, 100):
        filed = [one for one in _outcomes(guesses, percent / 100) if one.filed_in and one.label in SECTIONS]
        verdicts = ([one.filed_in == one.label for one in filed if one.language == language] for language in LANGUAGES)
        if all(interval(sum(rights), len(rights))[0] >= LEAST_SHARE_RIGHT for rights in verdicts):
            return percent / 100
    raise SystemExit("No threshold is safe, so no weights were written. Check the examples' labels.")


def _fit_models(rows: Sequence[_Row]) -> tuple[Linear, Linear, Linear]:
    ours = [row for row in rows if row.example.language in LANGUAGES]
    return (
        _fit([(row.section, row.example.label) for row in ours if row.example.label in SECTIONS]),
        _fit([(row.language, "keep" if row.example.language in LANGUAGES else "leave") for row in rows]),
        _fit([(row.section, "keep" if row.example.label in SECTIONS else "leave") for row in ours]),
    )


def _fit(cases: Sequence[tuple[Features, str]]) -> Linear:
    counts = Counter(name for features, _ in cases for name in features)
    vectorizer = DictVectorizer()
    # A feature seen once teaches little, and those would be most of the file.
    matrix = vectorizer.fit_transform(
        {name: value for name, value in features.items() if counts[name] > 1 or label == "leave"}
        for features, label in cases
    )
    labels = [label for _, label in cases]
    model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000, random_state=SEED)
    model.fit(matrix, labels, sample_weight=[_LEAVE_WEIGHT if label == "leave" else 1.0 for label in labels])
    table = np.column_stack([model.intercept_, model.coef_])
    if len(table) == 1:
        # With two labels, scikit-learn scores only the second.
        table = np.vstack([np.zeros_like(table), table])
    bias, *weights = np.rint(table.T * SCALE).astype(int).tolist()
    rows = {name: row for name, row in zip(vectorizer.feature_names_, weights, strict=True) if max(map(abs, row)) > 1}
    return Linear(model.classes_.tolist(), bias, rows)


if __name__ == "__main__":
    main()
