"""The fixed folders of a root, and the folders where no note is sought."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Literal

from harnessd.config.schema import Settings, bare_folder_name
from harnessd.note.titles import name_key

Fixed = Literal["dashboard", "inbox", "trash"]
TRASH_FILE = "trash.md"
# What it rolls over to, named for that moment.
ROLLED_TRASH = re.compile(r"trash-(\d{8}-\d{6})(?:-\d+)?\.md")
ROOT_TEXTS = ("AGENTS.md", "CLAUDE.md", "USER.md")
JOTTINGS_FILE = "jottings.md"
# After a tracked note's name, for its own trash folder.
NOTE_TRASH_SUFFIX = ".harnessd-trash"
FILES_FOLDER = "files"
OBSIDIAN_SETTINGS = ".obsidian"
_PROSE_SUFFIXES = (".md", ".markdown", ".txt", ".text", ".org", ".rst")
_DOCUMENT_KINDS = {".pdf": "pdf", ".docx": "word", ".doc": "word", ".html": "html", ".htm": "html", ".eml": "email"}


def document_kind(name: str) -> str | None:
    """Of a file whose text `capture` and `fold` can take out."""
    return _DOCUMENT_KINDS.get(name[name.rfind(".") :].lower())


def is_prose_name(name: str) -> bool:
    """Whether a file is, by its name, text that a person wrote rather than a resource or an editor's marker."""
    return name.lower().endswith(_PROSE_SUFFIXES) and not name.startswith((".", "~$"))


def obsidian_vault_of(root: Path) -> Path | None:
    """The root itself, or the nearest vault that it lies in."""
    return next((folder for folder in (root, *root.parents) if (folder / OBSIDIAN_SETTINGS).is_dir()), None)


class Layout:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root
        self._trash_name = settings.folders.trash
        roles: tuple[Fixed, ...] = ("trash", "dashboard", "inbox")
        # The usual names stay out of bounds when others are configured.
        self._fixed: dict[str, Fixed] = {role: role for role in roles}
        self._fixed |= {_bare(getattr(settings.folders, role)): role for role in roles}
        self._globs = [name_key(glob.replace("\\", "/").removeprefix("./").rstrip("/")) for glob in settings.ignore]
        globs = (name_key(glob.replace("\\", "/").removeprefix("./")) for glob in settings.routing.sources)
        self._sources = re.compile("|".join(map(_pattern_of, [JOTTINGS_FILE, *globs])))
        self.has_sources = bool(settings.routing.sources)

    def is_source(self, path: str) -> bool:
        return path.lower().endswith(".md") and self._sources.fullmatch(name_key(path)) is not None

    def fixed_role(self, name: str) -> Fixed | None:
        return self._fixed.get(_bare(name))

    def is_the_persons(self, path: Path) -> bool:
        """Whether a path is in the dashboard or the inbox, which harnessd never opens or names."""
        parts = path.relative_to(self.root).parts if path.is_relative_to(self.root) else ()
        return bool(parts) and self.fixed_role(parts[0]) in ("dashboard", "inbox")

    def is_off_limits(self, parent: str, name: str, *, in_theme: bool) -> bool:
        """Whether the folder `name`, in `parent` (relative to the root), is never entered."""
        if name.startswith(".") or name == "node_modules" or name.endswith(NOTE_TRASH_SUFFIX):
            return True
        if in_theme and name_key(name) == FILES_FOLDER:
            return True
        role = self.fixed_role(name)
        if role and (not parent or (role == "trash" and (in_theme or name[0].isdigit()))):
            return True
        return self.is_ignored(f"{parent}/{name}" if parent else name)

    def is_ignored(self, path: str) -> bool:
        """A glob matches a path from the root; one with no slash also matches a name at any depth."""
        if not self._globs:
            return False
        path = name_key(path)
        name = path.rpartition("/")[2]
        return any(
            fnmatchcase(path, glob)
            or fnmatchcase(f"/{path}", glob)
            or fnmatchcase(path, glob.removesuffix("/**"))
            or ("/" not in glob and fnmatchcase(name, glob))
            for glob in self._globs
        )

    def trash_among(self, names: Iterable[str]) -> str | None:
        found = [name for name in names if self.fixed_role(name) == "trash"]
        return min(
            found,
            key=lambda name: (name != self._trash_name, _bare(name) != _bare(self._trash_name), name),
            default=None,
        )

    def trash_folder(self, holder: Path) -> Path:
        """The trash folder of the root or of a private theme. It may not exist yet."""
        with os.scandir(holder) as entries:
            names = [entry.name for entry in entries if entry.is_dir()]
        return holder / (self.trash_among(names) or self._trash_name)


@lru_cache(maxsize=64)
def _bare(name: str) -> str:
    return name_key(bare_folder_name(name))


def _pattern_of(glob: str) -> str:
    """`*` stays within a folder, and `**` crosses any number."""
    signs = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    return "".join(signs.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*/?|[*?])", glob))
