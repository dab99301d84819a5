"""The trash file's format: `## <theme>`, then a dated `###` record per removal, holding its bytes in a fence."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harnessd.note.header import wide_encoding
from harnessd.note.model import MalformedError
from harnessd.note.titles import name_key

FORMAT = 1
PREAMBLE = f"<!-- harnessd trash, format {FORMAT} -->\n# Trash\n".encode()
_VERSION = re.compile(rb"(?:\xef\xbb\xbf)?<!-- harnessd trash, format (\d{1,9}) -->")
# A whole fence, closed or not, in one step: a trash grows to megabytes and is never parsed as Markdown.
_FENCE = (
    rb"(?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)[^\n]*+"
    rb"(?P<body>(?>\n(?!(?P=fence)[`~]*+[ \t\r]*+(?:\n|\Z))[^\n]*+)*+)(?P<closing>\n[^\n]*+)?"
)
_LANDMARK = re.compile(rb"\n(?:" + _FENCE + rb"|(?P<marks>#{2,3}) (?P<title>[^\n]*+))")
_UNUSUAL = re.compile(rb"\n(?:## |~~~|```[^\n])")
_STAMPED = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?) (.*)")


class Record(NamedTuple):
    stamp: str
    # filed, replaced, noise, to <theme>, captured or undone.
    kind: str
    data: bytes

    def render(self) -> bytes:
        fence = b"`" * max(3, max(map(len, re.findall(rb"`+", self.data)), default=0) + 1)
        body = self.data if self.data.endswith(b"\n") else self.data + b"\n"
        return b"\n### %s %s\n\n%s\n%s%s\n" % (self.stamp.encode(), _one_line(self.kind), fence, body, fence)


def add_records(trash: bytes, theme: str, records: Sequence[Record]) -> bytes:
    """The trash with records at the end of the theme's section. No byte already there changes."""
    _check_format(trash)
    trash = trash or PREAMBLE
    rendered = b"".join(record.render() for record in records)
    inside, open_fence = False, b""
    for line_start, mark in _sections(trash):
        if mark["marks"] == b"##":
            if inside:
                # Keep the blank line that comes before the next section.
                blank = next((len(end) - 1 for end in (b"\n\n", b"\n\r\n") if trash.endswith(end, 0, line_start)), 0)
                view = memoryview(trash)
                return b"".join((view[: line_start - blank], rendered, view[line_start - blank :]))
            inside = _is_theme(mark["title"], theme)
        elif mark["fence"] and mark["closing"] is None:
            open_fence = mark["fence"] + b"\n"
    section = b"" if inside else b"\n## %s\n" % _one_line(theme)
    return b"".join((trash, b"" if trash.endswith(b"\n") else b"\n", open_fence, section, rendered))


def read_records(trash: bytes) -> Iterator[tuple[str, Record]]:
    """Every record with its theme, in the file's order."""
    theme, title = "", None
    for mark in _LANDMARK.finditer(_led(trash)):
        if mark["marks"]:
            words = mark["title"].decode("utf-8", "replace").strip()
            theme, title = (words, None) if mark["marks"] == b"##" else (theme, _STAMPED.match(words))
        elif title:
            yield theme, Record(title[1], title[2], mark["body"][1:] + b"\n")
            title = None


def records_of(trash: bytes, theme: str) -> list[Record]:
    return [
        record for section, is_its in _by_section(trash, theme) if is_its for _, record in read_records(bytes(section))
    ]


def without_theme(trash: bytes, theme: str) -> bytes:
    _check_format(trash)
    return b"".join(section for section, is_its in _by_section(trash, theme) if not is_its)


def _by_section(trash: bytes, theme: str) -> Iterator[tuple[memoryview, bool]]:
    """What comes before the first section, then each, with whether it is that theme's."""
    start, is_its = 0, False
    for line_start, mark in _sections(trash):
        if mark["marks"]:
            yield memoryview(trash)[start:line_start], is_its
            start, is_its = line_start, _is_theme(mark["title"], theme)
    yield memoryview(trash)[start:], is_its


def _led(trash: bytes) -> bytes:
    """With a newline in front, a match starts at the offset of its line in the trash itself."""
    return b"   \n" + trash[3:] if trash.startswith(b"\xef\xbb\xbf") else b"\n" + trash


def _sections(trash: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """The `##` titles and any fence left open, with their offsets. Plain fences, the usual kind, are only counted."""
    # Our own first line is no landmark, which spares a copy.
    text, shift = (trash, 1) if trash.startswith(b"<!--") else (_led(trash), 0)
    position = 0
    while position < len(text):
        stop = unusual.start() if (unusual := _UNUSUAL.search(text, position)) else len(text)
        if text.count(b"\n```", position, stop) % 2:
            stop = text.rfind(b"\n```", position, stop)
        if mark := _LANDMARK.match(text, stop):
            yield stop + shift, mark
        position = mark.end() if mark else stop + 1


def _is_theme(title: bytes, theme: str) -> bool:
    return name_key(title.decode("utf-8", "replace").strip()) == name_key(_one_line(theme).decode())


def _one_line(text: str) -> bytes:
    return re.sub(r"[\r\n]+", " ", text).strip().encode("utf-8", "replace")


def _check_format(trash: bytes) -> None:
    if wide := wide_encoding(trash):
        raise MalformedError(1, f"the trash is {wide}, not UTF-8. Save it as UTF-8.")
    if (version := _VERSION.match(trash)) and int(version[1]) > FORMAT:
        raise MalformedError(1, "the trash was written by a newer harnessd. Upgrade this one.")
