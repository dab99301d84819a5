"""Searching only the lines that show a clue: most text has no secret, and a pattern is slow to say so."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from string import ascii_letters, digits


class Sieve:
    """Views of a text with one byte a character, where `?` stands for any that is not ASCII."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.plain = text.replace("?", "!").encode("ascii", "replace")
        # `a` for a letter, `0` for a figure, `!` for a symbol that passwords often have, `-` for the rest.
        self.shapes = self.plain.translate(_SHAPES)
        # `x` for all but white space.
        self.runs = self.plain.translate(_RUNS)

    def search(self, pattern: re.Pattern[str], view: bytes, clues: Iterable[bytes]) -> Iterator[re.Match[str]]:
        """The pattern must match within a line, and never without one of the clues."""
        lines = set()
        for clue in clues:
            end = 0
            while (found := view.find(clue, end)) >= 0:
                end = view.find(b"\n", found) + 1 or len(view)
                lines.add((view.rfind(b"\n", 0, found) + 1, end))
        for start, end in sorted(lines):
            yield from pattern.finditer(self._text, start, end)

    def word_lines(self) -> Iterator[tuple[int, int, str]]:
        """Each line's span, and its folded words with spaces between. An `@` counts as a word."""
        plain = self._text.casefold()
        if not plain.isascii():
            plain = _SYMBOL.sub(" ", _ACCENTS.sub("", unicodedata.normalize("NFKD", plain)))
        plain = plain.encode().translate(_LETTERS).decode().replace("@", " @ ")
        start = 0
        for line, folded in zip(self._text.split("\n"), plain.split("\n"), strict=True):
            if line:
                yield start, start + len(line), folded
            start += len(line) + 1


def _table(kinds: dict[str, str], rest: str) -> bytes:
    return "".join(next((kinds[chars] for chars in kinds if chr(code) in chars), rest) for code in range(256)).encode()


_ACCENTS = re.compile("[\u0300-\u036f]")
_SYMBOL = re.compile(r"[^\x00-\x7f\w]")
_LETTERS = bytes(code if code > 127 or chr(code) in f"{ascii_letters}@\n" else 32 for code in range(256))
_SHAPES = _table({"\n": "\n", ascii_letters: "a", digits: "0", "!#$&*@": "!"}, "-")
_RUNS = _table({"\n": "\n", " \t\r": " "}, "x")
