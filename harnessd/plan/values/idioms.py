"""Quantities as people say or abbreviate them, put in a form that the other readers know. Texts arrive folded."""

import re
from collections.abc import Callable
from decimal import Decimal

from harnessd.plan.values.dates import MONTH, ORDINALS, Reader
from harnessd.plan.values.numbers import SPELT, amount_of, number
from harnessd.plan.values.value import Value, value

_COUNT = rf"(?P<count>\d\d?|{SPELT})"
_SHORTHAND = {
    "b4": "before",
    "2day": "today",
    "2moro": "tomorrow",
    "2mrw": "tomorrow",
    "dem1": "demain",
    "2m1": "demain",
    "half a dozen": "6",
    "demi-douzaine": "6",
    "half an hour": "0h30",
    "half-hour": "0h30",
    "half hour": "0h30",
    "demi-heure": "0h30",
    "demi heure": "0h30",
    "trois quarts d'heure": "0h45",
    "quart d'heure": "0h15",
    "quarter of an hour": "0h15",
    "an hour and a half": "1h30",
    "thanks a million": "thanks",
    "mille mercis": "merci",
    "merci mille fois": "merci",
    "the two of us": "both",
    "tous les deux": "both",
    "toutes les deux": "both",
    "thirtieth": "30th",
}
_PERIOD = r"(?! (?:jours|semaines|mois|ans|heures))"
_ORDINAL = "(" + "|".join(ORDINALS[:9]) + ")"


def _count(found: re.Match[str]) -> int:
    return int(found["count"]) if found["count"].isdigit() else amount_of(found["count"])


def _minutes(found: re.Match[str]) -> int:
    return 30 if found["part"] in ("half", "demie", "demi") else 15


_REWRITES: tuple[tuple[str, Callable[[re.Match[str]], str]], ...] = (
    ("(?P<words>" + "|".join(_SHORTHAND) + rf")\b{_PERIOD}", lambda found: _SHORTHAND[found["words"]]),
    (rf"(?P<part>half|quarter) past {_COUNT}", lambda found: f"{_count(found)}:{_minutes(found)}"),
    (rf"quarter to {_COUNT}", lambda found: f"{_count(found) - 1 or 12}:45"),
    (rf"{_COUNT} ?(?:heures?|h) et (?P<part>demie?|quart)", lambda found: f"{_count(found)}h{_minutes(found)}"),
    (rf"{_COUNT}( [a-z]{{1,12}})? (?:and a half|et demie?)", lambda found: f"{_count(found)}.5{found[2] or ''}"),
    (rf"(?P<count>twenty|thirty)[ -]{_ORDINAL}", lambda found: f"{_count(found) + ORDINALS.index(found[2]) + 1}th"),
    (rf"(?<=le )(?P<count>{SPELT})(?= {MONTH})", lambda found: str(_count(found))),
    (r"(?<![.,])(?P<pence>\d\d?)p", lambda found: f"£0.{found['pence']:0>2}"),
    (r"(?<![.,])(\d{1,3})k(\d{1,3})", lambda found: f"{found[1]}.{found[2]}k"),
)
_PATTERNS = [(re.compile(rf"\b{pattern}\b"), rewrite) for pattern, rewrite in _REWRITES]
_ENUMERATOR = re.compile(r"(?<!\S)\(?(\d\d?)\)(?= )")


def in_figures(text: str) -> str:
    for pattern, rewrite in _PATTERNS:
        text = pattern.sub(rewrite, text)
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
    (re.compile(r"(?<![\w.,])(?<!\d )(\d\d?)(?:( ?km)|k(?= (?:run|race|walk)))\b"), _distance),
    (re.compile(r"(?<![\w.,])(19|20)?(\d0)s\b"), _decade),
)
