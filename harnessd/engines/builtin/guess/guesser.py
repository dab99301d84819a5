"""The section of one jotting, when the model is sure of it."""

import math
import struct
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import mul
from pathlib import Path

import msgspec

from harnessd.engines.builtin.guess.features import Reading, Word, read, slot_of
from harnessd.engines.builtin.guess.vectors import Vectors, dot
from harnessd.engines.builtin.guess.words import has_substance, tokens_of
from harnessd.note.model import SECTIONS, Section

FORMAT = 2
# Chatter and other languages are to be left.
LABELS = (*SECTIONS, "leave")
FEATURE_SLOTS = 2**17
TRAIT_SLOTS = 2**15
TRAIT_SIZE = 32
# The network looks at this many words at a time.
WINDOW = 3
# Weights are whole numbers. These say how many of them make one.
FEATURE_SCALE = 32
FILTER_SCALE = 2**14

_WORDS_KEPT = 256
_LANE_BITS = 32
_LANE_ZERO = 2 ** (_LANE_BITS - 1)
WEIGHTS_FILE = "weights.bin"
# Longer text is unlike any example. The limit also bounds the time that a block can take.
MAX_CHARS = 600


class Weights(msgspec.Struct, frozen=True):
    format: int
    # Of all that they were trained on.
    digest: str
    # The least chance at which a section is trusted.
    threshold: float
    bias: list[float]
    # For each slot, a signed byte for each label.
    features: bytes
    # For each label, a weight for each number of a reading's summary.
    summary: list[list[float]]
    # For each slot, TRAIT_SIZE signed bytes.
    traits: bytes
    # For each number that describes a word, a weight for each place in the window and each filter.
    filters: list[list[int]]
    filter_bias: list[int]
    # For each label, a weight for each filter.
    output: list[list[float]]


class Model:
    """Adds the scores of two models: a linear one, and a small network that sees word order."""

    def __init__(self, weights: Weights) -> None:
        self._bias, self._summary, self._output = weights.bias, weights.summary, weights.output
        self._features = memoryview(weights.features).cast("b")
        self._traits = memoryview(weights.traits).cast("b")
        # A row of weights is packed side by side in one long integer, which Python multiplies many times faster
        # than a list. That spares the daemon a numerical library.
        self._filter_count = count = len(weights.filter_bias)
        self._filters = [
            [_packed(row[place * count : (place + 1) * count]) for row in weights.filters] for place in range(WINDOW)
        ]
        self._filter_bias = _packed(weights.filter_bias)
        self._row = lru_cache(_WORDS_KEPT)(self._packed_row)

    def scores(self, reading: Reading) -> list[float]:
        """One for each label, on a logarithmic scale."""
        slots = [slot_of(name, FEATURE_SLOTS) for name in reading.features]
        values = [*reading.features.values()]
        summary, responses = reading.summary(), self._responses(reading.words)
        return [
            self._bias[label]
            + dot(map(self._features[label :: len(LABELS)].__getitem__, slots), values) / FEATURE_SCALE
            + dot(self._summary[label], summary)
            + dot(self._output[label], responses) / FILTER_SCALE
            for label in range(len(LABELS))
        ]

    def _responses(self, words: Sequence[Word]) -> list[int]:
        """The strongest response of each filter, anywhere in the jotting."""
        edge = [0] * WINDOW
        rows = [edge, *(self._row(tuple(word.vector), tuple(word.traits)) for word in words), edge]
        sums = (sum(rows[start + place][place] for place in range(WINDOW)) for start in range(len(words)))
        responses = (_unpacked(total + self._filter_bias, self._filter_count) for total in sums)
        return list(map(max, [0] * self._filter_count, *responses))

    def _packed_row(self, vector: Sequence[int], traits: Sequence[str]) -> list[int]:
        """What a word adds to each filter, from each place in the window."""
        starts = (slot_of(trait, TRAIT_SLOTS) * TRAIT_SIZE for trait in traits)
        columns = zip(*(self._traits[start : start + TRAIT_SIZE] for start in starts), strict=True)
        numbers = [*vector, *map(sum, columns)]
        return [sum(map(mul, numbers, filters)) for filters in self._filters]


def encode(weights: Weights) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(weights), 9)


def decode(data: bytes) -> Weights:
    """Raises ValueError for a damaged file, or one of another format."""
    try:
        weights = msgspec.msgpack.decode(zlib.decompress(data), type=Weights)
    except (zlib.error, msgspec.DecodeError) as error:
        raise ValueError("the weights are damaged") from error
    if weights.format != FORMAT:
        raise ValueError(f"the weights have format {weights.format}, not {FORMAT}")
    return weights


def _packed(numbers: Sequence[int]) -> int:
    lanes = struct.pack(f"<{len(numbers)}I", *(number + _LANE_ZERO for number in numbers))
    return int.from_bytes(lanes, "little") - _zeros(len(numbers))


def _unpacked(packed: int, count: int) -> Sequence[int]:
    # Adding the zeros stops lanes borrowing from each other, and flipping them back leaves signed numbers.
    lanes = (packed + _zeros(count)) ^ _zeros(count)
    return struct.unpack(f"<{count}i", lanes.to_bytes(count * _LANE_BITS // 8, "little"))


@cache
def _zeros(count: int) -> int:
    return int.from_bytes(struct.pack("<I", _LANE_ZERO) * count, "little")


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
