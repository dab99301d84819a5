"""Noticing that a text was translated. Only a plain change counts: short jottings say little."""

import re

from harnessd.languages import fold, languages, pattern, words

_NON_LATIN = "another script"


def language_of(text: str) -> str | None:
    """The code of the language, such as `fr`, where it is plain."""
    found = _words(text)
    letters = "".join(found)
    if sum(char > "\u036f" for char in letters) * 2 > len(letters):
        return _NON_LATIN
    scores = sorted((sum(word in words("common", code) for word in found), code) for code in languages())
    (second, _), (best, language) = scores[-2:]
    return language if best >= 2 and best > second else None


def is_translation(source: str, result: str) -> bool:
    before, after = language_of(source), language_of(result)
    if before is None or after is None or before == after:
        return False
    kept = {word for word in _words(source) if len(word) > 1}
    return 2 * len(kept & set(_words(result))) < len(kept)


def stems(text: str) -> set[str]:
    """The beginnings of its longer words, to tell whether two texts are about the same thing."""
    return {word[:5] for word in _words(text) if len(word) > 3}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", pattern("<markers.method>").sub("", fold(text)))
