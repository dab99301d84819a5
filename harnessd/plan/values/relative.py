"""Dates that depend on the day they were written: "tomorrow", "on Monday", "in three weeks"."""

import re
from datetime import date, timedelta

from harnessd.languages import fold, meanings, pattern
from harnessd.plan.values.literals import take_literals

WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NOT_RELATIVE = (
    r"\b(?:<relative.habits>|<relative.weekdays>,? (?:<dates.the> )?"
    r"(?:\d\d?\w{0,2}\.? (?:<dates.of> )?<dates.months>|<dates.months> \d\d?\w{0,2}|\d{1,4}[/.-]\d\d?[/.-]\d{1,4}))\b"
)
RELATIVE = r"(?<![\w-])(?:<relative.days>|<relative.phrases>|<relative.weekdays>)(?![\w-])"


def has_relative_date(text: str) -> bool:
    return pattern(RELATIVE).search(fold(text)) is not None and pattern(RELATIVE).search(_prose(text)) is not None


def due_date(text: str, written: date) -> date | None:
    """The day that a task is for, if it names just one and nothing makes it doubtful."""
    prose = _prose(text)
    found = list(pattern(RELATIVE).finditer(prose))
    if len(found) != 1 or pattern(r"\b<relative.not_due>\b").search(prose.replace(found[0][0], "")):
        return None
    if (days := meanings("relative.days").get(found[0][0])) is not None:
        return written + timedelta(int(days))
    weekday = meanings("dates.weekdays").get(found[0][0])
    if weekday in WEEK and pattern(r"\b<relative.deadlines> $").search(prose, 0, found[0].start()):
        # "By Friday", written on a Friday, may be today or in a week.
        ahead = (WEEK.index(weekday) - written.weekday()) % 7
        return written + timedelta(ahead) if ahead else None
    return None


def _prose(text: str) -> str:
    return pattern(NOT_RELATIVE).sub("~", re.sub(r"\s+", " ", fold(take_literals(text)[1])))
