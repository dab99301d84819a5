"""A text's links, rewritten where they would lead elsewhere once files have moved."""

import json
import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from harnessd.note.links import Reference, as_link, references_in
from harnessd.note.splice import Splice, apply_splices
from harnessd.operations.adoption.vault import Resolver, canvas_strings, is_canvas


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
