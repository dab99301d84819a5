"""The form of a theme's name."""

import re
import unicodedata

from harnessd.tree.layout import FILES_FOLDER

_MAX_NAME_CHARS = 80
_LATIN_ACCENTS = re.compile("(?<=[ -~])[\u0300-\u036f]+")
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def short_name(words: str) -> str:
    """Lower case, hyphens and no accents: a name that every shell and sync client takes."""
    # In other scripts than Latin, a mark makes another letter.
    letters = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", words).casefold()))
    kept = (
        char if char.isalnum() or (unicodedata.category(char)[0] == "M" and char < "\u2000") else " "
        for char in letters
    )
    name = "-".join("".join(kept).split())[:_MAX_NAME_CHARS].strip("-")
    return f"{name}-notes" if _WINDOWS_DEVICES.fullmatch(name) or name == FILES_FOLDER else name
