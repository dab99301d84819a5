"""The top-level elements of a note's body: headings, list entries, paragraphs, fences and the like."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from msgspec import Struct

from harnessd.note.markdown import HTML_HEADING, PLAIN, QUERY_LANGUAGES, block_tokens, split_lines

if TYPE_CHECKING:
    from markdown_it.token import Token

# To its writer this is an entry, though CommonMark reads it as more of the line above.
_NO_BREAK_BULLET = re.compile(r"(\n[-*+])[\u00a0\u202f]")
_TEXT_TOKENS = frozenset({"paragraph_open", "fence", "table_open", "blockquote_open", "code_block", "unit"})
_COMMENT_TOKENS = frozenset({"comment", "html_block", "foreign"})


class Element(Struct, gc=False):
    # "entry", "text", "heading", "comment" or "other".
    kind: str
    # Without the blank lines that follow it.
    start: int
    end: int
    line: int
    has_children: bool = False
    # Of a heading: whether it is written with `#`, rather than underlined or in HTML.
    level: int = 0
    words: str = ""
    has_marks: bool = False
    # The text of a fence or an HTML block that was not ended as meant.
    overrun: str | None = None


def elements_of(text: str, start: int, end: int) -> list[Element]:
    """Raises MalformedError when the text nests too deeply."""
    elements: list[Element] = []
    text = _NO_BREAK_BULLET.sub(r"\1 ", text)
    position, line = _add_plain(elements, text, start, end, text.count("\n", 0, start) + 1)
    if position < end:
        rest = text[position:end]
        offsets = list(accumulate(map(len, split_lines(rest)), initial=position))
        tokens = block_tokens(rest, line, skips_plain=True)
        for index, first, last in _top_level(tokens):
            if tokens[index].type == "plain":
                _add_plain(elements, text, offsets[first], offsets[last], line + first)
            else:
                elements.append(_parsed(tokens, index, text, offsets[first : last + 1], line + first))
    return elements


def _add_plain(elements: list[Element], text: str, position: int, end: int, line: int) -> tuple[int, int]:
    """Returns the position and the line at which the text stops being plain."""
    while found := PLAIN.match(text, position, end):
        start, position = found.span()
        marks, words, entry, children, paragraph = found.groups()
        if entry or paragraph:
            stop = found.end("entry" if entry else "paragraph")
            elements.append(Element("entry" if entry else "text", start, stop, line, children is not None))
        elif marks:
            stop = text.find("\n", start, end) + 1 or end
            elements.append(Element("heading", start, stop, line, False, len(marks), words.strip(), True))
        line += text.count("\n", start, position)
    return position, line


def _top_level(tokens: list["Token"]) -> Iterator[tuple[int, int, int]]:
    """The index and the lines of each. A list counts as its entries."""
    for index, token in enumerate(tokens):
        is_entry = token.type == "list_item_open" and token.level == 1
        if token.map and (is_entry or token.level == 0) and not token.type.endswith("list_open"):
            yield index, token.map[0], token.map[1]


def _parsed(tokens: list["Token"], index: int, text: str, offsets: list[int], line: int) -> Element:
    """`offsets` are those of its lines, and of the next one."""
    token, last_line = tokens[index], text[offsets[-2] : offsets[-1]]
    while len(offsets) > 2 and not text[offsets[-2] : offsets[-1]].strip():
        offsets.pop()
    element = Element("other", offsets[0], offsets[-1], line)
    if token.type == "list_item_open":
        element.kind, element.has_children = "entry", _has_children(tokens, index)
    elif token.type in ("heading_open", "html_heading"):
        tag = HTML_HEADING.match(text[offsets[0] : offsets[1]].rstrip())
        element.level, element.words = (int(tag[1]), tag[2]) if tag else (int(token.tag[1]), tokens[index + 1].content)
        element.kind, element.has_marks = "text" if "\n" in element.words else "heading", token.markup.startswith("#")
    elif token.type in _COMMENT_TOKENS:
        element.kind = "comment"
    elif token.type in _TEXT_TOKENS and token.info.strip().lower() not in QUERY_LANGUAGES:
        element.kind = "text"
    if token.type in ("fence", "html_block"):
        is_ended = last_line.strip().startswith(token.markup) if token.type == "fence" else "-->" in last_line
        element.overrun = None if is_ended else token.content
    return element


def _has_children(tokens: list["Token"], index: int) -> bool:
    """Whether a list entry holds more than its one paragraph."""
    inside = [token.type for token in tokens[index + 1 : index + 5]]
    return inside[0] != "list_item_close" and inside != [
        "paragraph_open",
        "inline",
        "paragraph_close",
        "list_item_close",
    ]
