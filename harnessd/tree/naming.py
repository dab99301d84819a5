"""The names that harnessd gives: a theme's, and a file's when its own is taken."""

import re
from collections.abc import Iterator
from itertools import count

from harnessd.note.names import name_words
from harnessd.tree.layout import FILES_FOLDER

_MAX_NAME_CHARS = 80
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def short_name(words: str) -> str:
    """Lower case, hyphens and no accents: a name that every shell and sync client takes."""
    name = "-".join(name_words(words))[:_MAX_NAME_CHARS].strip("-")
    return f"{name}-notes" if _WINDOWS_DEVICES.fullmatch(name) or name == FILES_FOLDER else name


def numbered(stem: str, suffix: str = "", gap: str = "-") -> Iterator[str]:
    """`plan.pdf`, `plan-2.pdf`, `plan-3.pdf` and so on."""
    yield stem + suffix
    yield from (f"{stem}{gap}{number}{suffix}" for number in count(2))
