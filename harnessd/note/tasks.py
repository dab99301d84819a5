"""Tasks in every state: checkboxes, Logseq's keywords, a phone's boxes, and the words that say one is over."""

import re
from typing import NamedTuple

from harnessd.languages import fold, pattern, words
from harnessd.note.chunks import chunks_of
from harnessd.note.marks import SPACE, read_mark, read_opening
from harnessd.note.model import SHORT_BLOCK_CHARS

_CLOSED = frozenset({"[x]", "[X]", "[-]", "DONE", "CANCELED", "CANCELLED"})
# A figure in brackets is a citation, not a state.
_TASK = re.compile(
    rf"^[ \t>]*+(?:[-*+]|\d{{1,9}}[.)]){SPACE}++"
    r"(?P<sign>\[[^\[\]\d\n]\]|TODO|DOING|NOW|LATER|WAITING|WAIT|IN-PROGRESS|DONE|CANCELL?ED)"
    rf"{SPACE}++(?=[^\s:])",
    re.MULTILINE,
)
# A capture tool appended it to a line that had no ending.
GLUED_TASK = re.compile(r"(?<=[^\s`>\"'(])- \[[ xX]\] \S")
_TYPED_CLUE = re.compile(r"[•◦▪‣●☐□⬜🔲☑☒\u00a0\u202f]|(?<!^- )\[[ \txX]*+\]|\[\]|\[[ xX]\]\w", re.MULTILINE)
# Only at the head of a text: further down, a dash may open a signature or a reply.
_DASH = re.compile(r"^(?:[–—] |-(?=[^\W\d_]{3}))", re.MULTILINE)
_TYPED_OPENING = re.compile(
    rf"(?P<indent>[ \t]*+)(?:(?P<bullet>[-*+]|\d{{1,9}}[.)])(?P<gap>{SPACE}*+)|(?P<dot>[•◦▪‣●]){SPACE}*+)?"
    rf"(?:(?:(?P<open>\[{SPACE}*+\](?![(\[:])|[☐□⬜🔲]\ufe0f?)|(?P<closed>\[[xX]\](?![(\[:])|[☑☒]\ufe0f?)){SPACE}*+)?"
    r"(?=\S)"
)
_TICKED = re.compile(r"[✅✔✓☑]\ufe0f?(?: \d{4}-\d\d-\d\d)?[.!]*+$")
_CROSSED_OUT = re.compile(r"[✅✔✓❌]|~~.*~~[.!]?$|<(?:s|del)>.*</(?:s|del)>$|.*❌$")
# `(done)`, `- done` or `DONE`, but not the last word of "get it done".
_REMARK = re.compile(
    r"(?:[(\[](?P<enclosed>[^()\[\]]{2,40})[)\]]|(?:\s[-–—]|-?->|=>|[→:,])\s(?P<apart>[^-–—→:,]{2,40}?)"
    r"|\s(?P<loud>[A-ZÀ-Ý]{4,14}))[.!]*+$"
)
_OVER = r"(?:<jottings.already> )?(<marks.done>|<marks.cancelled>)(?: <jottings.already>)?(?:,? [\d./-]{3,10})?"


class Task(NamedTuple):
    # A checkbox with its brackets, or a keyword.
    sign: str
    words_start: int

    @property
    def is_open(self) -> bool:
        return self.sign not in _CLOSED


def task_of(text: str) -> Task | None:
    """The task that the text opens with."""
    found = _TASK.match(text)
    return Task(found["sign"], found.end()) if found else None


def is_closed(text: str) -> bool:
    task = task_of(text)
    return task is not None and not task.is_open


def has_open_task(text: str) -> bool:
    return any(found["sign"] not in _CLOSED for found in _TASK.finditer(with_plain_bullets(text)))


def ticked(text: str) -> str:
    """With the task that it opens with closed, in that task's own notation."""
    found = _TASK.match(text)
    if found is None or found["sign"] in _CLOSED:
        return text
    return text[: found.start("sign")] + ("[x]" if found["sign"][0] == "[" else "DONE") + text[found.end("sign") :]


def with_plain_bullets(text: str) -> str:
    """`•`, `☐`, `[]` and no-break spaces at the head of a line, as the Markdown that they stand for."""
    has_dashes = _DASH.match(text)
    if not (has_dashes or _TYPED_CLUE.search(text)):
        return text
    pieces: list[str] = []
    after_blank = False
    for chunk in chunks_of(text):
        is_prose = chunk.kind in ("text", "entry") and not (after_blank and chunk.kind == "text" and chunk.indent > 3)
        line = _DASH.sub("- ", chunk.first) if has_dashes and is_prose else chunk.first
        pieces += _plain_line(line) if is_prose else line, text[chunk.start + len(chunk.first) : chunk.end]
        after_blank = chunk.kind == "blank"
    return "".join(pieces)


def _plain_line(line: str) -> str:
    line = re.sub(r"^(#{1,6})[\u00a0\u202f]", r"\1 ", line)
    line = re.sub(r"^[ \u00a0\u202f]++(?=[-*+•◦]\s)", lambda indent: " " * len(indent[0]), line)
    bullet, stamp, rest = read_opening(line)
    if stamp and (task := task_of(plain := _plain_line(rest))) and task.sign[0] == "[":
        # A checkbox counts only in front of the time.
        line = f"{bullet}{task.sign} {stamp}{plain[task.words_start :]}"
    found = _TYPED_OPENING.match(line)
    if found is None:
        return line
    box = "[ ] " if found["open"] else "[x] " if found["closed"] else ""
    gap = found["gap"] or ""
    if not (box or found["dot"] or gap.strip(" \t")):
        return line
    box = "[X] " if found["closed"] == "[X]" else box
    gap = gap if gap and not gap.strip(" \t") else " "
    return f"{found['indent']}{found['bullet'] or '-'}{gap}{box}{line[found.end() :]}"


class Finished(NamedTuple):
    # The task that was done, in the writer's words. Empty when there is none to tick.
    task: str = ""


def says_over(line: str) -> bool:
    """Whether a line says only that something is done or called off, as a title above a list may."""
    said = fold(line[:100]).strip(" \t*_=#:.!\ufe0f")
    return bool(said and not said.strip("✅✔✓❌")) or pattern(_OVER).fullmatch(said) is not None


def read_finished(text: str) -> Finished | None:
    """Whether a jotting's first line says that a task is over: done, or called off."""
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
