"""Finding secrets, and the one place where they are masked."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

MASK = "[secret]"
RELEASE = re.compile(r"%%[ \t]?not-secret[ \t]?%%", re.IGNORECASE)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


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
      | otpauth://\S++ | hooks\.slack\.com/services/\S++ | (?:\d{6}-){7}\d{6}
    )""",
    re.VERBOSE | re.ASCII,
)
_IN_URL = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@")
_LABEL = re.compile(
    r"""(?<![^\W_])(?:
        (?P<password> pass[ -]?(?:word|phrase|code)s? | passwd | pwd? | mots?[ -]de[ -]passe | mdp | phrase\ de\ passe
          | phrase\ secr[eè]te | code\ (?:secret|confidentiel|wi-?fi)
          | wi-?fi\ (?:key|code|pass) | cl[eé]f?\ (?:wi-?fi|wpa2?))
      | (?P<pin> (?:code\ )?(?:pin|puk)(?:\ code|\ number)? | cvv | cvc | cryptogramme | digicode
          | (?:door|alarm|safe|gate|lockbox)\ code | code\ d(?:e\ l'|e\ la\ |u\ )(?:alarme|porte|coffre|portail|carte))
      | (?P<key> (?:api|access|secret|private|licen[cs]e|encryption)[ _-]?key | (?:client[ _-])?secret | token | jeton
          | cl[eé]f?\ (?:d['’])?(?:api|secr[eè]te|priv[eé]e|acc[eè]s) | pass)
      | (?P<recovery> (?:recovery|backup|2fa|mfa|emergency)\ (?:codes?|keys?) | (?:seed|recovery)\ (?:phrase|words)
          | (?:codes?|cl[eé]f?s?|phrase)\ de\ (?:r[eé]cup[eé]ration|secours|sauvegarde))
    )(?![^\W_])""",
    re.VERBOSE | re.IGNORECASE,
)
# What may come between a label and its value: "for the router", then ":" or "is".
_ASSIGNMENT = re.compile(
    r"""(?P<about>[^\n:=.!?]{0,50}?)
        (?: (?P<sign>[:=：]|->|=>|→|\s[-–—]\s)
          | (?<!\w)(?:is|are|was|est|sont|c['’]est|to|en)(?:\ now|\ maintenant)?(?=[\s:]) :?)
        (?!//)[*_>]{0,2}(?P<gap>\s{0,20})(?:[-*]\ |```\w{0,20}\s{1,4})?(?P<value>\S{1,300})(?P<rest>[^\n]{0,300})""",
    re.VERBOSE | re.IGNORECASE,
)
_BESIDE = re.compile(r"(?:[ \t]{1,4}[^\W\d]{1,20}){0,2}?[ \t]{1,4}(?P<value>[^\s]{0,60}\d\S{0,200})")
_CODE = re.compile(
    r"(?<![\w-])(?!\d{4}-\d\d-\d\d)(?:(?=[a-z-]{0,40}\d)[a-z0-9]{4,}+(?:-[a-z0-9]{4,}+)++|\d{4} \d{4}"
    r"|(?=[a-z]{0,40}\d)[a-z0-9]{6,}+|(?-i:[A-Z]{4,6}(?:-[A-Z]{4,6})++))",
    re.IGNORECASE,
)
_WORD_LIST = re.compile(r"[^\n:]{0,40}:\s{0,8}((?:(?:\d{1,2}[.)] ?)?[^\W\d_]{3,12}(?:[\s,]{1,4}|$)){12,24})")
_IBAN = re.compile(r"(?<![^\W_])[A-Z]{2}\d\d(?:[ \u00a0-]?[A-Z0-9]){11,30}", re.IGNORECASE)
_CARD = re.compile(
    r"(?<![\w/=.#-])[2-6]\d{3}(?:\d{9,15}|([ \u00a0.-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w/-])"
)
_NOT_VALUES = frozenset(
    """see voir cf in dans on sur at chez ask demander same même meme the a an le la les un une my mon ma our notre
    none aucun unknown inconnu n/a tbd todo to à not pas no non yes oui ok still toujours too trop now it
    is est with avec for pour from de du des under sous inside behind somewhere there here missing wrong weak strong
    long short bad good old new gone lost set reset change changer update check find get use fine safe invalid incorrect
    correct required optional mandatory faux faible fort perdu mauvais bon obligatoire introuvable unchanged written
    kept bitwarden 1password keepass keepassxc lastpass dashlane keychain proton""".split()  # noqa: SIM905
)
_ABOUT_SOMETHING_ELSE = re.compile(
    r"\s?(?:managers?|polic(?:y|ies)|reset|rules?|rotation|hygiene|strength|length|field|protect|sharing|oubli)",
    re.IGNORECASE,
)
_KINDS = {"password": "password", "pin": "PIN or access code", "key": "key or token", "recovery": "recovery code"}


class Secrets:
    """The secrets in one text. Searching the whole finds those that span several blocks."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found: list[Secret] = []
        for secret in sorted(_find(text)):
            if self._found and secret.start <= self._found[-1].end:
                self._found[-1] = self._found[-1]._replace(end=max(secret.end, self._found[-1].end))
            else:
                self._found.append(secret)
        self._ends = [secret.end for secret in self._found]

    def within(self, start: int, end: int) -> list[Secret]:
        found = []
        for index in range(bisect_right(self._ends, start), len(self._found)):
            if self._found[index].start >= end:
                break
            found.append(self._found[index])
        return [] if found and RELEASE.search(self._text, start, end) else found

    def masked(self, start: int, end: int) -> str:
        pieces: list[str] = []
        position = start
        for secret in self.within(start, end):
            pieces += (self._text[position : max(position, secret.start)], MASK)
            position = min(end, secret.end)
        return "".join((*pieces, self._text[position:end]))


def mask(text: str) -> str:
    return Secrets(text).masked(0, len(text))


def _find(text: str) -> Iterator[Secret]:
    position = 0
    while key := _PRIVATE_KEY.search(text, position):
        closing = _PRIVATE_KEY_END.search(text, key.end())
        position = closing.end() if closing else text.find("\n## ", key.end()) % (len(text) + 1)
        yield Secret(key.start(), position, "private key")
    for token in _TOKEN.finditer(text):
        yield Secret(*token.span(), "key or token")
    for login in _IN_URL.finditer(text):
        yield Secret(*login.span(1), "password")
    for label in _LABEL.finditer(text):
        if span := _recovery_codes(text, label.end()) if label["recovery"] else _labelled_value(text, label):
            yield Secret(*span, _KINDS[label.lastgroup or ""])
    for iban in _IBAN.finditer(text):
        if length := _iban_length(iban[0]):
            yield Secret(iban.start(), iban.start() + length, "IBAN")
    for card in _CARD.finditer(text):
        if _is_card_number(re.sub(r"\D", "", card[0])):
            yield Secret(*card.span(), "card number")


def _labelled_value(text: str, label: re.Match[str]) -> tuple[int, int] | None:
    kind = label.lastgroup
    found = _ASSIGNMENT.match(text, label.end())
    if found and not found["value"].startswith("#" * 2):
        value = found["value"].strip(".,;()*_")
        ends_line = not found["rest"].strip(" .\r")
        if _is_strong_value(value, kind):
            return found.start("value"), found.end("rest" if kind == "password" else "value")
        is_word = bool(value) and value.casefold() not in _NOT_VALUES and not re.match(r"\[|http|%%|\W*$", value)
        if kind == "password" and is_word and not _ABOUT_SOMETHING_ELSE.match(found["about"]):
            below = "\n" in found["gap"]
            if found["sign"] and (ends_line or (not below and found["sign"].strip() not in "-–—")):
                return found.start("value"), found.end("rest")
            # "The password is sunflower", but not "the password is expired".
            verb = text[found.end("about") : found.start("gap")].casefold()
            if ends_line and verb not in ("to", "en") and not re.search(r"(?:ed|ing|ble|ée?s?)$", value):
                return found.span("value")
    beside = _BESIDE.match(text, label.end())
    if beside and not _ABOUT_SOMETHING_ELSE.match(text, label.end()):
        value = beside["value"].strip(".,;()")
        adjacent = not text[label.end() : beside.start("value")].strip()
        mixed = kind != "pin" and re.search(r"[^\W\d]", value)
        if (adjacent or mixed) and _is_strong_value(value, kind):
            return beside.span("value")
    return None


def _is_strong_value(value: str, kind: str | None) -> bool:
    """Whether a value looks like a secret by itself, and not like a word, a date, a price or a link."""
    bare = value.strip("\"'`«»“”")
    if bare.casefold() in _NOT_VALUES or re.match(r"\[|http|files/|#+$|\d{4}-\d\d-\d\d$|\d\d?/\d\d?(?:/\d+)?$", bare):
        return False
    if kind == "pin":
        return re.fullmatch(r"[A-Za-z#*]{0,2}\d[\dA-Za-z#*]{2,11}", bare) is not None and not re.search(
            r"[a-z]{2}", bare
        )
    has_digit = re.search(r"\d", bare) is not None
    if kind == "key":
        mixed_case = len(re.findall(r"[a-z][A-Z]", bare)) > 2
        return len(bare) >= 8 and (mixed_case or (has_digit and re.search(r"[A-Za-z]", bare) is not None))
    unusual = has_digit or re.search(r"[a-z][A-Z]|\w[!@#$%^&*+=_~]", bare) is not None
    is_ordinal = re.fullmatch(r"\d\d?(?:st|nd|rd|th|er|am|pm|h\d*)", bare) is not None
    return len(bare) >= 4 and not is_ordinal and (unusual or value[0] in '"`“')


def _recovery_codes(text: str, start: int) -> tuple[int, int] | None:
    """The codes on the label's line, and on every following line that holds one."""
    if words := _WORD_LIST.match(text, start):
        common = sum(word in _NOT_VALUES or word in ("and", "that") for word in words[1].casefold().split())
        if common < 3:
            return words.span(1)
    span, position = None, start
    for number, line in enumerate(text[start : start + 2000].split("\n")):
        codes = list(_CODE.finditer(line))
        only_codes = not re.search(r"[^\W\d]{3}", _CODE.sub("", line))
        if codes and (number == 0 or only_codes) and "://" not in line:
            span = (span[0] if span else position + codes[0].start(), position + codes[-1].end())
        elif number > 0 and line.strip() and not line.startswith(("```", "~~~")):
            break
        position += len(line) + 1
    return span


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
