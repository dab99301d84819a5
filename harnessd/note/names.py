"""A theme's name as people say it, and as the method writes it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from harnessd.note.titles import name_key

_LATIN_ACCENTS = re.compile("(?<=[ -~])[\u0300-\u036f]+")


def name_words(name: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    # In other scripts than Latin, a mark makes another letter.
    letters = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold()))
    kept = (
        char if char.isalnum() or (unicodedata.category(char)[0] == "M" and char < "\u2000") else " "
        for char in letters
    )
    return "".join(kept).split()


@lru_cache(maxsize=4096)
def spoken_key(name: str) -> str:
    """The same for `Job Search`, `job-search` and `JobSearch`, or for `Santé` and `sante`."""
    return "".join(name_words(name)) or name_key(name)


def names_meant(said: str, names: Iterable[str]) -> list[str]:
    """The name itself, whatever its case; or else those that are said the same way."""
    alike = [name for name in names if spoken_key(name) == spoken_key(said)]
    return [name for name in alike if name_key(name) == name_key(said)] or alike
