"""Quantities as people say or abbreviate them, put in a form that the other readers know. Texts arrive folded."""

import re
from collections.abc import Callable
from decimal import Decimal

from harnessd.languages import meanings, pattern
from harnessd.plan.values.dates import MONTH, SPELT_DAYS, Reader
from harnessd.plan.values.numbers import SPELT, amount_of, number
from harnessd.plan.values.value import Value, value

_COUNT = rf"(?P<count>\d\d?|{SPELT})"


def _count(found: re.Match[str]) -> int:
    return int(found["count"]) if found["count"].isdigit() else amount_of(found["count"])


def _clock(found: re.Match[str]) -> str:
    hours, minutes = divmod(int(meanings("times.before_hour")[found["part"]]), 60)
    return f"{_count(found) + hours or 12}:{minutes}"


def _day(found: re.Match[str]) -> str:
    tens, units = _count(found), SPELT_DAYS[found["day"]]
    return f"{tens + units}th" if tens in (20, 30) and units < 10 else found[0]


_REWRITES: tuple[tuple[str, Callable[[re.Match[str]], str]], ...] = (
    (r"<numbers.idioms>\b(?! <dates.periods>)", lambda found: meanings("numbers.idioms")[found[0]]),
    (rf"(?P<part><times.before_hour>) {_COUNT}", _clock),
    (
        rf"{_COUNT} ?<times.hour> (?P<part><times.after_hour>)",
        lambda found: f"{_count(found)}h{meanings('times.after_hour')[found['part']]}",
    ),
    (rf"{_COUNT}( [a-z]{{1,12}})? <numbers.and_a_half>", lambda found: f"{_count(found)}.5{found[2] or ''}"),
    (r"(?P<count><numbers.words>)[ -](?P<day><dates.days>)", _day),
    (rf"(<dates.before_number> ){_COUNT}(?= (?:<dates.of> )?{MONTH})", lambda found: f"{found[1]}{_count(found)}"),
    (r"(?<![.,])(?P<pence>\d\d?)p", lambda found: f"£0.{found['pence']:0>2}"),
    (r"(?<![.,])(\d{1,3})k(\d{1,3})", lambda found: f"{found[1]}.{found[2]}k"),
)
_PATTERNS = [(pattern(rf"\b{phrase}\b"), rewrite) for phrase, rewrite in _REWRITES]
_ENUMERATOR = re.compile(r"(?<!\S)\(?(\d\d?)\)(?= )")


def in_figures(text: str) -> str:
    for phrase, rewrite in _PATTERNS:
        text = phrase.sub(rewrite, text)
    return text


def without_enumerators(text: str) -> str:
    """In "1) sand 2) prime", the figures only put things in order."""
    found = [int(mark) for mark in _ENUMERATOR.findall(text)]
    return _ENUMERATOR.sub("", text) if len(found) > 1 and found == [*range(1, len(found) + 1)] else text


def _around_a_unit(found: re.Match[str]) -> Value:
    """`12€50` and `1m80`; but "20 € 50 seats" holds two numbers."""
    whole, part = found.groups()
    readings = [{number(Decimal(f"{whole}.{part}"))}, {number(int(whole)), number(int(part))}]
    return value("number", found[0], *readings, {number(int(whole + part))})


def _distance(found: re.Match[str]) -> Value:
    """A 5k is a race as often as a sum."""
    amount = int(found[1])
    return value("number", found[0], {("km", amount)}, {number(amount if found[2] else 1000 * amount)})


def _decade(found: re.Match[str]) -> Value:
    return value("number", found[0], {("decade", found[2])}, {number(int(found[0][:-1]))})


READERS: tuple[tuple[re.Pattern[str], Reader], ...] = (
    (re.compile(r"(?<![\d.,])(?<!\d )(\d{1,3})(?: ?€ ?| euros? |m)(\d\d)(?![\d%€]|[.,]\d| \d{3})"), _around_a_unit),
    (pattern(r"(?<![\w.,])(?<!\d )(\d\d?)(?:( ?km)|k(?= <numbers.races>))\b"), _distance),
    (re.compile(r"(?<![\w.,])(19|20)?(\d0)s\b"), _decade),
)
