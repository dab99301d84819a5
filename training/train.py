"""Trains the `builtin` engine's model and writes its weights: `python -m training.train`."""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from harnessd.engines.builtin.guess import guesser
from harnessd.engines.builtin.guess.features import Reading, read, slot_of
from harnessd.engines.builtin.guess.guesser import FEATURE_SLOTS, LABELS, Model, Weights
from harnessd.engines.builtin.guess.vectors import DIMENSIONS
from harnessd.engines.builtin.guess.words import tokens_of
from harnessd.languages import fold
from harnessd.note.model import SECTIONS
from training.corpus import DEVELOPMENT, LANGUAGES, Example, digest, read_examples, read_file
from training.network import VECTOR_SCALE, Array, fit_network
from training.patterns import made_examples
from training.scores import Outcome, interval, report

SEED = 1
LEAST_SHARE_RIGHT = 0.96
_LEAST_THRESHOLD_PERCENT = 70
_MADE_EACH = 3000
# A jotting made from a pattern counts for less than one that was written out.
_MADE_SHARE = 0.25
# To leave a jotting costs less than to file rubbish.
_LEAVE_COPIES = 2
_INVERSE_PENALTY = 3.0
_SUMMARY_SCALE = 0.02
_LEAST_SEEN = 3
_LINEAR_SHARE = 0.55
_TRAIT_SCALE = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(guesser.__file__).with_name(guesser.WEIGHTS_FILE))
    parser.add_argument("--errors", action="store_true", help="list the development examples that are misfiled")
    arguments = parser.parse_args()

    examples, development = read_examples(), read_file(DEVELOPMENT)
    with threadpool_limits(1):
        weights = fit(examples, made_examples(_MADE_EACH, SEED))
    trained = Model(weights)
    scored = [(one, trained.scores(seen) if (seen := guesser.reading_of(one.text)) else None) for one in development]
    threshold = _lowest_safe_threshold(scored)
    data = guesser.encode(msgspec.structs.replace(weights, threshold=threshold))
    arguments.output.write_bytes(data)

    outcomes = _outcomes(scored, threshold)
    for example, outcome in zip(development, outcomes, strict=True):
        if arguments.errors and outcome.filed_in not in (None, example.label):
            print(f"{example.label} filed in {outcome.filed_in}: {example.text}")
    print(f"{len(examples)} examples, threshold {threshold}, {len(data)} bytes written. On the development set:")
    print(report(outcomes))


def fit(examples: Sequence[Example], made: Sequence[Example]) -> Weights:
    cases = [(read(tokens), *rest) for text, *rest in _cases(examples, made) if (tokens := tokens_of(text))]
    readings, labels, shares = zip(*cases, strict=True)
    features, summary, bias = _fit_linear(readings, np.array(labels), np.array(shares))
    network = fit_network([reading.words for reading in readings], np.array(labels), np.array(shares), SEED)
    input_scales = np.array([VECTOR_SCALE] * DIMENSIONS + [1 / _TRAIT_SCALE] * guesser.TRAIT_SIZE)
    return Weights(
        format=guesser.FORMAT,
        digest=digest(),
        threshold=1.0,
        bias=(bias * _LINEAR_SHARE + network.bias * (1 - _LINEAR_SHARE)).round(4).tolist(),
        features=_signed_bytes(features * _LINEAR_SHARE * guesser.FEATURE_SCALE),
        summary=(summary.T * _LINEAR_SHARE).round(5).tolist(),
        traits=_signed_bytes(network.traits * _TRAIT_SCALE),
        filters=np.rint(network.filters * input_scales[:, None] * guesser.FILTER_SCALE).astype(int).tolist(),
        filter_bias=np.rint(network.filter_bias * guesser.FILTER_SCALE).astype(int).tolist(),
        output=(network.output.T.astype(float) * (1 - _LINEAR_SHARE)).round(4).tolist(),
    )


def _cases(examples: Sequence[Example], made: Sequence[Example]) -> Iterator[tuple[str, int, float]]:
    """Each text, the number of its label, and how much it counts."""
    chance = random.Random(SEED)
    for _, language, label, text in examples:
        for _ in range(_LEAVE_COPIES if label == "leave" else 1):
            yield text, LABELS.index(label), 1.0
            yield _thumbed(text, language, chance), LABELS.index(label), 1.0
    for language in sorted({example.language for example in examples} - {*LANGUAGES}):
        # What marks another language is its words, in any order.
        words = [word for example in examples if example.language == language for word in example.text.split()]
        for _ in words:
            text = " ".join(chance.choices(words, k=chance.randint(3, 8)))
            yield chance.choice([text, fold(text)]), LABELS.index("leave"), _MADE_SHARE
    for _, language, label, text in made:
        yield text if chance.random() < 0.35 else _thumbed(text, language, chance), LABELS.index(label), _MADE_SHARE


def _thumbed(text: str, language: str, chance: random.Random) -> str:
    """Without capitals or accents, and at times without punctuation or with a typo."""
    text = fold(text)
    if chance.random() < 0.6:
        text = text.replace("'", " " if language == "fr" else "").replace(",", "").replace("-", " ").rstrip("?! ")
    place = chance.randrange(len(text) + 1)
    if chance.random() < 0.25 and len(pair := text[place : place + 2]) == 2 and pair.isalpha():
        text = text[:place] + chance.choice([pair[::-1], pair[0], pair[0] + pair]) + text[place + 2 :]
    return text


def _fit_linear(readings: Sequence[Reading], labels: Array, shares: Array) -> tuple[Array, Array, Array]:
    """The weights of the features and of the summary, and the bias."""
    values = [value for reading in readings for value in reading.features.values()]
    slots = [slot_of(name, FEATURE_SLOTS) for reading in readings for name in reading.features]
    starts = np.cumsum([0, *(len(reading.features) for reading in readings)])
    table = sparse.csr_matrix((values, slots, starts), (len(readings), FEATURE_SLOTS), np.float32)
    used = np.flatnonzero(np.bincount(slots) >= _LEAST_SEEN)
    summaries = np.array([reading.summary() for reading in readings], np.float32) * _SUMMARY_SCALE
    fitted = LogisticRegression(C=_INVERSE_PENALTY, max_iter=500, random_state=SEED)
    fitted.fit(sparse.hstack([table[:, used], summaries], "csr"), labels, sample_weight=shares)
    features = np.zeros((FEATURE_SLOTS, len(LABELS)))
    features[used] = fitted.coef_.T[: len(used)]
    return features, fitted.coef_.T[len(used) :].astype(float) * _SUMMARY_SCALE, fitted.intercept_.astype(float)


def _signed_bytes(numbers: Array) -> bytes:
    return bytes(np.rint(numbers).clip(-127, 127).astype(np.int8).tobytes())


def _outcomes(scored: Sequence[tuple[Example, list[float] | None]], threshold: float) -> list[Outcome]:
    return [
        Outcome(example.language, example.label, guesser.sure_section(scores, threshold) if scores else None)
        for example, scores in scored
    ]


def _lowest_safe_threshold(scored: Sequence[tuple[Example, list[float] | None]]) -> float:
    """Safe when even the low end of the interval is right often enough."""
    for percent in range(_LEAST_THRESHOLD_PERCENT, 100):
        filed = [one for one in _outcomes(scored, percent / 100) if one.filed_in and one.label in SECTIONS]
        if interval(sum(one.filed_in == one.label for one in filed), len(filed))[0] >= LEAST_SHARE_RIGHT:
            return percent / 100
    raise SystemExit("No threshold is safe, so no weights were written. Check the examples' labels.")


if __name__ == "__main__":
    main()
