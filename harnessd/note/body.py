"""The part of a note above Incoming: its titles, parts and items, as CommonMark sees them."""

from array import array
from collections.abc import Iterator, Sequence
from typing import overload

from msgspec.structs import replace

from harnessd.note.elements import Element, elements_of
from harnessd.note.markdown import DEFINITION, TOOL_COMMENT
from harnessd.note.model import SECTIONS, Item, Part, Section, Title
from harnessd.note.titles import Titles, is_rules_title

_FIELDS = 5
_ENTRY, _CHILDREN = 1, 2
_EMPTY_ENTRIES = frozenset({"", "-", "*", "- [ ]"})


class _PackedItems(Sequence[Item]):
    """Kept as numbers, and made when asked for. As objects, the items of a very long note take four times its size."""

    def __init__(self, text: str, parts: Sequence[Part]) -> None:
        self._text, self._parts = text, parts
        self._numbers = array("I")

    def add(self, start: int, end: int, line: int, is_list_entry: bool, has_children: bool) -> None:
        """To the part that is being read, and that will be the next of `parts`."""
        self._numbers.extend((start, end, line, len(self._parts), _ENTRY * is_list_entry | _CHILDREN * has_children))

    def ends_at(self, position: int) -> bool:
        return bool(self._numbers) and self._numbers[1 - _FIELDS] == position

    def give_last_a_child(self, end: int) -> None:
        self._numbers[1 - _FIELDS] = end
        self._numbers[-1] |= _CHILDREN

    def __len__(self) -> int:
        return len(self._numbers) // _FIELDS

    @overload
    def __getitem__(self, index: int) -> Item: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...

    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        first = range(len(self))[index] * _FIELDS
        return self._item(*self._numbers[first : first + _FIELDS])

    def __iter__(self) -> Iterator[Item]:
        return map(self._item, *[iter(self._numbers)] * _FIELDS)

    def _item(self, start: int, end: int, line: int, part_index: int, flags: int) -> Item:
        part = self._parts[part_index]
        return Item(
            start=start,
            end=end,
            line=line,
            source=self._text[start:end],
            section=part.section,
            heading=part.heading,
            is_rule=part.is_rule,
            is_list_entry=bool(flags & _ENTRY),
            has_children=bool(flags & _CHILDREN),
        )


class Body:
    """Reads `text[start:end]`, and stops at the first Incoming title."""

    def __init__(self, text: str, start: int, end: int, titles: Titles) -> None:
        self.titles: list[Title] = []
        self.parts: list[Part] = []
        self.items = _PackedItems(text, self.parts)
        self.rules_ranges: list[tuple[int, int]] = []
        self.incoming_start: int | None = None
        # The first line and the text of each fence or HTML block that was not ended as meant.
        self.overruns: list[tuple[int, str]] = []

        self._text = text
        self._section: Section | None = None
        self._section_level = 2
        self._part: Part | None = None
        # The part's tail, once a deeper heading has begun: what is put after that would read as under it.
        self._last_tail: int | None = None
        self._rules: tuple[int, int] | None = None
        self._tail = self._last_end = start
        self._read(elements_of(text, start, end), titles)

    def _read(self, elements: list[Element], titles: Titles) -> None:
        headings = [
            (Title(each.level, each.words, each.start, each.line, None), each.has_marks and each.level == 2)
            for each in elements
            if each.kind == "heading"
        ]
        found = {title.start: title for title in titles.with_roles(headings)}
        for element in elements:
            start, end = element.start, element.end
            if element.overrun is not None:
                self.overruns.append((element.line, element.overrun))
            # A heading that is underlined or in HTML counts as text, unless it names a section.
            if (title := found.get(start)) and (title.role or element.has_marks):
                self._enter(title, end)
                if title.role == "incoming":
                    self.incoming_start = end
                    return
            elif self._part is not None and (element.kind == "entry" or self._is_text(element)):
                self._tail = end
                if self._text[start:end].strip() not in _EMPTY_ENTRIES:
                    self.items.add(start, end, element.line, element.kind == "entry", element.has_children)
            elif element.kind == "comment" and self._tail == self._last_end == start:
                # A comment right under a title or an item belongs to it.
                self._tail = end
                if self.items.ends_at(start) and TOOL_COMMENT.match(self._text[start:end].rstrip()):
                    self.items.give_last_a_child(end)
            self._last_end = end
        self._leave(level=0)

    def _is_text(self, element: Element) -> bool:
        first_line = self._text[element.start : element.end].partition("\n")[0]
        return element.kind in ("text", "heading") and not DEFINITION.match(first_line.rstrip())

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
