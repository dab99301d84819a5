"""The weights, and the two models whose scores are added: a linear one, and a small network that sees word order."""

import struct
import zlib
from collections.abc import Sequence
from operator import mul

import msgspec

from harnessd.engines.builtin.guess.features import Reading, Word, slot_of
from harnessd.note.model import SECTIONS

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

_LANE_BITS = 32
_LANE_ZERO = 2 ** (_LANE_BITS - 1)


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
    def __init__(self, weights: Weights) -> None:
        self._bias, self._summary, self._output = weights.bias, weights.summary, weights.output
        self._features = memoryview(weights.features).cast("b")
        self._traits = memoryview(weights.traits).cast("b")
        # A row of weights is packed side by side in one long integer, which Python multiplies many times faster
        # than a list. That spares the daemon a numerical library.
        self._filters = [_packed(row) for row in weights.filters]
        self._filter_bias = weights.filter_bias

    def scores(self, reading: Reading) -> list[float]:
        """One for each label, on a logarithmic scale."""
        starts = [slot_of(name, FEATURE_SLOTS) * len(LABELS) for name in reading.features]
        summary, responses = reading.summary(), self._responses(reading.words)
        return [
            self._bias[label]
            + _dot([self._features[start + label] for start in starts], [*reading.features.values()]) / FEATURE_SCALE
            + _dot(self._summary[label], summary)
            + _dot(self._output[label], responses) / FILTER_SCALE
            for label in range(len(LABELS))
        ]

    def _responses(self, words: Sequence[Word]) -> list[int]:
        """The strongest response of each filter, anywhere in the jotting."""
        count = len(self._filter_bias)
        edge = [0] * (WINDOW * count)
        rows = [
            edge,
            *(_unpacked(sum(map(mul, self._numbers(word), self._filters)), len(edge)) for word in words),
            edge,
        ]
        strongest = [0] * count
        for start in range(len(words)):
            parts = (rows[start + place][place * count : (place + 1) * count] for place in range(WINDOW))
            strongest = list(map(max, strongest, map(sum, zip(self._filter_bias, *parts, strict=True))))
        return strongest

    def _numbers(self, word: Word) -> list[int]:
        starts = (slot_of(trait, TRAIT_SLOTS) * TRAIT_SIZE for trait in word.traits)
        return [
            *word.vector,
            *map(sum, zip(*(self._traits[start : start + TRAIT_SIZE] for start in starts), strict=True)),
        ]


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


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    return float(sum(map(mul, one, other)))


def _packed(numbers: Sequence[int]) -> int:
    lanes = struct.pack(f"<{len(numbers)}I", *(number + _LANE_ZERO for number in numbers))
    return int.from_bytes(lanes, "little") - _zeros(len(numbers))


def _unpacked(packed: int, count: int) -> Sequence[int]:
    # Adding the zeros stops lanes borrowing from each other, and flipping them back leaves signed numbers.
    lanes = (packed + _zeros(count)) ^ _zeros(count)
    return struct.unpack(f"<{count}i", lanes.to_bytes(count * _LANE_BITS // 8, "little"))


def _zeros(count: int) -> int:
    return int.from_bytes(struct.pack("<I", _LANE_ZERO) * count, "little")
