"""A file's bytes as text: Unicode is recognised for sure. Any other encoding would be a guess, so it is refused."""

import json


class NotTextError(ValueError):
    """Its message goes on from a file's name."""


def encoding_of(data: bytes) -> str:
    found = json.detect_encoding(data)
    # It names a byte order when it has guessed one from a single NUL. Latin text has one in every character.
    is_a_guess = found.endswith(("-be", "-le")) and data[:2000].count(0) < 0.4 * len(data[:2000])
    return "utf-8" if is_a_guess else found


def decode_text(data: bytes, encoding: str | None = None, errors: str = "strict") -> str:
    """`errors="replace"` is for looking through a file, and never for text that is kept."""
    not_text = NotTextError(f"is not {encoding or 'UTF-8'} text. If it is text, save it as UTF-8 first.")
    try:
        text = data.decode(encoding or encoding_of(data), errors)
    except UnicodeError:
        raise not_text from None
    # These pass for UTF-8, though they are a document or ISO 2022.
    if text.startswith("%PDF") or "\0" in text or "\x1b$" in text:
        raise not_text
    return text
