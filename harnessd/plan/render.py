"""An entry as the lines that go in the note, and a block as an entry in its writer's own words."""

import re
from textwrap import dedent

from harnessd.note.addresses import read_address
from harnessd.note.markdown import LIST_MARKER, Enclosures, block_tokens
from harnessd.note.model import MalformedError
from harnessd.note.titles import name_key
from harnessd.plan.schema import WARNING

SUGGESTION = "suggestion, not adopted"
_STANDS_ALONE = re.compile(r"```|~~~|\|.*\n *\|? *:?-+")
_BULLET = re.compile(r"(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(?:\[.\][ \t]+)?")
_HEADING_LINE = re.compile(r"^([ \t>]*+(?>(?:[-*+]|\d{1,9}[.)])[ \t]++(?:\[.\] )?)*+)#{1,6}(?:[ \t]++(.*)|$)")
_UNDERLINE = re.compile(r"[ \t]*+(?:=++|-++)[ \t]*+$")
_CONTROL = re.compile(r"[\x00\r]")


def render_entry(section: str, text: str) -> str:
    """Lines joined by LF, with none at the end. Later lines are indented, so an entry is one item."""
    text = dedent(text.replace("\r\n", "\n")).strip()
    if _STANDS_ALONE.match(text):
        return text
    first, *rest = text.split("\n")
    marker = LIST_MARKER.match(first)
    if marker is None:
        first = ("- [ ] " if section == "actions" and not re.match(r"\[[ xX]\] ", first) else "- ") + first
    width = len(marker[0]) if marker else 2
    lines = [first]
    enclosures = Enclosures()
    enclosures.feed(first)
    indent = ""
    for line in rest:
        if not enclosures.is_open:
            is_placed = marker is not None and (line[:1] in (" ", "\t") or LIST_MARKER.match(line))
            indent = "" if is_placed else " " * width
        enclosures.feed(line)
        lines.append(indent + line if line.strip() else "")
    return "\n".join(lines)


def is_list(rendered: str) -> bool:
    return LIST_MARKER.match(rendered.partition("\n")[0].lstrip(" ")) is not None


def structure_problem(rendered: str) -> str | None:
    """How the lines could change the note's shape, if they could."""
    if _CONTROL.search(rendered):
        return "holds a control character"
    enclosures = Enclosures()
    for line in rendered.split("\n"):
        if not enclosures.fence and _HEADING_LINE.match(line):
            return "holds a heading"
        enclosures.feed(line)
    if enclosures.is_open:
        return "leaves a fence or a comment open"
    if "\n" not in rendered and rendered[:2] == "- " and "#" not in rendered:
        return None
    # A title put after the entry must be the only one, and still be seen.
    try:
        titles = [token for token in block_tokens(f"{rendered}\n\n## next\n") if token.type == "heading_open"]
    except MalformedError:
        return "nests too deeply"
    if not titles or titles[-1].map != [rendered.count("\n") + 2, rendered.count("\n") + 3]:
        return "leaves a fence or an HTML block open"
    return "holds a heading" if len(titles) > 1 else None


def without_own_address(text: str, theme: str) -> str:
    """A block that came by transfer still opens with the name of the theme it is now in."""
    address = read_address(text)
    return address.rest if address and address.rest and name_key(address.theme) == name_key(theme) else text


def own_words(text: str, *, marked_like: str = "") -> str:
    """A block's text with its headings made bold, and the markers of status that another wording of it has."""
    lines: list[str] = []
    enclosures = Enclosures()
    for line in dedent(text).strip().split("\n"):
        in_fence = enclosures.fence
        enclosures.feed(line)
        if not in_fence and (heading := _HEADING_LINE.match(line)):
            words = (heading[2] or "").rstrip("# \t")
            lines.append(f"{heading[1]}**{words}**" if words else heading[1])
        elif not in_fence and _UNDERLINE.match(line) and lines and lines[-1].strip():
            lines[-1] = f"**{lines[-1].strip()}**"
        else:
            lines.append(line)
    text = "\n".join(lines).strip()
    written = {WARNING: WARNING, SUGGESTION: f"({SUGGESTION})"}
    markers = " ".join(form for marker, form in written.items() if marker in marked_like and marker not in text)
    if not markers:
        return text
    if _STANDS_ALONE.match(text):
        return f"{markers}\n{text}"
    bullet = _BULLET.match(text)
    split = bullet.end() if bullet else 0
    return f"{text[:split]}{markers} {text[split:]}"
