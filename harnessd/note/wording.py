"""When two lines are the same words."""

import unicodedata


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> list[str]:
    """Each line without its ending, its indent, or the `>` that quoting it into a note adds."""
    return [line.lstrip("> \t\ufeff").strip() for line in unicodedata.normalize("NFC", with_lf(text)).split("\n")]
