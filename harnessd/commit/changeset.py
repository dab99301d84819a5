"""A change that is ready, for a person to look at before it is made."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.commit import Write
from harnessd.commit.recover import recover
from harnessd.errors import HarnessError
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.holds import note_hold
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace


class Diff(NamedTuple):
    path: str
    old: str
    new: str


@dataclass
class Change:
    # What it comes to, in a sentence: said once it is made, or when there is nothing to do.
    result: str
    diffs: list[Diff] = field(default_factory=list)
    # What it does besides, one line each.
    steps: list[str] = field(default_factory=list)
    # What it leaves alone, and why.
    remarks: list[str] = field(default_factory=list)
    # None when there is nothing to do. Raises HeldError if anything it rests on has changed since.
    commit: Callable[[], None] | None = None


def diffs_of(writes: Iterable[Write]) -> list[Diff]:
    return [Diff(write.theme.path, write.old.decode(), write.new.decode()) for write in writes]


def hold_on(workspace: Workspace, file: Path) -> Hold | None:
    """Any file is held as a note is: while it is open, syncing, in conflict or read-only."""
    hold = note_hold(file, workspace.settings.watch, workspace.clock.wall())
    return hold and Hold(hold.reason, f"{file.name}: {hold.detail}", hold.since)


def refuse_in_use(workspace: Workspace, file: Path) -> None:
    """For a file that is only moved, which its being read-only does not forbid."""
    if (hold := hold_on(workspace, file)) and hold.reason != "read-only":
        raise HeldError(hold)


def open_to_change(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> ThemeNote:
    """Raises HeldError now, rather than after an engine has been paid or a person asked."""
    refuse_ignored(theme)
    if not options.dry_run:
        recover(workspace, tree)
    opened = workspace.open(tree, theme)
    if hold := workspace.note_hold(opened.theme, ignore_open=options.ignore_open):
        raise HeldError(hold)
    return opened


def refuse_ignored(theme: Theme) -> None:
    if theme.is_ignored:
        raise HarnessError(f"{theme.path} says `harnessd: ignore`.", "Remove that line to let harnessd work on it.")
