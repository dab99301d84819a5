"""A crontab line, read as cron reads it: 0 and 7 are Sunday."""

from typing import NamedTuple

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Crontab(NamedTuple):
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    # When both are restricted, cron runs on a match of the day or of the weekday.
    either_day: bool


def parse_crontab(line: str) -> Crontab:
    """Raises ValueError, naming the field at fault."""
    fields = _SHORTHANDS.get(line.strip().lower(), line).lower().split()
    if len(fields) != 5:
        raise ValueError("a crontab line has five fields: minute, hour, day, month, weekday")
    minute, hour, day, month, weekday = fields
    return Crontab(
        _expand("minute", minute, 0, 59, []),
        _expand("hour", hour, 0, 23, []),
        _expand("day", day, 1, 31, []),
        _expand("month", month, 1, 12, _MONTHS),
        frozenset(number % 7 for number in _expand("weekday", weekday, 0, 7, WEEKDAYS)),
        either_day=not day.startswith("*") and not weekday.startswith("*"),
    )


def _expand(name: str, field: str, lowest: int, highest: int, names: list[str]) -> frozenset[int]:
    def number(word: str) -> int:
        return names.index(word) + lowest if word in names else int(word)

    values: set[int] = set()
    for part in field.split(","):
        span, slash, step = part.partition("/")
        first, dash, last = span.partition("-")
        try:
            start = lowest if span == "*" else number(first)
            end = number(last) if dash else highest if span == "*" or slash else start
            if last == "sun" and start > 0:
                end = 7
            stride = int(step) if slash else 1
            if not lowest <= start <= end <= highest or stride < 1:
                raise ValueError
        except ValueError:
            raise ValueError(f"the {name} '{part}' is not within {lowest}-{highest}") from None
        values.update(range(start, end + 1, stride))
    return frozenset(values)
