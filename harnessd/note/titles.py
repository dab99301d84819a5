"""Recognising section titles however people type them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache

from msgspec.structs import replace

from harnessd.languages import fold, languages, pattern
from harnessd.note.model import Title

_DESCRIPTION = re.compile(r"\s\s|\t|\s[-(\[|·]|[–—]|:\s")
# Comments, HTML tags and entities, emoji by name, tags, anchors, and the address of a link.
_MARKUP = re.compile(r"%%.*?%%|<[^<>]*+>|&#?\w++;|:[a-z_]++:|(?<=\s)[#^][\w/-]++|\{[^{}]*+\}|(?<=\])\([^()]*+\)")
_NUMBERING = re.compile(r"(?>[\W_]|\d{1,3}(?!\d)|(?:[ivx]{1,4}|[a-e])[.)] )*+")
_MAX_TITLE_CHARS = 300

# Finds every line that could be a `##` title, without knowing whether a fence hides it.
TITLE_LINE = re.compile(r"^ {0,3}##[ \t]+([^\r\n]*)(?:\r?\n|\Z)", re.MULTILINE)


def name_key(name: str) -> str:
    """A theme's or a file's name, whatever its case or Unicode form."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


@lru_cache(maxsize=256)
def heading_key(title: str) -> str:
    """A title without its case, accents, emoji, emphasis or trailing colon."""
    words = " ".join(fold(title[:_MAX_TITLE_CHARS].replace("ℹ", "")).split())
    bare = re.sub(r"^(?:[\W_]|\d[.)] )+", "", words).rstrip(" :*_#\u200b")
    return bare or words


@lru_cache(maxsize=256)
def _readings(title: str) -> tuple[str, ...]:
    start = re.search(r"[^\W_]", title[:_MAX_TITLE_CHARS].replace("ℹ", " "))
    lead = _DESCRIPTION.split(title[start.start() if start else 0 : _MAX_TITLE_CHARS], maxsplit=1)[0]
    bare = undecorated(title)
    return heading_key(title), heading_key(lead), _trimmed(bare), _trimmed(_DESCRIPTION.split(bare, maxsplit=1)[0])


def undecorated(title: str) -> str:
    """Folded, and from its first word on."""
    bare = fold(_MARKUP.sub("", title[:_MAX_TITLE_CHARS].replace("ℹ", "")))
    return _NUMBERING.sub("", bare, count=1)


def _trimmed(words: str) -> str:
    end = next((end for end in range(len(words), 0, -1) if words[end - 1].isalnum()), 0)
    return " ".join(words[:end].split())


def is_rules_title(title: str) -> bool:
    is_likely = "agent" in fold(title[:_MAX_TITLE_CHARS])
    return is_likely and any(pattern("<headings.rules>").match(reading) for reading in _readings(title))


class Titles:
    def __init__(self, aliases: Mapping[str, Sequence[str]] | None = None) -> None:
        self._aliases = aliases or {}
        # Whether the next section ends Incoming, as in a daily note.
        self.ends_incoming = False
        self._variants: dict[object, Titles] = {}

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {
            heading_key(title): role
            for source in (*(language.get("titles", {}) for language in languages().values()), self._aliases)
            for role, titles in source.items()
            for title in titles
        }

    def with_own(self, pairs: tuple[tuple[str, str], ...]) -> "Titles":
        """A note's own title for a section takes the place of the usual ones."""
        if not (own := dict(pairs)):
            return self
        roles = {title: role for title, role in self._roles.items() if role not in own}
        return self._variant(pairs, roles | {heading_key(title): role for role, title in own.items()})

    def for_source(self) -> "Titles":
        variant = self._variant("source", self._roles)
        variant.ends_incoming = True
        return variant

    def _variant(self, key: object, roles: dict[str, str]) -> "Titles":
        """One object for each, as parsed notes are remembered by it."""
        if key not in self._variants:
            variant = copy(self)
            variant._roles, variant._variants = roles, {}
            self._variants[key] = variant
        return self._variants[key]

    def role_of(self, title: str) -> str | None:
        return next(filter(None, map(self._roles.get, _readings(title))), None)

    def is_name_of(self, role: str, title: str) -> bool:
        """With no description."""
        return self._roles.get(_readings(title)[2]) == role

    def with_roles(self, headings: Sequence[tuple[Title, bool]]) -> list[Title]:
        """The headings up to Incoming's, with their roles. Each comes with whether it is written with `##`.

        Any other form of heading stands in only for a section that has no `##` title.
        """
        named = [self.role_of(title.text) if title.level <= 2 else None for title, _ in headings]
        usual = {role: index for index, role in enumerate(named) if role and headings[index][1]}
        taken, last_usual = set(usual), max(usual.values(), default=-1)
        peers = sum(title.level == 1 and role is not None for (title, _), role in zip(headings, named, strict=True))
        found: list[Title] = []
        # The level of the section that the heading is in.
        section = 6
        for index, ((title, is_usual), role) in enumerate(zip(headings, named, strict=True)):
            # A long note has thousands of deeper headings, and few stand where a section's could.
            if title.level > 2 and (title.level <= section or index > last_usual):
                role = self.role_of(title.text)
            if role and not is_usual:
                is_notes_name = index == 0 and title.level == 1 and peers == 1
                is_placed = index > last_usual if role == "incoming" else title.level <= section
                role = role if is_placed and not is_notes_name and role not in taken else None
            if role or title.level <= 2:
                section = title.level if role or title.level == 2 else 6
            found.append(replace(title, role=role) if role else title)
            taken.add(role or "")
            if role == "incoming":
                break
        return found


def title_for(section: str, existing: Sequence[str]) -> str:
    """The title of a section to add, in the language of the note's other titles."""
    readings = {reading for title in existing for reading in _readings(title)}
    english, *others = (language["titles"] for language in languages().values() if "titles" in language)
    readings -= {heading_key(title) for titles in english.values() for title in titles}
    used = (own for own in others if any(heading_key(title) in readings for titles in own.values() for title in titles))
    return str((english | next(used, {}))[section][0])
