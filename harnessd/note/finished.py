"""The ways in which a jotting says that a task is over: done, or called off."""

import re
from typing import NamedTuple

from harnessd.languages import fold, pattern, words
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import SHORT_BLOCK_CHARS

_TICKED = re.compile(r"[✅✔✓☑]\ufe0f?(?: \d{4}-\d\d-\d\d)?[.!]*+$")
_CROSSED_OUT = re.compile(r"[✅✔✓❌]|~~.*~~[.!]?$|<(?:s|del)>.*</(?:s|del)>$|.*❌$")
# `(done)`, `- done` or `DONE`, but not the last word of "get it done".
_REMARK = re.compile(
    r"(?:[(\[](?P<enclosed>[^()\[\]]{2,40})[)\]]|(?:\s[-–—]|-?->|=>|[→:,])\s(?P<apart>[^-–—→:,]{2,40}?)"
    r"|\s(?P<loud>[A-ZÀ-Ý]{4,14}))[.!]*+$"
)
_OVER = r"(?:<jottings.already> )?(<marks.done>|<marks.cancelled>)(?: <jottings.already>)?(?:,? [\d./-]{3,10})?"


class Finished(NamedTuple):
    # The task that was done, in the writer's words. Empty when there is none to tick.
    task: str = ""


def read_finished(text: str) -> Finished | None:
    """What its first line says."""
    mark = read_mark(text)
    said = read_opening(mark.rest if mark else text).rest.partition("\n")[0].rstrip()
    if mark and mark.is_over:
        return Finished(said if mark.kind == "done" and "\n" not in mark.rest else "")
    if len(said) > SHORT_BLOCK_CHARS:
        return None
    if tick := _TICKED.search(said):
        return Finished("" if "\n" in text else said[: tick.start()].rstrip())
    if mark and mark.section == "ideas":
        return None
    remark = _REMARK.search(said)
    is_apart = remark and not (remark["loud"] and said.isupper())
    if remark and is_apart and (over := pattern(_OVER).fullmatch(fold(remark[remark.lastgroup or 0]).strip())):
        return Finished(said[: remark.start()].rstrip() if over[1] in words("marks.done") and "\n" not in text else "")
    return Finished() if _CROSSED_OUT.match(said) else None
