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
    rb"(?P<body>(?:\n(?!(?P=fence)[`~]*+[ \t\r]*+(?:\n|\Z))[^\n]*+)*+)(?P<closing>\n[^\n]*+)?"
)
_LANDMARK = re.compile(rb"\n(?:" + _FENCE + rb"|(?P<marks>#{2,3}) (?P<title>[^\n]*+))")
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
    for mark in _landmarks(trash):
        if mark["marks"] == b"##":
            if inside:
                # Keep the blank line that comes before the next section.
                line_start = mark.start()
                blank = next((len(end) - 1 for end in (b"\n\n", b"\n\r\n") if trash.endswith(end, 0, line_start)), 0)
                return b"".join((trash[: line_start - blank], rendered, trash[line_start - blank :]))
            inside = _is_theme(mark["title"], theme)
        elif mark["fence"] and mark["closing"] is None:
            open_fence = mark["fence"] + b"\n"
    section = b"" if inside else b"\n## %s\n" % _one_line(theme)
    return b"".join((trash, b"" if trash.endswith(b"\n") else b"\n", open_fence, section, rendered))


def read_records(trash: bytes) -> Iterator[tuple[str, Record]]:
    """Every record with its theme, in the file's order."""
    theme, title = "", None
    for mark in _landmarks(trash):
        if mark["marks"]:
            words = mark["title"].decode("utf-8", "replace").strip()
            theme, title = (words, None) if mark["marks"] == b"##" else (theme, _STAMPED.match(words))
        elif title:
            yield theme, Record(title[1], title[2], mark["body"][1:] + b"\n")
            title = None


def records_of(trash: bytes, theme: str) -> list[Record]:
    return [record for name, record in read_records(trash) if name_key(name) == name_key(theme)]


def without_theme(trash: bytes, theme: str) -> bytes:
    _check_format(trash)
    starts = [mark for mark in _landmarks(trash) if mark["marks"] == b"##"]
    ends = [*(mark.start() for mark in starts), len(trash)]
    kept = (trash[ends[n] : ends[n + 1]] for n, mark in enumerate(starts) if not _is_theme(mark["title"], theme))
    return b"".join((trash[: ends[0]], *kept))


def _landmarks(trash: bytes) -> Iterator[re.Match[bytes]]:
    # With a newline in front, a match starts at the offset of its line in the trash itself.
    bom = b"\xef\xbb\xbf"
    return _LANDMARK.finditer(b"   \n" + trash[3:] if trash.startswith(bom) else b"\n" + trash)


def _is_theme(title: bytes, theme: str) -> bool:
    return name_key(title.decode("utf-8", "replace").strip()) == name_key(_one_line(theme).decode())


def _one_line(text: str) -> bytes:
    return re.sub(r"[\r\n]+", " ", text).strip().encode("utf-8", "replace")


def _check_format(trash: bytes) -> None:
    if wide := wide_encoding(trash):
        raise MalformedError(1, f"the trash is {wide}, not UTF-8. Save it as UTF-8.")
    if (version := _VERSION.match(trash)) and int(version[1]) > FORMAT:
        raise MalformedError(1, "the trash was written by a newer harnessd. Upgrade this one.")
