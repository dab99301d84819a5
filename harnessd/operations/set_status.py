"""Changing a note's `status`, and no other byte."""

from contextlib import suppress

from msgspec.structs import replace

from harnessd.commit.changeset import Change, diffs_of, open_to_change
from harnessd.commit.commit import Write, at_desk
from harnessd.distill.bench import Bench, Errand, Opened
from harnessd.errors import HarnessError
from harnessd.note.header import status_line
from harnessd.note.model import MalformedError
from harnessd.note.parse import parse_note
from harnessd.trash.format import Record
from harnessd.tree.theme import Theme, Tree


def prepare_status(bench: Bench, tree: Tree, theme: Theme, status: str, errand: Errand) -> Change:
    opened = open_to_change(bench, tree, theme, errand)
    if opened.note.header.status == status:
        return Change(f"{theme.name} is {status} already.")
    write = _with_status(bench, opened, status)

    def commit() -> None:
        with at_desk(bench, opened.tree, errand) as desk:
            desk.commit([write])

    return Change(f"{theme.name} is now {status}.", diffs_of([write]), commit=commit)


def _with_status(bench: Bench, opened: Opened, status: str) -> Write:
    note = opened.note
    if line := status_line(note.text):
        before, after = note.text[: line.start("value")], note.text[line.end("value") :]
        before += " " if before.endswith(":") else ""
        after = f" {after}" if after.startswith("#") else after
        with suppress(MalformedError):
            changed = parse_note(f"{before}{status}{after}".encode(), bench.titles)
            if changed.header == replace(note.header, status=status):
                record = Record(bench.stamp(), "replaced", line[0].encode())
                return Write(opened.theme, note.data, changed.data, [record], is_new_text=True)
    raise HarnessError(f"The `status` of {opened.theme.path} is not one plain value.", "Change it by hand.")
