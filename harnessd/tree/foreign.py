"""The privacy tier of text that is in no theme: a backup, or a folder to adopt."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path

from harnessd.config.schema import Tier
from harnessd.note.titles import Titles, name_key
from harnessd.tree.facts import facts_of
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import is_at_least, tier_of
from harnessd.tree.reading import list_names
from harnessd.tree.walk import read_text

_FRONT_MATTER = re.compile(r"\s{0,20}---[ \t]*\r?\n(.{0,65536}?)\n(?:---|\.\.\.)", re.DOTALL)
_PRIVACY_KEY = re.compile(r"""^["']?privacy["']?[ \t]*:[ \t]*["']?(\w*)""", re.MULTILINE | re.IGNORECASE)


def strictest(tiers: Iterable[Tier]) -> Tier:
    laxest: Tier = "cloud"
    return reduce(lambda one, other: one if is_at_least(one, other) else other, tiers, laxest)


class DeclaredTiers:
    """What a text says of itself, and what the notes of the folders above it say."""

    def __init__(self, titles: Titles) -> None:
        self._titles = titles
        self._folders: dict[Path, Tier] = {}

    def of(self, file: Path, text: str) -> Tier:
        return strictest([self._of_text(text), *map(self._of_folder, file.parents)])

    def _of_text(self, text: str) -> Tier:
        header = _FRONT_MATTER.match(text)
        if header is None:
            return "cloud"
        key = _PRIVACY_KEY.search(header[1])
        seems_private = facts_of(text.encode(), self._titles).seems_private
        return tier_of(key and key[1].lower(), enclosing="cloud", seems_private=seems_private)

    def _of_folder(self, folder: Path) -> Tier:
        if folder not in self._folders:
            self._folders[folder] = "cloud"
            for name in (name for name in list_names(folder) if name_key(name) == name_key(f"{folder.name}.md")):
                self._folders[folder] = "local"
                with suppress(HeldError, OSError):
                    self._folders[folder] = self._of_text(read_text(folder / name) or "")
        return self._folders[folder]
