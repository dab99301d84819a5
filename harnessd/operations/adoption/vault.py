"""The files that may link or be linked to, and which of them a link means."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessd.note.links import Reference, references_in
from harnessd.note.titles import name_key
from harnessd.tree.layout import Layout, is_prose_name, obsidian_vault_of
from harnessd.tree.mentioned import files_in_root
from harnessd.tree.walk import path_from, text_or_nothing

# A key of a canvas and its string. Matching every string keeps the search out of their insides.
CANVAS_STRING = re.compile(r'(?:"(file|subpath|text|background)"\s*+:\s*+)?("(?>[^"\\]++|\\.)*+")')
_MAX_LINKING_BYTES = 16 << 20


class Vault(NamedTuple):
    """The root, or the Obsidian vault that it lies in. Paths are from the root, so some may begin with `../`."""

    root: Path
    # From the top of the vault to the root.
    prefix: str
    is_obsidian: bool
    paths: list[str]

    def texts(self) -> Iterator[tuple[str, str]]:
        """Those that may hold a link."""
        paths = (path for path in self.paths if is_canvas(path) or is_prose_name(posixpath.basename(path)))
        return ((path, text_or_nothing(self.root / path, _MAX_LINKING_BYTES)) for path in paths)


def vault_around(layout: Layout) -> Vault:
    root = layout.root
    top = obsidian_vault_of(root)
    paths = [path_from(top or root, entry) for entry in files_in_root(layout, top) if not entry.name.startswith(".")]
    if top in (None, root):
        return Vault(root, "", top is not None, paths)
    prefix = os.path.relpath(root, top).replace(os.sep, "/")
    return Vault(root, prefix, True, [posixpath.relpath(f"/{path}", f"/{prefix}") for path in paths])


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def canvas_strings(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for found in (found for found in CANVAS_STRING.finditer(text) if found[1]):
        with suppress(ValueError):
            yield found, json.loads(found[2])


class Resolver:
    """Finds a link's file among some paths, by Obsidian's rules."""

    def __init__(self, vault: Vault, paths: Iterable[str]) -> None:
        self._vault = vault
        self._by_name: dict[str, dict[str, str]] = defaultdict(dict)
        for path in sorted(paths):
            self._by_name[name_key(posixpath.basename(path))][path] = name_key(self.from_top(path))

    def from_top(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._vault.prefix, path))

    def targets(self, source: str, text: str) -> Iterator[str]:
        """The file of each link that has one."""
        strings = ((found[1], value) for found, value in canvas_strings(text))
        for key, string in strings if is_canvas(source) else [("text", text)]:
            if key == "text":
                yield from filter(None, (self.of(source, each) for each in references_in(string)))
            elif key != "subpath" and (path := self.by_name(source, string)):
                yield path

    def of(self, source: str, link: Reference) -> str | None:
        if link.form == "wikilink":
            return self.by_name(source, link.target)
        found = [self.by_name(source, link.target), self.beside(source, link.target)]
        return next(filter(None, found if self._vault.is_obsidian else found[::-1]), None)

    def beside(self, source: str, target: str) -> str | None:
        """As any other reader of Markdown finds it."""
        return self.by_name(source, f"./{target}") if target else source

    def by_name(self, source: str, target: str) -> str | None:
        """An exact path; or else the shortest that ends so, below the source's folder if there is one."""
        if not target:
            return source
        wanted, folder = name_key(target), name_key(posixpath.dirname(self.from_top(source)))
        name = posixpath.basename(wanted)
        if "." not in name or name not in self._by_name:
            wanted, name = f"{wanted}.md", f"{name}.md"
        is_exact = wanted.startswith(("./", "../", "/"))
        wanted = posixpath.normpath(posixpath.join(folder, wanted)).lstrip("/") if is_exact else wanted
        ranked = (
            # Of two paths that differ only in case, the one that is spelt so.
            (full != wanted, not full.startswith(folder), len(full), target.lstrip("./") not in path, path)
            for path, full in self._by_name.get(name, {}).items()
            if full == wanted or (not is_exact and full.endswith(wanted))
        )
        return best[-1] if (best := min(ranked, default=None)) else None
