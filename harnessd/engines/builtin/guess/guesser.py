"""The section of one jotting, when the models are sure of it."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple, cast

from harnessd.engines.builtin.guess.features import language_features, section_features
from harnessd.engines.builtin.guess.weights import Weights, decode
from harnessd.engines.builtin.guess.words import Token, has_substance, tokens_of
from harnessd.note.model import Section

WEIGHTS_FILE = "weights.bin"
# Longer text is unlike any example. The limit also bounds the time that a block can take.
MAX_CHARS = 600
# Well under a half: to leave a jotting costs less than to file what is none.
_LEAVE_CHANCE = 0.25


class Guess(NamedTuple):
    section: Section
    chance: float


class Guesser:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    @staticmethod
    @cache
    def load() -> "Guesser":
        """Raises OSError or ValueError when the shipped weights cannot be used."""
        return Guesser(decode((files("harnessd.engines.builtin.guess") / WEIGHTS_FILE).read_bytes()))

    def section(self, text: str) -> Section | None:
        guess = self.best_guess(text)
        return guess.section if guess and guess.chance >= self.weights.threshold else None

    def best_guess(self, text: str) -> Guess | None:
        """None for what is no English or French jotting at all."""
        if len(text) > MAX_CHARS:
            return None
        tokens = tokens_of(text)
        if not has_substance(tokens) or self._is_foreign(tokens):
            return None
        features = section_features(tokens)
        if self.weights.chatter.chances(features)["leave"] >= _LEAVE_CHANCE:
            return None
        section, chance = max(self.weights.section.chances(features).items(), key=lambda pair: pair[1])
        return Guess(cast(Section, section), chance)

    def _is_foreign(self, tokens: list[Token]) -> bool:
        # The model has seen no other script, and so has no weight against one.
        letters = "".join(token.text for token in tokens if token.is_word)
        if 3 * sum(letter > "\u024f" for letter in letters) > len(letters):
            return True
        return self.weights.language.chances(language_features(tokens))["leave"] >= _LEAVE_CHANCE
