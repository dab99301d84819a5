"""Numbers and currencies, in figures or in words. Texts arrive folded."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest

from harnessd.languages import any_of, expand, meanings, words
from harnessd.plan.values.value import Atom, Value, value

_AMOUNTS = {word: int(amount) for word, amount in meanings("numbers.words").items()}
_SCALES = {word: int(scale) for word, scale in meanings("numbers.scales").items()}
_LOOSE = {word: Decimal(amount) for word, amount in meanings("numbers.loose").items()}
_DOUBTFUL = words("numbers.doubtful")
_CURRENCY = re.compile(
    r"(?:(?<![a-z])|(?<=\d[km])|(?![a-z]))(?:"
    + "|".join(
        expand(f"(?P<{code}_{certainty}><currencies.{certainty}.{code}>)")
        for certainty in ("sure", "doubtful")
        for code in sorted(set(meanings(f"currencies.{certainty}").values()))
    )
    + r")(?:(?![a-z])|(?<![a-z]))"
)
_WEIGHT_OR_MONEY = re.compile(expand(r"(?<=[\dk]) ?(?:(?P<pounds><currencies.weight_or_money>)|<currencies.weight>)\b"))
PHONE = re.compile(r"(?<![\d,.])(?:\+\d{1,3}[ .-]?|0)\d(?:[ .-]?\d){7,11}(?!\d)")
_FIGURES = re.compile(
    r"(?P<digits>\d{1,3}(?>[ ']\d{3})++(?!\d)(?:[.,]\d++)?|\d++(?>[.,]\d++)*+|(?<![\w.])\.\d++)"
    rf"(?: ?(?P<scale>{expand('<numbers.scales>')})(?:(?![a-z\d])|(?=eur)))?"
)
_RANGE = re.compile(expand(r" ?(?:[-–]|<numbers.to>) ?[$€£]?"))
_NUMBER_WORD = any_of(
    words("numbers.words") | words("numbers.scales") - words("numbers.abbreviations") - words("numbers.after_a_number")
)
SPELT = expand(r"<numbers.words>(?:[ -](?:<numbers.after_tens>[ -])?<numbers.words>){0,3}")
_WORDS = re.compile(
    expand(rf"\b{_NUMBER_WORD}\b(?:[ -](?:<numbers.and>[ -])?(?:{_NUMBER_WORD}|<numbers.after_a_number>)\b){{0,12}}")
)
_MAX_DIGITS = 40


def number(amount: Decimal | int) -> Atom:
    return ("number", Decimal(amount))


def bare(amount: Decimal | int) -> Atom:
    """Offered by a plain number only, which may then stand for an hour: "at 3" for "3pm"."""
    return ("bare", Decimal(amount))


def phone_number(found: re.Match[str]) -> Value:
    digits = re.sub(r"\D", "", found[0])
    # The last nine digits are the same with or without the country code.
    return value("number", found[0], {("phone", digits[-9:])})


def currencies(text: str) -> Iterator[Value]:
    for found in _CURRENCY.finditer(text):
        code, _, certainty = (found.lastgroup or "").partition("_")
        atoms: set[Atom] = {("currency", code)}
        yield value("currency", found[0], atoms) if certainty == "sure" else value("currency", found[0], also=atoms)
    for found in _WEIGHT_OR_MONEY.finditer(text):
        weight: set[Atom] = {("unit", "lb")}
        yield (
            value("currency", found[0], weight, {("currency", "GBP")})
            if found["pounds"]
            else value("currency", "", also=weight)
        )


def numbers(text: str) -> Iterator[Value]:
    figures = list(_FIGURES.finditer(text))
    for found, following in zip_longest(figures, figures[1:]):
        # In "10-12k" the scale serves both ends.
        in_range = following is not None and _RANGE.fullmatch(text, found.end(), following.start())
        yield _from_figures(found, following["scale"] if following and in_range else None)
    for found in _WORDS.finditer(_FIGURES.sub(" ", text)):
        yield from (_spelt(said, amount) for said, amount in _amounts_in_words(found[0]))
    for word in _LOOSE.keys() & set(re.findall(r"[a-z]+", text)):
        amount = _LOOSE[word]
        # A share may be given as a percentage.
        yield value("number", word, also={number(amount), number(100 * amount if amount < 1 else amount)})


def amount_of(phrase: str) -> int:
    return next(_amounts_in_words(phrase))[1]


def _from_figures(found: re.Match[str], shared_scale: str | None) -> Value:
    digits, scale = found["digits"], found["scale"]
    if len(digits) > _MAX_DIGITS:
        return value("number", digits[:_MAX_DIGITS], {("digits", digits)})
    amounts = _amounts(digits)
    readings: list[set[Atom]] = []
    if not scale or scale in _DOUBTFUL:
        readings += [{number(amount)} for amount in amounts]
    if factor := _SCALES.get(scale or shared_scale or ""):
        readings += [{number(amount * factor)} for amount in amounts]
    if not scale and (clock := re.fullmatch(r"([01]?\d|2[0-3])\.([0-5]\d)", digits)):
        readings.append({("time", int(clock[1]), int(clock[2]))})
    pieces = re.split(r"[ '.,]", digits)
    # "3,4,5" and "lot 12 300" may be several numbers; "1.2.3" is a version.
    if not amounts or (" " in digits and not any(piece.startswith("0") for piece in pieces)):
        is_version = digits.count(".") > 1
        readings.append({("digits", digits)} if is_version else {number(int(piece)) for piece in pieces if piece})
    also = {bare(amount) for amount in amounts if not scale}
    return value("number", found[0], *readings, also=also | {("phone", re.sub(r"\D", "", digits)[-9:])})


def _amounts(digits: str) -> list[Decimal]:
    """`1,250` is 1250 in English and 1.25 in French; `12,000` is only ever twelve thousand."""
    digits = re.sub(r"[ ']", "", digits)
    amounts = []
    for group, point in ((",", "."), (".", ",")):
        if re.fullmatch(rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{point}]\d+)?", digits):
            amounts.append(Decimal(digits.replace(group, "").replace(point, ".")))
    if re.fullmatch(r"\d*[.,]?\d+", digits) and not (amounts and digits.endswith("00")):
        amounts.append(Decimal(digits.replace(",", ".")))
    return amounts


def _amounts_in_words(phrase: str) -> Iterator[tuple[list[str], int]]:
    """Adds words up while they make one number: "two hundred and five", but not "two and three"."""
    said: list[str] = []
    total = current = 0
    room = 10**12
    for word in [*re.split(r"[ -]", phrase), ""]:
        amount = _AMOUNTS.get(word)
        if word in words("numbers.and"):
            continue
        if amount == 20 and said and said[-1] in words("numbers.times_twenty"):
            current, room = current + 19 * _AMOUNTS[said[-1]], 20
        elif word in _SCALES:
            if _SCALES[word] <= 100:
                current = (current or 1) * _SCALES[word]
            else:
                total, current = total + (current or 1) * _SCALES[word], 0
            room = _SCALES[word]
        else:
            if said and (amount is None or amount >= room):
                yield said, total + current
                said, total, current = [], 0, 0
            current += amount or 0
            room = _room_after(word, amount or 0)
        said.append(word)


def _room_after(word: str, amount: int) -> int:
    """A smaller number than this may follow the word and add to it."""
    if word in words("numbers.before_teens"):
        return 20
    is_round = (amount >= 20 and amount % 10 == 0) or word in words("numbers.before_units")
    return 100 if amount >= 100 else 10 if is_round else 0


def _spelt(said: list[str], amount: int) -> Value:
    spelling, atoms = " ".join(said), {number(amount), bare(amount)}
    if spelling in _DOUBTFUL or (spelling.endswith("s") and spelling in _SCALES):
        return value("number", spelling, also=atoms)
    readings = [{number(amount)}]
    if said[-1] in words("numbers.also_coins") and amount % 100 == 0:
        readings.append({number(amount // 100)})
    return value("number", spelling, *readings, also=atoms)
