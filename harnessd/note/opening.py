"""A note's first Context item, found without parsing the whole: a request quotes it for many themes."""

import re

from harnessd.note.body import Body
from harnessd.note.header import read_any_header
from harnessd.note.parse import first_title_line, may_hide_titles
from harnessd.note.secrets import Secrets
from harnessd.note.titles import Titles

SUMMARY_CHARS = 200
_WINDOW_CHARS = 2000
# The usual case: a list entry of one line, with another entry or a title next.
_PLAIN_ENTRY = re.compile(r"(?>\r?\n)*+(- (?:[^\W_]|\*\*\w|\[\[)[^\n|]*+\n)(?=(?>\r?\n)*+(?:- |#{1,6} ))")
_EMPTY_SECTION = re.compile(r"(?>\r?\n)*+## ")


def summary_of(text: str, titles: Titles) -> str:
    """One short line, with its secrets masked. Raises MalformedError."""
    header, start = read_any_header(text)
    titles = titles.with_own(header.titles)
    title = first_title_line("context", text, start, titles)
    if title is None or first_title_line("incoming", text[: title.start()], start, titles):
        return ""
    window = title.end() + _WINDOW_CHARS
    is_plain = not (title[0].startswith(" ") or may_hide_titles(text, start, title.start()))
    if is_plain and _EMPTY_SECTION.match(text, title.end()):
        return ""
    if is_plain and (entry := _PLAIN_ENTRY.match(text, title.end(), window)):
        start, end = entry.span(1)
        masked = Secrets(entry[1]).masked(0, end - start)
    else:
        text = text[title.start() if is_plain else start : window]
        items = Body(text, 0, len(text), titles).items
        first = next((item for item in items if item.section == "context" and not item.is_rule), None)
        masked = Secrets(text).masked(first.start, first.end) if first else ""
    return " ".join(masked.split()).removeprefix("- ")[:SUMMARY_CHARS]
