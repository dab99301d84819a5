"""Finding secrets, and the one place where they are masked."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from string import ascii_letters, digits
from typing import NamedTuple

from harnessd.languages import fold, languages, pattern, words
from harnessd.note.passwords import labelled_secrets, may_go_on_from_a_label
from harnessd.note.tokens import COMPOUND_END, clues, is_a, is_random
from harnessd.note.tokens import MASK as MASK

RELEASE = re.compile(r"%%[ \t]?not-secret[ \t]?%%", re.IGNORECASE)


class _ClueFinder:
    """Searches only the lines that show a clue: most text has no secret, and a pattern is slow to say so.

    Views of a text with one byte a character, where `?` stands for any that is not ASCII.
    """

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


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    # Where its label begins. Filing the label alone would leave a secret that nothing tells apart.
    label_start: int | None = None


_PASSAGE_END = re.compile(r"\n(?=[ \t\r]*+\n|[-*+#]|\d{1,9}[.)] )")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_PRIVATE_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,40}-----")
_TOKEN = re.compile(
    r"""(?<![\w-])(?:
        sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}+ | [sr]k_(?:live|test)_\w{16,}+ | whsec_\w{20,}+
      | gh[pousr]_\w{20,}+ | github_pat_\w{20,}+ | glpat-[\w-]{20,}+ | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | xox[abeoprs]-[\w-]{10,}+ | xapp-[\w-]{10,}+ | AIza[\w-]{30,}+ | ya29\.[\w-]{20,}+ | GOCSPX-[\w-]{20,}+
      | (?:hf|npm|gsk|dop_v1)_[A-Za-z0-9]{30,}+ | (?:pypi|xai|tskey)-(?=[\w-]{0,200}\d)[\w-]{30,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+ | AGE-SECRET-KEY-1\w{20,}+ | \d{8,10}:AA[\w-]{30,}+
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+ | [Bb]earer[ ](?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}+=*+
      | (?:shp(?:at|ss|ca|pa)|dckr_pat|lin_api|ntn|sbp|sntry[su]|figd|glsa|glc|r8|nfp)_(?=[\w-]{0,200}\d)[\w-]{25,}+
      | (?:gl(?:dt|rt|ptt|cbt)|pplx|xkeysib|PMAK|sq0atp|sq0csp)-(?=[\w-]{0,200}\d)[\w-]{20,}+ | hv[sb]\.[\w-]{24,}+
      | ATATT3[\w=-]{30,}+ | dapi[a-f\d]{32} | sk\.eyJ[\w.-]{20,}+ | A3-[A-Z\d]{6}-[A-Z\d-]{28,}+ | [xyz]prv\w{100,}+
      | (?<=tion:[ ]Basic[ ])[A-Za-z\d+/]{14,}+=*+ | discord(?:app)?\.com/api/webhooks/\S++
      | otpauth://\S{5,}+ | hooks\.slack\.com/services/\S++ | (?:\d{6}-){7}\d{6}
    )""",
    re.VERBOSE | re.ASCII,
)
_LOGINS = (
    re.compile(r"://[^\s/:@]{0,100}:(?!(?:pass(?:word)?|pwd?|\*+|x+)@|[\[<{]|\$[{A-Z])([^\s/]{1,200})@"),
    re.compile(r"curl [^\n]{0,200}?(?<= )(?:-u|--user) ['\"]?[^\s:]{1,100}:(?![\[<{$])(\S++)"),
    re.compile(r"mysql[^\n]{0,200}? -p(?![\[<{$])(\S{4,}+)"),
    re.compile(r"sshpass -p ?(?![\[<{$])(\S{4,}+)"),
)
# With no label: `Popcorn!77`; `ann / Popcorn77`; `Sunfl0wer77`; and a long string beside a name.
_LIKELY_PASSWORD = re.compile(r"(?<![^\s:=(])(?=[^\W_])[\w!$%&*@?#+-]{8,40}+(?=[.,;)]?(?:\s|$))")
_PAIR = re.compile(
    r"(?<![^\s:])[a-z][\w.-]{2,30}+ / ((?=\S{0,30}[A-Z])(?=\S{0,30}[a-z]{3})(?=\S{0,30}\d)[\w.-]{8,30}+)\s*$"
)
_LEET = re.compile(r"(?<![^\s:])[A-Z][a-z]{0,12}+[013][a-z]{2,12}+[A-Z\d][A-Za-z\d]{1,20}+(?=[.,;)]?(?:\s|$))")
_LONG_STRING = re.compile(r"(?<=[^\s][ :=])[A-Za-z\d_-]{24,200}+(?=[.,;)]?(?:\s|$))")
_EXPIRY = re.compile(r"[^\d\n]{1,16}(?:0[1-9]|1[0-2]) ?/ ?(?:20)?[2-4]\d\b(?!/)(?:[^\d\n]{1,8}\d{3,4}\b)?")
# A figure or a symbol on this line, or a figure on a short line under it.
_NEAR_A_VALUE = re.compile(r"[^\n\d/!#$%*@^~]*+(?:[^\n]|(?:\n[^\n\d]{0,30}+){1,4}\d)")
_PHRASE_WORDS = 12
_MAX_ROUNDS = 5
# In characters. Only a table or a list of values lies further from its label.
_LABEL_REACH = 2100
_SEARCHED_WHOLE, _LONGEST_STRETCH = 64 << 10, 256 << 10
_IBAN = re.compile(r"(?<![^\W_])[A-Z]{2}\d\d(?:[ \u00a0\u202f-]?[A-Z0-9]){11,30}", re.IGNORECASE)
_CARD = re.compile(
    r"(?<![\w/=#-])(?<!\d\.)[2-6]\d{3}(?:\d{9,15}|([ \u00a0\u202f.-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w/-])"
)


class _Stretch(NamedTuple):
    start: int
    end: int
    # Every secret that bears on it.
    found: list[Secret]


class Secrets:
    """The secrets in one text. One may span several blocks, so what stands around a passage is searched with it.

    A long text is searched only where it is asked about.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._searched: list[_Stretch] = []

    def within(self, start: int, end: int) -> list[Secret]:
        secrets, found = self._stretch(start, end).found, []
        for index in range(bisect_right(secrets, start, key=attrgetter("end")), len(secrets)):
            secret = secrets[index]
            if (secret.start if secret.label_start is None else secret.label_start) >= end:
                break
            found.append(secret)
        return [] if found and RELEASE.search(self._text, start, end) else found

    def _stretch(self, start: int, end: int) -> _Stretch:
        # Threads share a note, so the list is replaced and never changed. At worst, a stretch is searched again.
        searched = self._searched
        index = bisect_right(searched, start, key=attrgetter("start"))
        above = searched[index - 1] if index else None
        if above and end <= above.end:
            return above
        if above and start <= above.end + _LABEL_REACH:
            # It is being read through, and longer stretches spend less on their margins.
            end = max(end, start + min(4 * (above.end - above.start), _LONGEST_STRETCH))
        text = self._text
        if len(text) <= _SEARCHED_WHOLE or (first := _above_any_label(text, start)) is None:
            whole = _Stretch(0, len(text), _all_secrets(text))
            self._searched = [whole]
            return whole
        last = text.find("\n", end + _LABEL_REACH) + 1 or len(text)
        found = [
            Secret(first + at, first + stop, kind, None if label is None else first + label)
            for at, stop, kind, label in _all_secrets(text[first:last])
        ]
        stretch = _Stretch(start, end, _merged([*self._private_keys, *found]))
        self._searched = [*searched[:index], stretch, *searched[index:]]
        return stretch

    @cached_property
    def _private_keys(self) -> list[Secret]:
        return list(_private_keys(self._text))

    def masked(self, start: int, end: int) -> str:
        """One item or block."""
        pieces: list[str] = []
        position = start
        for secret in self.within(start, end):
            if secret.start < end:
                pieces += (self._text[position : max(position, secret.start)], MASK)
                position = min(end, secret.end)
        return "".join((*pieces, self._text[position:end]))


def mask(text: str) -> str:
    secrets = Secrets(text)
    return "".join(secrets.masked(start, end) for start, end in passages_of(text))


def passages_of(text: str) -> Iterator[tuple[int, int]]:
    """A release holds only for its own paragraph or list entry."""
    ends = _PASSAGE_END.finditer(text if RELEASE.search(text) else "")
    return pairwise([0, *(end.end() for end in ends), len(text)])


def _above_any_label(text: str, position: int) -> int | None:
    """Where to search from, so as to meet any label that bears on that position. None if that is too far up."""
    end = text.rfind("\n", 0, position) + 1
    while end and may_go_on_from_a_label(text, start := text.rfind("\n", 0, end - 1) + 1, end):
        if position - (end := start) > _SEARCHED_WHOLE:
            return None
    return text.rfind("\n", 0, max(0, end - _LABEL_REACH)) + 1


def _all_secrets(text: str) -> list[Secret]:
    """Masking a secret changes what stands near the next label, so the masked text is searched until it holds none."""
    found = _merged(_find(text))
    for _ in range(_MAX_ROUNDS):
        if not found:
            return found
        found, before = _merged([*found, *_still_found(text, found)]), found
        if found == before:
            return found
    return [Secret(0, len(text), found[0].kind)]


def _still_found(text: str, found: list[Secret]) -> Iterator[Secret]:
    """What the masked text holds, placed in the text itself."""
    edges = [0, *(edge for secret in found for edge in (secret.start, secret.end)), len(text)]
    kept = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    starts = [0, *accumulate(len(piece) + len(MASK) for piece in kept[:-1])]

    def place(position: int) -> int:
        index = bisect_right(starts, position) - 1
        return min(edges[2 * index] + position - starts[index], edges[2 * index + 1])

    for secret in _find(MASK.join(kept)):
        yield Secret(place(secret.start), place(secret.end), secret.kind)


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def _private_keys(text: str) -> Iterator[Secret]:
    position = 0
    while key := _PRIVATE_KEY.search(text, position):
        closing = _PRIVATE_KEY_END.search(text, key.end())
        position = closing.end() if closing else text.find("\n## ", key.end()) % (len(text) + 1)
        yield Secret(key.start(), position, "private key")


def _find(text: str) -> Iterator[Secret]:
    yield from _private_keys(text)
    finder = _ClueFinder(text)
    for token in finder.search(_TOKEN, finder.runs, [b"x" * 15]):
        yield Secret(*token.span(), "key or token")
    for login in (login for shape in _LOGINS for login in shape.finditer(text)):
        yield Secret(*login.span(1), "password")
    yield from _told_by_words(text, finder)
    yield from _told_by_looks(text, finder)
    for iban in finder.search(_IBAN, finder.shapes, [b"aa00"]):
        if length := _iban_length(iban[0]):
            yield Secret(iban.start(), iban.start() + length, "IBAN")
    for card in finder.search(_CARD, finder.shapes, [b"0000-0000", b"0" * 13]):
        if expiry := _EXPIRY.match(text, card.end()):
            yield Secret(card.start(), expiry.end(), "card number")
        elif _is_card_number(re.sub(r"\D", "", card[0])):
            yield Secret(*card.span(), "card number")


def _told_by_words(text: str, finder: _ClueFinder) -> Iterator[Secret]:
    labelled, common, compound = [], words("common"), pattern(COMPOUND_END + r"\b")
    labels, everyday = clues(everyday=False), clues(everyday=True)
    for start, end, folded in finder.word_lines():
        line = folded.split()
        is_likely = not everyday.isdisjoint(line) and _NEAR_A_VALUE.match(text, start)
        if is_likely or not labels.isdisjoint(line) or compound.search(folded):
            labelled.append((start, end))
        if len(line) >= _PHRASE_WORDS and len(common.intersection(line)) < 4 and _holds_a_wallet_phrase(line):
            yield Secret(start, start + len(text[start:end].rstrip()), "recovery code")
    for label_start, start, end, kind in labelled_secrets(text, labelled):
        yield Secret(start, end, kind, label_start)


def _names_a_heading(text: str, word: re.Match[str]) -> bool:
    """As `15#Costs` does in `[[Week 15#Costs of May]]`."""
    before = text[max(0, word.start() - 300) : word.start() + word[0].index("#")] if "#" in word[0] else ""
    return "[[" in before and not re.search(r"[\]\n]", before.rpartition("[[")[2])


def _told_by_looks(text: str, finder: _ClueFinder) -> Iterator[Secret]:
    for word in finder.search(_LIKELY_PASSWORD, finder.shapes, [b"a!", b"0!"]):
        if _is_password(word[0]) and not _names_a_heading(text, word):
            yield Secret(*word.span(), "password")
    for pair in finder.search(_PAIR, finder.plain, [b" / "]):
        yield Secret(*pair.span(1), "password")
    for word in finder.search(_LEET, finder.shapes, [b"a0aa"]):
        if len(word[0]) >= 8:
            yield Secret(*word.span(), "password")
    for string in finder.search(_LONG_STRING, finder.runs, [b"x" * 24]):
        if len(re.findall("[a-z][A-Z]", string[0])) > 3 and is_random(string[0]):
            before = fold(text[max(0, string.start() - 40) : string.start()].rpartition("\n")[2])
            if not any(is_a(word, "public") for word in re.findall("[a-z]+", before)):
                yield Secret(*string.span(), "key or token")


def _is_password(word: str) -> bool:
    if not all(re.search(needed, word) for needed in ("[A-Z]", "[a-z]{2}", r"\d", r"\w(?:[!$&*@?#]+\w|[!$#]+$)")):
        return False
    # `Ticket#4410`, `Office365!`, `Sheet1!B12` and `H&M2027` are none.
    is_known = is_a(fold(re.split("[!#]", word)[0]), "before_numbers", "public", "talk", "networks")
    return not is_known and not re.search(r"![A-Z]{1,2}\d+$|[A-Z]&[A-Z](?![a-z])", word)


def _holds_a_wallet_phrase(line: list[str]) -> bool:
    def has_run(fits: Callable[[str], bool]) -> bool:
        runs = (list(run) for is_in, run in groupby(line, fits) if is_in)
        # Drawn at random, its words hardly ever repeat.
        return any(len(run) >= _PHRASE_WORDS and len(set(run)) >= _PHRASE_WORDS - 2 for run in runs)

    # The first test spares most texts the loading of the lists.
    return has_run(lambda word: 3 <= len(word) <= 9) and has_run(_wallet_words().__contains__)


@cache
def _wallet_words() -> frozenset[str]:
    """The words of BIP 39, from which wallets draw their recovery phrases."""
    from mnemonic import Mnemonic

    names = {language.get("name", "").lower() for language in languages().values()} & {*Mnemonic.list_languages()}
    return frozenset(fold(word) for name in names for word in Mnemonic(name).wordlist)


def _iban_length(candidate: str) -> int:
    """How much of the candidate is an IBAN: the pattern may have run on into the next word."""
    for end in range(len(candidate), 14, -1):
        if candidate[end : end + 1].isalnum() or not candidate[end - 1].isalnum():
            continue
        bare = re.sub(r"[^A-Z0-9]", "", candidate[:end].upper())
        digits = "".join(str(int(char, 36)) for char in bare[4:] + bare[:4])
        if len(bare) >= 15 and int(digits) % 97 == 1:
            # One reference in a hundred passes the checksum. Each country's format is slow to load, so it is last.
            from stdnum import iban

            if iban.is_valid(bare, check_country=False):
                return end
    return 0


def _is_card_number(digits: str) -> bool:
    # One number in ten passes the checksum, so the length must also suit the issuer.
    if len(digits) not in {"3": (14, 15, 16), "4": (13, 16, 19)}.get(digits[0], (16,)):
        return False
    if digits[0] == "2" and not "2221" <= digits[:4] <= "2720":
        return False
    if len(digits) == 14 and digits[:2] not in ("30", "36", "38"):
        return False
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number - 9 if number > 9 else number for number in doubled) % 10 == 0
