"""Finding secrets, and the one place where they are masked."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from harnessd.note.passwords import labelled_secrets
from harnessd.note.sieve import Sieve

MASK = "[secret]"
RELEASE = re.compile(r"%%[ \t]?not-secret[ \t]?%%", re.IGNORECASE)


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
      | otpauth://\S{5,}+ | hooks\.slack\.com/services/\S++ | (?:\d{6}-){7}\d{6}
    )""",
    re.VERBOSE | re.ASCII,
)
_IN_URL = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@")
_IBAN = re.compile(r"(?<![^\W_])[A-Z]{2}\d\d(?:[ \u00a0\u202f-]?[A-Z0-9]){11,30}", re.IGNORECASE)
_CARD = re.compile(
    r"(?<![\w/=#-])(?<!\d\.)[2-6]\d{3}(?:\d{9,15}|([ \u00a0\u202f.-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w/-])"
)


class Secrets:
    """The secrets in one text. Searching the whole finds those that span several blocks."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found: list[Secret] = []
        for secret in sorted(_find(text), key=lambda secret: secret.start):
            if self._found and secret.start <= self._found[-1].end:
                self._found[-1] = self._found[-1]._replace(end=max(secret.end, self._found[-1].end))
            else:
                self._found.append(secret)
        self._ends = [secret.end for secret in self._found]

    def within(self, start: int, end: int) -> list[Secret]:
        found = []
        for index in range(bisect_right(self._ends, start), len(self._found)):
            secret = self._found[index]
            if (secret.start if secret.label_start is None else secret.label_start) >= end:
                break
            found.append(secret)
        return [] if found and RELEASE.search(self._text, start, end) else found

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


def _find(text: str) -> Iterator[Secret]:
    position = 0
    while key := _PRIVATE_KEY.search(text, position):
        closing = _PRIVATE_KEY_END.search(text, key.end())
        position = closing.end() if closing else text.find("\n## ", key.end()) % (len(text) + 1)
        yield Secret(key.start(), position, "private key")
    sieve = Sieve(text)
    for token in sieve.search(_TOKEN, sieve.runs, [b"x" * 15]):
        yield Secret(*token.span(), "key or token")
    for login in _IN_URL.finditer(text):
        yield Secret(*login.span(1), "password")
    for label_start, start, end, kind in labelled_secrets(text, sieve):
        yield Secret(start, end, kind, label_start)
    for iban in sieve.search(_IBAN, sieve.shapes, [b"aa00"]):
        if length := _iban_length(iban[0]):
            yield Secret(iban.start(), iban.start() + length, "IBAN")
    for card in sieve.search(_CARD, sieve.shapes, [b"0000-0000", b"0" * 13]):
        if _is_card_number(re.sub(r"\D", "", card[0])):
            yield Secret(*card.span(), "card number")


def _iban_length(candidate: str) -> int:
    """How much of the candidate is an IBAN: the pattern may have run on into the next word."""
    for end in range(len(candidate), 14, -1):
        if candidate[end : end + 1].isalnum() or not candidate[end - 1].isalnum():
            continue
        bare = re.sub(r"[^A-Z0-9]", "", candidate[:end].upper())
        digits = "".join(str(int(char, 36)) for char in bare[4:] + bare[:4])
        is_hash = re.fullmatch(r"[a-f0-9]+", candidate[:end]) and bare[:2] not in ("DE", "BE", "EE")
        if len(bare) >= 15 and sum(map(str.isdigit, bare)) >= 10 and not is_hash and int(digits) % 97 == 1:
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
