"""Dates, weekdays and times of day. Texts arrive folded."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from harnessd.languages import expand, meanings, pattern, words
from harnessd.plan.values.numbers import PHONE, bare, number, phone_number
from harnessd.plan.values.value import Atom, Value, value

_MONTHS = {word: int(month) for word, month in meanings("dates.months").items()}
SPELT_DAYS = {word: int(day) for word, day in meanings("dates.days").items()}
MONTH = expand(r"(?P<month><dates.months>)\b\.?")
_DAY = expand(r"(?:(?:3[01]|[12]\d|0?[1-9])<dates.day_endings>?|<dates.days>)\b")
_DAY_LIST = expand(rf"(?P<days>{_DAY}(?: ?(?:[-–/&]|<dates.to>)(?: <dates.the>)? ?{_DAY}){{0,3}})")
_YEAR = expand(r"(?:,? (?:<dates.of> )?(?P<year>(?:19|20)\d\d)\b(?![.,]\d| ?[€$£]))?")
_MERIDIEM = r" ?(?P<half>[ap])\.?m\b\.?"

Reader = Callable[[re.Match[str]], Value | None]


def day_atoms(year: int | None, month: int, day: int) -> set[Atom]:
    return {("day", month, day), ("month", month)} | ({number(year)} if year else set())


def _is_day(month: int, day: int) -> bool:
    return 1 <= month <= 12 and 1 <= day <= 31


def _iso(found: re.Match[str]) -> Value | None:
    year, month, day = int(found[1]), int(found[3]), int(found[4])
    return value("date", found[0], day_atoms(year, month, day)) if _is_day(month, day) else None


def _worded(found: re.Match[str]) -> Value:
    month, year = _MONTHS[found["month"]], found["year"] and int(found["year"])
    days = [SPELT_DAYS.get(word) or int(word) for word in pattern(r"\d+|<dates.days>").findall(found["days"])]
    as_date = {atom for day in days for atom in day_atoms(year or None, month, day)}
    if found["month"] in words("dates.also_verbs") and found.start("month") > found.start() and not year:
        # "2 may be enough"
        return value("date", found[0], as_date, {number(day) for day in days})
    return value("date", found[0], as_date)


def _in_figures(found: re.Match[str]) -> Value | None:
    first, second = int(found[1]), int(found[3])
    year = int(found[4]) + (2000 if len(found[4]) == 2 else 0) if found[4] else None
    readings = [day_atoms(year, *order) for order in ((first, second), (second, first)) if _is_day(*order)]
    if not readings or (found[2] == "." and not year and not found[1].startswith("0")):
        return None
    if not year and not (found[1].startswith("0") or found[3].startswith("0")):
        # A range, a score or a fraction.
        readings.append({number(first), number(second)})
        if found[2] == "/":
            readings.append({number(Decimal(first) / second)})
        # "Open 9-5"
        return value("date", found[0], *readings, also={bare(first), bare(second)})
    return value("date", found[0], *readings)


def _month_in_figures(found: re.Match[str]) -> Value:
    return value("date", found[0], {("month", int(found["month"])), number(int(found["year"]))})


def _time(found: re.Match[str]) -> Value | None:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    half = found.groupdict().get("half")
    if hour > 24 or minute > 59:
        return None
    hours = [hour % 12 + (12 if half == "p" else 0)] if half else [hour, *([hour + 12] if 0 < hour < 12 else [])]
    readings: list[set[Atom]] = [{("time", candidate % 24, minute)} for candidate in hours]
    figures = [hour, minute] if minute else [hour]
    readings.append({bare(figure) for figure in figures})
    also = {number(figure) for figure in figures}
    if not half:
        # It may be a duration: 1h30 is 90 minutes, or 1.5 hours.
        readings += [{number(60 * hour + minute)}, {number(hour + Decimal(minute) / 60)}]
    if half and minute:
        readings.append({bare(Decimal(f"{hour}.{minute:02}"))})
    offers = also.union(*(reading for reading in readings if not any(atom[0] == "bare" for atom in reading)))
    return Value("number", found[0].rstrip("."), tuple(map(frozenset, readings)), frozenset(offers))


# In order: each takes its matches out of the text before the next looks.
READERS: tuple[tuple[re.Pattern[str], Reader], ...] = (
    (re.compile(r"(?<!\d)((?:19|20)\d\d)([-/.])(\d\d?)\2(\d\d?)(?!\d)t?"), _iso),
    (re.compile(r"(?<![\d/.,-])(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<!\.)\d\d)(?![\d/]|[.-]\d)"), _in_figures),
    (PHONE, phone_number),
    (re.compile(rf"(?<![\d.,:])(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?{_MERIDIEM}"), _time),
    (re.compile(r"(?<![\d.,:])(?P<hour>\d\d?):(?P<minute>\d\d)(?![\d:])"), _time),
    (pattern(r"(?<![\d.,:])(?P<hour>\d\d?) ?<times.hour>(?: ?(?P<minute>\d\d)(?!\d)|\b)"), _time),
    (pattern(rf"(?<![\w.,]){_DAY_LIST} ?(?:<dates.of> )?{MONTH}{_YEAR}"), _worded),
    (
        pattern(
            rf"\b(?!<dates.never_before_day>\b){MONTH} (?:<dates.the> )?{_DAY_LIST}"
            rf"(?![.,]\d| \d{{3}}\b| ?[%€$£]){_YEAR}"
        ),
        _worded,
    ),
    (re.compile(r"(?<![\d/-])(?P<month>0?[1-9]|1[0-2])/(?P<year>(?:19|20)\d\d)(?!\d)"), _month_in_figures),
    (re.compile(r"(?<!\d)(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])(?![\d-])"), _month_in_figures),
    (re.compile(r"(?<![\d/.,-])(\d\d?)([-/.])(\d\d?)()(?![\d/]|[.,-]\d| ?[km]\b)"), _in_figures),
)


def named_days(text: str) -> Iterator[Value]:
    """Months, weekdays and the like, standing alone."""
    for word in sorted(set(re.findall(r"[a-z]+", text))):
        atoms: list[set[Atom]] = [{("month", _MONTHS[word])}] if word in _MONTHS else []
        if weekday := meanings("dates.weekdays").get(word):
            atoms.append({("weekday", weekday)})
        if hour := meanings("times.named").get(word):
            yield value("date", word, also={("time", int(hour), 0)})
        elif atoms:
            introduced = word in words("dates.once_introduced") and pattern(
                rf"\b<dates.introductions>[ -]{word}\b|\b{word} 20\d\d"
            ).search(text)
            is_long = len(word) > 3 or word in words("dates.short_but_sure")
            sure = introduced or (is_long and word not in words("dates.doubtful"))
            yield value("date", word, *atoms) if sure else value("date", word, also=set().union(*atoms))
