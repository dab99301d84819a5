"""Cutting a jotting into tokens, and naming the kind of each."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from harnessd.engines.builtin.guess.vectors import Vectors
from harnessd.languages import fold


def _groups(name: str) -> list[tuple[str, str]]:
    text = Path(__file__).with_name(name).read_text("utf-8")
    _, *parts = re.split(r"(?m)^\[([\w-]+)\]$", re.sub(r"(?m)^# .*", "", text))
    return list(zip(parts[::2], parts[1::2], strict=True))


_GRAMMAR = dict(_groups("grammar.txt"))


@cache
def grammar(group: str) -> tuple[str, ...]:
    return tuple(_GRAMMAR[group].split())


_NEGATED = {word.partition("=")[0]: word.partition("=")[2] for word in grammar("negated")}
_TOKEN = re.compile(
    r"(?P<link>!?\[\[[^\[\]\n]++\]\]|(?:https?://|www\.)\S++|(?<![\w.+-])[\w.+-]++@[\w.-]++)"
    r"|(?P<code>`[^`\n]++`)"
    r"|(?P<tag>#[^\W\d][\w/-]*+)"
    r"|(?P<number>\d++(?>[.,:/h-]\d++)*+(?:st|nd|rd|th|er|am|pm|h|k)?(?![^\W\d]{4}))"
    rf"|(?P<word>(?<![^\W\d])(?:{'|'.join(grammar('elided'))})'|'(?:{'|'.join(grammar('contracted'))})\b|[^\W\d_]++)"
    r"|(?P<sign>\.{2,}|[-=]>|[^\w\s*\"«»“”'¿¡]|\n)",
    re.IGNORECASE,
)
_LIST_MARKER = re.compile(r"^[ \t]*+(?:[-*+•]|\d{1,9}[.)])[ \t]++", re.MULTILINE)
_NEGATION = re.compile(rf"\b({'|'.join(_NEGATED)})n'?t\b", re.IGNORECASE)
_GERMAN_PARTICIPLE = re.compile(rf"(?:{'|'.join(grammar('before-a-german-participle'))})?ge[a-z]{{3,}}(?:t|en)")
_MENDED_LENGTHS = range(5, 16)
_VERBS = ("verb", "errand")
_ENDINGS = [(kind, tuple(endings)) for kind, *endings in map(str.split, _GRAMMAR["endings"].strip().split("\n"))]


class Token(NamedTuple):
    # Without case or accents; for a link, a number and the like, only what it is.
    text: str
    kind: str
    is_word: bool = False


def tokens_of(text: str) -> list[Token]:
    text = _LIST_MARKER.sub("", unicodedata.normalize("NFC", text).replace("’", "'").replace("…", "..."))
    text = text.strip().removesuffix(".")
    text = _NEGATION.sub(lambda found: f"{_NEGATED.get(found[1].lower()) or found[1]} not", text)
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text):
        if found.lastgroup == "word":
            for spelling in _spellings().get(fold(found[0]), (found[0],)):
                tokens.append(_word(spelling, inside=bool(tokens) and tokens[-1].is_word))
        elif found.lastgroup == "sign":
            sign = found[0][:2]
            tokens.append(Token(sign, _kinds().get(sign, sign)))
        else:
            name = _number_shape(found[0]) if found.lastgroup == "number" else f"<{found.lastgroup}>"
            tokens.append(Token(name, "<number>" if found.lastgroup == "number" else name))
    return tokens


def is_known(word: str) -> bool:
    return not is_foreign_word(word) and (word in _kinds() or word in Vectors.load())


def is_foreign_word(word: str) -> bool:
    return _kinds().get(word) == "foreign"


def is_grammar_word(word: str) -> bool:
    return _kinds().get(word) == "itself"


def without_typos(tokens: Sequence[Token]) -> list[Token]:
    """An unknown word that is one slip of the thumb from a listed one is read as that one."""
    return [_word(meant, inside=False) if (meant := _meant(token)) else token for token in tokens]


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
    if kind in ("itself", "small"):
        return Token(word, lower if lower in _kinds() else word, True)
    if kind == "not-inflected":
        kind = "plain"
    elif kind in (None, *_VERBS) and inside and spelling.istitle():
        kind = "name"
    elif kind is None and word.endswith("s") and _kinds().get(word[:-1]) in _VERBS:
        kind = "verb-s"
    elif kind is None and _GERMAN_PARTICIPLE.fullmatch(word):
        kind = "participle"
    elif kind is None or (kind != "said" and lower.endswith(grammar("participle-endings"))):
        kind = next((name for name, endings in _ENDINGS if len(word) > 3 and lower.endswith(endings)), "plain")
    return Token(word, f"<{kind}>", True)


def _meant(token: Token) -> str | None:
    word = token.text
    if not token.is_word or token.kind == "<name>" or len(word) not in _MENDED_LENGTHS or is_known(word):
        return None
    cuts = [(word[:place], word[place:]) for place in range(1, len(word))]
    slips = chain(
        (start + end[1:2] + end[0] + end[2:] for start, end in cuts),
        (start + letter + end for start, end in cuts for letter in ascii_lowercase),
        # The last letter tells the tense, so it is taken as typed.
        (start + letter + end[1:] for start, end in cuts[:-1] for letter in ("", *ascii_lowercase)),
    )
    return next((slip for slip in slips if _kinds().get(slip, "foreign") != "foreign"), None)


def _number_shape(spelling: str) -> str:
    return re.sub(r"\d+", lambda digits: "0" * min(len(digits[0]), 4), spelling.lower())


@cache
def _kinds() -> dict[str, str]:
    return {word: kind for kind, words in reversed(_groups("kinds.txt")) for word in words.split()}


@cache
def _spellings() -> dict[str, list[str]]:
    entries = (entry.split("=") for _, group in _groups("spellings.txt") for entry in group.split(","))
    return {short.strip(): long.split() for short, long in entries}


@cache
def _cues() -> dict[str, list[tuple[tuple[str, ...], str]]]:
    by_first_word: dict[str, list[tuple[tuple[str, ...], str]]] = {}
    for group, phrases in _groups("cues.txt"):
        for phrase in phrases.split(","):
            words = tuple(token.text for token in tokens_of(phrase))
            by_first_word.setdefault(words[0], []).append((words, group))
    return by_first_word
