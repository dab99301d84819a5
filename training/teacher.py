"""Draws the word vectors from a multilingual sentence encoder. `make weights` runs it, with the libraries it needs.

The encoder reads each common word alone. Its first, middle and last layers are kept, since the first knows a word's
form and the last its meaning, and they are reduced to their principal components.
"""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from sentencepiece import SentencePieceProcessor
from wordfreq import get_frequency_dict, top_n_list

from harnessd.engines.builtin.guess import vectors
from harnessd.languages import fold
from training.corpus import LANGUAGES

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WORDS_PER_LANGUAGE = 22_000
_LAYERS = 12
_HEADS = 12
_BATCH = 128
# The encoder's ids are those of its tokenizer plus one, but for these.
_START, _END, _UNKNOWN = 0, 2, 3
# How many steps of a stored number make one standard deviation.
_STEPS = 2.8

Floats = NDArray[np.float32]


def main() -> None:
    spellings = _common_words()
    pieces = SentencePieceProcessor(model_file=hf_hub_download(ENCODER, "sentencepiece.bpe.model", revision=REVISION))
    tensors = load_file(hf_hub_download(ENCODER, "model.safetensors", revision=REVISION))
    by_length = defaultdict(list)
    for word, spelling in spellings.items():
        ids = [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces.encode(spelling)), _END]
        by_length[len(ids)].append((word, ids))
    batches = [same[start : start + _BATCH] for same in by_length.values() for start in range(0, len(same), _BATCH)]
    layers = np.concatenate([_encode(tensors, [ids for _, ids in batch]) for batch in batches])
    words = [word for batch in batches for word, _ in batch]
    data = vectors.encode_vectors(dict(zip(words, _reduced(layers), strict=True)))
    Path(vectors.__file__).with_name(vectors.VECTORS_FILE).write_bytes(data)
    print(f"{len(words)} words, {len(data)} bytes written")


def _common_words() -> dict[str, str]:
    """Each word without its accents, and the commonest way to spell it."""
    ranked = sorted(
        (get_frequency_dict(language)[spelling], spelling)
        for language in LANGUAGES
        for spelling in top_n_list(language, WORDS_PER_LANGUAGE)
    )
    return {fold(spelling): spelling for _, spelling in ranked if re.fullmatch("[a-z]+", fold(spelling))}


def _encode(tensors: dict[str, Floats], ids: list[list[int]]) -> Floats:
    """A plain BERT, in NumPy so that rebuilding the weights needs no PyTorch. The texts are all of one length."""
    count, length = len(ids), len(ids[0])

    def dense(name: str, values: Floats) -> Floats:
        return values @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def normed(name: str, values: Floats) -> Floats:
        values = (values - values.mean(-1, keepdims=True)) / values.std(-1, keepdims=True)
        return np.asarray(values * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"])

    word, position, kind = (
        tensors[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    states = [normed("embeddings", word[ids] + position[:length] + kind[0]).reshape(count * length, -1)]
    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        query, key, value = (
            dense(f"{layer}.attention.self.{name}", states[-1]).reshape(count, length, _HEADS, -1).swapaxes(1, 2)
            for name in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5, axis=-1)
        mixed = (attention @ value).swapaxes(1, 2).reshape(count * length, -1)
        state = normed(f"{layer}.attention.output", states[-1] + dense(f"{layer}.attention.output.dense", mixed))
        wide = dense(f"{layer}.intermediate.dense", state)
        wide *= (1 + erf(wide / 2**0.5)) / 2
        states.append(normed(f"{layer}.output", state + dense(f"{layer}.output.dense", wide)))
    first, middle, last = (state.reshape(count, length, -1) for state in states[:: _LAYERS // 2])
    return np.stack([first[:, 1:-1].mean(1), middle[:, 1:-1].mean(1), last.mean(1)], axis=1)


def _reduced(layers: Floats) -> list[list[int]]:
    centred = layers - layers.mean(0)
    joined = (centred / np.linalg.norm(centred, axis=2, keepdims=True)).reshape(len(layers), -1)
    _, axes = np.linalg.eigh(joined.T @ joined)
    components = joined @ axes[:, ::-1][:, : vectors.DIMENSIONS]
    steps = np.rint(components / components.std(0) * _STEPS).clip(-vectors.LARGEST, vectors.LARGEST)
    return [[int(step) for step in row] for row in steps]


if __name__ == "__main__":
    main()
