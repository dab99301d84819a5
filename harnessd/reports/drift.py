"""Where AGENTS.md and the skills no longer describe the tree. The tree is right; each finding proposes a wording."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from harnessd.config.schema import bare_folder_name
from harnessd.note.markdown import CODE_SPAN, Enclosures
from harnessd.note.titles import name_key
from harnessd.reports.findings import Finding
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import FILES_FOLDER
from harnessd.tree.theme import Tree
from harnessd.tree.walk import entries_of, is_folder, is_tool_folder, path_from, read_text, walk
from harnessd.workspace import Workspace

_SKILLS = ".agents/skills"
_PATH = re.compile(r"(?<![\w/.<>~:$*{}@\\-])[\w.][\w.-]{0,100}+/(?>[\w.-]{1,100}+/?){0,20}+(?![<*{$])")
_NUMBERED = re.compile(r"\d{1,3}[-_.][^\W\d]")
_PLACEHOLDER = re.compile(r"(?:^|/)(?:NAME|THEME|DIR|FILE|PATH|BACKUP|name|theme)\b")
_NAMES_SHOWN = 4


class Drift:
    def __init__(self, workspace: Workspace, tree: Tree) -> None:
        self._workspace = workspace
        self._tree = tree
        self._top = [entry.name for entry in entries_of(workspace.path) if is_folder(entry)]

    def findings(self) -> Iterator[Finding]:
        root = self._workspace.path
        skills = walk(root / _SKILLS, lambda entry: not is_tool_folder(entry.name))
        pages = ["AGENTS.md", "CLAUDE.md", *(path_from(root, entry) for entry in skills if entry.name.endswith(".md"))]
        texts = {}
        for page in pages:
            with suppress(OSError, HeldError):
                texts[page] = read_text(root / page) or ""
        for page, text in texts.items():
            for line, path in _paths_in(text):
                if not self._is_there(page, path):
                    yield Finding("stale-path", "error", page, line, f"{path} is not there.", self._wording(path))
        if "AGENTS.md" in texts:
            yield from self._undescribed(texts["AGENTS.md"])
        else:
            problem = "The notes folder has no AGENTS.md, so an agent does not know its rules."
            yield Finding("no-agents-file", "warning", "AGENTS.md", 1, problem, "Run `harnessd init --full` there.")

    def _is_there(self, page: str, path: str) -> bool:
        root, first = self._workspace.path, path.partition("/")[0]
        if self._workspace.layout.is_the_persons(root / path):
            return first in self._top
        if any(os.path.lexists(base / path) for base in (root, (root / page).parent, root / ".agents", root / _SKILLS)):
            return True
        # These are said of every theme, or name a folder wherever it is.
        is_bare = path == f"{first}/" and not self._workspace.layout.fixed_role(first)
        return first in (FILES_FOLDER, "..") or (is_bare and name_key(first) in self._folders)

    def _wording(self, path: str) -> str:
        parts = path.rstrip("/").split("/")
        for number in reversed(range(len(parts))):
            for folder in self._folders.get(name_key(parts[number]), []) + self._renumbered(parts[number]):
                moved = "/".join([folder, *parts[number + 1 :]])
                is_private = self._workspace.layout.is_the_persons(self._workspace.path / moved)
                if is_private or os.path.lexists(self._workspace.path / moved):
                    by_name = f", or name the theme: `{parts[number]}`" if folder in self._tree.themes else ""
                    return f"Write `{moved}{'/' if path.endswith('/') else ''}`{by_name}."
        return 'Remove it, or write: "Find a theme with `harnessd list`, as folders move."'

    def _renumbered(self, name: str) -> list[str]:
        return [folder for folder in self._top if bare_folder_name(folder) == bare_folder_name(name)]

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        """The themes and the folders that group them, by name."""
        paths = {folder.as_posix() for path in self._tree.themes for folder in (Path(path), *Path(path).parents[:-1])}
        folders = defaultdict(list)
        for path in sorted(paths):
            folders[name_key(path.rpartition("/")[2])].append(path)
        return dict(folders)

    def _undescribed(self, entry_page: str) -> Iterator[Finding]:
        layout, themes = self._workspace.layout, self._tree.themes
        held: defaultdict[str, list[str]] = defaultdict(list)
        for path, theme in themes.items():
            held[path.partition("/")[0]] += [] if theme.is_private else [theme.name]
        named = {name_key(path.partition("/")[0]) for _, path in _paths_in(entry_page)}
        groups = [
            name for name in self._top if name not in themes and not layout.is_off_limits("", name, in_theme=False)
        ]
        # A page that names no group says that themes are anywhere, and so stays right.
        lists_groups = any(_NUMBERED.match(name) and not layout.fixed_role(name) for name in named)
        lists_groups |= any(name_key(name) in named and name in held for name in groups)
        for name in (name for name in groups if name_key(name) not in named and f"{name}/" not in entry_page):
            if name not in held:
                remedy = f'Add: "- `{name}/` is the person\'s, and holds no theme." Or see `harnessd adopt`.'
            elif lists_groups:
                such_as = f", such as {', '.join(held[name][:_NAMES_SHOWN])}" if held[name] else ""
                remedy = f'Add: "- `{name}/` groups themes{such_as}."'
            else:
                continue
            yield Finding("undescribed-folder", "warning", "AGENTS.md", 1, f"It does not describe {name}/.", remedy)


def _paths_in(text: str) -> Iterator[tuple[int, str]]:
    """In prose, a slash may mean "or": only what opens with a numbered folder counts there."""
    enclosures = Enclosures()
    for number, line in enumerate(text.splitlines(), 1):
        code = [span.span() for span in CODE_SPAN.finditer(line)] if not enclosures.fence else [(0, len(line))]
        enclosures.feed(line)
        for found in _PATH.finditer(line):
            path = found[0].rstrip(".")
            is_code = any(start <= found.start() < end for start, end in code)
            looks_like_one = path.endswith("/") or "." in path or (is_code and not enclosures.fence)
            if (_NUMBERED.match(path) or (is_code and looks_like_one)) and not _PLACEHOLDER.search(path):
                yield number, path
