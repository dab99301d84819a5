"""Recognising section titles however people type them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_KNOWN = {
    "actions": ("Actions", "À faire"),
    "context": ("Context", "Contexte"),
    "ideas": ("Ideas", "Idées"),
    "incoming": ("Incoming", "Entrant", "Entrants", "À trier"),
}
_FRENCH = {"actions": "Actions", "context": "Contexte", "ideas": "Idées"}
_RULES = re.compile(r"rules for (?:the |ai )?agents?|agents? rules|regles (?:pour (?:les |l')|des |de l')agents?")
_DESCRIPTION = re.compile(r"\s\s|\t|\s-|[–—]|:\s")
_MAX_TITLE_CHARS = 300

# Finds every line that could be a `##` title, without knowing whether a fence hides it.
TITLE_LINE = re.compile(r"^ {0,3}##[ \t]+([^\r\n]*)(?:\r?\n|\Z)", re.MULTILINE)


def fold(text: str) -> str:
    """Text without its case or accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold().replace("’", "'"))
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def name_key(name: str) -> str:
    """A theme's or a file's name, whatever its case or Unicode form."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def heading_key(title: str) -> str:
    """A title without its case, accents, emoji, emphasis or trailing colon."""
    words = " ".join(fold(title[:_MAX_TITLE_CHARS].replace("ℹ", "")).split())
    bare = re.sub(r"^(?:[\W_]|\d[.)] )+", "", words).rstrip(" :*_#\u200b")
    return bare or words


def _readings(title: str) -> tuple[str, str]:
    start = re.search(r"[^\W_]", title[:_MAX_TITLE_CHARS].replace("ℹ", " "))
    lead = _DESCRIPTION.split(title[start.start() if start else 0 : _MAX_TITLE_CHARS], maxsplit=1)[0]
    return heading_key(title), heading_key(lead)


def is_rules_title(title: str) -> bool:
    return any(_RULES.match(reading) for reading in _readings(title))


class Titles:
    def __init__(self, aliases: Mapping[str, Sequence[str]] | None = None) -> None:
        self._roles = {
            heading_key(title): role
            for source in (_KNOWN, aliases or {})
            for role, titles in source.items()
            for title in titles
        }

    def role_of(self, title: str) -> str | None:
        whole, lead = _readings(title)
        return self._roles.get(whole) or self._roles.get(lead)


def title_for(section: str, existing: Sequence[str]) -> str:
    """The title of a section to add, in the language of the note's other titles."""
    french = {heading_key(title) for titles in _KNOWN.values() for title in titles[1:]}
    return _FRENCH[section] if any(french & set(_readings(title)) for title in existing) else _KNOWN[section][0]
