"""A change to a root, as a frozen value. Each part names the bytes or the file that it expects to find."""

from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from harnessd.commit.history import Step
from harnessd.note.model import Item, Note
from harnessd.trash.format import Record
from harnessd.tree.theme import Theme

Cause = Literal["pass", "prune", "capture", "transfer", "undo", "header", "text", "hand"]
# A size and a modification time. A rename changes neither.
Fingerprint = tuple[int, int]


class Edit(Struct, frozen=True):
    """New text for a theme's note or, with the cause "text", for any file. A theme still to be made has no key."""

    theme: Theme
    cause: Cause
    before: Note
    after: Note
    # What the trash must hold first. The commit adds any other line that would leave the note.
    records: tuple[Record, ...] = ()
    # How to undo it, and what tells the commits of one pass from those of the next.
    step: Step | None = None
    pass_id: str = ""
    # Keeps the next prune from working on the same text.
    prune_mark: str = ""
    # Lines that are harnessd's own, and so need no copy in the trash.
    dropped: str = ""
    # The hashes of the passages that it brings back, which undoing the last pass must not bring back again.
    restored: tuple[str, ...] = ()
    # The items whose section the person chose, which the offline engine learns from.
    placed: tuple[Item, ...] = ()
    # The hash of each block that it brings from an earlier day, with that day.
    written: tuple[tuple[str, str], ...] = ()

    @property
    def path(self) -> Path:
        return self.theme.file


class Create(Struct, frozen=True):
    """Never over anything. The content is bytes, a file to copy, or None for a folder."""

    path: Path
    content: bytes | Path | None = None


class Move(Struct, frozen=True):
    """Never over anything. A folder has no fingerprint."""

    path: Path
    target: Path
    expected: Fingerprint | None = None


class Delete(Struct, frozen=True):
    """A file of a trash or the spool, for good; or any folder, if it is empty by then."""

    path: Path
    expected: Fingerprint | None = None


class DeleteDuplicate(Struct, frozen=True):
    path: Path
    same_as: Path


class DeleteText(Struct, frozen=True):
    """A text file of a theme, once the trash holds its text."""

    path: Path
    data: bytes
    theme: Theme


class RewriteTrash(Struct, frozen=True):
    path: Path
    old: bytes
    new: bytes


class InstallPluginFile(Struct, frozen=True):
    """A file of our Obsidian plugin, which holds nobody's words. The vault may lie around the root."""

    settings_folder: Path
    name: Literal["main.js", "manifest.json"]
    old: bytes | None
    new: bytes

    @property
    def path(self) -> Path:
        return plugin_folder(self.settings_folder) / self.name


Change = Edit | Create | Move | Delete | DeleteDuplicate | DeleteText | RewriteTrash | InstallPluginFile


class Diff(NamedTuple):
    path: str
    old: str
    new: str


class Changeset(Struct, frozen=True):
    # Made in this order. Empty when there is nothing to do.
    changes: tuple[Change, ...] = ()
    # What it comes to, in a sentence: said once it is made, or when there is nothing to do.
    result: str = ""
    # What it does besides its edits, and what it leaves alone, one line each.
    steps: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def edits(self) -> list[Edit]:
        return [change for change in self.changes if isinstance(change, Edit)]

    @property
    def diffs(self) -> list[Diff]:
        return [Diff(edit.theme.path, edit.before.text, edit.after.text) for edit in self.edits if edit.theme.key]


def fingerprint_of(path: Path) -> Fingerprint:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns


def plugin_folder(settings_folder: Path) -> Path:
    return settings_folder / "plugins" / "harnessd"
