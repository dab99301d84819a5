"""Reading the model-labelled examples.

A line `== theme language label` opens a group, and each later line is one example, with `\\n` for a line break.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from harnessd.engines.builtin.guess import words
from harnessd.engines.builtin.guess.guesser import reading_of

EXAMPLES = Path(__file__).parent / "examples"
PATTERNS = Path(__file__).parent / "patterns"
# For choosing the threshold and the settings.
DEVELOPMENT = Path(__file__).parent / "development.txt"
# For measuring only.
HELD_OUT = Path(__file__).parent / "held-out"
LANGUAGES = ("en", "fr", "de", "es")
_WORD_LISTS = ("cues.txt", "kinds.txt", "spellings.txt")


class Example(NamedTuple):
    theme: str
    language: str
    # A section, or "leave".
    label: str
    text: str


def read_examples() -> list[Example]:
    return [example for path in sorted(EXAMPLES.glob("*.txt")) for example in read_file(path)]


def read_file(path: Path) -> list[Example]:
    if path.suffix == ".jsonl":
        rows = (json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip())
        return [Example("", row["lang"], row["section"], row["text"]) for row in rows]
    examples = []
    for group in f"\n{path.read_text('utf-8')}".split("\n== ")[1:]:
        title, *lines = group.splitlines()
        theme, language, label = title.split()
        examples += [Example(theme, language, label, line.replace("\\n", "\n")) for line in lines if line]
    return examples


def digest() -> str:
    """Covers what is seen of some examples too, so that a change to the features or the vectors also shows."""
    lists = Path(words.__file__).parent
    paths = [*sorted(EXAMPLES.glob("*.txt")), *sorted(PATTERNS.glob("*.txt"))]
    texts = [path.read_text("utf-8") for path in [*paths, *(lists / name for name in _WORD_LISTS)]]
    for example in read_examples()[::10]:
        if reading := reading_of(example.text):
            texts += [*sorted(f"{name} {value:.3f}" for name, value in reading.features.items()), repr(reading.words)]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()
