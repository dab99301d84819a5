"""The words of each language, from one TOML file each. `docs/architecture.md` says what a file holds.

A key such as `dates.noon` is read from every language at once, since a note may mix them. No file is read before
its words are asked for.
"""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

_KEY = re.compile(r"<(\w+(?:\.\w+)+)>")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def fold(text: str) -> str:
    """Text without its case or accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold().replace("’", "'"))
    for char in set(_NOT_ASCII.findall(decomposed)):
        decomposed = decomposed.replace(char, "") if unicodedata.combining(char) else decomposed
    return decomposed


@cache
def languages() -> dict[str, dict[str, Any]]:
    """Each file as it is written, by its code. English comes first."""
    files = sorted(Path(__file__).parent.glob("[a-z]*.toml"), key=lambda file: (file.stem != "en", file.stem))
    return {file.stem: tomllib.loads(file.read_text("utf-8-sig")) for file in files}


@cache
def words(key: str, language: str | None = None) -> frozenset[str]:
    """The folded entries under a key, or under all the keys of a table."""
    return frozenset(entry for found in _lookup(key, language) for entry in _entries(found))


@cache
def meanings(key: str) -> dict[str, str]:
    """For a table, the key that each folded entry is under. Where languages differ, the first wins."""
    tables = reversed(_lookup(key))
    return {entry: name for table in tables for name, found in table.items() for entry in _entries(found)}


def expand(template: str) -> str:
    """A regular expression in which each `<table.key>` has become a group that matches any of its entries."""
    return _KEY.sub(lambda key: any_of(words(key[1])), template)


@cache
def pattern(template: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(expand(template), flags)


def any_of(entries: frozenset[str]) -> str:
    longest_first = sorted(entries, key=lambda entry: (-len(entry), entry))
    choices = (expand(entry[1:-1]) if _is_pattern(entry) else re.escape(entry) for entry in longest_first)
    return f"(?:{'|'.join(choices) or '(?!)'})"


def _lookup(key: str, language: str | None = None) -> list[Any]:
    found: list[Any] = [file for code, file in languages().items() if language in (None, code)]
    for name in key.split("."):
        found = [table[name] for table in found if name in table]
    if not found and language is None:
        raise KeyError(f"no language has {key}")
    return found


def _entries(found: Any) -> list[str]:
    if isinstance(found, dict):
        return [entry for inner in found.values() for entry in _entries(inner)]
    entries = found.split() if isinstance(found, str) else found
    return [entry if _is_pattern(entry) else fold(entry) for entry in entries]


def _is_pattern(entry: str) -> bool:
    return len(entry) > 2 and entry[0] == entry[-1] == "/"
