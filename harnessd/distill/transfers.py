"""Moving blocks, word for word, to other themes' Incoming. A held target defers only its own blocks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from harnessd.commit.commit import Desk, Write
from harnessd.note.append import appended
from harnessd.note.model import Block, MalformedError, Note, plain_lines
from harnessd.note.titles import TITLE_LINE, name_key
from harnessd.plan.gates import TargetCheck
from harnessd.reports.note_status import awaited_target, waiting_for_target
from harnessd.state.records import BlockMemory
from harnessd.trash.format import records_of
from harnessd.trash.store import read_trash
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.theme import Tree
from harnessd.workspace import ThemeNote, Workspace


@dataclass
class Transfers:
    writes: list[Write] = field(default_factory=list)
    # The blocks that may leave their source, with the theme each goes to.
    leaving: dict[Block, str] = field(default_factory=dict)
    # The hashes added to each target, by its key in the state.
    arriving: dict[str, set[str]] = field(default_factory=dict)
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
    workspace: Workspace, desk: Desk, source: ThemeNote, routes: Mapping[Block, str], known: Mapping[str, BlockMemory]
) -> Transfers:
    transfers = Transfers()
    for name in dict.fromkeys(routes.values()):
        blocks = [block for block, theme in routes.items() if theme == name]
        try:
            if not _load(workspace, desk, source, name, blocks, known, transfers):
                transfers.refused += blocks
        except HeldError as error:
            transfers.deferred = waiting_for_target(name, error.hold)
    return transfers


def _load(
    workspace: Workspace,
    desk: Desk,
    source: ThemeNote,
    name: str,
    blocks: list[Block],
    known: Mapping[str, BlockMemory],
    transfers: Transfers,
) -> bool:
    theme = awaited_target(source.tree, name)
    if theme is None or source.theme.is_private:
        return False
    if theme.facts.hold:
        raise HeldError(theme.facts.hold)
    target = workspace.open(source.tree, theme)
    if not target.theme.takes_transfers:
        return False
    there = {block.hash for block in target.note.blocks}
    attempts = {block: known[block.hash].sent_at for block in blocks if block.hash in known}
    there |= _filed_since(workspace, target, {block: stamp for block, stamp in attempts.items() if stamp})
    absent = list({block.hash: block for block in blocks if block.hash not in there}.values())
    if absent:
        grown = _with_blocks(workspace, target.note, absent)
        if grown is None:
            return False
        write = Write(target.theme, target.note.data, grown.data, is_new_text=True)
        desk.check(write)
        transfers.writes.append(write)
        transfers.arriving[target.key] = {block.hash for block in absent}
    transfers.leaving |= dict.fromkeys(blocks, target.theme.name)
    return True


def _filed_since(workspace: Workspace, target: ThemeNote, attempts: Mapping[Block, str]) -> set[str]:
    """After a crash, the target may have had the block, and filed it, before its source could drop it."""
    trash = read_trash(workspace.trash_file(target.theme)) if attempts else None
    latest = {
        plain_lines(record.data.decode("utf-8", "replace")): record.stamp
        for record in records_of(trash or b"", target.theme.name)
    }
    return {block.hash for block, stamp in attempts.items() if latest.get(block.text, "") >= stamp}


def _with_blocks(workspace: Workspace, note: Note, blocks: list[Block]) -> Note | None:
    try:
        grown = appended(note, [re.sub(r"\r?\n", note.newline, block.source) for block in blocks], workspace.titles)
    except MalformedError:
        return None
    return grown if {block.hash for block in blocks} <= {block.hash for block in grown.blocks} else None
