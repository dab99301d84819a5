"""Linear models, and the file that holds them: compressed JSON, with weights as whole hundredths."""

import json
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harnessd.engines.builtin.guess.features import Features

FORMAT = 1
SCALE = 100


class Linear(NamedTuple):
    labels: Sequence[str]
    bias: Sequence[int]
    # For each feature, one weight per label.
    rows: Mapping[str, Sequence[int]]

    def chances(self, features: Features) -> dict[str, float]:
        found = [(row, value) for name, value in features.items() if (row := self.rows.get(name))]
        scores = [bias + sum(row[label] * value for row, value in found) for label, bias in enumerate(self.bias)]
        odds = [math.exp((score - max(scores)) / SCALE) for score in scores]
        return {label: share / sum(odds) for label, share in zip(self.labels, odds, strict=True)}


class Weights(NamedTuple):
    # Of the examples and their features.
    digest: str
    # The least chance at which a section is trusted.
    threshold: float
    section: Linear
    # Each of these two tells "keep" from "leave".
    language: Linear
    chatter: Linear


def encode(weights: Weights) -> bytes:
    return zlib.compress(json.dumps([FORMAT, *weights], sort_keys=True, separators=(",", ":")).encode(), 9)


def decode(data: bytes) -> Weights:
    """Raises ValueError for a damaged file, or one of another format."""
    try:
        version, *fields = json.loads(zlib.decompress(data))
        if version != FORMAT:
            raise ValueError(f"the weights have format {version}, not {FORMAT}")
        digest, threshold, *models = fields
        return Weights(digest, threshold, *(Linear(*model) for model in models))
    except (zlib.error, TypeError) as error:
        raise ValueError("the weights are damaged") from error
