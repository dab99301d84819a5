"""All the values of a text, and which of them another text lacks."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property, partial

from harnessd.languages import fold, pattern
from harnessd.plan.values import dates, idioms, numbers
from harnessd.plan.values.literals import GAP, letters, squeezed, take_literals
from harnessd.plan.values.value import Atom, Kind, Value, value

_LIST_NUMBER = re.compile(r"^[ \t>]*+(\d{1,3})[.)] ", re.MULTILINE)
# A booking or part number: capitals and figures together, as in AB-1234 or XK42Q.
_REFERENCE = re.compile(
    r"(?<![\w-])(?=[A-Z-]{0,20}\d)(?=[\d-]{0,20}[A-Z][A-Z\d-]{0,20}?[A-Z\d])[A-Z\d]++(?>-[A-Z\d]++)*+(?!\w)"
)
_QUANTITY = re.compile(r"\d+(?:-\d+)?[A-Z]{1,4}|[A-Z]\d{1,2}|\d+H\d\d|(?:EUR|USD|GBP|CHF)\d+|CO2")
# A footnote's mark, a block's id and a unit's power are no quantities.
_NOT_A_NUMBER = re.compile(r"\[\^[^\]\s]{1,50}\]|(?<=\s)\^[\w-]{1,50}$|(?<=m)[23]\b|(?<=\bco)2\b", re.MULTILINE)


class Values:
    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text)
        self.all, rest = take_literals(self.text)
        self.prose = rest
        for found in _REFERENCE.finditer(rest):
            if len(found[0]) >= 4 and not _QUANTITY.fullmatch(found[0]):
                self.all.append(value("reference", found[0], {("letters", letters(found[0]))}))
        self.all += _quantities(rest)

    @cached_property
    def offers(self) -> frozenset[Atom]:
        # A number may move in or out of code or a link's name without being new.
        inside = _quantities(self.text) if GAP in self.prose else []
        quoted = take_literals(self.text.replace("`", " "))[0] if "`" in self.text else []
        # A list's numbers need not be kept, but are not invented either.
        counted = {numbers.number(int(mark)) for mark in _LIST_NUMBER.findall(self.text)}
        return frozenset(counted).union(*(found.offers for found in (*self.all, *inside, *quoted)))

    @cached_property
    def squeezed(self) -> str:
        return squeezed(self.text)

    @cached_property
    def letters(self) -> str:
        return letters(self.text)

    def of(self, kinds: Collection[Kind]) -> list[Value]:
        return [found for found in self.all if found.kind in kinds and found.readings]

    def has_money(self) -> bool:
        return bool(self.of(["number"])) and any(atom[0] == "currency" for atom in self.offers)


def missing(values: Iterable[Value], texts: Sequence[Values], days: Iterable[str] = ()) -> list[Value]:
    """The values found in none of the texts, nor among the ISO dates."""
    offers = set[Atom]().union(*(text.offers for text in texts))
    for day in set(days):
        known = date.fromisoformat(day)
        offers |= dates.day_atoms(known.year, known.month, known.day)

    def has(atom: Atom) -> bool:
        if atom in offers:
            return True
        if atom[0] == "text":
            return any(str(atom[1]) in text.squeezed for text in texts)
        return atom[0] == "letters" and any(str(atom[1]) in text.letters for text in texts)

    absent = (found for found in values if not any(all(map(has, reading)) for reading in found.readings))
    return list({found.spelling: found for found in absent}.values())


def _quantities(text: str) -> list[Value]:
    text = re.sub(r"[^\S\n]+", " ", fold(re.sub("[²³]", "", text).replace("½", " 0.5 ")))
    text = _NOT_A_NUMBER.sub(GAP, _LIST_NUMBER.sub("", idioms.without_enumerators(text)))
    text = idioms.in_figures(text)
    found = list(numbers.currencies(text))

    def take(read: dates.Reader, match: re.Match[str]) -> str:
        if (taken := read(match)) is None:
            return match[0]
        found.append(taken)
        return GAP

    if pattern(r"\d|<dates.days>").search(text):
        for shape, read in (*dates.READERS, *idioms.READERS):
            text = shape.sub(partial(take, read), text)
    return [*found, *dates.named_days(text), *numbers.numbers(text)]
