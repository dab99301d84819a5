"""The trash file's format: `## <theme>`, then a dated `###` record per removal, holding its bytes in a fence.

A comment under the fence gives the theme's key and folder, and a second one its link. A record may lack both.
"""

import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from harnessd.note.encoding import encoding_of
from harnessd.note.model import SECTIONS, Item, MalformedError, Passage, digest_of
from harnessd.note.titles import heading_key, name_key

# What ticking a task changes, or moving it by hand to another section.
_STATE = re.compile(r"^\s*+(?:(?:[-*+]|\d{1,9}[.)])\s++(?:\[[^\[\]\d]\]\s++|(?:TODO|DONE)\s++)?)?|✅ ?\d{4}-\d\d-\d\d")
FORMAT = 1
PREAMBLE = f"<!-- harnessd trash, format {FORMAT} -->\n# Trash\n".encode()
_VERSION = re.compile(rb"(?:\xef\xbb\xbf)?<!-- harnessd trash, format (\d{1,9}) -->")
# A whole fence, closed or not, in one step: an old trash may have megabytes, and is never parsed as Markdown.
_FENCE = (
    rb"(?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)[^\n]*+"
    rb"(?P<body>(?>\n(?!(?P=fence)[`~]*+[ \t\r]*+(?:\n|\Z))[^\n]*+)*+)(?P<closing>\n[^\n]*+)?"
    rb"(?:\s*\n<!-- theme (?P<key>\w++) (?P<folder>\S++) -->\r?"
    rb"(?:\s*\n<!-- change (?P<link>\{[^\n>]*\}) -->\r?)?)?"
)
_LANDMARK = re.compile(rb"\n(?:" + _FENCE + rb"|(?P<marks>#{2,3}) (?P<title>[^\n]*+))")
_STAMPED = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?) (.*)")


class Link(Struct, frozen=True, omit_defaults=True, gc=False):
    """What joins a record to the notes: hashes of the passages that it became, and none of their words."""

    # The same in all the records of one commit. Later ones sort later.
    commit: str = ""
    # One of history's fates, or "moved". An item that a draft replaced has none: it is part of that draft's change.
    fate: str = ""
    engine: str = ""
    # References: to the passage that it was, the passages that it became, and what stayed of a block filed in part.
    was: str = ""
    became: tuple[str, ...] = ()
    stayed: tuple[str, ...] = ()
    # Its lines, from 0, that never left the note, such as a footnote.
    furniture: tuple[int, ...] = ()
    # Hashes of the headings that were made for it.
    headings: tuple[str, ...] = ()
    # The keys of the theme that got it, and of the one that it left if it is in another's trash.
    to: str = ""
    source: str = ""
    # The ids of the changes that this record reverses.
    undoes: tuple[str, ...] = ()

    def render(self) -> bytes:
        return b"<!-- change %s -->\n" % msgspec.json.encode(self).replace(b">", rb"\u003e")


_DECODER = msgspec.json.Decoder(Link)


def new_commit_id() -> str:
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(1)}"


def _read_link(data: bytes) -> Link | None:
    try:
        return _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


class Reference(NamedTuple):
    """To a passage. In a link, its four parts are written as one word."""

    # The first letter of its section, or `b` for a block.
    section_letter: str
    heading: str
    words: str
    exact: str

    @staticmethod
    def read(word: str) -> "Reference":
        return Reference(word[:1], word[1:4], word[4:12], word[12:])

    @property
    def section(self) -> str | None:
        return next((section for section in SECTIONS if section[0] == self.section_letter), None)


def reference_to(passage: Passage) -> str:
    place = passage.section[0] + heading_hash(passage.heading) if isinstance(passage, Item) else "b000"
    return place + words_hash(passage.text) + passage.hash[:6]


def heading_hash(heading: str | None) -> str:
    return digest_of(heading_key(heading).encode())[:3] if heading else "000"


def words_hash(text: str) -> str:
    return digest_of(" ".join(_STATE.sub("", text).split()).encode())[:8]


class Record(NamedTuple):
    stamp: str
    # filed, replaced, noise, to <theme>, captured or undone.
    kind: str
    data: bytes
    key: str = ""
    folder: str = ""
    link: Link | None = None

    def render(self) -> bytes:
        fence = b"`" * max(3, max(map(len, re.findall(rb"`+", self.data)), default=0) + 1)
        body = self.data if self.data.endswith(b"\n") else self.data + b"\n"
        label = f"<!-- theme {self.key} {quote(self.folder, errors='replace')} -->\n" if self.key else ""
        title = b"\n### %s %s\n\n" % (self.stamp.encode(), _one_line(self.kind))
        link = self.link.render() if self.link and label else b""
        return b"%s%s\n%s%s\n%s%s" % (title, fence, body, fence, label.encode(), link)


def add_records(trash: bytes, theme: str, records: Sequence[Record]) -> bytes:
    """The trash with records at the end of the theme's section. No byte already there changes."""
    check_format(trash)
    trash = trash or PREAMBLE
    rendered = b"".join(record.render() for record in records)
    inside, open_fence, wanted = False, b"", name_key(_one_line(theme).decode())
    for mark in _LANDMARK.finditer(_led(trash)):
        if mark["marks"] == b"##":
            if inside:
                # Keep the blank line that comes before the next section.
                at = mark.start()
                at -= next((len(end) - 1 for end in (b"\n\n", b"\n\r\n") if trash.endswith(end, 0, at)), 0)
                return trash[:at] + rendered + trash[at:]
            inside = name_key(_words(mark["title"])) == wanted
        elif mark["fence"] and mark["closing"] is None:
            open_fence = mark["fence"] + b"\n"
    section = b"" if inside else b"\n## %s\n" % _one_line(theme)
    return b"".join((trash, b"" if trash.endswith(b"\n") else b"\n", open_fence, section, rendered))


def read_records(trash: bytes) -> Iterator[tuple[str, Record]]:
    """Every record with its section's name, in the file's order."""
    return ((name, record) for _, name, record in _parts(trash) if record)


def without_records(trash: bytes, is_doomed: Callable[[str, Record], bool]) -> bytes:
    """A record goes with whatever follows it up to the next, and a section's title with its last record."""
    check_format(trash)
    parts = list(_parts(trash))
    kept, title, has_lost = [trash[: parts[0][0]] if parts else trash], b"", False
    for (start, name, record), end in zip(parts, [*(part[0] for part in parts[1:]), len(trash)], strict=False):
        if record is None:
            kept.append(b"" if has_lost else title)
            title, has_lost = trash[start:end], False
        elif is_doomed(name, record):
            has_lost = True
        else:
            kept += (title, trash[start:end])
            title = b""
    return b"".join((*kept, b"" if has_lost else title))


def check_format(trash: bytes) -> None:
    if not (encoding := encoding_of(trash)).startswith("utf-8"):
        raise MalformedError(1, f"the trash is {encoding.upper()}, not UTF-8. Save it as UTF-8.")
    if (version := _VERSION.match(trash)) and int(version[1]) > FORMAT:
        raise MalformedError(1, "the trash was written by a newer harnessd. Upgrade this one.")


def _parts(trash: bytes) -> Iterator[tuple[int, str, Record | None]]:
    """Where each section and each record begins, with the section's name."""
    name, title, start = "", None, 0
    for mark in _LANDMARK.finditer(_led(trash)):
        if mark["marks"] == b"##":
            name, title = _words(mark["title"]), None
            yield mark.start(), name, None
        elif mark["marks"]:
            title, start = _STAMPED.match(_words(mark["title"])), mark.start()
        elif title:
            key, folder = (_words(mark[group] or b"") for group in ("key", "folder"))
            link = _read_link(mark["link"]) if mark["link"] else None
            yield start, name, Record(title[1], title[2], mark["body"][1:] + b"\n", key, unquote(folder), link)
            title = None


def _led(trash: bytes) -> bytes:
    """With a newline in front, a match starts at the offset of its line in the trash itself."""
    return b"   \n" + trash[3:] if trash.startswith(b"\xef\xbb\xbf") else b"\n" + trash


def _words(title: bytes) -> str:
    return title.decode("utf-8", "replace").strip()


def _one_line(text: str) -> bytes:
    return re.sub(r"[\r\n]+", " ", text).strip().encode("utf-8", "replace")
