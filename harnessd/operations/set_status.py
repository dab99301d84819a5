"""Changing a note's `status`, and no other byte."""

from contextlib import suppress

from msgspec.structs import replace

from harnessd.commit.changeset import Change, diffs_of, open_to_change
from harnessd.commit.commit import Write, at_desk
from harnessd.errors import HarnessError
from harnessd.note.header import status_line
from harnessd.note.model import MalformedError
from harnessd.note.parse import parse_note
from harnessd.trash.format import Record
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace


def prepare_status(workspace: Workspace, tree: Tree, theme: Theme, status: str, options: RunOptions) -> Change:
    opened = open_to_change(workspace, tree, theme, options)
    if opened.note.header.status == status:
        return Change(f"{theme.name} is {status} already.")
    write = _with_status(workspace, opened, status)

    def commit() -> None:
        with at_desk(workspace, opened.tree, options) as desk:
            desk.commit([write])

    return Change(f"{theme.name} is now {status}.", diffs_of([write]), commit=commit)


def _with_status(workspace: Workspace, opened: ThemeNote, status: str) -> Write:
    note = opened.note
    if line := status_line(note.text):
        before, after = note.text[: line.start("value")], note.text[line.end("value") :]
        before += " " if before.endswith(":") else ""
        after = f" {after}" if after.startswith("#") else after
        with suppress(MalformedError):
            changed = parse_note(f"{before}{status}{after}".encode(), workspace.titles)
            if changed.header == replace(note.header, status=status):
                record = Record(workspace.stamp(), "replaced", line[0].encode())
                return Write(opened.theme, note.data, changed.data, [record], is_new_text=True)
    raise HarnessError(f"The `status` of {opened.theme.path} is not one plain value.", "Change it by hand.")
