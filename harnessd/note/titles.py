"""Recognising section titles however people type them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from harnessd.languages import fold as fold
from harnessd.languages import languages, pattern

_DESCRIPTION = re.compile(r"\s\s|\t|\s-|[–—]|:\s")
_MAX_TITLE_CHARS = 300

# Finds every line that could be a `##` title, without knowing whether a fence hides it.
TITLE_LINE = re.compile(r"^ {0,3}##[ \t]+([^\r\n]*)(?:\r?\n|\Z)", re.MULTILINE)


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
    return any(pattern("<headings.rules>").match(reading) for reading in _readings(title))


class Titles:
    def __init__(self, aliases: Mapping[str, Sequence[str]] | None = None) -> None:
        self._roles = {
            heading_key(title): role
            for source in (*(language.get("titles", {}) for language in languages().values()), aliases or {})
            for role, titles in source.items()
            for title in titles
        }

    def role_of(self, title: str) -> str | None:
        whole, lead = _readings(title)
        return self._roles.get(whole) or self._roles.get(lead)


def title_for(section: str, existing: Sequence[str]) -> str:
    """The title of a section to add, in the language of the note's other titles."""
    readings = {reading for title in existing for reading in _readings(title)}
    english, *others = (language["titles"] for language in languages().values() if "titles" in language)
    readings -= {heading_key(title) for titles in english.values() for title in titles}
    used = (own for own in others if any(heading_key(title) in readings for titles in own.values() for title in titles))
    return str((english | next(used, {}))[section][0])
