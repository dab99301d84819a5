"""The items of a note, kept as numbers. As objects, those of a very long one take four times its size."""

from array import array
from collections.abc import Iterator, Sequence
from typing import overload

from harnessd.note.model import Item, Part

_FIELDS = 5
_ENTRY, _CHILDREN = 1, 2


class PackedItems(Sequence[Item]):
    """Each item is made when it is asked for."""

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
