"""The privacy tier of text that is not a theme's note: a loose file, a backup, or a folder to adopt."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path

from harnessd.config.schema import Tier
from harnessd.note.confidentiality import reads_as_confidential
from harnessd.note.header import may_be_note
from harnessd.note.titles import is_rules_title, name_key
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import is_at_least, tier_of
from harnessd.tree.reading import list_names
from harnessd.tree.walk import read_text

_FRONT_MATTER = re.compile(r"\s{0,20}---[ \t]*\r?\n(.{0,65536}?)\n(?:---|\.\.\.)", re.DOTALL)
_PRIVACY_KEY = re.compile(r"""^["']?privacy["']?[ \t]*:[ \t]*["']?(\w*)""", re.MULTILINE | re.IGNORECASE)
_PART = re.compile(r"^#{1,6}[ \t]([^\n]*+)((?>\n(?!#{1,3} )[^\n]*+)*+)", re.MULTILINE)


def strictest(tiers: Iterable[Tier]) -> Tier:
    laxest: Tier = "cloud"
    return reduce(lambda one, other: one if is_at_least(one, other) else other, tiers, laxest)


def declared_tier(text: str) -> Tier:
    """By its `privacy` key, or else its rules for agents."""
    header = _FRONT_MATTER.match(text)
    key = _PRIVACY_KEY.search(header[1]) if header else None
    parts = _PART.findall(text) if "agent" in text.lower() else ()
    seems_private = any(is_rules_title(title) and reads_as_confidential(rules) for title, rules in parts)
    return tier_of(key and key[1].lower(), enclosing="cloud", seems_private=seems_private)


class DeclaredTiers:
    """What a text says of itself, and what the notes of the folders above it say.

    Below `top`, a folder's note may have any name, as when the folder was renamed without it.
    """

    def __init__(self, top: Path | None = None) -> None:
        self._top = top
        self._folders: dict[Path, Tier] = {}

    def of(self, file: Path, text: str) -> Tier:
        return strictest([declared_tier(text), *map(self._of_folder, file.parents)])

    def _of_folder(self, folder: Path) -> Tier:
        if folder not in self._folders:
            names = [name for name in list_names(folder) if name.lower().endswith(".md")]
            own = [name for name in names if name_key(name) == name_key(f"{folder.name}.md")]
            others = names if self._top in folder.parents and not own else []
            tiers = (_of_note(folder / name, is_own=bool(own)) for name in own or others)
            self._folders[folder] = strictest(tiers)
        return self._folders[folder]


def _of_note(file: Path, *, is_own: bool) -> Tier:
    with suppress(HeldError, OSError):
        text = read_text(file) or ""
        return declared_tier(text) if is_own or may_be_note(text.encode()) else "cloud"
    return "local" if is_own else "cloud"
