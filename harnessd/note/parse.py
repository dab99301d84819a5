"""From bytes to a `Note`."""

import re
from collections import deque
from weakref import WeakValueDictionary

from harnessd.note.blocks import Incoming, read_incoming
from harnessd.note.body import Body
from harnessd.note.daily import without_footer
from harnessd.note.header import decode, read_any_header
from harnessd.note.markdown import HEADING
from harnessd.note.marks import read_mark
from harnessd.note.model import SECTIONS, MalformedError, Note, Title, digest_of
from harnessd.note.titles import TITLE_LINE, Titles, is_rules_title

_ANY_HEADING = re.compile(r"^ {0,3}#{2,6}[ \t]([^\n]*)", re.MULTILINE)
HIDES_TITLES = re.compile(r"```|~~~|^ {0,3}<", re.MULTILINE)
# Phones and French keyboards put a no-break space there; CommonMark then sees no title.
_NEAR_TITLE = re.compile(r"^##(?![ \t#])[\u00a0\u202f]?([^\r\n]{1,300})", re.MULTILINE)
_OTHER_TITLE = re.compile(r"^(?:(?:#|#{3,6})[ \t]|(?=<h[1-6]))([^\r\n]*)(?:\r?\n|\Z)", re.MULTILINE)
# How a draft opens when a capture tool has appended it to a title with no line ending.
_GLUED = re.compile(r" ?(?:[-*+] \d\d?:\d\d|https?://|!\[|@\w)|- \S|\[\[|---|[A-ZÀ-Ý][a-zà-ÿ]|\d\d?:\d\d")
_CHECKBOX = re.compile(r"[-*+] \[.\] \S")
_STATUS = re.compile(r"^status:", re.MULTILINE)
_CONFLICT_MARKERS = tuple(re.compile(rb"\n" + marker) for marker in (rb"<{7} ", rb"={7}\r?\n", rb">{7} "))

_MANY_ITEMS = 5000

# A survey, a pass and its commit each read the same bytes. Of the large notes, only the last is kept for that.
_parsed: WeakValueDictionary[tuple[str, Titles], Note] = WeakValueDictionary()
_recent: deque[Note] = deque(maxlen=4)
_last_large: deque[Note] = deque(maxlen=1)
_RECENT_BYTES = 64 << 10


def parse_note(data: bytes, titles: Titles) -> Note:
    """Raises MalformedError, with the line and the cause."""
    key = (digest_of(data), titles)
    if (note := _parsed.get(key)) is None:
        note = _parsed[key] = _parse(data, titles)
        (_recent if len(data) <= _RECENT_BYTES else _last_large).append(note)
    return note


def forget_large_note() -> None:
    """For a process that stays, once it has done with it."""
    _last_large.clear()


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
        newline="\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n",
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
    title = first_title_line("incoming", text, start, titles)
    if title is None or title[0].startswith(" ") or text[title.end() :].strip() or HIDES_TITLES.search(text, start):
        return False
    if _is_glued(title[1], titles):
        return False
    return not any("agent" in words.lower() and is_rules_title(words) for words in _ANY_HEADING.findall(text, start))


def conflict_line(data: bytes) -> int | None:
    """Where git's conflict markers begin. A lone `=======` is an underline, so all three must be there, in order."""
    position = first = 0
    for marker in _CONFLICT_MARKERS:
        if (found := marker.search(data, position)) is None:
            return None
        position = found.start() + 1
        first = first or position
    return data.count(b"\n", 0, first) + 1


def first_title_line(role: str, text: str, start: int, titles: Titles) -> re.Match[str] | None:
    """It may be inside a fence or HTML, if `HIDES_TITLES` matches above it."""
    return next((line for line in TITLE_LINE.finditer(text, start) if titles.role_of(line[1]) == role), None)


def _other_incoming(text: str, start: int, titles: Titles) -> re.Match[str] | None:
    """A title of another level, after the last `##` section."""
    start = max((line.end() for line in TITLE_LINE.finditer(text, start) if titles.role_of(line[1])), default=start)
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
