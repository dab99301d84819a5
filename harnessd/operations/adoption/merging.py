"""A text as a part of a larger note: under a title, apart from its front matter, and still there to be linked to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

from harnessd.note.append import with_capture
from harnessd.note.header import front_matter_span
from harnessd.note.markdown import DEFINITION, Enclosures, block_tokens, split_lines
from harnessd.note.model import MalformedError, Note
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles, heading_key, name_key
from harnessd.note.wording import with_lf
from harnessd.operations.scaffold import blank_note

_DEFINED = re.compile(r"^ {0,3}\[([^\[\]\n]{1,100})\]:", re.MULTILINE)
_USED = re.compile(r"(?<!\[)\[([^\[\]\n]{1,100})\](?![(\]])")
_BLOCK_ID = re.compile(r"(?<!\S)\^([A-Za-z0-9-]{1,100})(?=[ \t\r]*$)", re.MULTILINE)
_KEY = re.compile(r"^(?:[\w\"'][^\n:]{0,100}:(?:\s|$)|\{)", re.MULTILINE)
# What Obsidian passes over as it compares a link with a heading.
_PUNCTUATION = re.compile(r"""[!"#$%&()*+,.:;<=>?@^`{|}~/\[\]\\]""")
_UNLINKABLE = re.compile(r"""[":#|^\\\[\]]|%%""")
_TITLE_LEVEL = 3


class Numbers(NamedTuple):
    """What a text that is linked to adds to its title, and to its block ids, to tell them from others. 1 is nothing."""

    title: int
    # In the order of the text.
    blocks: tuple[int, ...]


class Piece(NamedTuple):
    title: str
    # With its title.
    text: str
    # Its front matter, as a list entry; or nothing.
    properties: str
    # By what a link may have called them: its headings, and its block ids.
    headings: Mapping[str, str]
    blocks: Mapping[str, str]

    def subpath_for(self, old: str) -> str:
        parts = [part.strip() for part in old.split("#") if part.strip()]
        if parts and (block := self.blocks.get(parts[0].lower())):
            return f"#^{block}"
        headings = (self.headings.get(_key(part)) or self.headings.get(_slug(part)) for part in parts)
        return "".join(f"#{' '.join(_UNLINKABLE.sub(' ', each).split())}" for each in (self.title, *headings) if each)


class _Heading(NamedTuple):
    lines: range
    level: int
    text: str


def numbers_for(texts: Mapping[str, str], linked: Set[str], note: str) -> dict[str, Numbers]:
    """For the linked ones among the texts that are to join a note. A link finds the first heading of its name."""
    if linked.isdisjoint(texts):
        return {}
    bodies = {path: _split(text)[1] for path, text in texts.items()}
    names = Counter(_key(heading.text) for heading in _headings(note))
    for path, body in bodies.items():
        title = _key(label(PurePosixPath(path).stem))
        names.update({title, *(_key(heading.text) for heading in _headings(body))})
    ids = Counter(found.lower() for text in (note, *bodies.values()) for found in _BLOCK_ID.findall(text))

    def number(name: str, taken: Counter[str], gap: str) -> int:
        free = 1 if taken[name] == 1 and name else next(n for n in count(2) if f"{name}{gap}{n}".strip() not in taken)
        taken[f"{name}{gap}{free}".strip()] += free > 1
        return free

    return {
        path: Numbers(
            number(_key(label(PurePosixPath(path).stem)), names, " "),
            tuple(number(found.lower(), ids, "-") for found in _BLOCK_ID.findall(body)),
        )
        for path, body in bodies.items()
        if path in linked
    }


def piece_of(path: str, text: str, numbers: Numbers | None, titles: Titles) -> Piece:
    """With no numbers, nothing links to it and it stays word for word. Raises MalformedError."""
    title = name = label(PurePosixPath(path).stem)
    keys, body = _split(text)
    headings: dict[str, str] = {}
    blocks: dict[str, str] = {}
    if numbers:
        title += f" ({numbers.title})" if numbers.title > 1 else ""
        body = _with_own_ids(_below_title(body, name), iter(numbers.blocks), blocks)
    body = as_captured(_closed(body), titles) if body.strip() else ""
    for heading in _headings(body)[::-1] if numbers else ():
        headings |= dict.fromkeys((_key(heading.text), _slug(heading.text)), heading.text)
    if numbers or not (body.startswith("#") and heading_key(body.partition("\n")[0]) == heading_key(title)):
        body = f"### {title}\n\n{body}" if body or numbers else f"{title}\n"
    return Piece(title, body, keys and f"- {title}\n{''.join(map(_as_entry, keys.splitlines()))}", headings, blocks)


def with_properties(note: Note, properties: str, titles: Titles) -> Note:
    """At the end of Context, above any rules. The note has an Incoming title."""
    if not properties:
        return note
    ends = [part.end for part in note.parts if part.section == "context" and not part.is_rule]
    at = ends[-1] if ends else note.titles[-1].start
    added = f"\n### Properties\n{properties}" if ends else f"## Context\n### Properties\n{properties}\n"
    return parse_note((note.text[:at] + added.replace("\n", note.newline) + note.text[at:]).encode(), titles)


def as_captured(text: str, titles: Titles) -> str:
    """Unable to change the shape of what follows. Raises MalformedError."""
    return with_capture(parse_note(blank_note("blank", "active", None).encode(), titles), text, titles)[1]


def label(name: str) -> str:
    words = " ".join(name.rpartition("/")[2].split())
    return words.translate(str.maketrans("[]<`", "()‹'")).replace("%%", "%") or "untitled"


def with_own_labels(texts: dict[str, str]) -> dict[str, str]:
    """In one note, a footnote or a link label that two texts define would mean the first one's in both."""
    taken: set[str] = set()

    def relabelled(text: str) -> str:
        defined = [found[1] for found in _DEFINED.finditer(text) if DEFINITION.match(_line_at(text, found.start()))]
        labels = dict.fromkeys(each.casefold() for each in defined)
        clashes = [each for each in labels if each in taken]
        taken.update(labels)
        suffixes = {each: next(f"-{n}" for n in count(2) if f"{each}-{n}" not in taken) for each in clashes}
        taken.update(each + suffix for each, suffix in suffixes.items())
        return _USED.sub(lambda used: f"[{used[1]}{suffixes.get(used[1].casefold(), '')}]", text) if clashes else text

    return {path: relabelled(text) for path, text in texts.items()}


def _split(text: str) -> tuple[str, str]:
    """Its front matter's keys, and the rest. Prose between two rulers is no front matter."""
    text = with_lf(text)
    _, start, end, body = front_matter_span(text) or (0, 0, 0, 0)
    return (text[start:end].strip("\n"), text[body:]) if _KEY.search(text[start:end]) else ("", text)


def _closed(text: str) -> str:
    """A fence or a comment that is left open would have the whole text fenced off, with its links."""
    enclosures = Enclosures()
    for line in text.split("\n"):
        enclosures.feed(line)
    for closing in (enclosures.fence, "-->", "%%") if enclosures.is_open else ():
        enclosures.feed(closing)
        if not enclosures.is_open:
            return f"{text.rstrip()}\n{closing}\n"
    return text


def _as_entry(line: str) -> str:
    """A line of front matter, which opens no comment, fence or heading."""
    words = re.sub(r"^(?=[#`~$<>])|(?<=%)(?=%)|(?<=<)(?=!--)", r"\\", line.strip().removeprefix("- "))
    return f"{'    ' if line.startswith((' ', '-')) else '  '}- {words}\n" if words else ""


def _headings(text: str) -> list[_Heading]:
    try:
        tokens = block_tokens(text)
    except MalformedError:
        return []
    return [
        _Heading(range(*token.map), int(token.tag[1]), " ".join(tokens[number + 1].content.split()))
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]


def _below_title(body: str, name: str) -> str:
    """So that its title holds all of it. An opening heading that only repeats its name gives way to the title."""
    lines, headings = split_lines(body), _headings(body)
    is_titled = headings and _key(headings[0].text) == _key(name) and not "".join(lines[: headings[0].lines[0]]).strip()
    own = headings.pop(0) if is_titled else None
    levels = sorted({heading.level for heading in headings})
    for heading in headings[::-1]:
        marks = "#" * min(6, _TITLE_LEVEL + 1 + levels.index(heading.level))
        lines[heading.lines.start : heading.lines.stop] = [f"{marks} {heading.text}\n"]
    return "".join(lines[own.lines.stop if own else 0 :])


def _with_own_ids(body: str, numbers: Iterator[int], renamed: dict[str, str]) -> str:
    def rename(found: re.Match[str]) -> str:
        new = found[1] + (f"-{number}" if (number := next(numbers, 1)) > 1 else "")
        renamed.setdefault(found[0].lower(), new)
        return f"^{new}"

    return _BLOCK_ID.sub(rename, body)


def _key(heading: str) -> str:
    return name_key(" ".join(_PUNCTUATION.sub(" ", heading).split()))


def _slug(heading: str) -> str:
    """As GitHub and most other readers name a heading."""
    return name_key(re.sub(r"[^\w\s-]", "", heading).replace(" ", "-"))


def _line_at(text: str, start: int) -> str:
    return text[start : start + 2000].partition("\n")[0].rstrip()
