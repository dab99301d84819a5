"""A file's bytes as text. Unicode is recognised for sure; any other encoding would be a guess, so it is refused."""

import json
import re

_CONTROL = re.compile("[\x00-\x06]")


class NotTextError(ValueError):
    """Its message goes on from a file's name."""


def decode_text(data: bytes, encoding: str | None = None, errors: str = "strict") -> str:
    """`errors="replace"` is for looking through a file, and never for text that is kept."""
    try:
        text = data.decode(encoding or json.detect_encoding(data), errors)
    except UnicodeError:
        raise NotTextError(f"is not {encoding or 'UTF-8'} text. If it is text, save it as UTF-8 first.") from None
    if "\x1b$" in text and not encoding:
        raise NotTextError("is not UTF-8 text, but ISO 2022. Save it as UTF-8 first.")
    if text.startswith("%PDF") or "\0" in text or (b"\0" in data and _CONTROL.search(text)):
        raise NotTextError("is not text. A document belongs in the theme's files/.")
    return text
