"""What other tools read in a line: block ids, footnotes, comments, and the fields of Tasks, Dataview and Logseq."""

import re
from collections.abc import Iterator

from harnessd.plan.values.value import Value, value

_TASKS_FIELD = (
    r"(?:[📅📆🗓⏳⌛🛫➕✅❌]\ufe0f? {0,3}\d{4}-\d\d-\d\d|[⏫🔼🔽🔺⏬]\ufe0f?"
    r"|🔁\ufe0f? {0,3}[A-Za-z0-9, !]{0,80}[A-Za-z0-9!]|[🆔⛔🏁]\ufe0f? {0,3}[\w,-]{1,80})"
)
_INLINE_FIELD = r"[\[(](?P<key>[^\[\]()\n:]{1,50})::(?>[^\[\]()\n]|\[\[|\]\](?!\s|$)){0,200}+[\])]"
_COMMENT = r"<!--(?s:.){0,2000}?-->|%%(?s:.){0,2000}?%%|<%(?s:.){0,2000}?%>"
_BLOCK_ID = r"(?<!\S)\^[A-Za-z0-9-]{1,100}"
_LAST = re.compile(rf"(?:{_TASKS_FIELD}|{_INLINE_FIELD}|{_COMMENT}|{_BLOCK_ID}|(?<!\S)#[\w/-]{{1,100}})\s*$")
_FIELDS = (
    re.compile(rf"(?=(?P<key>.)){_TASKS_FIELD}"),
    re.compile(_INLINE_FIELD),
    re.compile(r"(?<![\w\[(:-])(?P<key>[\w-]{1,50})::(?= )[^\n\[\]()]{0,200}"),
    re.compile(r"(?P<key>SCHEDULED|DEADLINE): <[^<>\n]{1,50}>"),
    re.compile(r"(?P<key>@@?)\{[^{}\n]{1,30}\}"),
)
_LONGEST_TRAILER = 400


def trailer_start(line: str) -> int:
    """Where the fields, tags and id that end a line begin. The Tasks plugin reads a field only there."""
    end, floor = len(line.rstrip()), max(0, len(line) - _LONGEST_TRAILER)
    while found := _LAST.search(line, floor, end):
        end = len(line[: found.start()].rstrip())
    return end


def tool_values(text: str) -> Iterator[Value]:
    for found in re.finditer(rf"{_BLOCK_ID}(?=[ \t]*$)", text, re.MULTILINE):
        yield value("block id", found[0], {("block id", found[0])})
    for found in re.finditer(r"\[\^[^\]\s]{1,200}\]", text):
        yield value("footnote", found[0], {("footnote", found[0].casefold())})
    for found in re.finditer(_COMMENT, text):
        yield value("comment", found[0], {("comment", " ".join(found[0].split()))})
    for line in text.split("\n"):
        fields = [(found, pattern is _FIELDS[0]) for pattern in _FIELDS for found in pattern.finditer(line)]
        trailer = trailer_start(line) if fields else 0
        for found, is_of_tasks in fields:
            key, is_read = found["key"].strip(), is_of_tasks and found.start() >= trailer
            # A draft may change the value of an item's field, so its name is a value apart.
            yield value("field name", key, {("field", key, is_read)}, also={("field", key, False)})
            yield value("field", found[0], {("field", key, is_read), ("field", "".join(found[0].split()))})
