"""The privacy tier of any path: the strictest of what the file says, and what the notes above it say or may say."""

from collections.abc import Callable, Iterator
from pathlib import Path

from harnessd.config.schema import Tier
from harnessd.note.titles import Titles, name_key
from harnessd.tree.facts import Facts, facts_of, read_facts
from harnessd.tree.layout import FILES_FOLDER, is_prose_name
from harnessd.tree.privacy import strictest
from harnessd.tree.reading import folders_above, list_names
from harnessd.tree.sync import conflict_copies


class Tiers:
    """Looks at each folder once, so it serves one survey or one command.

    Below `top`, a folder's note may be empty, renamed or a conflict copy. Elsewhere, folders hold much that is not
    notes, so only a file named after its folder counts, and only for a `privacy` key that it plainly has.
    """

    def __init__(
        self,
        top: Path,
        titles: Titles,
        facts_at: Callable[[Path], Facts | None] | None = None,
        among: Callable[[Path, list[str]], list[str]] | None = None,
    ) -> None:
        """A survey passes its own ways to read a file, and to pick those of a folder that are worth it."""
        self._top = top
        self._titles = titles
        self._facts_at = facts_at or (lambda file: read_facts(file, titles))
        self._among = among or (lambda _folder, names: names)
        self._causes: dict[Path, dict[Path, Tier]] = {}

    def of(self, file: Path, text: str = "") -> Tier:
        return strictest([facts_of(text.encode(), self._titles).tier, self.within(file.parent)])

    def within(self, folder: Path) -> Tier:
        return strictest(self.causes(folder).values())

    def causes(self, folder: Path) -> dict[Path, Tier]:
        """The files, in that folder or above it, that make what it holds private."""
        if folder not in self._causes:
            parents = folders_above(folder)
            above = self.causes(parents[0]) if parents else {}
            self._causes[folder] = above | {file: tier for file, tier in self._notes_of(folder) if tier != "cloud"}
        return self._causes[folder]

    def _notes_of(self, folder: Path) -> Iterator[tuple[Path, Tier]]:
        if name_key(folder.parent.name) == FILES_FOLDER:
            # Where a private note with no folder keeps its documents.
            facts = self._facts_at(file := folder.parent.with_name(f"{folder.name}.md"))
            yield from [(file, facts.tier)] if facts else []
        if self._top not in folders_above(folder):
            facts = self._facts_at(file := folder / f"{folder.name}.md")
            if facts and facts.names_its_tier:
                yield file, facts.tier
            return
        stem, names = name_key(folder.name), sorted(list_names(folder))
        names = [name for name in names if is_prose_name(name) or name_key(name).startswith(f"{stem}.md")]
        for name in (name for name in names if name_key(name) == f"{stem}.md"):
            facts = self._facts_at(folder / name)
            # An empty or damaged note may have said anything a moment ago.
            yield folder / name, facts.tier if facts and not facts.is_damaged else "local"
            if facts and facts.is_note:
                copies = ((folder / copy, self._facts_at(folder / copy)) for copy in conflict_copies(name, names))
                yield from ((file, facts.tier) for file, facts in copies if facts)
                return
        related = [name for name in names if name_key(name).startswith(stem)]
        for name in dict.fromkeys((*related, *self._among(folder, names))):
            facts = self._facts_at(folder / name) if name in related or name.lower().endswith(".md") else None
            # One that opts in speaks only for itself.
            if facts and not (facts.is_tracked or facts.is_source):
                is_a_note = facts.privacy is not None if facts.hold else facts.header or facts.has_incoming
                if is_a_note or name in related:
                    yield folder / name, facts.tier
