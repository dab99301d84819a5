"""Adding text to a note's Incoming, now or when its hold lifts. The trash gets a copy, in case it is overwritten."""

import os
import time
from collections.abc import Sequence

from msgspec.structs import replace

from harnessd.commit.changeset import Change, Changeset, Create, Delete, Edit, fingerprint_of
from harnessd.commit.checks import Checks, refuse_ignored
from harnessd.commit.commit import commit
from harnessd.commit.own_files import spool
from harnessd.distill.outcome import Outcome
from harnessd.errors import UsageError
from harnessd.note.append import with_capture
from harnessd.note.model import MAX_NOTE_BYTES
from harnessd.note.parse import parse_note
from harnessd.note.secrets import Secrets
from harnessd.operations.track import text_edit
from harnessd.trash.format import Record
from harnessd.tree.hold import HeldError, Hold, held_if_malformed
from harnessd.tree.reading import read_file
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

_JOTTINGS = "# Jottings\n\n## Incoming\n"
_POLL_SECONDS = 0.2
# A save in progress, or a program that is reading the note, is gone in less than this.
_MOMENT_SECONDS = 0.5


def capture(
    workspace: Workspace,
    tree: Tree,
    theme: Theme,
    text: str,
    *,
    files: Sequence[Create] = (),
    wait_seconds: float = 0,
    spools: bool = False,
) -> Hold | None:
    """Returns the hold if the text was spooled. Raises HeldError, having changed nothing, if it was not kept.

    `files` are what the text links to.
    """
    refuse_ignored(theme)
    text = checked_text(text)
    deadline = time.monotonic() + wait_seconds
    attempts = 0
    while True:
        try:
            commit_captures(workspace, tree, theme, [text], RunOptions(), files)
            return None
        except HeldError as error:
            attempts += 1
            is_passing = error.hold.reason == "changed" or error.hold.since is None
            if time.monotonic() < deadline or (is_passing and attempts * _POLL_SECONDS < _MOMENT_SECONDS):
                time.sleep(_POLL_SECONDS)
            elif spools:
                # A new file disturbs no editor, so only the text has to wait.
                if files:
                    commit(workspace, tree, Changeset(tuple(files)), RunOptions())
                spool(workspace, tree, theme, text)
                return error.hold
            else:
                advice = "Nothing was kept. Try again later, or add --spool to have the text kept and added later."
                raise HeldError(replace(error.hold, detail=f"{error.hold.detail} {advice}")) from None


def deliver(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Outcome:
    outcome = Outcome(theme)
    with outcome.catching():
        outcome.captured = commit_captures(workspace, tree, theme, [], options)
    return outcome


def with_captures(workspace: Workspace, opened: ThemeNote, texts: Sequence[str]) -> Edit:
    note, records = opened.note, []
    if note.incoming_end is not None:
        raise UsageError(f"{opened.theme.path} has sections after Incoming.", "Name a theme, or use `harnessd jot`.")
    with held_if_malformed():
        for text in texts:
            note, source = with_capture(note, text, workspace.titles)
            copies = _copies(opened._replace(note=note), source)
            records += [Record(workspace.stamp(), "captured", copy.encode()) for copy in copies]
    return Edit(opened.theme, "capture", opened.note, note, tuple(records))


def commit_captures(
    workspace: Workspace, tree: Tree, theme: Theme, texts: list[str], options: RunOptions, files: Sequence[Create] = ()
) -> int:
    """What is spooled for the theme goes first. Returns how many of those there were."""

    def changeset(_checks: Checks) -> Changeset:
        waiting = [
            spooled for spooled in workspace.spooled(tree) if spooled.theme and spooled.theme.place == theme.place
        ]
        if not (waiting or texts):
            return Changeset()
        made, opened = _opened(workspace, tree, theme)
        edit = with_captures(workspace, opened, [*(each.text() for each in waiting), *texts])
        return Changeset((*files, *made, edit, *(Delete(each.file, fingerprint_of(each.file)) for each in waiting)))

    return sum(isinstance(change, Delete) for change in commit(workspace, tree, changeset, options).changes)


def _opened(workspace: Workspace, tree: Tree, theme: Theme) -> tuple[list[Change], ThemeNote]:
    """With the changes that make jottings.md, when there is none."""
    if theme.key:
        return [], workspace.open(tree, theme)
    if found := workspace.surveyor.theme_at(theme.place):
        return [], workspace.open(tree, found)
    opened = ThemeNote(tree, theme, parse_note(_JOTTINGS.encode(), workspace.titles))
    if not os.path.lexists(theme.file):
        return [Create(theme.file, opened.note.data)], opened
    if (old := read_file(theme.file)).strip():
        raise HeldError(Hold("malformed", f"{theme.path} cannot be read as a note. Save it as UTF-8, or rename it."))
    return [text_edit(workspace, theme.file, old.decode(), _JOTTINGS)], opened


def _copies(opened: ThemeNote, source: str) -> list[str]:
    """What the trash may hold of the text at the end of a note: all but its secrets."""
    tree, theme, note = opened
    start, found = len(note.text) - len(source), Secrets(source)
    # Block by block, what is addressed to a private theme goes to its trash alone.
    if not (found.within(0, len(source)) or tree.private_addressees(source, theme)):
        return [source]
    blocks = [block for block in note.blocks if block.start >= start]
    return [found.masked(block.start - start, block.end - start) for block in blocks]


def checked_text(text: str) -> str:
    # An argument that is not UTF-8 arrives with lone surrogates.
    data = text.encode("utf-8", "replace")
    if not text.strip():
        raise UsageError("There is no text to add.", "Type it after the command.")
    if b"\0" in data:
        raise UsageError("That is not text: it holds a NUL byte.", "Put a document in the theme's files/.")
    if len(data) > MAX_NOTE_BYTES:
        raise UsageError("The text is over 16 MiB, the most a note can hold.", "Put it in the theme's files/.")
    return data.decode()
