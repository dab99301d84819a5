"""The day by which a task is to be done: from the fields of Tasks, Dataview, Logseq and Kanban, or from its words."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from harnessd.languages import fold, languages, meanings, pattern, words
from harnessd.note.marks import read_opening
from harnessd.plan.language import language_of
from harnessd.plan.values.dates import MONTH, SPELT_DAYS
from harnessd.plan.values.literals import take_literals
from harnessd.plan.values.relative import NOT_RELATIVE, RELATIVE, WEEK

# A day with no year that is further back than this is next year's.
PAST_DAYS = 90
_LONGEST_TASK = 2000
_ISO = r"(\d{4}-\d\d-\d\d)"
# The first that a task has is its day.
_FIELDS = (
    re.compile(rf"(?:[📅📆🗓]\ufe0f?|(?i:\b(?:due|deadline))[*_]*::|DEADLINE: <|@\{{|@due\()\s*(?:\[\[)?{_ISO}"),
    re.compile(rf"(?:[⏳⌛]\ufe0f?|(?i:\bscheduled)[*_]*::|SCHEDULED: <)\s*(?:\[\[)?{_ISO}"),
)
_CREATED = re.compile(rf"(?:➕\ufe0f?|\bcreated::)\s*{_ISO}")
_OTHER_FIELDS = re.compile(
    r"[🛫➕✅❌]\ufe0f?\s*[\d-]+|🔁[^📅⏳]*|[\[(][^\[\]()]{1,50}::[^\])]*[\])]|\w+::.*|%%.*?%%|<!--.*?-->"
)
_DAY = r"(?P<day>(?:3[01]|[12]\d|0?[1-9])(?=<dates.day_endings>?\b)|<dates.days>)<dates.day_endings>?\b"
_YEAR = r"(?:,? (?:<dates.of> )?(?P<year>20\d\d)\b)?"
_WORDED = (
    rf"(?<![\w.,]){_DAY} ?(?:<dates.of> )?{MONTH}{_YEAR}",
    rf"\b(?!<dates.never_before_day>\b){MONTH} (?:<dates.the> )?{_DAY}(?![.,:]\d| ?[%€$£]){_YEAR}",
)
_YEAR_FIRST = re.compile(r"(?<![\w/.-])(20\d\d)([-/.])(\d\d?)\2(\d\d?)(?![\d/-])")
_YEAR_LAST = re.compile(r"(?<![\w/.,-])(\d\d?)([-/.])(\d\d?)(?:\2(20\d\d|\d\d)(?![\w/]|[.-]\d)|(?![\w/]|[.,-]\d))")
_BEFORE = r"\b<{}>:? (?:<due.fillers>,? ){{0,3}}$"


class _Mention(NamedTuple):
    start: int
    day: date


def due_day(task: str, today: date, *, is_month_first: bool = False) -> date | None:
    """`is_month_first` says how to read 3/4 in English."""
    task = task[:_LONGEST_TASK]
    if not any(map(str.isdigit, task)) and not pattern(r"\b<dates.days>\b").search(fold(task)):
        return None
    if field := next(filter(None, (_day(found[1]) for each in _FIELDS if (found := each.search(task)))), None):
        return field
    opening = read_opening(task)
    # A date with a time in front of a task is when a tool captured it.
    stamped = re.match(rf"\W*{_ISO},?[ T]\d", opening.stamp)
    noted = _annotation("noted").search(fold(task)) or _CREATED.search(task) or stamped
    written = _day(noted[1]) if noted else None
    prose = fold(
        take_literals(_OTHER_FIELDS.sub("~", re.sub(rf"\[\[{_ISO}\]\]", r"\1", opening.rest if stamped else task)))[1]
    )
    for key in ("noted", "decision", "may_replace"):
        prose = _annotation(key).sub("~", prose)
    prose = " ".join(prose.split())
    is_month_first = is_month_first and language_of(prose) in ("en", None)
    mentions = [*_stated(prose, written, today, is_month_first), *(_relative(prose, written) if written else ())]
    deadlines = [each for each in mentions if _follows("due.deadlines", prose, each.start)]
    mentions = [each for each in mentions if not _follows("due.not_deadlines", prose, each.start)]
    # "Prepare the talk of 3 May", but "pay the bill of 3 March".
    mentions = [each for each in mentions if each.day >= today or not _follows("due.references", prose, each.start)]
    return min((each.day for each in deadlines or mentions), default=None)


def _follows(key: str, prose: str, start: int) -> bool:
    return pattern(_BEFORE.format(key)).search(prose, max(0, start - 60), start) is not None


@cache
def _annotation(key: str) -> re.Pattern[str]:
    """What harnessd itself adds to an entry."""
    files = (file for file in languages().values() if "annotations" in file)
    phrases = (re.escape(fold(file["annotations"][key]).partition("{}")[0]) for file in files)
    return re.compile(rf"\((?:{'|'.join(phrases)}){'.*' if key == 'may_replace' else _ISO}\)")


def _day(iso: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(iso)
    return None


def _stated(prose: str, written: date | None, today: date, is_month_first: bool) -> Iterator[_Mention]:
    # With no year, it is the first such day from then on.
    earliest = written - timedelta(7) if written and written.year > 1 else today - timedelta(PAST_DAYS)
    for start, year, month, day in _figures(prose, is_month_first):
        days = (
            _day(f"{each:04}-{month:02}-{day:02}") for each in ([year] if year else (earliest.year, earliest.year + 1))
        )
        if found := next((each for each in days if each and (year or each >= earliest)), None):
            yield _Mention(start, found)


def _figures(prose: str, is_month_first: bool) -> Iterator[tuple[int, int, int, int]]:
    """Where each date starts, with its year or 0, its month and its day."""
    for found in _YEAR_FIRST.finditer(prose):
        yield found.start(), int(found[1]), int(found[3]), int(found[4])
    for found in (found for template in _WORDED for found in pattern(template).finditer(prose)):
        # "2 may be enough", "the first march"
        is_doubtful = found["month"] in words("dates.also_verbs") or not found["day"].isdigit()
        is_sure = found["year"] or _follows("due.deadlines", prose, found.start()) or found.end() == len(prose)
        if is_sure or not is_doubtful:
            day = SPELT_DAYS.get(found["day"]) or int(found["day"])
            yield found.start(), int(found["year"] or 0), int(meanings("dates.months")[found["month"]]), day
    for found in _YEAR_LAST.finditer(prose):
        first, sign, second, year = int(found[1]), found[2], int(found[3]), found[4] or ""
        # Otherwise it may be a fraction, a price, a time, a range or a version.
        has_form = sign == "/" or (sign == "." and (year or prose.startswith(".", found.end())))
        is_sure = len(year) == 4 or (has_form and _follows("due.deadlines", prose, found.start()))
        if is_sure or (year and sign == "/"):
            is_swapped = second > 12 or (is_month_first and sign != "." and first <= 12)
            month, day = (first, second) if is_swapped else (second, first)
            yield found.start(), int(year) + (2000 if len(year) == 2 else 0) if year else 0, month, day


def _relative(prose: str, written: date) -> Iterator[_Mention]:
    plain = pattern(NOT_RELATIVE).sub(lambda found: "~" * len(found[0]), prose)
    for found in pattern(RELATIVE).finditer(plain):
        with suppress(OverflowError, ValueError):
            if day := _day_meant(found[0], plain[: found.start()], plain[found.end() :], written):
                yield _Mention(found.start(), day)


def _day_meant(phrase: str, before: str, after: str, written: date) -> date | None:
    """A week or a month is due on its last day."""
    if (days := meanings("relative.days").get(phrase)) is not None:
        return written + timedelta(int(days))
    near = [*before.split()[-1:], *re.findall(r"[\w'-]+", phrase), *re.findall(r"\w+", after)[:1]]
    if pattern(r"\b<due.past>\b").search(" ".join(near)):
        return None
    is_next = pattern(r"\b<due.next>\b").search(" ".join(near)) is not None
    sunday = written + timedelta(6 - written.weekday())
    if (weekday := meanings("dates.weekdays").get(phrase.rpartition(" ")[2])) in WEEK:
        day = written + timedelta((WEEK.index(weekday) - written.weekday() - 1) % 7 + 1)
        # "Friday next week"
        return day + timedelta(7) if day <= sunday and pattern(r" (?:\w+ ){0,2}<due.next_week>\b").match(after) else day
    unit = next((name for name in ("weekend", "day", "week", "fortnight", "month", "year") if _has(name, phrase)), None)
    if span := pattern(r"<due.within> (\d{1,4}|[a-z]+)").match(phrase):
        count = int(span[1]) if span[1].isdigit() else int(meanings("numbers.words").get(span[1], 0))
        count = count or int(span[1] in words("due.one"))
        is_vague = not count or pattern(r"\b<due.vague>\b").search(phrase)
        return None if is_vague or unit is None else _later(written, count, unit)
    if pattern(r"\d|\b<numbers.words>\b|\b<due.one>\b|\b<due.vague>\b").search(phrase):
        return None
    if unit in ("week", "weekend"):
        return sunday + timedelta(7 * is_next)
    if unit == "month":
        day = _later(written, int(is_next), unit)
        return day.replace(day=monthrange(day.year, day.month)[1])
    return written if unit == "day" else None


def _has(unit: str, phrase: str) -> bool:
    return pattern(rf"(?<![a-z])<due.units.{unit}>\b").search(phrase) is not None


def _later(day: date, count: int, unit: str) -> date:
    if unit not in ("month", "year"):
        return day + timedelta(count * {"day": 1, "fortnight": 14}.get(unit, 7))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
