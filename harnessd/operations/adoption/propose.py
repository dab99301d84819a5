"""From an inventory to a proposal: by folders, and then, for the texts, as an engine sorts them."""

import os
import posixpath
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from harnessd.config.schema import Tier, bare_folder_name
from harnessd.distill.session import EngineSession
from harnessd.errors import HarnessError, counted
from harnessd.languages import meanings, words
from harnessd.note.model import STATUSES
from harnessd.note.titles import name_key
from harnessd.operations.adoption.contents import Contents
from harnessd.operations.adoption.inventory import Inventory
from harnessd.operations.adoption.links import Vault
from harnessd.operations.adoption.proposal import FORMAT, Candidate, Proposal, Status
from harnessd.operations.scaffold import place_of_theme
from harnessd.plan.request import in_batches, room_for_problems, size_of
from harnessd.plan.schema import PROTOCOL
from harnessd.plan.sorting import Sorting, SortRequest, Text
from harnessd.tree.naming import numbered, short_name
from harnessd.tree.privacy import strictest
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

_UNSORTED = "unsorted"
# Half of what a note can hold.
_MAX_CHARS_PER_NOTE = 4 << 20


class Proposer:
    def __init__(self, workspace: Workspace, tree: Tree, folder: Path, inventory: Inventory) -> None:
        self._workspace = workspace
        self._tree = tree
        self._base = folder.relative_to(workspace.path).parts
        self._inventory = inventory
        self._candidates: dict[str, Candidate] = {}
        self._by_folder: dict[tuple[str, ...], Candidate] = {}
        self._existing = {name_key(theme.name): theme for theme in tree.themes.values() if theme.has_folder}
        tracked = (*inventory.tracked, *(theme.path for theme in tree.themes.values() if not theme.has_folder))
        self._tracked_names = {name_key(Path(path).stem) for path in tracked}
        # A theme there would take them in, and hide those in its subfolders.
        self._tracked_folders = {name_key(each.as_posix()) for path in tracked for each in Path(path).parents}
        self._homes: dict[str, Candidate] = {}

    def sort_with(self, session: EngineSession) -> None:
        """A text is not sent if its folder would make a private theme. It goes by that folder."""
        session.require("adopt")
        inventory = self._inventory
        tiers = {path: source.tier for path, source in inventory.texts.items()} | inventory.documents | inventory.whole
        tiers |= inventory.staying_tiers
        private = {self._own_folders(path) for path, tier in tiers.items() if tier != "cloud"}
        sources = {path: source for path, source in inventory.texts.items() if self._may_send(path, private)}
        paths = {f"t{number}": path for number, path in enumerate(sources, 1)}
        texts = [Text(name, path, sources[path].start) for name, path in paths.items()]
        room = session.room("adopt") - room_for_problems(session.room("adopt"))
        empty = SortRequest(PROTOCOL, "adopt", (), ())
        for batch in in_batches(texts, room * 3 // 4 - size_of(empty)):
            named = dict.fromkeys([*(home.name for home in self._homes.values()), *self._tree.targets])
            request = replace(empty, themes=next(in_batches(list(named), room // 4), ()), texts=batch)
            asked = {text.id for text in batch}
            for sorted_theme in session.insist("adopt", request, Sorting).themes:
                status = cast(Status, sorted_theme.status) if sorted_theme.status in STATUSES else "active"
                for name in (name for name in sorted_theme.texts if name in asked and short_name(sorted_theme.name)):
                    self._homes.setdefault(paths[name], self._candidate(sorted_theme.name, "", status))

    def proposal(self) -> tuple[Proposal, dict[str, str]]:
        """With the reason why each path is left."""
        inventory, left = self._inventory, dict(self._inventory.left)
        users: defaultdict[str, list[str]] = defaultdict(list)
        neighbours: defaultdict[str, Counter[str]] = defaultdict(Counter)
        sizes: Counter[str] = Counter()
        for path, source in inventory.texts.items():
            home = self._homes.get(path) or self._home_by_folder(path)
            sizes[home.name] += len(source.text)
            (home.text if sizes[home.name] <= _MAX_CHARS_PER_NOTE else home.files).append(path)
            _tighten(home, source.tier)
            neighbours[posixpath.dirname(path)][home.name] += 1
            for target in inventory.links.get(path, ()):
                users[target].append(home.name)
        for path in sorted(inventory.links.keys() - inventory.texts.keys()):
            linked = sorted(inventory.links[path] & inventory.documents.keys())
            left |= dict.fromkeys(linked, "linked from a text that stays")
        for path in inventory.tracked:
            _tighten(self._home_by_folder(path), inventory.staying_tiers[path])
        for path, tier in inventory.documents.items():
            nearest = [name for name, _ in neighbours[posixpath.dirname(path)].most_common(1)]
            names = users[path] or ([] if path in left else nearest or [self._home_by_folder(path).name])
            for name in dict.fromkeys(names):
                self._candidates[name].files.append(path)
                _tighten(self._candidates[name], tier)
        for path, tier in inventory.whole.items():
            (home := self._home_by_folder(f"{path}/_")).whole.append(path)
            _tighten(home, tier)
        themes = [each for _, each in sorted(self._candidates.items()) if each.paths]
        stamp = self._workspace.clock.now().strftime("%Y%m%d-%H%M%S")
        return Proposal(FORMAT, str(self._workspace.path), stamp, sorted(left), themes, inventory.tracked), left

    def count_links(self, proposal: Proposal, vault: Vault) -> int:
        """How many the proposal would rewrite."""
        root = self._workspace.path
        notes = {each.name: root / each.parent / each.name / f"{each.name}.md" for each in proposal.themes}
        notes |= {name: theme.file for name, theme in self._existing.items() if name in notes}
        return Contents(self._workspace, vault, proposal, notes, None).count_rewritten_links()

    def _may_send(self, path: str, private: set[tuple[str, ...]]) -> bool:
        names = {short_name(part.partition(".")[0]) for part in path.split("/")}
        return self._own_folders(path) not in private and names.isdisjoint(self._tree.private_names)

    def _own_folders(self, path: str) -> tuple[str, ...]:
        """Down to the one that makes its theme."""
        folders = tuple(path.split("/")[len(self._base) : -1])
        return folders[:2] if folders and _status_of_group(folders[0]) else folders[:1]

    def _home_by_folder(self, path: str) -> Candidate:
        own = self._own_folders(path)
        if not own or short_name(own[-1]) in words("folders.attachments"):
            return self._candidate(self._base[-1] if self._base else _UNSORTED, "", "active")
        if own not in self._by_folder:
            # A number in front orders the folder, unless it is a year.
            name, group = own[-1] if own[-1][:4].isdigit() else bare_folder_name(own[-1]), own[:-1]
            # The same name in two groups is two themes.
            if group and any(other[-1:] == own[-1:] for other in self._by_folder):
                name = f"{name}-{bare_folder_name(group[0])}"
            self._by_folder[own] = self._candidate(name, "/".join(group), _status_of_group(own[0]) or "active")
        return self._by_folder[own]

    def _candidate(self, words: str, parent: str, status: Status) -> Candidate:
        stem = short_name(words) or _UNSORTED
        for name in (stem, f"{stem}-notes", *islice(numbered(stem), 1, 99)):
            if name in self._candidates:
                return self._candidates[name]
            if name in self._existing and not (name in self._tree.shared_names or self._existing[name].is_ignored):
                return self._candidates.setdefault(name, Candidate(name, status=status))
            for place in (place for place in (parent, "") if self._is_free(name, place)):
                return self._candidates.setdefault(name, Candidate(name, place, status))
        raise HarnessError(f"No theme can be made for '{stem}'.", "Check `ignore` in the configuration.")

    def _is_free(self, name: str, parent: str) -> bool:
        with suppress(HarnessError):
            note = place_of_theme(self._workspace, self._tree, name, self._workspace.path / parent)
            path = name_key(note.relative_to(self._workspace.path).as_posix())
            if name in self._tracked_names or posixpath.dirname(path) in self._tracked_folders:
                return False
            return not any(map(os.path.islink, note.parents[:2])) and not any(
                name_key(left) in (path, posixpath.dirname(path)) for left in self._inventory.left
            )
        return False


def summary_of(proposal: Proposal, links: int, is_vault: bool) -> list[str]:
    """In lines short enough for a comment."""
    lines = [f"{counted(links, 'link')} will be rewritten."]
    if proposal.track:
        lines.insert(0, f"{counted(len(proposal.track), 'note')} will stay in place and be tracked, being linked to.")
    if is_vault:
        lines.append("This folder is a vault, so `harnessd track NOTE` is recommended instead of adopting it.")
        lines.append("That makes a theme of one note where it stands, and moves nothing.")
    return lines


def _status_of_group(folder: str) -> Status | None:
    name = short_name(bare_folder_name(folder)).removesuffix("s")
    return cast(Status | None, meanings("folders.statuses").get(name))


def _tighten(candidate: Candidate, tier: Tier) -> None:
    if tier != "cloud":
        candidate.privacy = strictest([candidate.privacy or "cloud", tier])
