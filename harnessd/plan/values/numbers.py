"""Numbers and currencies, in figures or in English or French words. Texts arrive folded."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from harnessd.plan.values.value import Atom, Value, value

_UNITS = {
    word: number
    for words in (
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
        " seventeen eighteen nineteen",
        "zero un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize",
    )
    for number, word in enumerate(words.split())
} | {"une": 1}
_TENS = {
    word: 10 * number
    for words in (
        "twenty thirty forty fifty sixty seventy eighty ninety",
        "vingt trente quarante cinquante soixante septante huitante nonante",
    )
    for number, word in enumerate(words.split(), 2)
} | {"vingts": 20}
_SCALES = {
    word: scale
    for scale, words in (
        (12, "dozen douzaine douzaines"),
        (100, "hundred cent cents"),
        (1000, "thousand mille k grand"),
        (10**6, "million millions m mn mio"),
        (10**9, "billion billions milliard milliards bn md mds"),
    )
    for word in words.split()
}
# These have an everyday meaning too: a metre, new, to seize.
_DOUBTFUL = {"m", "mn", "md", "grand", "cent", "cents", "one", "un", "une", "neuf", "seize", "zero", "sept"}
_LOOSE = {
    word: Decimal(number)
    for number, words in (
        ("1", "a an once single first premier premiere per each every par chaque"),
        ("2", "both twice couple pair paire double second seconde deuxieme fortnight"),
        ("3", "third thrice triple troisieme"),
        ("4", "fourth quatrieme"),
        ("5", "fifth cinquieme"),
        ("6", "sixth sixieme"),
        ("7", "seventh septieme"),
        ("8", "eighth huitieme"),
        ("9", "ninth neuvieme"),
        ("10", "tenth dixieme dizaine"),
        ("11", "eleventh onzieme"),
        ("12", "twelfth douzieme"),
        ("13", "thirteenth treizieme"),
        ("14", "fourteenth quatorzieme"),
        ("15", "fifteenth quinzieme quinzaine"),
        ("16", "sixteenth seizieme"),
        ("17", "seventeenth"),
        ("18", "eighteenth"),
        ("19", "nineteenth"),
        ("20", "twentieth vingtieme vingtaine"),
        ("30", "trentaine"),
        ("100", "centaine"),
        ("0", "no none aucun aucune free gratuit"),
        ("0.5", "half demi demie moitie"),
        ("0.25", "quarter quart"),
    )
    for word in words.split()
}
_CURRENCIES = {
    "EUR": (r"€|eur|euros?", r"balles?|(?<=\d)e"),
    "USD": (r"\$|usd|dollars?|bucks", r"cad|aud"),
    "GBP": (r"£|gbp|quid|sterling", r"pounds?|livres?"),
    "CHF": (r"chf", r"francs?"),
    "JPY": (r"¥|jpy|yens?", r"yuans?"),
    "INR": (r"₹|inr|rupees?|roupies?", r"rs"),
    "BTC": (r"₿|btc", r"bitcoins?"),
}
_CURRENCY = re.compile(
    "|".join(
        rf"(?P<{code}{suffix}>(?:(?<![a-z])|(?<=\d[km])|(?![a-z]))(?:{pattern})(?:(?![a-z])|(?<![a-z])))"
        for code, patterns in _CURRENCIES.items()
        for suffix, pattern in zip(("", "_maybe"), patterns, strict=True)
    )
)
_WEIGHT_OR_MONEY = re.compile(r"(?<=[\dk]) ?(?:(?P<pounds>pounds?)|lbs?)\b")
PHONE = re.compile(r"(?<![\d,.])(?:\+\d{1,3}[ .-]?|0)\d(?:[ .-]?\d){7,11}(?!\d)")
_SCALE_WORDS = "|".join(sorted(_SCALES, key=len, reverse=True))
_FIGURES = re.compile(
    r"(?P<digits>\d{1,3}(?>[ ']\d{3})++(?!\d)(?:[.,]\d++)?|\d++(?>[.,]\d++)*+|(?<![\w.])\.\d++)"
    rf"(?: ?(?P<scale>{_SCALE_WORDS})(?:(?![a-z\d])|(?=eur)))?"
)
_RANGE = re.compile(r" ?(?:[-–]|to|a|or|ou|and|et) ?[$€£]?")
_NUMBER_WORD = "|".join(
    sorted({*_UNITS, *_TENS, *(w for w in _SCALES if len(w) > 3)} - {"grand"}, key=len, reverse=True)
)
_BELOW_100 = "|".join(sorted({*_UNITS, *_TENS}, key=len, reverse=True))
SPELT = rf"(?:{_BELOW_100})(?:[ -](?:et[ -])?(?:{_BELOW_100})){{0,3}}"
_WORDS = re.compile(rf"\b(?:{_NUMBER_WORD})\b(?:[ -](?:(?:and|et)[ -])?(?:{_NUMBER_WORD}|grand)\b){{0,12}}")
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
        code, _, doubt = (found.lastgroup or "").partition("_")
        atoms: set[Atom] = {("currency", code)}
        yield value("currency", found[0], also=atoms) if doubt else value("currency", found[0], atoms)
    for found in _WEIGHT_OR_MONEY.finditer(text):
        weight: set[Atom] = {("unit", "lb")}
        yield (
            value("currency", found[0], weight, {("currency", "GBP")})
            if found["pounds"]
            else value("currency", "", also=weight)
        )


def numbers(text: str) -> Iterator[Value]:
    figures = list(_FIGURES.finditer(text))
    for found, following in pairwise([*figures, None]):
        assert found is not None
        # In "10-12k" the scale serves both ends.
        in_range = following is not None and _RANGE.fullmatch(text, found.end(), following.start())
        yield _from_figures(found, following["scale"] if following and in_range else None)
    for found in _WORDS.finditer(_FIGURES.sub(" ", text)):
        yield from (_spelt(words, amount) for words, amount in _amounts_in_words(found[0]))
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
    words: list[str] = []
    total = current = 0
    room = 10**12
    for word in [*re.split(r"[ -]", phrase), ""]:
        amount = _UNITS.get(word, _TENS.get(word))
        if word in ("and", "et"):
            continue
        if amount == 20 and words[-1:] == ["quatre"]:
            current, room = current + 76, 20
        elif word in _SCALES:
            if _SCALES[word] <= 100:
                current = (current or 1) * _SCALES[word]
            else:
                total, current = total + (current or 1) * _SCALES[word], 0
            room = _SCALES[word]
        else:
            if words and (amount is None or amount >= room):
                yield words, total + current
                words, total, current = [], 0, 0
            current += amount or 0
            room = 20 if word == "soixante" else 10 if word in _TENS or word == "dix" else 0
        words.append(word)


def _spelt(words: list[str], amount: int) -> Value:
    spelling, atoms = " ".join(words), {number(amount), bare(amount)}
    if len(words) == 1 and (words[0] in _DOUBTFUL or words[0].endswith("s") and words[0] in _SCALES):  # noqa: RUF021
        return value("number", spelling, also=atoms)
    readings = [{number(amount)}]
    if words[-1] in ("cent", "cents") and amount % 100 == 0:
        readings.append({number(amount // 100)})
    return value("number", spelling, *readings, also=atoms)
