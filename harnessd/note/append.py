"""Adding text at the end of Incoming so that it stays apart from what is there."""

from collections.abc import Sequence

from harnessd.note.model import MalformedError, Note
from harnessd.note.parse import parse_note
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


def _with(note: Note, sources: Sequence[str], titles: Titles) -> Note:
    if note.incoming_start is None:
        raise MalformedError(None, "The note has no Incoming section. End it with a line `## Incoming`.")
    return parse_note(apply_splices(note.text, [append_blocks(note, sources)]).encode(), titles)
