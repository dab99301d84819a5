"""A line as tokens, each with what its looks say: a label, a word of grammar, a code, a likely password."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from harnessd.languages import fold, meanings, pattern, words

MASK = "[secret]"
# How much a token looks like a password: `4821` or `blueBadger`; `hunter2`; `Tr0ub4dor&3`.
WEAK, MIXED, STRONG = 1, 2, 3
GRAMMAR = ("articles", "prepositions", "is", "becomes", "joins")
CODE = re.compile(r"[#*]?[A-Za-z]{0,2}\d[\dA-Za-z#*-]{0,23}")
COMPOUND_END = "(?:<secrets.always_ends>|<secrets.may_end>)"
SIGNS = frozenset({":", "：", "=", "->", "=>", "→", "-", "–", "—", "<-", "←"})

_TOKEN = re.compile(
    r"""\[secret\] | [A-Za-z\d+/]{60,}+ | [-=]> | <- | [:=：→←/|]
      | (?i:[cdjlns]|qu)['’](?=[^\W\d]) | ['’]s\b
      | (?>://[^\s=]*+ | (?<=\d)[:/](?=\d) | \w++ | (?!['’]s\b|\[secret\]|->)[^\s:=：→←/|])++""",
    re.VERBOSE,
)
_UP_TO_SPACE = re.compile(r"(?>[^\s|\[]++|\[(?!secret\]))*+")
_PIECE = re.compile(r"[^\W\d_]+|\d+")
_WRAPPING = ".,;()*_`\"'«»“”„‘’{}"
_PUNCTUATION = _WRAPPING + "!?¿¡"
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}\.[a-z]{2,10}")
_NO_VALUE = re.compile(
    r"""[\[<{~/]|%%|https?:|www\.|\$[{(A-Z_]+[})]?$|[A-Z]+(?:_[A-Z]+)+$|[\w.]+[(\[]|\W*$|[#@][^\W\d][^\s\d]*$
      |[\w./-]+\.(?:[a-z]{2,4})(?:/|$)|[a-z.-]*/[a-z\d.-]+/  # a file, a site or a path
      |\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?(?:[/.]\d{2,4})?$|\d\d?[:h]\d\d|\d+(?:\.\d+){2,}  # a date, a time, an address
      |\d+x\d+(?:x\d+)?[a-z]{0,2}$|[$€£]\d[\d.,/]*[kKM]?$|[\d.,]+[$€£%+]$""",
    re.VERBOSE,
)
_LINK = re.compile(r"://|\.[a-z]{2,4}/")


class Token(NamedTuple):
    start: int
    # A value may hold any sign, so it runs to the next space.
    end: int
    raw: str
    # Folded, and without the punctuation around it.
    word: str
    # What it would be as a value; empty if it can be none.
    value: str
    strength: int

    def is_figures(self) -> bool:
        return CODE.fullmatch(self.value) is not None and (self.value.isdigit() or self.strength == WEAK)

    def is_spelt_figure(self) -> bool:
        return len(meanings("numbers.words").get(self.word, "")) == 1 and not is_a(self.word, "articles")

    def is_participle(self) -> bool:
        return pattern("<secrets.participles>$").search(self.raw.lower().strip(_PUNCTUATION)) is not None

    def is_talk(self) -> bool:
        return is_a(self.word, "talk") and not is_a(self.word, *GRAMMAR)

    def is_word(self) -> bool:
        """Whether it could be a password of one word: "sunflower", but not "expired"."""
        value = self.value.rstrip("!")
        if len(value) < 4 or not value.replace("-", "").isalpha() or is_a(self.word, *GRAMMAR, "dates.weekdays"):
            return False
        return not (self.raw.endswith("?") or self.is_participle())

    def is_network(self) -> bool:
        return bool(self.value) and pattern(r"<secrets.networks>(?:[-_]|!box|\d\w?$)").match(self.word) is not None


class Label(NamedTuple):
    kind: str
    # Its first token, and the token after its last.
    first: int
    after: int


def tokens_of(text: str, start: int, end: int) -> list[Token]:
    tokens, stop, talk = [], 0, words("secrets.talk")
    for found in _TOKEN.finditer(text, start, end):
        raw, position = found[0], found.start()
        word = fold(raw).strip(_PUNCTUATION)
        if position >= stop:
            stop = max(found.end(), _UP_TO_SPACE.match(text, position, end).end())  # type: ignore[union-attr]
        is_none = raw in SIGNS or word in talk or raw.startswith("{{")
        value = "" if is_none else text[position : min(stop, position + 80)].strip(_WRAPPING)
        if not value.isalpha():
            value = "" if _NO_VALUE.match(value) or is_email(raw) else unicodedata.normalize("NFC", value)
        tokens.append(Token(position, stop, raw, word, value, _strength(value)))
    return tokens


def is_email(raw: str) -> bool:
    return "@" in raw and _EMAIL.fullmatch(raw.strip(_WRAPPING + "<>")) is not None


def is_a(word: str, *classes: str) -> bool:
    return word in _words_of(classes)


@cache
def _words_of(classes: tuple[str, ...]) -> frozenset[str]:
    return frozenset().union(*(words(name if "." in name else f"secrets.{name}") for name in classes))


def _strength(value: str) -> int:
    if len(value) < 4 or (value.isalpha() and value[1:].islower()):
        return 0
    letters, digits = sum(map(str.isalpha, value)), sum(map(str.isdigit, value))
    quantity = re.fullmatch(r"[\d.,-]+([^\W\d]+)", value)
    if quantity and is_a(fold(quantity[1]), "units", "dates.day_endings", "times.hour"):
        return 0
    if len(value) >= 6 and letters >= 2:
        has_symbol = re.search(r"[!#$%&*+?@^~]" if digits else r"\w[!#$%*@^~]+\w|^!\w", value)
        has_lower, is_scattered = value != value.upper(), re.search(r"[^\W\d]\d+[^\W\d]+\d+[^\W\d]", value)
        if has_symbol or (has_lower and is_scattered):
            return STRONG
        if is_scattered or (digits and has_lower and letters >= 3):
            return MIXED
    return WEAK if digits or re.search(r"[a-z][A-Z]|\w[&+=_]\w", value) else 0


def is_random(value: str) -> bool:
    """Whether it switches between figures, capitals and small letters more often than a name does."""
    if len(value) < 12:
        return False
    runs = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", value)
    return 3.6 * len(runs) > sum(map(len, runs)) and len(re.findall(r"\d+", value)) > 1


def labels_in(tokens: list[Token]) -> Iterator[Label]:
    """The longest label at each place. One may lie inside a token, as in `DB_PASSWORD` or `WLAN-Passwort`."""
    pieces: list[str] = []
    owners: list[int] = []
    for index, token in enumerate(tokens):
        word = token.word
        if word.isalpha():
            found: Sequence[str] = _parts_of(word)
        elif is_email(token.raw):
            yield Label("email", index, index + 1)
            continue
        else:
            if _LINK.search(word):
                # In a link, only the name of a parameter is a label.
                is_parameter = index + 1 < len(tokens) and tokens[index + 1].raw == "="
                word = re.split("[?&#/]", word)[-1] if is_parameter else ""
            is_noise = token.raw == MASK or len(word) > 60 or is_random(token.raw)
            found = ["" if is_noise else part for piece in _PIECE.findall(word) for part in _parts_of(piece)]
        pieces += found
        owners += [index] * len(found)
    position, labels = 0, _labels()
    while position < len(pieces):
        length = 1
        for phrase, kind in labels.get(pieces[position], ()):
            if pieces[position : position + len(phrase)] == phrase:
                length = len(phrase)
                if kind != "none":
                    yield Label(kind, owners[position], owners[position + length - 1] + 1)
                break
        position += length


def _parts_of(word: str) -> tuple[str, ...]:
    """`Haustürcode` is two words, and `lapin` is one."""
    if word.endswith(_compound_ends()) and word not in _labels():
        for end in _compound_ends():
            head = word.removesuffix(end)
            if head != word and (is_a(end, "always_ends") or head in _labels() or is_a(head, "public")):
                return head, end
            if head != word and head.removesuffix("s") in _labels():
                return head[:-1], end
    return (word,)


@cache
def _compound_ends() -> tuple[str, ...]:
    return tuple(sorted(_words_of(("always_ends", "may_end"))))


@cache
def clues(*, everyday: bool) -> frozenset[str]:
    """The longest word of each label. An everyday one, such as "door", tells no secret on its own."""
    kinds = {"lock", "door", "opens", "account", "maybe_key"}
    phrases = (
        phrase
        for found in _labels().values()
        for phrase, kind in found
        if (kind in kinds) == everyday and kind not in ("none", "device")
    )
    return frozenset({"@", *(max(phrase, key=lambda piece: (piece.isalpha(), len(piece))) for phrase in phrases)})


@cache
def _labels() -> dict[str, list[tuple[list[str], str]]]:
    """By their first word, the longest first."""
    phrases = [(_PIECE.findall(label), kind) for label, kind in meanings("secrets.labels").items()]
    labels: dict[str, list[tuple[list[str], str]]] = {}
    for phrase, kind in sorted(phrases, key=lambda found: -len(found[0])):
        labels.setdefault(phrase[0], []).append((phrase, kind))
    return labels
