"""Reading the model-labelled examples.

A line `== theme language label` opens a group, and each later line is one example, with `\\n` for a line break.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

from harnessd.engines.builtin.guess.features import language_features, section_features
from harnessd.engines.builtin.guess.words import tokens_of

EXAMPLES = Path(__file__).parent / "examples"
# For measuring only.
HELD_OUT = Path(__file__).parent / "held-out.txt"
LANGUAGES = ("en", "fr")


class Example(NamedTuple):
    theme: str
    language: str
    # A section, or "leave".
    label: str
    text: str


def read_examples() -> list[Example]:
    return [example for path in sorted(EXAMPLES.glob("*.txt")) for example in read_file(path)]


def read_file(path: Path) -> list[Example]:
    examples = []
    for group in f"\n{path.read_text('utf-8')}".split("\n== ")[1:]:
        title, *lines = group.splitlines()
        theme, language, label = title.split()
        examples += [Example(theme, language, label, line.replace("\\n", "\n")) for line in lines if line]
    return examples


def digest_of(examples: list[Example]) -> str:
    """Covers the features too, so that a change to their code or word lists also shows."""
    digest = hashlib.sha256()
    for example in examples:
        tokens = tokens_of(example.text)
        digest.update("\0".join(example).encode())
        for features in (section_features(tokens), language_features(tokens)):
            digest.update("\0".join(sorted(features)).encode())
            digest.update(f"{sum(features.values()):.4f}".encode())
    return digest.hexdigest()
