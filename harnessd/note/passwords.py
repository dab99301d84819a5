"""Secrets that have no shape of their own, told by the label that people give them in English or French."""

import re
from collections.abc import Iterator

from harnessd.note.sieve import Sieve

_LOCK = (
    r"(?:door|alarm|safe|gate|lockbox|(?:pad)?lock|locker|garage|entry|access|keypad"
    r"|alarme|porte|coffre|portail|carte|cb|cadenas|immeuble|entr[eé]e|acc[eè]s|bo[iî]te\ [aà]\ cl[eé]f?s?)"
)
_LABEL = re.compile(
    rf"""(?<![^\W_])(?:
        (?P<password> (?:pg)?pass[ -]?(?:word|phrase|code)s? | passwd | pwd? | mots?[ -]de[ -]passe | m\.?d\.?p
          | phrase\ de\ passe | phrase\ secr[eè]te | code\ (?:secret|confidentiel|wi-?fi)
          | wi-?fi\ (?:key|code|pass) | cl[eé]f?\ (?:wi-?fi|wpa2?))
      | (?P<pin> (?:code\ )?(?<!\ben\ )(?<!\bde\ )(?<!\bun\ )(?:pin|puk)(?:\ code|\ number)? | cvv | cvc | cryptogramme
          | digicode | {_LOCK}\ (?:code|combination|combo)
          | (?:code|combination|combinaison)\ (?:
            (?:for|to|of)\ (?:the|my|our)\ (?:\w{{1,12}}\ )?|(?:de\ l|d)['’]|de\ la\ |du\ )?
            {_LOCK})
      | (?P<key> (?:api|access|secret|private|licen[cs]e|encryption)[ _-]?key | (?:client[ _-])?secret | token | jeton
          | cl[eé]f?\ (?:d['’])?(?:api|secr[eè]te|priv[eé]e|acc[eè]s) | pass)
      | (?P<recovery> (?:recovery|backup|2fa|mfa|emergency)\ (?:codes?|keys?) | (?:seed|recovery)\ (?:phrase|words)
          | (?:codes?|cl[eé]f?s?|phrase)\ de\ (?:r[eé]cup[eé]ration|secours|sauvegarde))
    )(?![^\W_])""",
    re.VERBOSE | re.IGNORECASE,
)
# Every label holds one of these.
_CLUES = b"pass pw dp d.p phrase code cle cl? pin puk cv crypto comb key secret token jeton words".split()
# What may come between a label and its value: "for the router", then ":" or "is".
_ASSIGNMENT = re.compile(
    r"""(?P<about>\.?(?:[^\n:=.!?]|\.(?=\w)){0,50}?)
        (?: (?P<sign>[:=：]|->|=>|→|\s[-–—]\s)
          | (?:(?<!\w)|(?=['’]))(?:['’]s|is|are|was|est|sont|c['’]est|to|en)
            (?:\ now|\ maintenant)?(?=[\s:]) :?)
        (?!//)[*_>]{0,2}(?P<gap>\s{0,20})(?:[-*]\ |```\w{0,20}\s{1,4})?(?P<value>\S{1,300})(?P<rest>[^\n]{0,300})""",
    re.VERBOSE | re.IGNORECASE,
)
_BESIDE = re.compile(r"(?:[ \t]{1,4}[^\W\d]{1,20}){0,2}?[ \t]{1,4}(?P<value>[^\s]{0,60}\d\S{0,200})")
# A label alone on its line, and a value alone on the next.
_BELOW = re.compile(r"[*_ \t\r]{0,8}\n\s{0,20}(?P<value>\S{4,200})[ \t\r]{0,8}$", re.MULTILINE)
_QUOTED = re.compile(r"""[ \u00a0]["“«](?P<value>[^"”»\n]{4,200})["”»][ .\r]{0,8}$""", re.MULTILINE)
_REST_OF_TABLE = re.compile(
    r"[^\n]{0,300}+\n(?P<rule>[ |:]{0,8}-[ :-]{0,200}+\|[ |:\r-]*+\n)(?P<rows>(?>[^\n|]*+\|.*+\n?)*+)"
)
_ROW = re.compile(r".+")
_CELL = re.compile(r"[ \t]*+((?>[ \t]*+[^\s|])*+)[^|]*+\|?")
_CODE = re.compile(
    r"(?<![\w-])(?!\d{4}-\d\d-\d\d)(?:(?=[a-z-]{0,40}\d)[a-z0-9]{4,}+(?>-[a-z0-9]{4,}+)++|\d{4} \d{4}"
    r"|(?=[a-z]{0,40}\d)[a-z0-9]{6,}+|(?-i:[A-Z]{4,6}(?>-[A-Z]{4,6})++))",
    re.IGNORECASE,
)
_WORD_LIST = re.compile(r"[^\n:]{0,40}:\s{0,8}((?:(?:\d{1,2}[.)] ?)?[^\W\d_]{3,12}(?:[\s,]{1,4}|$)){12,24})")
_NOT_VALUES = frozenset(
    """see voir cf in dans on sur at chez ask demander same même meme the a an le la les un une my mon ma our notre
    none aucun unknown inconnu n/a tbd todo to à not pas no non yes oui ok still toujours too trop now it
    is est with avec for pour from de du des under sous inside behind somewhere there here missing wrong weak strong
    long short bad good old new gone lost set reset change changer update check find get use fine safe invalid incorrect
    correct required optional mandatory faux faible fort perdu mauvais bon obligatoire introuvable unchanged written
    kept bitwarden 1password keepass keepassxc lastpass dashlane keychain proton""".split()  # noqa: SIM905
)
_PLURALS = ("passwords", "mots de passe")
_ABOUT_SOMETHING_ELSE = re.compile(
    r"\s?(?:managers?|polic(?:y|ies)|reset|rules?|rotation|hygiene|strength|length|field"
    r"|\W?hint|protect|sharing|oubli)",
    re.IGNORECASE,
)
_KINDS = {"password": "password", "pin": "PIN or access code", "key": "key or token", "recovery": "recovery code"}


def labelled_secrets(text: str, sieve: Sieve) -> Iterator[tuple[int, int, int, str]]:
    """For each: where its label starts, where it starts and ends, and its kind."""
    table_end = found_end = 0
    for label in sieve.search(_LABEL, sieve.lowered, _CLUES):
        kind = label.lastgroup or ""
        if kind == "recovery" and label.end() < found_end:
            continue
        if label.start() >= table_end and (table := _REST_OF_TABLE.match(text, label.end())):
            table_end = table.end()
            yield from _in_columns(text, text.rfind("\n", 0, label.start()) + 1, table)
        elif span := _recovery_codes(text, label.end()) if kind == "recovery" else _labelled_value(text, label):
            found_end = span[1]
            yield label.start(), *span, _KINDS[kind]


def _in_columns(text: str, header_start: int, table: re.Match[str]) -> Iterator[tuple[int, int, int, str]]:
    """The cells under each title that is a label."""
    labels = [_LABEL.search(title) for title in text[header_start : table.start("rule")].split("|")]
    for row in _ROW.finditer(text, *table.span("rows")):
        for label, cell in zip(labels, _CELL.finditer(text, *row.span()), strict=False):
            kind = label and label.lastgroup
            if kind and cell[1] and (_is_strong_value(cell[1], kind) or (kind == "password" and _is_word(cell[1]))):
                yield header_start, *cell.span(1), _KINDS[kind]


def _labelled_value(text: str, label: re.Match[str]) -> tuple[int, int] | None:
    kind = label.lastgroup
    found = _ASSIGNMENT.match(text, label.end())
    if found and not found["value"].startswith("#" * 2):
        value = found["value"].strip(".,;()*_")
        ends_line = not found["rest"].strip(" .\r")
        if _is_strong_value(value, kind):
            return found.start("value"), found.end("rest" if kind == "password" else "value")
        if kind == "password" and not _ABOUT_SOMETHING_ELSE.match(found["about"]):
            words = (found["value"] + found["rest"]).casefold().split()
            on_its_line = found["sign"] and "\n" not in found["gap"] and found["sign"].strip() not in "-–—"
            # "Passwords: move the rest" is a heading and a sentence.
            is_sentence = label[0].casefold() in _PLURALS and not _NOT_VALUES.isdisjoint(words)
            is_phrase = len(words) > 3 and _NOT_VALUES.isdisjoint(words[1:]) and len(value) > 4
            if found["sign"] and (_is_word(value) or is_phrase) and (ends_line or on_its_line) and not is_sentence:
                return found.start("value"), found.end("rest")
            # "The password is sunflower", but not "the password is expired".
            verb = text[found.end("about") : found.start("gap")].casefold()
            is_adjective = re.search(r"(?:ed|ing|ble|ée?s?)$", value)
            if ends_line and _is_word(value) and verb not in ("to", "en") and not is_adjective:
                return found.span("value")
    if kind == "password" and (quoted := _QUOTED.match(text, label.end())):
        return quoted.span("value")
    beside = _BESIDE.match(text, label.end())
    if beside and not _ABOUT_SOMETHING_ELSE.match(text, label.end()):
        value = beside["value"].strip(".,;()")
        adjacent = not text[label.end() : beside.start("value")].strip()
        mixed = kind != "pin" and re.search(r"[^\W\d]", value)
        if (adjacent or mixed) and _is_strong_value(value, kind):
            return beside.span("value")
    below = _BELOW.match(text, label.end())
    opens_line = not text[max(0, label.start() - 20) : label.start()].rpartition("\n")[2].strip("#*_- ")
    return below.span("value") if below and opens_line and _is_strong_value(below["value"], kind) else None


def _is_word(value: str) -> bool:
    return not re.match(r"\[|http|%%|\W*$", value) and value.casefold().split()[0] not in _NOT_VALUES


def _is_strong_value(value: str, kind: str | None) -> bool:
    """Whether a value looks like a secret by itself, and not like a word, a date, a price or a link."""
    bare = value.strip("\"'`«»“”")
    if bare.casefold() in _NOT_VALUES or re.match(r"\[|http|files/|#+$|\d{4}-\d\d-\d\d$|\d\d?/\d\d?(?:/\d+)?$", bare):
        return False
    if kind == "pin":
        return re.fullmatch(r"[A-Za-z#*]{0,2}\d[\dA-Za-z#*-]{2,11}", bare) is not None and not re.search(
            r"[a-z]{2}", bare
        )
    has_digit = re.search(r"\d", bare) is not None
    if kind == "key":
        is_patterned = len(re.findall(r"[a-z][A-Z]", bare)) > 2 or re.fullmatch(r"[A-Z]{4,6}(?:-[A-Z]{4,6}){2,}", bare)
        return len(bare) >= 8 and bool(is_patterned or (has_digit and re.search(r"[A-Za-z]", bare) is not None))
    unusual = has_digit or re.search(r"[a-z][A-Z]|\w[!@#$%^&*+=_~]", bare) is not None
    is_ordinal = re.fullmatch(r"\d\d?(?:st|nd|rd|th|er|am|pm|h\d*)", bare) is not None
    return len(bare) >= 4 and not is_ordinal and (unusual or value[0] in '"`“«')


def _recovery_codes(text: str, start: int) -> tuple[int, int] | None:
    """The codes on the label's line, and on every following line that holds one."""
    if words := _WORD_LIST.match(text, start):
        common = sum(word in _NOT_VALUES or word in ("and", "that") for word in words[1].casefold().split())
        if common < 3:
            return words.span(1)
    span, position = None, start
    for number, line in enumerate(text[start : start + 2000].split("\n")):
        is_listed = _CODE.search(line, 0, 100) and "://" not in line
        if is_listed and (number == 0 or not re.search(r"[^\W\d]{3}", _CODE.sub("", line))):
            codes = list(_CODE.finditer(line))
            span = (span[0] if span else position + codes[0].start(), position + codes[-1].end())
        elif number > 0 and line.strip() and not line.startswith(("```", "~~~")):
            break
        position += len(line) + 1
    return span
