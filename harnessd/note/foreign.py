"""Text from outside a note: read in the usual encodings, and made safe to put under Incoming."""

import re
from collections.abc import Iterator

from harnessd.note.header import wide_encoding

_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def decode_text(data: bytes) -> str | None:
    """None for what is not text."""
    encodings = [wide] if (wide := wide_encoding(data)) else ["utf-8-sig", "cp1252"]
    # UTF-16 with no mark, in a Latin script.
    for start, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if not wide and len(data) > 3 and data[start:2000:2].count(0) > 0.9 * len(data[start:2000:2]):
            encodings = [encoding]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        return None if "\0" in text or (encoding != "utf-8-sig" and _CONTROL.search(text)) else text
    return None


def is_unicode(data: bytes) -> bool:
    """Whether `decode_text` has no need to guess."""
    return bool(wide_encoding(data)) or (b"\0" not in data and data.decode("utf-8", "replace").encode() == data)


def with_endings(text: str, newline: str) -> str:
    """Whole lines, without blank ones at either end."""
    lines = re.split(r"\r\n|\r|\n", text)
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return "".join(line + newline for line in lines[filled[0] : filled[-1] + 1]) if filled else ""


def wrappings(source: str, newline: str) -> Iterator[str]:
    """The text as it is, then quoted, then in a fence: each is less able to change the shape of a note."""
    yield source
    quoted = re.sub(r"(?m)^(?=[\s\S])", "> ", source)
    yield quoted
    fence = "`" * max(3, max(map(len, re.findall("`+", source)), default=0) + 1)
    # Quoted too, since git's conflict markers count even in a fence.
    yield f"{fence}{newline}{quoted if '<<<<<<< ' in source else source}{fence}{newline}"
