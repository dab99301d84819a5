"""A note as an editor holds it, saved or not."""

from msgspec.structs import replace

from harnessd.note.titles import Titles
from harnessd.tree.facts import facts_of
from harnessd.tree.hold import Hold
from harnessd.tree.privacy import strictest
from harnessd.tree.theme import Theme

_WITHDRAWN = Hold("changed", "Your unsaved edits to the front matter change what this note is. Save it first.")


class Buffer:
    def __init__(self, theme: Theme, data: bytes, titles: Titles) -> None:
        self.key = theme.key
        self._titles = titles
        self._source = theme.path if theme.is_source else None
        self.write(data)

    def write(self, data: bytes) -> None:
        self.data = data
        self._facts = facts_of(data, self._titles, self._source)

    def over(self, saved: Theme) -> Theme:
        """A `privacy` key counts as soon as it is typed, and until its removal is saved."""
        facts = self._facts
        is_same_kind = facts.is_note and (facts.is_tracked, facts.is_source) == (saved.is_tracked, saved.is_source)
        if not is_same_kind:
            facts = replace(saved.facts, digest=facts.digest, hold=facts.hold or _WITHDRAWN, blocks=())
        elif not saved.facts.digest:
            # The file cannot be read, so the editor may not have had all of it.
            facts = replace(facts, hold=saved.facts.hold)
        return replace(saved, facts=facts, tier=strictest([saved.tier, self._facts.tier]))
