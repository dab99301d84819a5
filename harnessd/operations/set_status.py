"""Changing a note's `status`, and no other byte."""

from contextlib import suppress

from msgspec.structs import replace

from harnessd.commit.changeset import Changeset, Edit
from harnessd.commit.checks import open_to_change
from harnessd.errors import HarnessError
from harnessd.note.header import front_matter_span, status_line
from harnessd.note.model import MalformedError
from harnessd.note.parse import parse_note
from harnessd.trash.format import Record
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace


def prepare_status(workspace: Workspace, tree: Tree, theme: Theme, status: str, options: RunOptions) -> Changeset:
    opened = open_to_change(workspace, tree, theme, options)
    if opened.note.header.status == status:
        return Changeset((), f"{theme.name} is {status} already.")
    return Changeset((_with_status(workspace, opened, status),), f"{theme.name} is now {status}.")


def _with_status(workspace: Workspace, opened: ThemeNote, status: str) -> Edit:
    note = opened.note
    if not note.header.status and status_line(note.text) is None and (span := front_matter_span(note.text)):
        with suppress(MalformedError):
            text = f"{note.text[: span[2]]}status: {status}{note.newline}{note.text[span[2] :]}"
            return Edit(opened.theme, "header", note, parse_note(text.encode(), workspace.titles))
    if line := status_line(note.text):
        before, after = note.text[: line.start("value")], note.text[line.end("value") :]
        before += " " if before.endswith(":") else ""
        after = f" {after}" if after.startswith("#") else after
        with suppress(MalformedError):
            changed = parse_note(f"{before}{status}{after}".encode(), workspace.titles)
            if changed.header == replace(note.header, status=status):
                record = Record(workspace.stamp(), "replaced", line[0].encode())
                return Edit(opened.theme, "header", note, changed, (record,))
    raise HarnessError(f"The `status` of {opened.theme.path} is not one plain value.", "Change it by hand.")
