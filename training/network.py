"""Fitting the network: filters over a window of words, the strongest response of each, and a score for each label."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from harnessd.engines.builtin.guess.features import Word, slot_of
from harnessd.engines.builtin.guess.guesser import LABELS, TRAIT_SIZE, TRAIT_SLOTS, WINDOW
from harnessd.engines.builtin.guess.vectors import DIMENSIONS

Array = NDArray[Any]

# The stored vectors are multiplied by this, which brings them to the size of the traits.
VECTOR_SCALE = 0.12
_FILTERS = 192
_EPOCHS = 10
_BATCH = 64
_RATE = 0.004
_DECAY = 0.05
_DROPOUT = 0.25
_SMOOTHING = 0.02
_TRAITS_PER_WORD = 8
_LEAST_SEEN = 6


class Network(NamedTuple):
    traits: Array
    filters: Array
    filter_bias: Array
    output: Array
    bias: Array


def fit_network(lines: Sequence[Sequence[Word]], labels: Array, shares: Array, seed: int) -> Network:
    """Each epoch takes a line with the chance given by its share."""
    random = np.random.default_rng(seed)
    seen = Counter(slot_of(trait, TRAIT_SLOTS) for line in lines for word in line for trait in word.traits)
    # Row 0 stands for no trait, and for those too rare to learn.
    rows = {slot: row for row, slot in enumerate((slot for slot in seen if seen[slot] >= _LEAST_SEEN), 1)}
    vectors = [np.array([word.vector for word in line], np.int8) for line in lines]
    traits = [np.array([_rows_of(word, rows) for word in line]) for line in lines]

    filters, output = (DIMENSIONS + TRAIT_SIZE, WINDOW * _FILTERS), (_FILTERS, len(LABELS))
    shapes = (len(rows) + 1, TRAIT_SIZE), filters, (_FILTERS,), output, (len(LABELS),)
    network = Network(*(random.normal(0, 0.04, shape).astype(np.float32) for shape in shapes))
    means, squares = ([np.zeros_like(part) for part in network] for _ in range(2))
    batches = [batch for _ in range(_EPOCHS) for batch in _batches(lines, shares, random)]
    for step, batch in enumerate(batches, 1):
        inputs = np.array([vectors[line] for line in batch]), np.array([traits[line] for line in batch])
        gradients = _gradients(network, *inputs, labels[batch], random)
        rate = _RATE * min(step / 200, 1 - step / len(batches))
        for part, gradient, mean, square in zip(network, gradients, means, squares, strict=True):
            # Adam, with weight decay.
            mean += 0.1 * (gradient - mean)
            square += 0.002 * (gradient**2 - square)
            part -= rate * (mean / (np.sqrt(square / (1 - 0.998**step)) + 1e-6) + _DECAY * part)

    table = np.zeros((TRAIT_SLOTS, TRAIT_SIZE))
    table[list(rows)] = network.traits[1:]
    return network._replace(traits=table)


def _rows_of(word: Word, rows: dict[int, int]) -> list[int]:
    found = [rows.get(slot_of(trait, TRAIT_SLOTS), 0) for trait in word.traits]
    return (found + [0] * _TRAITS_PER_WORD)[:_TRAITS_PER_WORD]


def _batches(lines: Sequence[Sequence[Word]], shares: Array, random: np.random.Generator) -> Iterator[list[int]]:
    """The lines of a batch are of one length."""
    by_length = defaultdict(list)
    for line in random.permutation(np.flatnonzero(random.random(len(lines)) < shares)):
        by_length[len(lines[line])].append(line)
    batches = [same[start : start + _BATCH] for same in by_length.values() for start in range(0, len(same), _BATCH)]
    return (batches[number] for number in random.permutation(len(batches)))


def _gradients(network: Network, vectors: Array, traits: Array, labels: Array, random: np.random.Generator) -> Network:
    def kept(*shape: int) -> Array:
        return (random.random(shape, np.float32) >= _DROPOUT) / np.float32(1 - _DROPOUT)

    count, length, _ = vectors.shape
    trait_mask = kept(*traits.shape) * (traits > 0)
    summed = (network.traits[traits] * trait_mask[..., None]).sum(2)
    input_mask = kept(count, length, DIMENSIONS + TRAIT_SIZE)
    inputs = np.concatenate([vectors * np.float32(VECTOR_SCALE), summed], axis=2) * input_mask
    inputs = inputs.reshape(count * length, -1)
    places = np.pad((inputs @ network.filters).reshape(count, length, WINDOW, -1), ((0, 0), (1, 1), (0, 0), (0, 0)))
    responses = network.filter_bias + sum(places[:, place : place + length, place] for place in range(WINDOW))
    strongest = responses.max(1)
    hidden_mask = kept(*strongest.shape) * (strongest > 0)
    hidden = strongest * hidden_mask
    targets = np.eye(len(LABELS), dtype=np.float32)[labels] * (1 - _SMOOTHING) + _SMOOTHING / len(LABELS)

    to_scores = (softmax(hidden @ network.output + network.bias, axis=1) - targets) / _BATCH
    to_strongest = to_scores @ network.output.T * hidden_mask
    to_places = np.zeros_like(places)
    to_responses = (responses == strongest[:, None]) * to_strongest[:, None]
    for place in range(WINDOW):
        to_places[:, place : place + length, place] = to_responses
    to_products = to_places[:, 1:-1].reshape(count * length, -1)
    to_summed = ((to_products @ network.filters.T).reshape(input_mask.shape) * input_mask)[..., DIMENSIONS:]
    to_traits = np.zeros_like(network.traits)
    used = np.nonzero(trait_mask)
    np.add.at(to_traits, traits[used], to_summed[used[:2]] * trait_mask[used][:, None])
    return Network(to_traits, inputs.T @ to_products, to_strongest.sum(0), hidden.T @ to_scores, to_scores.sum(0))
