"""The section of one jotting, when the model is sure of it."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from harnessd.engines.builtin.guess.features import Reading, read
from harnessd.engines.builtin.guess.model import Model, Weights, decode
from harnessd.engines.builtin.guess.vectors import Vectors
from harnessd.engines.builtin.guess.words import has_substance, tokens_of
from harnessd.note.model import SECTIONS, Section

WEIGHTS_FILE = "weights.bin"
# Longer text is unlike any example. The limit also bounds the time that a block can take.
MAX_CHARS = 600


class Guesser:
    def __init__(self, weights: Weights) -> None:
        self.model = Model(weights)
        self.threshold = weights.threshold

    @staticmethod
    @cache
    def load() -> "Guesser":
        """Raises OSError or ValueError when the shipped weights cannot be used."""
        Vectors.load()
        return Guesser(decode(Path(__file__).with_name(WEIGHTS_FILE).read_bytes()))

    def section(self, text: str) -> Section | None:
        reading = reading_of(text)
        return sure_section(self.model.scores(reading), self.threshold) if reading else None


def reading_of(text: str) -> Reading | None:
    """None for what is too long or too slight to guess."""
    tokens = tokens_of(text) if len(text) <= MAX_CHARS else []
    return read(tokens) if has_substance(tokens) else None


def chances(scores: Sequence[float]) -> list[float]:
    odds = [math.exp(score - max(scores)) for score in scores]
    return [share / sum(odds) for share in odds]


def sure_section(scores: Sequence[float], threshold: float) -> Section | None:
    return next(
        (section for section, chance in zip(SECTIONS, chances(scores), strict=False) if chance >= threshold), None
    )
