"""Moving blocks, word for word, to other themes' Incoming. A held target defers only its own blocks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from harnessd.commit.changeset import Changeset, Edit
from harnessd.commit.checks import Checks
from harnessd.commit.stale import still_standing
from harnessd.note.append import appended
from harnessd.note.model import Block, MalformedError, Note, plain_lines
from harnessd.note.titles import TITLE_LINE, name_key
from harnessd.plan.gates import TargetCheck
from harnessd.reports.note_status import awaited_target, waiting_for_target
from harnessd.trash.store import records_in
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import ThemeNote, Workspace


@dataclass
class Transfers:
    edits: list[Edit] = field(default_factory=list)
    # The blocks that may leave their source, with the theme each goes to.
    leaving: dict[Block, Theme] = field(default_factory=dict)
    # Those whose target no longer takes them.
    refused: list[Block] = field(default_factory=list)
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
            transfers.refused += blocks
            continue
        try:
            _add_transfer(workspace, checks, source, workspace.open(source.tree, theme), blocks, transfers)
        except HeldError as error:
            transfers.deferred = waiting_for_target(theme.name, error.hold)
    return transfers


def _add_transfer(
    workspace: Workspace, checks: Checks, source: ThemeNote, target: ThemeNote, blocks: list[Block], into: Transfers
) -> None:
    there = _delivered(workspace, source, target, blocks)
    absent = list({block.hash: block for block in blocks if block.hash not in there}.values())
    grown = _with_blocks(workspace, target.note, absent) if absent else target.note
    # Only the person sends text to a private theme, or from one.
    is_wanted = not (target.theme.is_private or source.theme.is_private) or all(
        source.tree.keeper_of(block.text, source.theme).key == target.key for block in blocks
    )
    if grown is None or not (
        is_wanted and target.theme.takes_blocks and is_at_least(target.theme.tier, source.theme.tier)
    ):
        into.refused += blocks
        return
    if absent:
        edit = Edit(target.theme, "transfer", target.note, grown)
        checks.everything(Changeset((edit,)))
        into.edits.append(edit)
    into.leaving |= dict.fromkeys(blocks, target.theme)


def _delivered(workspace: Workspace, source: ThemeNote, target: ThemeNote, blocks: list[Block]) -> set[str]:
    """The target may have had a block, and filed it, before a crash or a stale save left it in its source."""
    there = {block.hash for block in target.note.blocks}
    memories = workspace.state.note(source.key).blocks
    known = {block: memories[block.hash] for block in blocks if block.hash in memories}
    if back := {block.hash for block, memory in known.items() if memory.came_back}:
        there |= back & still_standing(workspace, target.theme, target.note)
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
        grown = appended(note, [re.sub(r"\r?\n", note.newline, block.source) for block in blocks], workspace.titles)
    except MalformedError:
        return None
    return grown if {block.hash for block in blocks} <= {block.hash for block in grown.blocks} else None
