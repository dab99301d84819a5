"""The pattern that reads plain Markdown must see just what the parser sees."""

import random
import re

import pytest

from harnessd.note import elements, markdown, parse
from harnessd.note.titles import Titles

LINES = [
    *["- plain", "* star", "+ plus", "- [ ] task", "- **bold**", "- 12 eggs", "- été", "- `code`", "- #tag", "- a | b"],
    *["prose", "[[link]] prose", "#tag prose", "2026 was dry", "⚠ mind", "[ref]: https://example.org/a", "**bold**"],
    *["  - child", "\t- tabbed", "    - deep", "      - deeper", "  wrapped", "\twrapped", " - askew", "    code"],
    *["", "", "", "", " ", "### Part", "#### Deeper", "### Part ###", "### a | b", "###", "## Ideas", "# Top"],
    *["1. one", "2) two", "- 1. one", "-", "- ", "- - -", "---", "===", "* * *", "-\u00a0nbsp", "\u00a0", "- > q"],
    *["> quote", "```", "~~~", "  ```", "<!--", "-->", "<!-- id: 1 -->", "<div>", "</div>", "%%", "%% c %%", "$$"],
    *["- # h", "-  wide", "### Rules for agents", "<h3>Part</h3>", "- a %% b", "| a | b |\n|---|---|"],
]


def notes(count):
    chance = random.Random(0)
    for _ in range(count):
        # Mostly plain, or no stretch would be long enough to matter.
        lines = (chance.choice(LINES if chance.random() < 0.4 else LINES[:31]) for _ in range(chance.randint(1, 12)))
        text = "## Context\n" + "\n".join(lines) + chance.choice(["", "\n", "\n## Incoming\n", "\n\n## Incoming"])
        yield text.replace("\n", chance.choice(["\n", "\r\n"])).encode()


def read(data):
    try:
        note = parse.parse_note(data, Titles())
    except parse.MalformedError as error:
        return str(error)
    return note.titles, note.parts, list(note.items), note.rules_ranges, note.incoming_start


def test_plain_stretches_read_as_the_parser_reads_them(monkeypatch):
    samples = list(notes(400))
    quick = [read(data) for data in samples]
    for module in (elements, markdown):
        monkeypatch.setattr(module, "PLAIN", re.compile("(?!)"))
    for data, found in zip(samples, quick, strict=True):
        assert found == read(data), data


@pytest.mark.parametrize("index", [0, 1, 5999, -1, slice(2, 5), slice(-2, None)])
def test_the_items_of_a_very_long_note_are_a_sequence_like_any_other(index):
    text = "## Context\n" + "".join(f"### Part {n}\n- one {n}\n  - under it\n- two {n}\n" for n in range(3000))
    items = parse.parse_note(text.encode(), Titles()).items
    assert (len(items), items[index]) == (6000, list(items)[index])
    assert (items[4].source, items[4].heading, items[4].has_children) == ("- one 2\n  - under it\n", "Part 2", True)
