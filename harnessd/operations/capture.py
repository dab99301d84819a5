"""Adding text to a note's Incoming, now or when its hold lifts. The trash gets a copy, in case it is overwritten."""

import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from harnessd.commit.changeset import refuse_ignored
from harnessd.commit.commit import Desk, Write, at_desk
from harnessd.config.places import private_folder
from harnessd.distill.outcome import Outcome
from harnessd.errors import UsageError
from harnessd.note.append import with_capture
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError, Note
from harnessd.note.secrets import Secrets
from harnessd.system.durable import make_folder, write_whole
from harnessd.trash.format import Record
from harnessd.tree.hold import HeldError, malformed_hold
from harnessd.tree.spool import encode_spooled, spool_prefix
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

_POLL_SECONDS = 0.2
# A save in progress, or a program that is reading the note, is gone in less than this.
_MOMENT_SECONDS = 0.5


def capture(
    workspace: Workspace, tree: Tree, theme: Theme, text: str, *, wait_seconds: float = 0, spools: bool = False
) -> HeldError | None:
    """Returns the hold if the text was spooled. Raises HeldError, having changed nothing, if it was not kept."""
    refuse_ignored(theme)
    text = _checked(text)
    deadline = time.monotonic() + wait_seconds
    attempts = 0
    while True:
        try:
            with at_desk(workspace, tree, RunOptions()) as desk:
                _deliver_spooled(workspace, desk, tree, theme)
                _append(workspace, desk, workspace.open(tree, theme), [text])
            return None
        except HeldError as error:
            attempts += 1
            is_passing = error.hold.reason == "changed" or error.hold.since is None
            if time.monotonic() < deadline or (is_passing and attempts * _POLL_SECONDS < _MOMENT_SECONDS):
                time.sleep(_POLL_SECONDS)
            elif spools:
                _spool(workspace, theme, text)
                return error
            else:
                raise


def deliver(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Outcome:
    outcome = Outcome(theme)
    with outcome.catching(), at_desk(workspace, tree, options) as desk:
        outcome.captured = _deliver_spooled(workspace, desk, tree, theme)
    return outcome


def themes_with_spool(workspace: Workspace, tree: Tree) -> list[Theme]:
    themes = (spooled.theme for spooled in workspace.spooled(tree))
    return list({theme.folder_path: theme for theme in themes if theme and not theme.is_ignored}.values())


def with_captures(workspace: Workspace, opened: ThemeNote, texts: Sequence[str]) -> Write:
    note, records = opened.note, []
    try:
        for text in texts:
            grown, source = with_capture(note, text, workspace.titles)
            records += [Record(workspace.stamp(), "captured", copy.encode()) for copy in _copies(grown, source)]
            note = grown
    except MalformedError as error:
        raise HeldError(malformed_hold(error)) from None
    return Write(opened.theme, opened.note.data, note.data, records, is_new_text=True)


def commit_captures(workspace: Workspace, desk: Desk, opened: ThemeNote, write: Write) -> None:
    if opened.note.late_title_line is None:
        # A `##` in the text is then known not to be a section of the person's.
        workspace.state.trust([opened.key])
    desk.commit([write])


def _append(workspace: Workspace, desk: Desk, opened: ThemeNote, texts: Sequence[str]) -> None:
    commit_captures(workspace, desk, opened, with_captures(workspace, opened, texts))


def _deliver_spooled(workspace: Workspace, desk: Desk, tree: Tree, theme: Theme) -> int:
    waiting = [spooled for spooled in workspace.spooled(tree) if spooled.theme and spooled.theme.path == theme.path]
    if waiting:
        _append(workspace, desk, workspace.open(tree, theme), [spooled.text() for spooled in waiting])
    for spooled in waiting:
        spooled.file.unlink()
    return len(waiting)


def _copies(note: Note, source: str) -> list[str]:
    """What the trash may hold of the text at the end of a note: no block with a secret."""
    start, found = len(note.text) - len(source), Secrets(source)
    if not found.within(0, len(source)):
        return [source]
    blocks = [block for block in note.blocks if block.start >= start]
    return [block.source for block in blocks if not found.within(block.start - start, block.end - start)]


def _checked(text: str) -> str:
    # An argument that is not UTF-8 arrives with lone surrogates.
    data = text.encode("utf-8", "replace")
    if not text.strip():
        raise UsageError("There is no text to capture.")
    if b"\0" in data:
        raise UsageError("That is not text: it holds a NUL byte.", "Put a document in the theme's files/.")
    if len(data) > MAX_NOTE_BYTES:
        raise UsageError("The text is over 16 MiB, the most a note can hold.", "Put it in the theme's files/.")
    return data.decode()


def _spool(workspace: Workspace, theme: Theme, text: str) -> None:
    folder: Path
    if theme.is_private:
        folder = workspace.trash_file(theme).parent
        make_folder(folder)
    else:
        folder = private_folder(workspace.places.spool)
    write_whole(folder / f"{spool_prefix()}{time.time_ns()}-{secrets.token_hex(4)}", encode_spooled(theme, text), 0o600)
