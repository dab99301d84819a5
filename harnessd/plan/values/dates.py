"""Dates, weekdays and times of day, in English or French. Texts arrive folded."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from harnessd.plan.values.numbers import PHONE, bare, number, phone_number
from harnessd.plan.values.value import Atom, Value, value

_MONTHS = {
    word: month
    for month, words in enumerate(
        (
            "january janvier jan janv",
            "february fevrier feb fev fevr",
            "march mars mar",
            "april avril apr avr",
            "may mai",
            "june juin jun",
            "july juillet jul juil",
            "august aout aug",
            "september septembre sep sept",
            "october octobre oct",
            "november novembre nov",
            "december decembre dec",
        ),
        1,
    )
    for word in words.split()
}
_DAYS = {
    word: words.split()[0]
    for words in (
        "monday mondays lundi lundis mon lun",
        "tuesday tuesdays mardi mardis tue tues mar",
        "wednesday wednesdays mercredi mercredis wed weds mer",
        "thursday thursdays jeudi jeudis thu thur thurs jeu",
        "friday fridays vendredi vendredis fri ven",
        "saturday saturdays samedi samedis sat sam",
        "sunday sundays dimanche dimanches sun dim",
        "tomorrow demain tmrw tmr tmw dem dmn",
        "yesterday hier yday",
    )
    for word in words.split()
}
# Alone, these are more often another word.
_DOUBTFUL = {"may", "march", "mars", "august", "sept", "janv", "fevr", "juil", "tues", "weds", "thur"}
MONTH = "(?P<month>" + "|".join(sorted(_MONTHS, key=len, reverse=True)) + r")\b\.?"
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
_SPELT_DAYS = {word: day for day, word in enumerate(ORDINALS, 1)} | {"premier": 1}
_DAY = r"(?:(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?|" + "|".join(_SPELT_DAYS) + r")\b"
_DAY_LIST = rf"(?P<days>{_DAY}(?: ?(?:[-–/&]|to|au|and|et|or|ou)(?: the| le)? ?{_DAY}){{0,3}})"
_YEAR = r"(?:,? (?P<year>(?:19|20)\d\d)\b(?![.,]\d| ?[€$£]))?"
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
    days = [_SPELT_DAYS.get(word) or int(word) for word in re.findall(r"\d+|" + "|".join(_SPELT_DAYS), found["days"])]
    as_date = {atom for day in days for atom in day_atoms(year or None, month, day)}
    if found["month"] == "may" and found[0][0] != "m" and not year:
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
    (re.compile(r"(?<![\d.,:])(?P<hour>\d\d?) ?(?:h|heures?)(?: ?(?P<minute>\d\d)(?!\d)|\b)"), _time),
    (re.compile(rf"(?<![\w.,]){_DAY_LIST} ?(?:of )?{MONTH}{_YEAR}"), _worded),
    (
        re.compile(
            rf"\b(?!mars|mai|juin|avril|aout|janvier|fevrier|juillet|\w+bre){MONTH} (?:the )?{_DAY_LIST}"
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
        if word in _DAYS:
            atoms.append({("weekday", _DAYS[word])})
        if word in ("noon", "midday", "midi", "midnight", "minuit"):
            yield value("date", word, also={("time", 0 if word in ("midnight", "minuit") else 12, 0)})
        elif atoms:
            introduced = word in ("may", "march", "mars", "august") and re.search(
                rf"\b(?:in|by|until|before|since|from|of|early|late|mid|next|last|en|de|fin|debut|avant|depuis)"
                rf"[ -]{word}\b|\b{word} 20\d\d",
                text,
            )
            sure = introduced or (len(word) > 3 and word not in _DOUBTFUL) or word == "mai"
            yield value("date", word, *atoms) if sure else value("date", word, also=set().union(*atoms))
