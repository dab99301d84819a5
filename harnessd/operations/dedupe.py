"""Deleting the exact duplicates within a theme. Copies in two themes are only reported: each must stay whole."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.changeset import Changeset, DeleteDuplicate
from harnessd.commit.checks import hold_on, refuse_ignored
from harnessd.errors import counted
from harnessd.reports.plain_words import cause_in_words
from harnessd.tree.hold import HeldError
from harnessd.tree.mentioned import mentioned_in_root
from harnessd.tree.reading import list_names
from harnessd.tree.sync import conflict_copies
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import documents_of, file_digest
from harnessd.workspace import Workspace

_LINKED, _READ_ONLY = "something links to it", "it is read-only"
_LASTING = (_LINKED, _READ_ONLY, None)


class _Copy(NamedTuple):
    theme: Theme
    file: Path

    def __str__(self) -> str:
        return self.file.relative_to(self.theme.root).as_posix()


def prepare_dedupe(workspace: Workspace, tree: Tree, theme: Theme | None) -> Changeset:
    if theme:
        refuse_ignored(theme)
    themes = [theme] if theme else [each for each in tree.themes.values() if not (each.is_archived or each.is_ignored)]
    wanted = {each.path for each in themes}
    groups = list(_identical(workspace, tree, wanted))
    linked = mentioned_in_root(workspace.layout, tree, {copy.file.name for group in groups for copy in group})
    to_delete: dict[_Copy, _Copy] = {}
    remarks = []
    for group in groups:
        by_theme = defaultdict(list)
        for copy in group:
            by_theme[copy.theme.path].append(copy)
        for copies in (copies for path, copies in by_theme.items() if path in wanted and len(copies) > 1):
            reasons = {copy: _why_kept(workspace, copy, linked) for copy in copies}
            # One that is being edited, or is a conflict copy, would prove nothing for long.
            kept = min(copies, key=lambda copy: (reasons[copy] not in _LASTING, not reasons[copy], *_rank(copy)))
            for copy in (copy for copy in copies if copy != kept):
                if reasons[copy]:
                    remarks.append(f"{copy} is the same as {kept}, and stays: {reasons[copy]}.")
                else:
                    to_delete[copy] = kept
        if len(by_theme) > 1:
            remarks.append(f"The same in several themes, which each keep it: {', '.join(map(str, group))}.")
    return Changeset(
        tuple(DeleteDuplicate(copy.file, kept.file) for copy, kept in to_delete.items()),
        f"{counted(len(to_delete), 'duplicate')} deleted." if to_delete else "There is no duplicate to delete.",
        tuple(f"Delete {copy}, the same as {kept}." for copy, kept in to_delete.items()),
        tuple(remarks),
    )


def _identical(workspace: Workspace, tree: Tree, wanted: set[str]) -> Iterator[list[_Copy]]:
    by_size = defaultdict(list)
    for theme in (theme for theme in tree.themes.values() if not theme.is_ignored):
        for entry in documents_of(workspace.layout, theme):
            with suppress(OSError):
                by_size[entry.stat(follow_symlinks=False).st_size].append(_Copy(theme, Path(entry.path)))
    for size, copies in by_size.items():
        if size and len(copies) > 1 and any(copy.theme.path in wanted for copy in copies):
            by_digest = defaultdict(list)
            for copy in copies:
                with suppress(OSError, HeldError):
                    by_digest[file_digest(copy.file)].append(copy)
            groups = (group for group in by_digest.values() if len(group) > 1)
            yield from (group for group in groups if any(copy.theme.path in wanted for copy in group))


def _why_kept(workspace: Workspace, copy: _Copy, linked: set[str]) -> str | None:
    file = copy.file
    if file.name in linked:
        return _LINKED
    if file.parent == copy.theme.folder and (file.parent / ".git").exists():
        return "it is in a git repository"
    if "conflict" in file.name.lower() or any(conflict_copies(name, [file.name]) for name in list_names(file.parent)):
        return "it is a conflict copy"
    hold = hold_on(workspace, file)
    return cause_in_words("held", hold.reason) if hold else None


def _rank(copy: _Copy) -> tuple[bool, int, str]:
    """In files/ first, then the shortest name: a copy's is the original's with something added."""
    return copy.file.parent == copy.theme.folder, len(str(copy)), str(copy)
