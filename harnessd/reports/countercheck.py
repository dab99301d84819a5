"""Whether every line of a backup, and every other file of it, is still in the root."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harnessd.errors import UsageError, cause_of
from harnessd.languages import fold, pattern
from harnessd.note.encoding import NotTextError
from harnessd.note.redaction import masked_lines
from harnessd.note.wording import lines_of, with_lf
from harnessd.trash.store import is_records_file, records_files
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import ROOT_TEXTS
from harnessd.tree.reading import list_names
from harnessd.tree.theme import Tree
from harnessd.tree.walk import (
    MAX_TEXT_BYTES,
    Entry,
    file_digest,
    is_folder,
    is_system_file,
    is_tool_folder,
    read_text,
    walk,
)
from harnessd.workspace import Workspace

_BACKUP_FILE = re.compile(r"(?:~|\.(?:bak|orig|old|backup)(?:\.\w+)?)$")
_OF_TOOLS = frozenset(
    {
        ".git",
        ".hg",
        ".obsidian",
        ".idea",
        ".vscode",
        ".venv",
        ".stfolder",
        ".dropbox.cache",
        "node_modules",
        "__pycache__",
    }
)
_WORDLESS = re.compile(r"[-=*_`~|:#\s]*+")


class Absence(NamedTuple):
    file: Path
    # None for a whole file.
    line: int | None
    # The line, its secrets masked; or why the file is absent.
    text: str


@dataclass
class Countercheck:
    files: int = 0
    lines: int = 0
    absent: list[Absence] = field(default_factory=list)
    # The folders of tools, and links, which hold none of the person's words.
    skipped: list[Path] = field(default_factory=list)


def _is_of_a_tool(name: str) -> bool:
    return name in _OF_TOOLS or name.startswith(".harnessd")


def _is_backup_name(name: str) -> bool:
    return pattern("(?<![a-z])<folders.backups>(?![a-z])").search(fold(name)) is not None


def countercheck(workspace: Workspace, tree: Tree, backups: Sequence[Path]) -> Countercheck:
    report = Countercheck()
    wanted_lines: set[str] = set()
    texts: list[Path] = []
    undecoded: set[Path] = set()
    by_size: defaultdict[int, list[Path]] = defaultdict(list)
    for file in (file for backup in backups for file in _files_of_backup(workspace, backup, report)):
        report.files += 1
        try:
            text = None
            try:
                text = read_text(file, _limit_for(file), is_exact=True)
            except NotTextError:
                undecoded.add(file)
            if text is None:
                by_size[file.stat().st_size].append(file)
        except (OSError, HeldError) as error:
            report.absent.append(Absence(file, None, f"It cannot be checked. {cause_of(error)}"))
            continue
        if text is not None:
            lines = [line for line in lines_of(text) if not _WORDLESS.fullmatch(line)]
            report.lines += len(lines)
            wanted_lines.update(lines)
            texts.append(file)
    if report.skipped and not report.files:
        report.absent += [
            Absence(path, None, "It is not checked, and there is nothing else.") for path in report.skipped
        ]
    digests = set()
    for file in _files_that_count(workspace, tree, backups):
        with suppress(OSError, HeldError):
            if file.lstat().st_size in by_size:
                digests.add(file_digest(file))
            if wanted_lines and (text := read_text(file, _limit_for(file))):
                wanted_lines.difference_update(lines_of(text))
    for file in (file for files in by_size.values() for file in files if file_digest(file) not in digests):
        why = " It is not UTF-8, so its lines cannot be compared: save it as UTF-8." if file in undecoded else ""
        report.absent.append(Absence(file, None, f"No theme has this file.{why}"))
    for file in texts if wanted_lines else ():
        report.absent += _absent_lines(file, wanted_lines)
    report.absent.sort(key=lambda absence: (absence.file, absence.line or 0))
    return report


def _limit_for(file: Path) -> int:
    """A trash from before they rolled over may be larger than any other text."""
    return 1 << 30 if is_records_file(file.name) else MAX_TEXT_BYTES


def _absent_lines(file: Path, wanted: set[str]) -> list[Absence]:
    text = read_text(file, _limit_for(file)) or ""
    lines = lines_of(text)
    if wanted.isdisjoint(lines):
        return []
    shown = lines_of(masked_lines(with_lf(text)))
    return [Absence(file, number + 1, shown[number]) for number, line in enumerate(lines) if line in wanted]


def _files_of_backup(workspace: Workspace, backup: Path, report: Countercheck) -> Iterator[Path]:
    if workspace.layout.is_the_persons(backup):
        raise UsageError("harnessd does not read the dashboard or the inbox.", "Move the backup out of there first.")
    if not backup.exists():
        raise UsageError(f"There is no file or folder {backup}.")
    if workspace.path.is_relative_to(backup):
        raise UsageError(f"{backup} holds the notes folder itself.", "Name the backup's own folder.")
    if not backup.is_dir():
        yield backup
        return
    os.listdir(backup)

    def is_the_persons(entry: Entry) -> bool:
        """A copy of the dashboard or the inbox is as private as they are."""
        beside = os.path.dirname(entry.path)
        is_fixed = workspace.layout.fixed_role(entry.name) in ("dashboard", "inbox")
        return is_fixed and (beside == str(backup) or os.path.lexists(f"{beside}/AGENTS.md"))

    for entry in walk(backup, lambda entry: not (_is_of_a_tool(entry.name) or is_the_persons(entry))):
        path = Path(entry.path)
        if entry.name.startswith(".harnessd") or is_system_file(entry.name):
            continue
        if entry.is_file(follow_symlinks=False):
            yield path
        elif not is_folder(entry) or _is_of_a_tool(entry.name):
            report.skipped.append(path)
        elif not is_the_persons(entry):
            report.absent.append(Absence(path, None, "This folder cannot be read."))
        elif list_names(path):
            report.absent.append(Absence(path, None, "harnessd does not read this folder: compare it yourself."))


def _files_that_count(workspace: Workspace, tree: Tree, backups: Sequence[Path]) -> Iterator[Path]:
    excluded = {str(backup) for backup in backups}
    trashes = {str(folder) for folder in workspace.trash_folders(tree)}

    def enters(entry: Entry) -> bool:
        # A nested theme is walked on its own.
        is_theme = Path(entry.path).relative_to(workspace.path).as_posix() in tree.themes
        is_out = entry.path in excluded or entry.path in trashes
        return not (is_theme or is_out or is_tool_folder(entry.name) or _is_backup_name(entry.name))

    def counts(path: Path) -> bool:
        above = path.relative_to(workspace.path).parents[:-1]
        groups = (each for each in above if each.as_posix() not in tree.themes)
        # A folder of themes with an AGENTS.md of its own is a copy of a root.
        in_a_backup = any(
            _is_backup_name(each.name) or (workspace.path / each / "AGENTS.md").exists() for each in groups
        )
        return not (in_a_backup or any(path.is_relative_to(backup) for backup in backups))

    skills = (Path(entry.path) for entry in walk(workspace.path / ".agents", lambda _entry: True))
    yield from filter(counts, [*(workspace.path / name for name in ROOT_TEXTS), *skills])
    yield from filter(counts, records_files(map(Path, trashes)))
    for theme in (theme for theme in tree.themes.values() if counts(theme.root / theme.place)):
        yield from [] if theme.has_folder else [theme.file]
        for entry in walk(theme.folder, enters) if theme.has_folder else ():
            file = Path(entry.path)
            is_backup = file.parent == theme.folder and _BACKUP_FILE.search(entry.name)
            if entry.is_file(follow_symlinks=False) and not (is_backup or entry.path in excluded):
                yield from [] if entry.name.startswith(".") and entry.name.endswith((".swp", ".tmp")) else [file]
