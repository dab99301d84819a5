"""The drafts whose filing was handed to an editor as edits.

Only the saved note tells what became of them. One that is there again was undone, or its edits were never applied.
The two look alike, so it waits until the person asks again, and then the plan that is kept here spares a second call.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from harnessd.commit.changeset import Edit
from harnessd.commit.stale import SAME_DAY_SECONDS
from harnessd.errors import StateError
from harnessd.state.store import Topic
from harnessd.trash.format import Link, Reference, reference_to
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme
from harnessd.workspace import Workspace


class Offer(Struct, frozen=True, omit_defaults=True):
    """Of one block, which is known by its hash."""

    at: float
    # As in its record in the trash, so that offering it again adds no other.
    stamp: str = ""
    commit: str = ""
    engine: str = ""
    # False until the editor has the edits, and once it is known to have dropped them.
    is_handed: bool = False
    # The digest of the last text in which it was seen again.
    back_in: str = ""
    # References to the entries that it became, or else the key of the theme that got it, and when it first did.
    became: tuple[str, ...] = ()
    sent_to: str = ""
    sent_at: str = ""
    # The blocks that were planned as one, and their plan, which only their own text can open.
    group: tuple[str, ...] = ()
    sealed_plan: str = ""


Offers = dict[str, Offer]


def offers(workspace: Workspace) -> Topic[Offers]:
    return Topic(workspace.state.store, "offers", Offers)


def add_offers(workspace: Workspace, key: str, added: Mapping[str, Offer]) -> None:
    offers(workspace).update(key, lambda known: {**(known or {}), **added})


def hand_over(workspace: Workspace, edit: Edit) -> None:
    known, now = offers(workspace).get(edit.theme.key) or {}, workspace.clock.wall()
    records = {record.data: record for record in edit.records}
    memories, added = workspace.state.note(edit.theme.key).blocks, {}
    for block in edit.before.blocks:
        if record := records.get(block.source.encode()):
            link, offer = record.link or Link(), known.get(block.hash)
            added[block.hash] = replace(
                offer if offer and offer.commit == link.commit else Offer(now, record.stamp, link.commit, link.engine),
                at=now,
                is_handed=True,
                back_in="",
                became=link.became if link.fate == "filed" else (),
                sent_to=link.to if edit.cause == "pass" else "",
                sent_at=memories[block.hash].sent_at if block.hash in memories else record.stamp,
            )
    add_offers(workspace, edit.theme.key, added)


def withdraw_offers(workspace: Workspace, key: str, hashes: Collection[str]) -> None:
    """The editor has dropped those edits, so nothing was undone, and any pass may use their plan."""
    _revise(workspace, key, lambda block, offer: replace(offer, is_handed=False) if block in hashes else offer)


def forget_offers(workspace: Workspace, key: str, hashes: Collection[str]) -> None:
    _revise(workspace, key, lambda block, offer: None if block in hashes else offer)


def follow_offers(workspace: Workspace, theme: Theme) -> set[str]:
    """Returns the hashes of the note's blocks whose filing an editor was handed."""
    if theme.facts.hold or not (known := offers(workspace).get(theme.key)):
        return set()
    present, digest, now = {block.hash for block in theme.facts.blocks}, theme.facts.digest, workspace.clock.wall()
    items: set[str] = set()
    if any(offer.became and offer.back_in != digest for block, offer in known.items() if block in present):
        with suppress(HeldError):
            items = {Reference.read(reference_to(item)).exact for item in workspace.read(theme).items}

    def followed(block: str, offer: Offer) -> Offer | None:
        is_recent = now - offer.at < SAME_DAY_SECONDS
        if block not in present:
            return replace(offer, back_in="") if is_recent else None
        # Beside its entries, or much later, it is the same words typed again.
        has_entries = offer.became and all(Reference.read(each).exact in items for each in offer.became)
        return replace(offer, back_in=digest) if (is_recent or offer.back_in) and not has_entries else None

    return came_back(_revise(workspace, theme.key, followed))


def came_back(known: Offers) -> set[str]:
    return {block for block, offer in known.items() if offer.is_handed and offer.back_in}


def _revise(workspace: Workspace, key: str, revise: Callable[[str, Offer], Offer | None]) -> Offers:
    def revised(known: Offers | None) -> Offers:
        return {block: new for block, offer in (known or {}).items() if (new := revise(block, offer))}

    known = offers(workspace).get(key) or {}
    if (wanted := revised(known)) != known:
        with suppress(StateError):
            return offers(workspace).update(key, revised)
    return wanted
