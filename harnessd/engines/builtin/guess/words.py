"""Cutting a jotting into tokens, and naming the kind of each."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from harnessd.note.titles import fold

_TOKEN = re.compile(
    r"(?P<link>!?\[\[[^\[\]\n]++\]\]|(?:https?://|www\.)\S++|(?<![\w.+-])[\w.+-]++@[\w.-]++)"
    r"|(?P<code>`[^`\n]++`)"
    r"|(?P<tag>#[^\W\d][\w/-]*+)"
    r"|(?P<number>\d++(?>[.,:/h-]\d++)*+(?:st|nd|rd|th|er|am|pm|h|k)?(?![^\W\d]{4}))"
    r"|(?P<word>(?<![^\W\d])(?:[cdjlmnst]|qu|jusqu|aujourd)'|'(?:s|d|ll|ve|re|m)\b|[^\W\d_]++)"
    r"|(?P<sign>\.{2,}|[-=]>|[^\w\s*\"«»“”']|\n)",
    re.IGNORECASE,
)
_LIST_MARKER = re.compile(r"^[ \t]*+(?:[-*+•]|\d{1,9}[.)])[ \t]++", re.MULTILINE)
_NEGATION = re.compile(r"\b(is|are|was|were|has|have|had|do|does|did|would|could|should|must|wo|ca)n'?t\b", re.I)
_STEMS = {"wo": "will", "ca": "can"}
_VERBS = ("verb", "errand")
# The longest come first. Accents are kept here, as they mark a French participle.
_ENDINGS = (
    ("conditional", ("rait", "raient", "rais", "rions")),
    ("imperfect", ("ait", "aient")),
    ("future", ("era", "eront", "erai", "ira", "dra")),
    ("participle", ("é", "ée", "és", "ées")),
    ("infinitive", ("er", "ir", "dre", "ttre", "uire", "faire", "crire", "lire", "ivre")),
    ("noun", ("tion", "tions", "ment", "ments", "ness", "ity", "age", "eur", "ure", "ance", "ence")),
    ("ing", ("ing",)),
    ("ed", ("ed",)),
    ("ly", ("ly",)),
    ("ent", ("ent",)),
    ("s", ("s",)),
)


class Token(NamedTuple):
    # Without case or accents; for a link, a number and the like, only what it is.
    text: str
    kind: str
    is_word: bool = False


def tokens_of(text: str) -> list[Token]:
    text = _LIST_MARKER.sub("", unicodedata.normalize("NFC", text).replace("’", "'").replace("…", "...")).strip()
    text = _NEGATION.sub(lambda found: f"{_STEMS.get(found[1].lower(), found[1])} not", text)
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text):
        if found.lastgroup == "word":
            tokens.append(_word(found[0], inside=bool(tokens) and tokens[-1].is_word))
        elif found.lastgroup == "sign":
            sign = found[0][:2]
            tokens.append(Token(sign, _kinds().get(sign, sign)))
        else:
            name = _number_shape(found[0]) if found.lastgroup == "number" else f"<{found.lastgroup}>"
            tokens.append(Token(name, "<number>" if found.lastgroup == "number" else name))
    return tokens


def is_listed(word: str) -> bool:
    return _kinds().get(word, "foreign") != "foreign"


def is_foreign_word(word: str) -> bool:
    return _kinds().get(word) == "foreign"


def is_grammar_word(word: str) -> bool:
    return _kinds().get(word) == "itself"


def has_substance(tokens: Sequence[Token]) -> bool:
    """Whether there are two tokens or more, and a word that is neither grammar nor filler."""
    telling = [token for token in tokens if token.kind.startswith("<") and token.kind != "<filler>"]
    return len({token.text for token in tokens}) > 1 and any(token.is_word for token in telling)


def cues_in(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """The position and group of each known turn of phrase."""
    texts = tuple(token.text for token in tokens)
    for position, text in enumerate(texts):
        for phrase, group in _cues().get(text, ()):
            if texts[position : position + len(phrase)] == phrase:
                yield position, group


def _word(spelling: str, *, inside: bool) -> Token:
    lower, word = spelling.lower(), fold(spelling)
    kind = _kinds().get(lower) or _kinds().get(word)
    if kind == "itself":
        return Token(word, lower if lower in _kinds() else word, True)
    if kind == "not-inflected":
        kind = "plain"
    elif kind in (None, *_VERBS) and inside and spelling.istitle():
        kind = "name"
    elif kind is None and word.endswith("s") and _kinds().get(word[:-1]) in _VERBS:
        kind = "verb-s"
    elif kind is None or (kind != "said" and lower.endswith(("é", "ée"))):
        kind = next((name for name, endings in _ENDINGS if len(word) > 3 and lower.endswith(endings)), "plain")
    return Token(word, f"<{kind}>", True)


def _number_shape(spelling: str) -> str:
    return re.sub(r"\d+", lambda digits: "0" * min(len(digits[0]), 4), spelling.lower())


@cache
def _kinds() -> dict[str, str]:
    return {word: kind for kind, words in reversed(_groups("kinds.txt")) for word in words.split()}


@cache
def _cues() -> dict[str, list[tuple[tuple[str, ...], str]]]:
    by_first_word: dict[str, list[tuple[tuple[str, ...], str]]] = {}
    for group, phrases in _groups("cues.txt"):
        for phrase in phrases.split(","):
            words = tuple(token.text for token in tokens_of(phrase))
            by_first_word.setdefault(words[0], []).append((words, group))
    return by_first_word


def _groups(name: str) -> list[tuple[str, str]]:
    text = (files("harnessd.engines.builtin.guess") / name).read_text("utf-8")
    _comment, *parts = re.split(r"(?m)^\[([\w-]+)\]$", text)
    return list(zip(parts[::2], parts[1::2], strict=True))
