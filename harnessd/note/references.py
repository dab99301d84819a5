"""What a block refers to in its own note, and so would lose by moving to another."""

import re

from harnessd.note.links import without_code
from harnessd.note.model import Block, Note

_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]{1,200})\]:[ \t]*+([^\r\n]*)", re.MULTILINE)
_LABEL = re.compile(r"(?<!\[)\[([^\[\]\n]{1,200})\](?![\](])")
_LOCAL_LINK = re.compile(r"\[\[#([^\[\]|\n]{1,200})|\]\(#([^()\s]{1,200})")
_ANCHOR = re.compile(r"(?:^|\s)(\^[A-Za-z0-9-]++)[ \t]*+$", re.MULTILINE)


def broken_reference(block: Block, source: Note, source_name: str, target: Note) -> str | None:
    """The first one that would break, and what to type so that none does."""
    prose = without_code(block.text)
    if anchor := _ANCHOR.search(prose):
        return f"links to its {anchor[1]} would break. If there are none, delete {anchor[1]}"
    if link := _LOCAL_LINK.search(prose):
        place = link[1] or link[2]
        return f"its link to #{place} would point into the other note. Write it as [[{source_name}#{place}]]"
    labels = [label for label in _LABEL.findall(prose) if label.strip()]
    here, there = (_definitions(note.text) if labels else {} for note in (source, target))
    for label in labels:
        key = _key(label)
        if here.get(key) != there.get(key) and (key in here or label[0] == "^"):
            form = "^[its text]" if label[0] == "^" else "[words](address)"
            return f"[{label}] would be parted from its definition. Write it in the line, as {form}"
    return None


def _definitions(text: str) -> dict[str, str]:
    return {_key(label): meaning.strip() for label, meaning in reversed(_DEFINITION.findall(text))}


def _key(label: str) -> str:
    return " ".join(label.casefold().split())
