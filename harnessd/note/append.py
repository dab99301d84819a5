"""Adding text at the end of Incoming so that it stays apart from what is there."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

from harnessd.note.model import MalformedError, Note, TooLargeError
from harnessd.note.parse import conflict_line, parse_note
from harnessd.note.splice import append_blocks, apply_splices
from harnessd.note.titles import Titles
from harnessd.note.wording import with_lf


def appended(note: Note, sources: Sequence[str], titles: Titles) -> Note:
    """Each source word for word. Raises MalformedError when the note would be so."""
    fenced_off = [piece for source in sources for piece in ("---", source)]
    # A paste runs to the next ruler, as does a heading, and a list entry joins a lead-in above it.
    if note.blocks and note.blocks[-1].in_paste:
        return _with(note, fenced_off, titles)
    plain = _with(note, sources, titles)
    starts = [block.start for block in plain.blocks]
    position = len(note.text)
    for source in sources:
        position = plain.text.index(source, position)
        index = bisect(starts, position) - 1
        above = plain.blocks[index] if index >= 0 else None
        is_swallowed = above is not None and above.start < position < above.end
        if is_swallowed and not (note.blocks and note.blocks[-1].unclosed):
            return _with(note, fenced_off, titles)
        position += len(source)
    return plain


def with_capture(note: Note, text: str, titles: Titles) -> tuple[Note, str]:
    """The note with any text added, and that text as it stands there. Raises MalformedError past a limit."""
    if note.incoming_end is not None:
        head, source = with_capture(parse_note(note.text[: note.incoming_end].encode(), titles), text, titles)
        return parse_note((head.text + note.newline + note.text[note.incoming_end :]).encode(), titles), source
    if note.incoming_start is None:
        note = parse_note(apply_splices(note.text, [append_blocks(note, ["## Incoming"])]).encode(), titles)
    was_open = bool(note.blocks) and note.blocks[-1].unclosed
    for source in wrappings(with_endings(text, note.newline), note.newline):
        try:
            grown = appended(note, [source], titles)
        except TooLargeError:
            raise
        except MalformedError:
            continue
        is_open = bool(grown.blocks) and grown.blocks[-1].unclosed
        if (was_open or not is_open) and conflict_line(grown.data) is None:
            return grown, source
    raise MalformedError(None, "The note ends in a code block or a comment that is never closed. Close it.")


def _with(note: Note, sources: Sequence[str], titles: Titles) -> Note:
    if note.incoming_start is None:
        raise MalformedError(None, "The note has no Incoming section. End it with a line `## Incoming`.")
    return parse_note(apply_splices(note.text, [append_blocks(note, sources)]).encode(), titles)


def with_endings(text: str, newline: str) -> str:
    """Whole lines, without blank ones at either end."""
    lines = with_lf(text).split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return "".join(line + newline for line in lines[filled[0] : filled[-1] + 1]) if filled else ""


def wrappings(source: str, newline: str) -> Iterator[str]:
    """The text as it is, then quoted, then in a fence: each is less able to change the shape of a note."""
    yield source
    quoted = re.sub(r"(?m)^(?=[\s\S])", "> ", source)
    yield quoted
    fence = "`" * max(3, max(map(len, re.findall("`+", source)), default=0) + 1)
    # Quoted too, since git's conflict markers count even in a fence.
    yield f"{fence}{newline}{quoted if '<<<<<<< ' in source else source}{fence}{newline}"
