"""From bytes to a `Note`."""

import re
from collections.abc import Iterator
from itertools import chain

from harnessd.note.blocks import Incoming, read_incoming
from harnessd.note.body import Body
from harnessd.note.daily import without_footer
from harnessd.note.header import decode, read_any_header
from harnessd.note.markdown import HEADING
from harnessd.note.marks import read_mark
from harnessd.note.model import SECTIONS, MalformedError, Note, Title
from harnessd.note.recent import recent_note
from harnessd.note.titles import TITLE_LINE, Titles, is_rules_title
from harnessd.note.wording import usual_newline

_ANY_HEADING = re.compile(r"\n {0,3}#{2,6}[ \t]([^\n]*)")
_TITLE_AHEAD = re.compile(r"\n {0,3}##[ \t]")
_HTML_LINE = re.compile(r"^ {0,3}<", re.MULTILINE)
# Phones and French keyboards put a no-break space there; CommonMark then sees no title.
_NEAR_TITLE = re.compile(r"^##(?![ \t#])[\u00a0\u202f]?([^\r\n]{1,300})", re.MULTILINE)
_OTHER_TITLE = re.compile(r"^(?:(?:#|#{3,6})[ \t]|(?=<h[1-6]))([^\r\n]*)(?:\r?\n|\Z)", re.MULTILINE)
# How a draft opens when a capture tool has appended it to a title with no line ending.
_GLUED = re.compile(r" ?(?:[-*+] \d\d?:\d\d|https?://|!\[|@\w)|- \S|\[\[|---|[A-ZÀ-Ý][a-zà-ÿ]|\d\d?:\d\d")
_CHECKBOX = re.compile(r"[-*+] \[.\] \S")
_STATUS = re.compile(r"^status:", re.MULTILINE)
_CONFLICT_MARKERS = tuple(re.compile(rb"\n" + marker) for marker in (rb"<{7} ", rb"={7}\r?\n", rb">{7} "))

_MANY_ITEMS = 5000
_TAIL_CHARS = 1000


def parse_note(data: bytes, titles: Titles) -> Note:
    """Raises MalformedError, with the line and the cause."""
    return recent_note(data, titles, _parse)


def _parse(data: bytes, titles: Titles) -> Note:
    text = decode(data)
    header, start = read_any_header(text)
    titles, end = titles.with_own(header.titles), None
    candidate = first_title_line("incoming", text, start, titles) or _other_incoming(text, start, titles)
    # Parsing stops at Incoming, which may be most of the file.
    body = Body(text, start, candidate.end() if candidate else len(text), titles)
    if candidate and body.incoming_start is None:
        body = Body(text, start, len(text), titles)
    incoming = Incoming((), [])
    late: list[Title] = []
    if body.incoming_start is not None:
        _check_not_glued(body.titles[-1:], titles)
        incoming = read_incoming(text, body.incoming_start, text.count("\n", 0, body.incoming_start) + 1)
        if titles.ends_incoming and (end := _end_of_section(body.titles[-1], incoming)) is not None:
            incoming = read_incoming(text[:end], body.incoming_start, text.count("\n", 0, body.incoming_start) + 1)
        late = _late_titles(body.titles[-1], incoming, titles)
        _check_not_doubled(text, body, late)
        _check_order(body, late)
    else:
        _check_not_glued(body.titles, titles)
        _check_nothing_hides_incoming(text, start, body, titles)
    return Note(
        text=text,
        header=header,
        newline=usual_newline(text),
        titles=tuple(body.titles),
        parts=tuple(body.parts),
        items=tuple(body.items) if len(body.items) < _MANY_ITEMS else body.items,
        rules_ranges=tuple(body.rules_ranges),
        incoming_start=body.incoming_start,
        blocks=tuple(without_footer(text, incoming.blocks)) if titles.ends_incoming else incoming.blocks,
        late_title_line=late[0].line if late else None,
        incoming_end=end,
    )


def is_plainly_clean(text: str, start: int, titles: Titles) -> bool:
    """Whether, without parsing, the note is seen to end with an empty Incoming and to have no rules."""
    last_line = text.rfind("\n", 0, len(text) - len(tail := text[-_TAIL_CHARS:]) + len(tail.rstrip())) + 1
    title = first_title_line("incoming", text, start, titles) if text.startswith("##", last_line) else None
    if title is None or title.start() != last_line or may_hide_titles(text, start, last_line):
        return False
    if _is_glued(title[1], titles) or text[title.end() :].strip():
        return False
    headings = _ANY_HEADING.findall(text, start - 1) if start else _ANY_HEADING.findall(f"\n{text}")
    return "agent" not in "".join(headings).lower() or not any(map(is_rules_title, headings))


def may_hide_titles(text: str, start: int, end: int) -> bool:
    """Whether a fence or HTML may open in that range."""
    has_html = text.find("<", start, end) >= 0 and _HTML_LINE.search(text, start, end) is not None
    # One character is found ten times as fast as three.
    return has_html or any(mark in text and text.find(3 * mark, start, end) >= 0 for mark in "`~")


def conflict_line(data: bytes) -> int | None:
    """Where git's conflict markers begin. A lone `=======` is an underline, so all three must be there, in order."""
    if b"<" not in data:
        return None
    position = first = 0
    for marker in _CONFLICT_MARKERS:
        if (found := marker.search(data, position)) is None:
            return None
        position = found.start() + 1
        first = first or position
    return data.count(b"\n", 0, first) + 1


def first_title_line(role: str, text: str, start: int, titles: Titles) -> re.Match[str] | None:
    """It may be inside a fence or HTML, if `may_hide_titles` says so."""
    return next((line for line in _title_lines(text, start) if titles.role_of(line[1]) == role), None)


def _title_lines(text: str, start: int) -> Iterator[re.Match[str]]:
    """A pattern that opens with a line's start is tried at every character, which takes five times as long."""
    first = max(0, start - 1)
    starts = chain([] if start else [0], (found.start() + 1 for found in _TITLE_AHEAD.finditer(text, first)))
    return filter(None, (TITLE_LINE.match(text, position) for position in starts))


def _other_incoming(text: str, start: int, titles: Titles) -> re.Match[str] | None:
    """A title of another level, after the last `##` section."""
    start = max((line.end() for line in _title_lines(text, start) if titles.role_of(line[1])), default=start)
    return next((line for line in _OTHER_TITLE.finditer(text, start) if titles.role_of(line[1]) == "incoming"), None)


def _end_of_section(own: Title, incoming: Incoming) -> int | None:
    marked = ((chunk, HEADING.match(chunk.first)) for chunk in incoming.headings)
    return next((chunk.start for chunk, marks in marked if marks and len(marks[1]) <= own.level), None)


def _late_titles(own: Title, incoming: Incoming, titles: Titles) -> list[Title]:
    """The headings under Incoming that could be sections of the note."""
    late = []
    for chunk in incoming.headings:
        if (marks := HEADING.match(chunk.first)) and len(marks[1]) in (2, own.level):
            words = chunk.first[marks.end() :]
            late.append(Title(len(marks[1]), words, chunk.start, chunk.line, titles.role_of(words)))
    return late


def _is_glued(title: str, titles: Titles) -> bool:
    if titles.is_name_of("incoming", title):
        return False
    if titles.role_of(title) == "incoming" and _CHECKBOX.search(title):
        return True
    return any(
        (_GLUED.match(title, cut) or read_mark(title[cut : cut + 100])) and titles.is_name_of("incoming", title[:cut])
        for cut in range(1, min(len(title), 40))
        if title[cut - 1] not in " \t-–—:([*_=>"
    )


def _check_not_glued(candidates: list[Title], titles: Titles) -> None:
    for title in candidates:
        if (title.role or title.level == 2) and _is_glued(title.text, titles):
            raise MalformedError(title.line, "a draft is on the line of Incoming's title. Put a line break before it.")


def _check_not_doubled(text: str, body: Body, late: list[Title]) -> None:
    """Filing a second copy would bring back what was deleted from the first."""
    again = next((title for title in late if title.role == "incoming"), None)
    if again is None:
        return
    own = {title.role for title in body.titles if title.role}
    has_header = _STATUS.search(text, body.titles[-1].start, again.start)
    if has_header or (len(own) > 1 and own <= {title.role for title in late}):
        cause = (
            "this is a second Incoming: the note seems to be here twice, as a sync merge leaves it. Delete one copy."
        )
        raise MalformedError(again.line, cause)


def _check_order(body: Body, late: list[Title]) -> None:
    above = {title.role for title in body.titles}
    for title in late:
        if title.role in SECTIONS and title.role not in above:
            cause = f"the {title.role.title()} section comes after Incoming. Move Incoming to the end of the note."
            raise MalformedError(title.line, cause)


def _check_nothing_hides_incoming(text: str, start: int, body: Body, titles: Titles) -> None:
    for number, hidden in body.overruns:
        if first_title_line("incoming", hidden, 0, titles):
            cause = (
                "a code block, a comment or HTML is not closed, and hides Incoming. Close it, then add a blank line."
            )
            raise MalformedError(number, cause)
    for line in _NEAR_TITLE.finditer(text, start):
        if titles.role_of(line[1]) == "incoming":
            number = text.count("\n", 0, line.start()) + 1
            raise MalformedError(number, "Incoming's title needs a plain space after ##. Type it again.")
