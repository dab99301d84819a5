"""Buffer in, edits out. Each verb runs as it would on the file, but the commit writes the buffer."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from unicodedata import normalize

from msgspec.structs import replace

from harnessd.commit.changeset import Changeset
from harnessd.commit.commit import commit
from harnessd.commit.offers import follow_offers, withdraw_offers
from harnessd.distill.memory import Memory
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import distill
from harnessd.errors import HarnessError, StateError, UsageError, counted
from harnessd.note.header import decode
from harnessd.note.line_edits import LineEdit, line_edits
from harnessd.note.model import MalformedError
from harnessd.note.titles import name_key
from harnessd.note.tracking import tracked
from harnessd.operations.place import prepare_place
from harnessd.operations.track import why_not_trackable
from harnessd.operations.undo import prepare_undo
from harnessd.reports.note_status import NoteStatus, assess
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

# By a note's key: the hashes of the blocks that its last edits took out.
_LAST_OFFERED = "last offered"
_TYPED_MEANWHILE = "What you typed meanwhile stays in Incoming until the next filing."
_BY_HAND = RunOptions(by_name=True)
FILE_NOW = RunOptions(by_name=True, refiles=True)


class Edited(NamedTuple):
    text: str
    edits: list[LineEdit]
    # Fit for a log. The remarks may quote the note.
    summary: str
    remarks: tuple[str, ...] = ()
    # Where the note stands once the edits are applied.
    status: NoteStatus | None = None
    outcome: Outcome | None = None

    def report(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "edits": [edit._asdict() for edit in self.edits],
            "summary": self.summary,
            "remarks": self.remarks,
            "state": self.status.state if self.status else "clean",
            "reason": self.status and self.status.reason,
            "detail": self.status.detail if self.status else "",
        }


def note_at(tree: Tree, path: str) -> Theme | None:
    """The theme or source whose note that is. An editor may spell a path in another case, or Unicode form."""
    if found := next((theme for theme in tree.themes.values() if theme.path == path), None):
        return found
    alike = (theme for theme in tree.themes.values() if name_key(theme.path) == name_key(path))
    with suppress(OSError, ValueError):
        for theme in alike:
            if normalize("NFC", theme.path) == normalize("NFC", path) or theme.file.samefile(tree.root / path):
                return theme
    return None


def follow_save(workspace: Workspace, theme: Theme) -> None:
    """With no daemon, nothing else would see in time whether the saved note has the drafts that were filed."""
    if saved := workspace.surveyor.theme_at(theme.place):
        follow_offers(workspace, saved)


class OpenNote:
    """`workspace`, `tree` and `theme` see the buffer in the file's place."""

    def __init__(self, workspace: Workspace, tree: Tree, path: str, text: str) -> None:
        """`tree` may be an old one. Raises UsageError unless the saved note has opted in."""
        if (saved := note_at(tree, path)) is None:
            tree = workspace.surveyor.survey()
            if (saved := note_at(tree, path)) is None:
                raise UsageError(
                    "harnessd does not look after that note.", "Run `harnessd track` on it, or save it if you have."
                )
        self._on_disk, self._saved, self._text = workspace, saved, text
        self.workspace = workspace.with_buffer(saved, _encoded(text))
        assert self.workspace.buffer is not None
        self._buffer = self.workspace.buffer
        self.theme = self._buffer.over(saved)
        self.tree = tree.with_themes([self.theme])
        self._incoming_before = self._incoming_start()

    def propose(self, options: RunOptions = FILE_NOW, *, again: bool = False) -> Edited:
        """`again` says that the last edits were dropped: their plan is tried on this text, and no engine is asked."""
        if again:
            self.withdraw()
            options = replace(options, refiles=False, asks_engine=False)
        with suppress(StateError):
            saved = (block.hash for block in self._saved.facts.blocks)
            Memory(self.workspace, self.theme.key).seen(saved, self._saved.file)
        outcome = distill(self.workspace, self.tree, self.theme, options)
        summary = outcome.summary() or ("Nothing was filed." if outcome.status else "Nothing to file.")
        status = outcome.status
        if again and status and status.state == "queued":
            status = replace(status, detail=_TYPED_MEANWHILE)
        # Its spool is a capture's only sure copy, so it is not given to a buffer that may never be saved.
        spooled = (each.theme.key for each in self.workspace.spooled(self.tree) if each.theme)
        if captures := sum(key == self.theme.key for key in spooled):
            summary = f"{summary.rstrip('.')}. {counted(captures, 'jotting')} will be added once the note is closed."
        return self._edited(summary, tuple(outcome.remarks), status)._replace(outcome=outcome)

    def place(self, block_id: str, target: str) -> Edited:
        return self._by_hand(prepare_place(self.workspace, self.tree, block_id, target, _BY_HAND))

    def undo(self) -> Edited:
        return self._by_hand(prepare_undo(self.workspace, self.tree, self.theme, _BY_HAND))

    def withdraw(self) -> None:
        """The editor has dropped the last edits of this note."""
        key = self.theme.key
        withdraw_offers(self.workspace, key, self.workspace.caches[_LAST_OFFERED].pop(key, ()))

    def _by_hand(self, changeset: Changeset) -> Edited:
        commit(self.workspace, self.tree, changeset, _BY_HAND)
        status = assess(self.workspace, self.tree, self._buffer.over(self._saved), _BY_HAND).status
        return self._edited(changeset.result, changeset.remarks, status)

    def _edited(self, summary: str, remarks: tuple[str, ...], status: NoteStatus | None) -> Edited:
        text = self._buffer.data.decode()
        before, after = (theme.facts.blocks for theme in (self.theme, self._buffer.over(self._saved)))
        left = {block.hash for block in before} - {block.hash for block in after}
        self.workspace.caches[_LAST_OFFERED][self.theme.key] = left
        if text == self._text:
            return Edited(text, [], summary, remarks, status)
        follow_save(self._on_disk, self._saved)
        anchor = (self._incoming_before, self._incoming_start())
        return Edited(text, line_edits(self._text, text, anchor if all(anchor) else (0, 0)), summary, remarks, status)

    def _incoming_start(self) -> int:
        with suppress(HeldError):
            titles = self.workspace.outline(self.theme).titles
            return next((title.start for title in titles if title.role == "incoming"), 0)
        return 0


def track_open_note(workspace: Workspace, tree: Tree, path: str, text: str) -> Edited:
    """No line of the person's leaves the note, so there is nothing to commit."""
    relative = PurePosixPath(path)
    if relative.is_absolute() or ".." in relative.parts or "\0" in path or relative.suffix.lower() != ".md":
        raise UsageError("That is not the path of a Markdown note, from the notes folder.")
    try:
        if why := why_not_trackable(workspace, tree, path, decode(_encoded(text))):
            return Edited(text, [], f"{relative.stem} {why}")
        new = tracked(text, workspace.titles)
    except MalformedError as error:
        raise HarnessError(f"{path} cannot be tracked. {error}") from None
    summary = f"{relative.stem} is a theme once it is saved. Jot under Incoming, at the end of the note."
    return Edited(new, line_edits(text, new), summary)


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise UsageError("The text holds half a character, which UTF-8 cannot.", "Delete it.") from None
