"""What is particular to a daily note: the day in its name, and its template's links to other days."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from harnessd.languages import fold, meanings, pattern
from harnessd.note.markdown import RULER
from harnessd.note.model import SHORT_BLOCK_CHARS, Block

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NAMED_DAYS = (
    rf"(?<!\d){_YEAR}(?P<gap>[-_. ]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)(?!\d)",
    rf"(?<!\d)(?P<day>\d\d?)(?P<gap>[-_. ])(?P<month>\d\d?)(?P=gap){_YEAR}(?!\d)",
    rf"(?<!\d)(?P<day>\d\d?)[a-z]{{0,2}}[-_. ]+(?:\w\w )?(?P<month><dates.months>)[-_., ]+(?:\w\w )?{_YEAR}",
    rf"(?<![a-z])(?P<month><dates.months>)[-_. ]+(?P<day>\d\d?)[a-z]{{0,2}}[-_, ]+{_YEAR}",
)
_LINK = re.compile(r"(?<!!)(?:\[\[[^\[\]\n]++\]\]|\[[^\[\]\n]*+\]\([^():\n]++\))")
_POINTS = re.compile(r"[|·•<>«»‹›◀▶\u2190-\u21ff⏪⏩⬅➡]")


def day_in_name(name: str) -> str:
    """As an ISO date. Empty when it has none, or one such as `03-04-2026`, which may be read in two ways."""
    for number, form in enumerate(_NAMED_DAYS):
        if (found := pattern(form).search(fold(name))) is None:
            continue
        day, month = int(found["day"]), _month(found["month"])
        if number == 1 and found["gap"] != "." and day != month:
            if max(day, month) <= 12:
                return ""
            day, month = max(day, month), min(day, month)
        with suppress(ValueError):
            return date(int(found["year"]), month, day).isoformat()
    return ""


def _month(written: str) -> int:
    return int(meanings("dates.months").get(written, written))


def without_footer(text: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """A footer is the links to other notes right under a ruler."""
    footer_end = position = 0
    for block in blocks:
        between = text[position : block.start].rstrip()
        is_under = RULER.match(between.rpartition("\n")[2]) if between else position == footer_end > 0
        position = block.end
        if is_under and _is_navigation(block.text):
            footer_end = position
        else:
            yield block


def _is_navigation(text: str) -> bool:
    """A link or two with nothing to tell them by may be a jotting."""
    if len(text) > SHORT_BLOCK_CHARS or not (links := _LINK.findall(text)):
        return False
    around, direction = fold(_LINK.sub(" ", text)), pattern(r"\b<jottings.navigation>\b")
    if any(map(str.isalnum, direction.sub("", around))):
        return False
    is_between_days = len(links) > 1 and all(map(day_in_name, links))
    is_named = any(direction.fullmatch(fold(label).strip()) for label in re.findall(r"[\[|]([\w ]+)\]", text))
    return bool(_POINTS.search(around) or direction.search(around) or is_named or is_between_days)
