"""A note after splices, checked for shape, with the trash records of what left it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harnessd.commit.commit import Write
from harnessd.note.model import MalformedError, Note, Passage
from harnessd.note.parse import parse_note
from harnessd.note.splice import Splice, apply_splices
from harnessd.note.titles import Titles
from harnessd.trash.format import Record
from harnessd.tree.theme import Theme


class Revision(NamedTuple):
    before: Note
    after: Note
    splices: Sequence[Splice]
    # Each passage that left, with its kind of record in the trash.
    removed: Mapping[Passage, str]

    def write(self, theme: Theme, stamp: str) -> Write:
        passages = sorted(self.removed, key=lambda passage: passage.start)
        records = [Record(stamp, self.removed[passage], passage.source.encode()) for passage in passages]
        return Write(theme, self.before.data, self.after.data, records)


def revise(note: Note, splices: Sequence[Splice], removed: Mapping[Passage, str], titles: Titles) -> Revision | None:
    """None when the result would have another shape, or lack text that is not bound for the trash."""
    kept = apply_splices(note.text, (Splice(passage.start, passage.end, "") for passage in removed))
    untouched = apply_splices(note.text, (splice._replace(text="") for splice in splices))
    try:
        after = parse_note(apply_splices(note.text, splices).encode(), titles)
    except MalformedError:
        return None
    later_titles = iter((title.level, title.text) for title in after.titles)
    is_same_shape = (
        all((title.level, title.text) in later_titles for title in note.titles)
        and (after.header, after.rules) == (note.header, note.rules)
        and (after.incoming_start is None) == (note.incoming_start is None)
    )
    return Revision(note, after, splices, removed) if is_same_shape and kept.split() == untouched.split() else None
