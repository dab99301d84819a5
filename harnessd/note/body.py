"""The part of a note above Incoming: its titles, parts and items, as CommonMark sees them."""

import re
from itertools import accumulate
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harnessd.note.markdown import DEFINITION, HTML_HEADING, QUERY_LANGUAGES, TOOL_COMMENT, block_tokens, split_lines
from harnessd.note.model import SECTIONS, Item, Part, Section, Title
from harnessd.note.titles import Titles, is_rules_title

if TYPE_CHECKING:
    from markdown_it.token import Token

# To its writer this is an entry, though CommonMark reads it as more of the line above.
_NO_BREAK_BULLET = re.compile(r"(\n[-*+])[\u00a0\u202f]")
_ITEM_TOKENS = frozenset(
    {"paragraph_open", "fence", "table_open", "blockquote_open", "code_block", "unit", "html_heading"}
)


class Body:
    """Reads `text[start:end]`, and stops at the first Incoming title."""

    def __init__(self, text: str, start: int, end: int, titles: Titles) -> None:
        self.titles: list[Title] = []
        self.parts: list[Part] = []
        self.items: list[Item] = []
        self.rules_ranges: list[tuple[int, int]] = []
        self.incoming_start: int | None = None
        # The first line and the text of each fence or HTML block that was not ended as meant.
        self.overruns: list[tuple[int, str]] = []

        self._text = text
        self._lines = split_lines(text[start:end])
        self._offsets = list(accumulate(map(len, self._lines), initial=start))
        self._first_line = text.count("\n", 0, start) + 1
        self._section: Section | None = None
        self._section_level = 2
        self._part: Part | None = None
        # The part's tail, once a deeper heading has begun: what is put after that would read as under it.
        self._last_tail: int | None = None
        self._rules: tuple[int, int] | None = None
        self._tail = self._last_end = start
        self._read(block_tokens(_NO_BREAK_BULLET.sub(r"\1 ", text[start:end]), self._first_line), titles)

    def _read(self, tokens: list["Token"], titles: Titles) -> None:
        found = {title.start: title for title in titles.with_roles(self._headings(tokens))}
        for index, token in enumerate(tokens):
            is_entry = token.type == "list_item_open" and token.level == 1
            if token.map is None or not (is_entry or token.level == 0) or token.type.endswith("list_open"):
                continue
            first, last = token.map
            if token.type in ("fence", "html_block") and _overruns(token, self._lines[last - 1]):
                self.overruns.append((self._first_line + first, token.content))
            while last > first + 1 and not self._lines[last - 1].strip():
                last -= 1
            start, end = self._offsets[first], self._offsets[last]
            if (title := found.get(start)) and (title.role or token.markup.startswith("#")):
                self._enter(title, end)
                if title.role == "incoming":
                    self.incoming_start = end
                    return
            elif self._part is not None and (is_entry or self._is_item(token, first)):
                self._add_item(self._part, start, end, first, is_entry, is_entry and _has_children(tokens, index))
            elif token.type in ("comment", "html_block", "foreign") and self._tail == self._last_end == start:
                # A comment right under a title or an item belongs to it.
                self._tail = end
                if self.items and self.items[-1].end == start and TOOL_COMMENT.match(self._text[start:end].rstrip()):
                    item = self.items[-1]
                    self.items[-1] = replace(item, end=end, source=self._text[item.start : end], has_children=True)
            self._last_end = end
        self._leave(level=0)

    def _headings(self, tokens: list["Token"]) -> list[tuple[Title, bool]]:
        headings = []
        for index, token in enumerate(tokens):
            if token.map is None or token.level or token.type not in ("heading_open", "html_heading"):
                continue
            first = token.map[0]
            tag = HTML_HEADING.match(self._lines[first].rstrip())
            level, words = (int(tag[1]), tag[2]) if tag else (int(token.tag[1]), tokens[index + 1].content)
            title = Title(level, words, self._offsets[first], self._first_line + first, None)
            headings += [(title, token.markup == "##")] if "\n" not in words else []
        return headings

    def _is_item(self, token: "Token", first: int) -> bool:
        if token.type == "fence":
            return token.info.strip().lower() not in QUERY_LANGUAGES
        # A heading that is underlined or in HTML counts as text, unless it names a section.
        is_text = token.type in _ITEM_TOKENS or token.type == "heading_open"
        return is_text and not DEFINITION.match(self._lines[first].rstrip())

    def _add_item(self, part: Part, start: int, end: int, first: int, is_entry: bool, has_children: bool) -> None:
        self._tail = end
        source = self._text[start:end]
        if source.strip() not in ("", "-", "*", "- [ ]"):
            self.items.append(
                Item(
                    start=start,
                    end=end,
                    line=self._first_line + first,
                    source=source,
                    section=part.section,
                    heading=part.heading,
                    is_rule=part.is_rule,
                    is_list_entry=is_entry,
                    has_children=has_children,
                )
            )

    def _enter(self, title: Title, end: int) -> None:
        self.titles.append(title)
        within_rules = self._rules is not None and title.level > self._rules[0]
        opens_rules = not within_rules and title.level > 1 and is_rules_title(title.text)
        opens_section = title.role is not None or title.level <= self._section_level
        is_deeper = title.level > max(3, self._section_level + 1) and not opens_rules and self._rules is None
        if (within_rules or is_deeper) and not opens_section:
            self._last_tail = self._last_tail or self._tail
            return
        self._leave(0 if title.role else title.level)
        if opens_section:
            self._section = next((section for section in SECTIONS if section == title.role), None)
            self._section_level = title.level if title.role else 2
        if opens_rules:
            self._rules = (title.level, end)
        if self._section is not None:
            heading = None if opens_section else title.text
            self._part = Part(self._section, heading, opens_rules, title.start, end, end)
            self._tail = end

    def _leave(self, level: int) -> None:
        if self._rules is not None and level <= self._rules[0]:
            self.rules_ranges.append((self._rules[1], max(self._rules[1], self._last_end)))
            self._rules = None
        if (part := self._part) is not None:
            self.parts.append(replace(part, tail=self._last_tail or self._tail, end=self._last_end))
        self._part = self._last_tail = None


def _overruns(token: "Token", last_line: str) -> bool:
    if token.type == "fence":
        return not last_line.strip().startswith(token.markup)
    return "-->" not in last_line


def _has_children(tokens: list["Token"], index: int) -> bool:
    """Whether a list entry holds more than its one paragraph."""
    inside = [token.type for token in tokens[index + 1 : index + 5]]
    return inside[0] != "list_item_close" and inside != [
        "paragraph_open",
        "inline",
        "paragraph_close",
        "list_item_close",
    ]
