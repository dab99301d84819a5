"""From a checked plan to splices."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from textwrap import indent
from typing import NamedTuple

from harnessd.note.blocks import is_lead_in
from harnessd.note.chunks import ANCHOR, chunks_of
from harnessd.note.markdown import HEADING, LIST_MARKER, Enclosures
from harnessd.note.model import SECTIONS, Item, Note, Part
from harnessd.note.splice import Splice
from harnessd.note.tasks import ticked
from harnessd.note.titles import heading_key, title_for
from harnessd.plan.annotations import annotated
from harnessd.plan.batch import Batch
from harnessd.plan.render import is_list, render_entry
from harnessd.plan.schema import Entry, Plan

# Entries by heading, None being the part before the first one.
_ByHeading = dict[str | None, list[str]]
_BLANK = " \t\r\n"
_NEXT_INDENT = re.compile(r"(?>[ \t]*+\r?\n)*+([ \t]*+)")
# CommonMark's way to end a list before indented text, or before another list.
_LIST_END = "<!-- -->"
_NUMBER = re.compile(r"^(\d{1,9})[.)][ \t]", re.MULTILINE)


class Placement(NamedTuple):
    rendered: str
    section: str
    heading: str | None
    # The item whose place it takes, if any.
    instead_of: Item | None
    # Or the one that it follows.
    after: Item | None = None


def splices_for(plan: Plan, batch: Batch) -> list[Splice]:
    """The edits above Incoming."""
    placements = []
    children: defaultdict[str | None, list[str]] = defaultdict(list)
    for entry in plan.entries:
        rendered, parent = rendered_entry(entry, batch), batch.items.get(entry.append_to or "")
        if parent and parent.is_list_entry:
            children[entry.append_to].append(rendered)
        else:
            # A paragraph or a table has no children, so its details follow it.
            after = parent or _rival_of(entry, batch)
            placements.append(Placement(rendered, entry.section, entry.heading, _place_of(entry, batch), after))
    splices = rearranged(batch.note, [batch.items[name] for name in plan.replaced()], placements)
    for name in plan.amended():
        item = batch.items[name]
        source = ticked(item.source) if name in plan.ticked() else item.source
        splices.append(Splice(item.start, item.end, source + _as_children(item, children[name], batch.note)))
    return splices


def rendered_entry(entry: Entry, batch: Batch) -> str:
    """A detail is no task of its own, unless it comes with a checkbox."""
    return render_entry("context" if entry.append_to else entry.section, annotated(entry, batch))


def _place_of(entry: Entry, batch: Batch) -> Item | None:
    """The first item that it replaces in its own section."""
    return next((item for name in entry.replaces if (item := batch.items[name]).section == entry.section), None)


def _rival_of(entry: Entry, batch: Batch) -> Item | None:
    """An entry stands next to the item that it may replace, unless that would part the item from a tool's comment."""
    items = (batch.items[name] for name in entry.cites if entry.mark == "may-replace")
    rivals = (item for item in items if item.section == entry.section and not item.is_rule)
    return next((item for item in rivals if not batch.note.text.startswith("<!--", item.end)), None)


def _as_children(item: Item, details: Iterable[str], note: Note) -> str:
    lines = (line for detail in details for line in indent(detail, _child_indent(item, note)).split("\n"))
    return "".join(line + note.newline for line in lines)


def _child_indent(item: Item, note: Note) -> str:
    """That of its children; or else a tab, if the note nests its lists with tabs."""
    first, *rest = item.text.split("\n")
    enclosures = Enclosures()
    enclosures.feed(first)
    for line in rest:
        if not enclosures.is_open and is_list(line.lstrip()) and line[0].isspace():
            return line[: len(line) - len(line.lstrip())]
        enclosures.feed(line)
    marker = LIST_MARKER.match(first, len(first) - len(first.lstrip()))
    width = len(first[: marker.end()].expandtabs(4)) if marker else 2
    return "\t" if width <= 4 and "\n\t- " in note.text else " " * width


def rearranged(note: Note, leaving: Iterable[Item], placements: Iterable[Placement]) -> list[Splice]:
    successors: dict[Item, list[str]] = {item: [] for item in leaving}
    added: defaultdict[str, _ByHeading] = defaultdict(dict)
    spellings: dict[str, str] = {}
    followers: list[tuple[int, str]] = []
    for rendered, section, heading, instead_of, after in placements:
        if instead_of:
            successors[instead_of].append(_indented_like(instead_of, rendered))
        elif after:
            followers.append((after.end, _indented_like(after, rendered)))
        else:
            heading = heading and spellings.setdefault(heading_key(heading), heading)
            added[section].setdefault(heading, []).append(rendered)

    layout = _Layout(note, successors)
    for offset, rendered in followers:
        layout.insert(offset, [rendered])
    for section in SECTIONS:
        if added[section]:
            layout.add(section, added[section])
    return layout.splices()


class _Layout:
    def __init__(self, note: Note, successors: dict[Item, list[str]]) -> None:
        self._note = note
        # What goes in each range: entries, and the titles of new parts.
        self._pieces: dict[tuple[int, int], list[str]] = {
            (item.start, item.end): list(entries) for item, entries in successors.items()
        }

    def _entry_ending_at(self, offset: int) -> str:
        """The source of the list entry that ends there, if one does."""
        items = (self._note.items[index] for index in self._note.items_touching(offset, offset))
        return next((item.source for item in items if item.end == offset and item.is_list_entry), "")

    def add(self, section: str, entries: _ByHeading) -> None:
        parts = [part for part in self._note.parts if part.section == section]
        if not parts:
            written = [title.text for title in self._note.titles if title.role]
            offset, level = self._place_of_new_section(section)
            title = dict(self._note.header.titles).get(section) or title_for(section, written)
            pieces = [f"{'#' * level} {title}", *entries.get(None, [])]
            self.insert(offset, pieces + _under_headings(entries, level))
            return
        known = {heading_key(part.heading or ""): part for part in reversed(parts) if not part.is_rule}
        fresh: _ByHeading = {}
        for heading, texts in entries.items():
            if part := known.get(heading_key(heading or "")):
                self.insert(self._tail_of(part), texts)
            else:
                fresh[heading] = texts
        if fresh:
            level = next(title.level for title in self._note.titles if title.role == section)
            self.insert(_before_rules(parts).end, _under_headings(fresh, level))

    def _tail_of(self, part: Part) -> int:
        """Above the lists that a line such as `If it rains:` introduces, as it would be about a new entry too."""
        tail, items = part.tail, self._note.items
        for index in reversed(self._note.items_touching(part.start, part.tail)):
            item = items[index]
            if item.start < part.start or item.is_list_entry:
                continue
            if item.end >= part.tail or not is_lead_in(item.text.rpartition("\n")[2]):
                break
            tail = items[index - 1].end if index and items[index - 1].start >= part.start else item.start
        return tail

    def insert(self, offset: int, pieces: list[str]) -> None:
        self._pieces.setdefault((offset, offset), []).extend(pieces)

    def _place_of_new_section(self, section: str) -> tuple[int, int]:
        """Its offset, and the level of its title: that of the next section, unless a `##` would then hold it."""
        later = (*SECTIONS[[*SECTIONS].index(section) + 1 :], "incoming")  # type: ignore[arg-type]
        following = next(title for title in self._note.titles if title.role in later)
        is_held = any(title.level == 2 and title.start < following.start for title in self._note.titles)
        return following.start, min(2, following.level) if is_held else following.level

    def splices(self) -> list[Splice]:
        """Ranges that touch are laid out as one, so that each join is judged on its real neighbours."""
        merged: list[tuple[int, int, list[str]]] = []
        for (start, end), pieces in sorted(self._pieces.items()):
            if merged and merged[-1][1] == start:
                merged[-1] = (merged[-1][0], end, merged[-1][2] + pieces)
            else:
                merged.append((start, end, pieces))
        return [Splice(start, end, self._laid_out(start, end, pieces)) for start, end, pieces in merged]

    def _laid_out(self, start: int, end: int, pieces: Sequence[str]) -> str:
        text = self._note.text
        above = text[text.rfind("\n", 0, start - 1) + 1 : start].strip(_BLANK)
        below = text[end : text.find("\n", end) + 1 or len(text)].strip(_BLANK)
        previous = self._entry_ending_at(start)
        # Whether a list entry can come next with no blank line.
        tight = bool(HEADING.match(above) or LIST_MARKER.match(above) or previous)
        open_line = bool(above)
        lines, bullet = [], (previous or text[start : min(end, start + 2)])[:2]
        for piece in self._kept_apart(start, end, pieces):
            bullet = "" if HEADING.match(piece) else bullet
            piece = _with_bullet(piece, bullet)
            if start == end and _would_be_renumbered(piece, previous):
                lines += ["", _LIST_END]
            previous = piece
            if open_line and not (tight and is_list(piece) and not piece.lstrip()[0].isdigit()):
                lines.append("")
            lines += piece.split("\n")
            open_line = True
            tight = (is_list(piece) and not ANCHOR.match(lines[-1])) or bool(HEADING.match(piece))
        if open_line and below:
            follows_on = (tight and LIST_MARKER.match(below)) or (HEADING.match(above) and not pieces)
            new_title = any(HEADING.match(piece) for piece in pieces)
            if not (follows_on or (HEADING.match(below) and not new_title)):
                lines.append("")
        return "".join(line + self._note.newline for line in lines)

    def _kept_apart(self, start: int, end: int, pieces: Sequence[str]) -> Sequence[str]:
        """Indented text below a list entry would become part of it."""
        text = self._note.text
        found = _NEXT_INDENT.match(text, end)
        depth = len(found[1].expandtabs(4)) if found else 0
        if depth < 2:
            return pieces
        above = text[:start].rstrip()
        entry = self._entry_ending_at(text.find("\n", len(above)) + 1)
        last = pieces[-1] if pieces else entry or above.rpartition("\n")[2]
        marker = LIST_MARKER.match(last.partition("\n")[0] + " ", len(last) - len(last.lstrip(" ")))
        return [*pieces, _LIST_END] if marker and depth >= marker.end() else pieces


def _with_bullet(piece: str, bullet: str) -> str:
    """Another bullet than that of the entry above would start a second list."""
    if bullet not in ("* ", "+ "):
        return piece
    chunks = ((chunk, piece[chunk.start : chunk.end]) for chunk in chunks_of(piece))
    # With no word, it could turn into a ruler.
    return "".join(
        bullet + lines[2:] if chunk.kind == "entry" and re.match(r"- .*[^\W_]", lines) else lines
        for chunk, lines in chunks
    )


def _would_be_renumbered(piece: str, previous: str) -> bool:
    """A numbered list right after another becomes part of it."""
    first = _NUMBER.match(piece)
    return bool(first and _NUMBER.match(previous) and int(first[1]) != int(_NUMBER.findall(previous)[-1]) + 1)


def _indented_like(item: Item, rendered: str) -> str:
    """So that the entry stays level with the rest of an indented list."""
    if not (item.is_list_entry and is_list(rendered)):
        return rendered
    return indent(rendered, " " * (len(item.source) - len(item.source.lstrip(" "))))


def _under_headings(entries: _ByHeading, section_level: int) -> list[str]:
    marks = "#" * min(6, max(3, section_level + 1))
    return [piece for heading, texts in entries.items() if heading for piece in (f"{marks} {heading}", *texts)]


def _before_rules(parts: list[Part]) -> Part:
    """The part that a new heading follows."""
    last = parts[0]
    for part in parts[1:]:
        if part.is_rule or part.heading is None:
            break
        last = part
    return last
