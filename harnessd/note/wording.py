"""When two lines are the same words."""

import unicodedata


def lines_of(text: str) -> list[str]:
    """Each line without its ending, its indent, or the `>` that quoting it into a note adds."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return [line.lstrip("> \t\ufeff").strip() for line in unicodedata.normalize("NFC", text).split("\n")]
