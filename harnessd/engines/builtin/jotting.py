"""One thing jotted down, and what its mark says of it. Part of the `builtin` kind."""

import re
from typing import NamedTuple

from harnessd.note.markdown import Enclosures
from harnessd.note.marks import read_mark
from harnessd.note.model import Section
from harnessd.note.titles import is_rules_title

BULLET = re.compile(r"^(?:[-*+]|\d{1,9}[.)])[ \t]+")
_TITLE = re.compile(r"### ([^\n]{1,100})\n\s*+")
_CHECKBOX = re.compile(r"(?:[-*+]|\d{1,9}[.)])[ \t\u00a0]++\[([ xX\u00a0])\][ \t\u00a0]++\S")
_UNCHECKED_BULLET = re.compile(r"^(?:[-*+]|\d{1,9}[.)])[ \t]++(?!\[.\])", re.MULTILINE)
_LONE_LINK = re.compile(
    r"(?:[-*+] ++)?(?:!?\[\[[^\[\]\n]++\]\]"
    r"|!?\[[^\[\]\n]*\]\((?>[^()\n]|\([^()\n]*+\))++\)|<?(?:https?://|www\.)\S+)[ \t]*"
)


class Jotting(NamedTuple):
    section: Section
    text: str


def as_task(text: str) -> str:
    """Text with a checkbox; on each entry, if it is a list."""
    if BULLET.match(text):
        return _UNCHECKED_BULLET.sub(r"\g<0>[ ] ", text)
    return text if text.startswith(("[ ] ", "```", "~~~", "|")) else f"[ ] {text}"


def marked_jottings(text: str) -> tuple[str, list[Jotting]]:
    """What comes before the first mark; then one jotting for each marked line, with the lines that follow it."""
    first, *rest = text.split("\n")
    tasks = [line for line in rest if line.strip() and not line[0].isspace()]
    if first.rstrip().endswith(":") and tasks and all(map(_CHECKBOX.match, tasks)) and not _marked(first):
        is_open = any(_section_of(task) == "actions" for task in tasks)
        return "", [Jotting("actions" if is_open else "context", "\n  ".join([f"- {BULLET.sub('', first)}", *rest]))]
    groups = [[first]]
    enclosures = Enclosures()
    enclosures.feed(first)
    for line in rest:
        # A link on a line of its own illustrates the line above.
        if enclosures.is_open or line[:1].isspace() or not (_CHECKBOX.match(line) or read_mark(line)):
            groups[-1].append(line)
        else:
            groups.append([line])
        enclosures.feed(line)
    passages = ["\n".join(group) for group in groups]
    jottings = [jotting for passage in passages if (jotting := _marked(passage))]
    return ("" if len(jottings) == len(passages) else passages[0]), jottings


def titled_jottings(text: str) -> tuple[str, list[Jotting]] | None:
    """A `###` heading with nothing but marked lines under it."""
    title = _TITLE.match(text)
    if title is None or is_rules_title(title[1]):
        return None
    unmarked, jottings = marked_jottings(text[title.end() :])
    return (title[1].strip(), jottings) if jottings and not unmarked else None


def _section_of(line: str) -> Section | None:
    jotting = _marked(line)
    return jotting.section if jotting else None


def _marked(text: str) -> Jotting | None:
    if checkbox := _CHECKBOX.match(text):
        return Jotting("context" if checkbox[1] in "xX" else "actions", text)
    if mark := read_mark(text):
        if mark.section == "context":
            # The mark stays, since it is what says that this was decided.
            return Jotting("context", text)
        return Jotting(mark.section, as_task(mark.rest) if mark.section == "actions" else mark.rest)
    return Jotting("context", text) if all(map(_LONE_LINK.fullmatch, text.split("\n"))) else None
