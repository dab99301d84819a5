"""The plans made for an editor's buffer, kept so that edits which are dropped or undone cost no second call.

A plan is cut into groups of blocks that stand or fall together, so that editing one draft spoils only its own group.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harnessd.commit.offers import Offer, Offers, add_offers, offers
from harnessd.note.model import Block, Item, plain_lines
from harnessd.plan.batch import Batch
from harnessd.plan.schema import PROTOCOL, Plan, Request, RequestBlock, RequestItem
from harnessd.state.sealing import sealed, unsealed
from harnessd.workspace import Proposal, ThemeNote, Workspace

# Of a private theme, no plan leaves the memory of the process that made it.
_IN_MEMORY = "plans of private themes"


class _Group(Struct, frozen=True):
    plan: Plan
    # In the order of the offer's `group`, and without their text.
    blocks: tuple[RequestBlock, ...]
    # By their ids: the hash of each item that the plan names, its section, and whether it is a rule.
    items: dict[str, tuple[str, str, bool]]


class Kept(NamedTuple):
    proposal: Proposal
    # The blocks that were sent to other themes.
    sent: dict[Block, Offer]


def keep_plan(workspace: Workspace, opened: ThemeNote, proposal: Proposal) -> None:
    batch, whole = proposal.batch, replace(proposal.plan, transfers=(), stays=())
    asked, added = {block.id: replace(block, text="") for block in batch.request.blocks}, Offers()
    known, earlier = offers(workspace).get(opened.key) or {}, workspace.caches[_IN_MEMORY].get(opened.key, {})
    workspace.caches[_IN_MEMORY][opened.key] = in_memory = {block: earlier[block] for block in earlier.keys() & known}
    for names in _groups(batch, whole):
        plan, blocks = whole.without(batch.blocks.keys() - names), [batch.blocks[name] for name in names]
        items = {name: _identity(batch.items[name]) for name in plan.named_items()}
        group = _Group(plan, tuple(asked[name] for name in names), items)
        hashes = tuple(block.hash for block in blocks)
        offer = Offer(workspace.clock.wall(), proposal.stamp, proposal.commit_id, proposal.engine)
        added |= dict.fromkeys(hashes, offer)
        word = sealed(msgspec.json.encode(group).decode(), _key(blocks))
        if opened.theme.is_private:
            in_memory[hashes[0]], word = word, ""
        added[hashes[0]] = replace(offer, group=hashes, sealed_plan=word)
    add_offers(workspace, opened.key, added)


def next_kept(workspace: Workspace, opened: ThemeNote, pending: Sequence[Block]) -> Kept | None:
    """What still fits of the oldest plan that any of these blocks has."""
    known = offers(workspace).get(opened.key) or {}
    by_commit = defaultdict(list)
    for block in pending:
        if offer := known.get(block.hash):
            by_commit[offer.commit].append((block, offer))
    found = (_recalled(workspace, opened, by_commit[commit]) for commit in sorted(by_commit))
    return next(filter(None, found), None)


def _recalled(workspace: Workspace, opened: ThemeNote, offered: list[tuple[Block, Offer]]) -> Kept | None:
    note, plan = opened.note, Plan()
    blocks: dict[str, Block] = {}
    items: dict[str, Item] = {}
    asked: list[RequestBlock] = []
    standing = {_identity(item): item for item in reversed(note.items)}
    free = [block for block, _ in offered]
    for first, offer in {block.hash: (block, offer) for block, offer in offered}.values():
        members = _taken(offer.group, free)
        word = offer.sealed_plan or workspace.caches[_IN_MEMORY].get(opened.key, {}).get(first.hash, "")
        group = _opened(word, members)
        if group is None or not standing.keys() >= set(group.items.values()):
            continue
        plan = plan.joined(group.plan)
        items |= {name: standing[identity] for name, identity in group.items.items()}
        for each, block in zip(group.blocks, members, strict=True):
            blocks[each.id] = block
            asked.append(replace(each, text=block.text))
    sent = {block: offer for block, offer in offered if offer.sent_to}
    if not (blocks or sent):
        return None
    shown = tuple(
        RequestItem(name, item.section, item.heading, plain_lines(note.secrets.masked(item.start, item.end)))
        for name, item in items.items()
    )
    request = Request(
        protocol=PROTOCOL, task="distill", theme=opened.theme.name, rules="", themes=(), items=shown, blocks=(*asked,)
    )
    batch = Batch(note, request, blocks, items, {}, relative_dates=workspace.settings.relative_dates)
    offer = offered[0][1]
    return Kept(Proposal(batch, plan, offer.stamp, offer.engine, offer.commit), sent)


def _groups(batch: Batch, plan: Plan) -> list[list[str]]:
    """Blocks hang together by an entry, by an item that they change, by being one paste, or by being alike."""
    leaving = plan.leaving()
    ties: list[Iterable[object]] = [(name, batch.blocks[name].hash) for name in leaving]
    ties += [(*entry.blocks, *entry.replaces, *filter(None, [entry.append_to])) for entry in plan.entries]
    ties += [(done.block, done.item) for done in plan.done]
    ties += set(batch.pastes.values())
    group_of: dict[object, frozenset[object]] = {}
    for tie in ties:
        joined = frozenset(tie).union(*(group_of.get(each, ()) for each in tie))
        group_of |= dict.fromkeys(joined, joined)
    groups = defaultdict(list)
    for name in batch.blocks:
        if name in leaving:
            groups[group_of[name]].append(name)
    return list(groups.values())


def _taken(hashes: Sequence[str], blocks: Sequence[Block]) -> list[Block]:
    """One block for each hash, or none at all."""
    found: list[Block] = []
    for wanted in hashes:
        if (block := next((each for each in blocks if each.hash == wanted and each not in found), None)) is None:
            return []
        found.append(block)
    return found


def _opened(word: str, blocks: list[Block]) -> _Group | None:
    try:
        return msgspec.json.decode(unsealed(word, _key(blocks)), type=_Group) if blocks else None
    except msgspec.DecodeError:
        return None


def _key(blocks: Iterable[Block]) -> str:
    return "\n".join(block.text.rstrip() for block in blocks)


def _identity(item: Item) -> tuple[str, str, bool]:
    return item.hash, item.section, item.is_rule
