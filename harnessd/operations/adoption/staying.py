"""The edits of the files that stay where they are: opting in, and links to what moves."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from harnessd.commit.changeset import Edit
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError
from harnessd.note.redaction import masked_lines
from harnessd.note.tracking import tracked
from harnessd.operations.adoption.contents import Contents
from harnessd.operations.adoption.progress import digest
from harnessd.operations.adoption.proposal import Proposal
from harnessd.operations.track import text_edit, why_not_trackable
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import strictest
from harnessd.tree.reading import read_file
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace


class Staying:
    def __init__(self, workspace: Workspace, tree: Tree, proposal: Proposal, contents: Contents) -> None:
        self._workspace, self._tree, self._contents = workspace, tree, contents
        self._to_track = set(proposal.track)
        self._moving = {workspace.path / path for path in proposal.moving}
        self._themes = {theme.path: theme for theme in tree.themes.values()}
        self._tiers = workspace.tiers()
        self.rewritten_links = 0
        self.remarks: list[str] = []

    def edits(self) -> Iterator[Edit]:
        for path, home, text in self._contents.staying_texts():
            relinker = self._contents.relinker()
            has_links = relinker.relinked(path, home, text) != text
            if not (has_links or path in self._to_track):
                continue
            if (old := self._exact_text(path)) is None:
                what = "its links are not rewritten" if has_links else "it is not tracked"
                self.remarks.append(f"{path} is outside the notes folder or is not UTF-8, so {what}.")
            elif digest(f"{path}\0{old}") not in self._contents.decisions.written:
                self.rewritten_links += relinker.count
                new = relinker.relinked(path, home, old) if has_links else old
                if (new := self._tracked(path, new) if path in self._to_track else new) != old:
                    self._contents.decisions.written.add(digest(f"{path}\0{new}"))
                    yield self._edit(path, old, new, has_links)

    def _exact_text(self, path: str) -> str | None:
        with suppress(UnicodeError, OSError, HeldError):
            if not path.startswith("../"):
                return read_file(self._workspace.path / path, MAX_NOTE_BYTES + 1).decode()
        return None

    def _tracked(self, path: str, text: str) -> str:
        if path in self._themes:
            return text
        try:
            if why := why_not_trackable(self._workspace, self._tree, path, text):
                self.remarks.append(f"{path} {why}")
                return text
            text = tracked(text, self._workspace.titles)
        except MalformedError as error:
            self.remarks.append(f"{path} is not tracked. {error}")
            return text
        # The note that made its folder private may be about to leave.
        causes = self._tiers.causes((self._workspace.path / path).parent)
        if tiers := [tier for file, tier in causes.items() if file in self._moving]:
            key = next(line for line in text.splitlines(True) if line.strip() == "harnessd: true")
            return text.replace(key, key + key.replace("harnessd: true", f"privacy: {strictest(tiers)}"), 1)
        return text

    def _edit(self, path: str, old: str, new: str, has_links: bool) -> Edit:
        # A line with a secret is never trashed.
        lines = zip(old.split("\n"), masked_lines(old).split("\n"), strict=True) if has_links else ()
        dropped = "\n".join(line for line, masked in lines if line != masked)
        edit = text_edit(self._workspace, self._workspace.path / path, old, new, dropped, self._tiers)
        return replace(edit, theme=self._themes.get(path, edit.theme))
