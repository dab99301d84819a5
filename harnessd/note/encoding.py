"""A file's bytes as text: UTF-8, or what a byte-order mark says. Anything else would be a guess, so it is refused."""

import json


class NotTextError(ValueError):
    """Its message goes on from a file's name."""


def encoding_of(data: bytes) -> str:
    found = json.detect_encoding(data)
    # It names a byte order only when it has guessed one.
    return "utf-8" if found.endswith(("-be", "-le")) else found


def decode_text(data: bytes, encoding: str | None = None, errors: str = "strict") -> str:
    """`errors="replace"` is for looking through a file, and never for text that is kept."""
    not_text = NotTextError(f"is not {encoding or 'UTF-8'} text. If it is text, save it as UTF-8 first.")
    try:
        text = data.decode(encoding or encoding_of(data), errors)
    except UnicodeError:
        raise not_text from None
    # These pass for UTF-8, though they are a document, UTF-16 with no mark, or ISO 2022.
    if text.startswith("%PDF") or "\0" in text or "\x1b$" in text:
        raise not_text
    return text
