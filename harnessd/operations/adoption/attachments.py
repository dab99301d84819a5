"""Which file a text's link means, and the text once that file has moved."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from urllib.parse import quote

from harnessd.note.links import Link, links_in
from harnessd.note.markdown import DEFINITION
from harnessd.note.splice import Splice, apply_splices
from harnessd.note.titles import name_key

_DEFINED = re.compile(r"^ {0,3}\[([^\[\]\n]{1,100})\]:", re.MULTILINE)
_USED = re.compile(r"(?<!\[)\[([^\[\]\n]{1,100})\](?![(\]])")


class Resolver:
    """Finds a file as Obsidian does: from the text's folder, then by the end of its path, the nearest first."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[name_key(posixpath.basename(path))].append(path)

    def targets(self, source: str, text: str) -> list[tuple[Link, str]]:
        found = ((link, self._resolve(source, link)) for link in links_in(text))
        return [(link, path) for link, path in found if path]

    def is_unique(self, name: str) -> bool:
        return len(self._by_name[name_key(name)]) == 1

    def _resolve(self, source: str, link: Link) -> str | None:
        folder, target = posixpath.dirname(source), name_key(link.target)
        candidates = self._by_name.get(posixpath.basename(target), [])
        beside = posixpath.normpath(posixpath.join(name_key(folder), target))

        def distance(path: str) -> tuple[bool, bool, int, int]:
            shared = len(posixpath.commonpath([folder, path]))
            return name_key(path) != beside, name_key(path) != target, -shared, len(path)

        matching = (
            path for path in candidates if name_key(path) == beside or f"/{name_key(path)}".endswith(f"/{target}")
        )
        return min(matching, key=distance, default=None)


def as_link(path: str) -> str:
    """Only what would end a Markdown link is escaped, so that it stays readable."""
    return "".join(quote(char) if char in ' %()<>#"[]' or not char.isprintable() else char for char in path)


def relinked(source: str, text: str, resolver: Resolver, new_path: Callable[[str], str]) -> str:
    """`new_path` gives a file's path from the note that the text goes to."""
    splices = []
    for link, old in resolver.targets(source, text):
        new = new_path(old)
        is_found_by_name = name_key(link.target) == name_key(posixpath.basename(new)) and resolver.is_unique(
            link.target
        )
        if link.form == "path":
            splices.append(Splice(link.start, link.end, as_link(new)))
        elif not (link.form == "wikilink" and is_found_by_name):
            splices.append(Splice(link.start, link.end, new))
    return apply_splices(text, splices)


def with_own_labels(texts: dict[str, str]) -> dict[str, str]:
    """In one note, a footnote or a link label that two texts define would mean the first one's in both."""
    taken: set[str] = set()

    def relabelled(text: str) -> str:
        defined = [found[1] for found in _DEFINED.finditer(text) if DEFINITION.match(_line_at(text, found.start()))]
        labels = dict.fromkeys(label.casefold() for label in defined)
        clashes = [label for label in labels if label in taken]
        taken.update(labels)
        suffixes = {label: next(f"-{n}" for n in count(2) if f"{label}-{n}" not in taken) for label in clashes}
        taken.update(label + suffix for label, suffix in suffixes.items())
        return _USED.sub(lambda used: f"[{used[1]}{suffixes.get(used[1].casefold(), '')}]", text) if clashes else text

    return {path: relabelled(text) for path, text in texts.items()}


def _line_at(text: str, start: int) -> str:
    return text[start : start + 2000].partition("\n")[0].rstrip()
