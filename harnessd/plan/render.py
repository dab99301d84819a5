"""An entry as the lines that go in the note, and a block as an entry in its writer's own words."""

import re
from textwrap import dedent, indent

from harnessd.note.addresses import address_among
from harnessd.note.chunks import ANCHOR, Chunk, chunks_of
from harnessd.note.markdown import LIST_MARKER, Enclosures, block_tokens
from harnessd.note.mentions import with_plain_sign
from harnessd.note.model import WARNING, MalformedError
from harnessd.note.tasks import task_of, with_plain_bullets
from harnessd.plan.schema import Request

SUGGESTION = "suggestion, not adopted"
_BARE_BOX = re.compile(r"\[[^\[\]\d\n]\] (?!.*\n\[.?\])")
_STANDS_ALONE = re.compile(r"```|~~~|>|\$\$|<|\|.*\n *\|? *:?-+")
_BULLET = re.compile(r"(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(?:\[.\][ \t]+)?")
_HEADING_LINE = re.compile(r"^([ \t>]*+(?>(?:[-*+]|\d{1,9}[.)])[ \t]++(?:\[.\] )?)*+)#{1,6}(?:[ \t]++(.*)|$)")
_UNDERLINE = re.compile(r"[ \t]*+(?:=++|-++)[ \t]*+$")
_CONTROL = re.compile(r"[\x00\r]")


def render_entry(section: str, text: str) -> str:
    """Lines joined by LF, with none at the end. Later lines are indented, so an entry is one item."""
    text = dedent(text.replace("\r\n", "\n")).strip()
    if _BARE_BOX.match(text):
        return under_bullet("- ", with_plain_bullets(f"- {text}")[2:])
    text = with_plain_bullets(text)
    if not LIST_MARKER.match(text.partition("\n")[0]):
        stands_alone = text and next(chunks_of(text)).kind in ("unit", "table", "quote", "foreign", "unclosed")
        return text if stands_alone else under_bullet("- [ ] " if section == "actions" else "- ", text)
    pieces, width = [], 0
    for chunk, lines in _with_lines(text):
        marker = LIST_MARKER.match(chunk.first)
        width = marker.end() if marker else width
        pieces.append(lines if chunk.indent or marker or _keeps_the_margin(chunk, text) else _indented(lines, width))
    return _with_anchor_on_its_line("".join(pieces))


def under_bullet(bullet: str, text: str) -> str:
    """One list entry. Lines that are already indented under the first keep their own indentation."""
    line, newline, _ = text.partition("\n")
    opening = bullet + line + newline
    (_, first), *rest = _with_lines(bullet + text)
    moved = [chunk for chunk, _ in rest if chunk.kind != "blank" and not _keeps_the_margin(chunk, bullet + text)]
    is_code = bool(moved) and rest[0][0].kind == "blank" and moved[0].indent >= 4 and moved[0].kind != "entry"
    has_tabs = any(chunk.kind == "entry" and chunk.first[0] == "\t" for chunk in moved)
    is_placed = not is_code and all(chunk.indent >= 2 for chunk in moved)
    pieces = [opening, indent(first[len(opening) :], "  ")]
    for chunk, lines in rest:
        if is_placed or _keeps_the_margin(chunk, bullet + text):
            pieces.append(lines)
        else:
            pieces.append(indent(lines, "\t") if has_tabs and not is_code else _indented(lines, 2))
    return _with_anchor_on_its_line("".join(pieces))


def _with_lines(text: str) -> list[tuple[Chunk, str]]:
    return [(chunk, text[chunk.start : chunk.end]) for chunk in chunks_of(text)]


def _indented(lines: str, width: int) -> str:
    # Spaces in front of a tab would not move it.
    margin = re.match(r"[ \t]*", lines)
    old = margin[0] if margin and "\t" in margin[0] else ""
    return re.sub(rf"(?m)^{old}(?=.)", " " * width + old.expandtabs(4), lines)


def _keeps_the_margin(chunk: Chunk, text: str) -> bool:
    """Other tools look for a closing comment or `^block-id` at the start of a line."""
    return chunk.kind in ("comment", "anchor") and chunk.end == len(text)


def _with_anchor_on_its_line(entry: str) -> str:
    """Under a list, a `^block-id` would stand for the whole list."""
    above, _, last = entry.rpartition("\n")
    is_one_paragraph = ANCHOR.match(last) and all(chunk.kind == "text" for chunk in [*chunks_of(above.rstrip())][1:])
    return f"{above.rstrip()} {last.strip()}" if above and is_one_paragraph else entry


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


def words_start(text: str) -> int | None:
    """After any bullet and checkbox. None for a table, a fence or the like, which nothing can precede on its line."""
    if _STANDS_ALONE.match(text):
        return None
    task, bullet = task_of(text), _BULLET.match(text)
    return task.words_start if task else bullet.end() if bullet else 0


def without_own_address(text: str, request: Request) -> str:
    """A block that came by transfer still opens with the name of the theme it is now in."""
    names = [request.theme, *request.aliases]
    address = address_among(with_plain_sign(text, names), names)
    return address.rest if address and address.rest else text


def own_words(text: str, *, marked_like: str = "") -> str:
    """A block's text with its headings made bold, and the markers of status that another wording of it has."""
    lines: list[str] = []
    enclosures = Enclosures()
    in_formula = False
    for line in dedent(text).strip().split("\n"):
        is_enclosed = enclosures.is_open or in_formula
        in_formula ^= not enclosures.fence and line.strip() == "$$"
        enclosures.feed(line)
        if not is_enclosed and (heading := _HEADING_LINE.match(line)):
            words = (heading[2] or "").rstrip("# \t")
            lines.append(f"{heading[1]}**{words}**" if words else heading[1])
        elif not is_enclosed and _UNDERLINE.match(line) and lines and lines[-1].strip():
            cut = words_start(lines[-1]) or 0
            lines[-1] = f"{lines[-1][:cut]}**{lines[-1][cut:].strip()}**"
        else:
            lines.append(line)
    text = "\n".join(lines).strip()
    written = {WARNING: WARNING, SUGGESTION: f"({SUGGESTION})"}
    markers = " ".join(form for marker, form in written.items() if marker in marked_like and marker not in text)
    return opened_with(markers, text) if markers else text


def opened_with(marker: str, text: str) -> str:
    start = words_start(text)
    return f"{marker}\n{text}" if start is None else f"{text[:start]}{marker} {text[start:]}"
