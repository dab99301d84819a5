"""Adding text at the end of Incoming so that it stays apart from what is there."""

from collections.abc import Sequence

from harnessd.note.foreign import with_endings, wrappings
from harnessd.note.model import MalformedError, Note, TooLargeError
from harnessd.note.parse import conflict_line, parse_note
from harnessd.note.splice import append_blocks, apply_splices
from harnessd.note.titles import Titles


def appended(note: Note, sources: Sequence[str], titles: Titles) -> Note:
    """Each source word for word. Raises MalformedError when the note would be so."""
    fenced_off = [piece for source in sources for piece in ("---", source)]
    # A paste runs to the next ruler, and a list entry joins a lead-in above it.
    if note.blocks and note.blocks[-1].in_paste:
        return _with(note, fenced_off, titles)
    plain = _with(note, sources, titles)
    starts = {block.start for block in plain.blocks}
    position = len(note.text)
    for source in sources:
        position = plain.text.index(source, position)
        is_swallowed = position not in starts and any(block.start < position < block.end for block in plain.blocks)
        if is_swallowed and not (note.blocks and note.blocks[-1].unclosed):
            return _with(note, fenced_off, titles)
        position += len(source)
    return plain


def with_capture(note: Note, text: str, titles: Titles) -> tuple[Note, str]:
    """The note with any text added, and that text as it stands there. Raises MalformedError past a limit."""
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
    raise MalformedError(None, "The note ends in a fence or a comment that is never closed. Close it.")


def _with(note: Note, sources: Sequence[str], titles: Titles) -> Note:
    if note.incoming_start is None:
        raise MalformedError(None, "The note has no Incoming section. End it with a line `## Incoming`.")
    return parse_note(apply_splices(note.text, [append_blocks(note, sources)]).encode(), titles)
