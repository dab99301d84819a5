"""Which file a link means, and rewriting the links that would lead elsewhere once files have moved."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessd.note.links import Reference, as_link, references_in
from harnessd.note.splice import Splice, apply_splices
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


class Place(NamedTuple):
    path: str
    # A heading or a block, with its `#`; or nothing.
    subpath: str


class Relinker:
    def __init__(self, before: Resolver, after: Resolver, destination: Callable[[Place], Place]) -> None:
        self._before = before
        self._after = after
        self._destination = destination
        self.count = 0

    def relinked(self, source: str, home: str, text: str) -> str:
        """`home` is the path of the file that will hold the source's text."""
        return apply_splices(text, (self._in_canvas if is_canvas(source) else self._in_text)(source, home, text))

    def _in_text(self, source: str, home: str, text: str) -> Iterator[Splice]:
        for link in references_in(text):
            if (written := self._rewritten(source, home, link)) is None:
                continue
            self.count += 1
            yield Splice(link.start, link.end, written + _alias(text, link))

    def _rewritten(self, source: str, home: str, link: Reference) -> str | None:
        """None for a link that will do as it is."""
        if (old := self._before.of(source, link)) is None:
            return self._rebased(source, home, link)
        new = self._destination(Place(old, link.subpath))
        is_relative = link.form != "wikilink" and self._before.beside(source, link.target) == old

        def leads_there(target: str) -> bool:
            is_beside = not is_relative or self._after.beside(home, target) == new.path
            return is_beside and self._after.of(home, link._replace(target=target)) == new.path

        if new.subpath == link.subpath and leads_there(link.target):
            return None
        relative, whole = _relative(new.path, home), self._after.from_top(new.path)
        if link.form == "wikilink":
            # A bare name is safe only for a note, which has no copy in the backup.
            forms = [posixpath.basename(whole)] * whole.endswith(".md") + [relative] * ("../" not in relative)
            forms = [form.removesuffix(".md") for form in (*forms, whole)]
        else:
            forms = [relative, f"./{relative}"]
        forms = [""] if new.path == home and new.subpath else forms
        written = next(filter(leads_there, forms), forms[-1]) + new.subpath
        return "#".join(map(as_link, written.split("#"))) if link.form == "path" else written

    def _rebased(self, source: str, home: str, link: Reference) -> str | None:
        """A path to where harnessd does not look, or to a folder."""
        if link.form != "path" or not link.target.startswith("../"):
            return None
        if (path := _relative(posixpath.join(posixpath.dirname(source), link.target), home)) == link.target.rstrip("/"):
            return None
        return None if source == home else "#".join(map(as_link, (path + link.subpath).split("#")))

    def _in_canvas(self, source: str, home: str, text: str) -> Iterator[Splice]:
        strings = list(canvas_strings(text))
        for number, (found, value) in enumerate(strings):
            if found[1] == "text":
                if (card := apply_splices(value, self._in_text(source, home, value))) != value:
                    yield Splice(*found.span(2), _json(card))
            elif found[1] != "subpath" and (old := self._before.by_name(source, value)):
                # The keys of one node have no brace between them.
                own = [
                    (other, subpath)
                    for other, subpath in strings[max(0, number - 1) : number + 2]
                    if other[1] == "subpath"
                    and "}" not in text[min(other.end(), found.end()) : max(other.start(), found.start())]
                ]
                place = Place(old, own[0][1] if own else "")
                if (new := self._destination(place)) != place:
                    self.count += 1
                    added = f',"subpath":{_json(new.subpath)}' if new.subpath and not own else ""
                    yield Splice(*found.span(2), _json(self._after.from_top(new.path)) + added)
                    yield from (Splice(*other.span(2), _json(new.subpath)) for other, _ in own[:1])


def _alias(text: str, link: Reference) -> str:
    """So that a wikilink goes on reading as it did."""
    if link.form != "wikilink" or not text.startswith("]]", link.end) or text.endswith("![[", 0, link.start):
        return ""
    # In a table, a bare bar would end the cell.
    is_in_table = text[text.rfind("\n", 0, link.start) + 1 : link.start].lstrip(" >").startswith("|")
    return ("\\|" if is_in_table else "|") + f"{link.target}{link.subpath}".lstrip("#").replace("#", " > ")


def _relative(path: str, home: str) -> str:
    # Both may climb out of the root, so they hang from a folder that is deep enough.
    base = "/_" * (path.count("../") + home.count("../") + 1)
    return posixpath.relpath(f"{base}/{path}", posixpath.dirname(f"{base}/{home}"))


def _json(string: str) -> str:
    return json.dumps(string, ensure_ascii=False)
