"""Jottings made from patterns, so that each turn of phrase is seen with many verbs and nouns.

In `patterns/<language>.txt`, a line `[name]` opens a list of choices, parted by `|` or by line breaks. In a choice,
`{name}` stands for one of that list, and `{name?}` for one or none. Each section has a list of its name.
"""

import random
import re

from harnessd.note.model import SECTIONS
from training.corpus import LANGUAGES, PATTERNS, Example

_SLOT = re.compile(r"\{([\w-]+)(\??)\}")


def made_examples(each: int, seed: int) -> list[Example]:
    """Up to that many for each language and section. Their grammar is often off, as it is on a phone."""
    chance = random.Random(seed)
    examples = []
    for language in LANGUAGES:
        _, *parts = re.split(r"(?m)^\[([\w-]+)\]$", (PATTERNS / f"{language}.txt").read_text("utf-8"))
        lists = {name: re.split(r" \| |\n", body.strip()) for name, body in zip(parts[::2], parts[1::2], strict=True)}
        for section in SECTIONS:
            texts = (" ".join(_filled(f"{{{section}}}", lists, chance).split()) for _ in range(each))
            examples += [Example("patterns", language, section, text) for text in dict.fromkeys(texts)]
    return examples


def _filled(pattern: str, lists: dict[str, list[str]], chance: random.Random) -> str:
    def fill(slot: re.Match[str]) -> str:
        return "" if slot[2] and chance.random() < 0.5 else _filled(chance.choice(lists[slot[1]]), lists, chance)

    return _SLOT.sub(fill, pattern)
