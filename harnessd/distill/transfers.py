"""Moving blocks, word for word, to other themes' Incoming. A held target defers only its own blocks."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harnessd.commit.changeset import Changeset, Edit
from harnessd.commit.checks import Checks
from harnessd.commit.stale import not_needed_again
from harnessd.note.append import appended
from harnessd.note.links import broken_reference, links_in
from harnessd.note.model import Block, MalformedError, Note, plain_lines
from harnessd.note.titles import TITLE_LINE, name_key
from harnessd.plan.gates import TargetCheck
from harnessd.reports.note_status import awaited_target, waiting_for_target
from harnessd.trash.store import records_in
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.layout import FILES_FOLDER
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import ThemeNote, Workspace

_NOT_TAKEN = "the theme it is meant for does not take it. Type another @name in front of it, or move it yourself"


@dataclass
class Transfers:
    edits: list[Edit] = field(default_factory=list)
    # The blocks that may leave their source, with the theme each goes to.
    leaving: dict[Block, Theme] = field(default_factory=dict)
    # Those that cannot go, with the reason.
    refused: dict[Block, str] = field(default_factory=dict)
    deferred: Hold | None = None


def target_check(workspace: Workspace, tree: Tree) -> TargetCheck:
    def takes(name: str, block: Block) -> bool:
        theme = tree.targets[name_key(name)]
        if theme.facts.blocks and theme.facts.blocks[-1].unclosed:
            return False
        # Only a `##` title can put a note's sections out of order.
        if not TITLE_LINE.search(block.source):
            return True
        try:
            return _with_blocks(workspace, workspace.read(theme), [block]) is not None
        except HeldError:
            return True

    return takes


def prepare_transfers(
    workspace: Workspace, checks: Checks, source: ThemeNote, routes: Mapping[Block, str]
) -> Transfers:
    """`routes` gives the key of each block's target."""
    transfers = Transfers()
    for key in dict.fromkeys(routes.values()):
        blocks = [block for block, target in routes.items() if target == key]
        theme = awaited_target(source.tree, source.theme, key)
        if theme is None:
            transfers.refused |= dict.fromkeys(blocks, _NOT_TAKEN)
            continue
        try:
            _add_transfer(workspace, checks, source, workspace.open(source.tree, theme), blocks, transfers)
        except HeldError as error:
            transfers.deferred = waiting_for_target(theme.name, error.hold)
    return transfers


def _add_transfer(
    workspace: Workspace, checks: Checks, source: ThemeNote, target: ThemeNote, blocks: list[Block], into: Transfers
) -> None:
    for block in blocks:
        if why := why_it_would_break(workspace, block, source, target):
            into.refused[block] = f"it cannot go to {target.theme.name}, as {why}"
    blocks = [block for block in blocks if block not in into.refused]
    there = _delivered(workspace, source, target, blocks)
    absent = list({block.hash: block for block in blocks if block.hash not in there}.values())
    grown = _with_blocks(workspace, target.note, absent) if absent else target.note
    # Only the person sends text to a private theme, or from one.
    is_wanted = not (target.theme.is_private or source.theme.is_private) or all(
        source.tree.owner_of(block.text, source.theme).key == target.key for block in blocks
    )
    if grown is None or not (
        is_wanted and target.theme.takes_blocks and is_at_least(target.theme.tier, source.theme.tier)
    ):
        into.refused |= dict.fromkeys(blocks, _NOT_TAKEN)
        return
    if absent:
        edit = Edit(target.theme, "transfer", target.note, grown)
        checks.everything(Changeset((edit,)))
        into.edits.append(edit)
    into.leaving |= dict.fromkeys(blocks, target.theme)


def why_it_would_break(workspace: Workspace, block: Block, source: ThemeNote, target: ThemeNote) -> str | None:
    why = broken_reference(block, source.note, source.theme.name, target.note)
    return why or _broken_path(workspace, block, source.theme.folder, target.theme.folder)


def _broken_path(workspace: Workspace, block: Block, source: Path, target: Path) -> str | None:
    """A link to a file is relative to its note's folder; or else, for Obsidian, to the root, or only a name."""

    def exists(path: Path) -> bool:
        return workspace.layout.is_the_persons(path) or os.path.lexists(path) or os.path.lexists(f"{path}.md")

    for link in links_in(block.text):
        is_name = "/" not in link.target
        # A name is looked for everywhere, the note's own folder first.
        is_own_file = is_name and link.form == "wikilink" and exists(target / FILES_FOLDER / link.target)
        path = f"{FILES_FOLDER}/{link.target}" if is_own_file else link.target
        before, after, rooted = (Path(os.path.normpath(base / path)) for base in (source, target, workspace.path))
        if exists(before):
            breaks = link.form != "wikilink" or not is_name or exists(after)
        else:
            breaks = link.form == "path" and not (is_name or exists(after) or exists(rooted))
        if breaks and before != after:
            is_rooted = link.form == "wikilink"
            mended = Path(os.path.relpath(before, workspace.path if is_rooted else target)).as_posix()
            mended = mended.replace(" ", "%20") if link.form == "path" else mended
            return f"its link would lead nowhere or to another file. Change its path to {mended}"
    return None


def _delivered(workspace: Workspace, source: ThemeNote, target: ThemeNote, blocks: list[Block]) -> set[str]:
    """The target may have had a block, and filed it, before a crash or a stale save left it in its source."""
    there = {block.hash for block in target.note.blocks}
    memories = workspace.state.note(source.key).blocks
    known = {block: memories[block.hash] for block in blocks if block.hash in memories}
    if back := {block.hash: memory for block, memory in known.items() if memory.came_back}:
        there |= not_needed_again(workspace, target.theme, target.note, back)
    if attempts := {block.text: (block, memory.sent_at) for block, memory in known.items() if memory.sent_at}:
        since = min(stamp for _, stamp in attempts.values())
        for _, _, record in records_in([workspace.trash_file(target.theme).parent], since):
            block, stamp = attempts.get(plain_lines(record.data.decode("utf-8", "replace")), (None, ""))
            is_filed = record.key in ("", target.key) and not record.kind.startswith(("to ", "captured"))
            if block and is_filed and record.stamp >= stamp:
                there.add(block.hash)
    return there


def _with_blocks(workspace: Workspace, note: Note, blocks: list[Block]) -> Note | None:
    try:
        sources = (block.text if block.furniture else block.source for block in blocks)
        grown = appended(note, [re.sub(r"\r?\n", note.newline, source) for source in sources], workspace.titles)
    except MalformedError:
        return None
    return grown if {block.hash for block in blocks} <= {block.hash for block in grown.blocks} else None
