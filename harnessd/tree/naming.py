"""The form of a theme's name."""

import re

from harnessd.note.names import name_words
from harnessd.tree.layout import FILES_FOLDER

_MAX_NAME_CHARS = 80
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def short_name(words: str) -> str:
    """Lower case, hyphens and no accents: a name that every shell and sync client takes."""
    name = "-".join(name_words(words))[:_MAX_NAME_CHARS].strip("-")
    return f"{name}-notes" if _WINDOWS_DEVICES.fullmatch(name) or name == FILES_FOLDER else name
