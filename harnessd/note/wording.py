"""Line endings, and when two lines are the same words."""

import unicodedata


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def usual_newline(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def lines_of(text: str) -> list[str]:
    """Each line without its ending, its indent, or the `>` that quoting it into a note adds."""
    return [line.lstrip("> \t\ufeff").strip() for line in unicodedata.normalize("NFC", with_lf(text)).split("\n")]
