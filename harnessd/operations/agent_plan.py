"""A pass whose plan comes from an interactive agent: the same request, gates and commit, and no engine."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from harnessd.commit.checks import open_to_change, refuse_ignored
from harnessd.config.schema import Tier
from harnessd.distill.drafts import Drafts, is_barred
from harnessd.distill.filing import Filing
from harnessd.distill.outcome import Outcome
from harnessd.distill.transfers import target_check
from harnessd.engines.gateway import cleared
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.engines.routing import engine_for
from harnessd.errors import HarnessError, UsageError
from harnessd.note.mentions import blocks_under_name
from harnessd.note.model import Block, digest_of
from harnessd.plan.batch import Batch
from harnessd.plan.gates import check_plan
from harnessd.plan.question import UnusableReplyError, read_answer
from harnessd.plan.schema import PROTOCOL, Plan
from harnessd.plan.settle import tidied
from harnessd.reports.note_status import NoteStatus, assess, circumstances_of
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Proposal, RunOptions, ThemeNote, Workspace

_REQUEST_CHARS = 60_000


class _Token(Struct):
    token: str = ""


class _Offer(NamedTuple):
    # None when there is no block to file.
    batch: Batch | None
    token: str
    # Blocks that are not in it: for a later batch, or kept from agents.
    more: int


def offer_blocks(workspace: Workspace, tree: Tree, theme: Theme, reader: Tier) -> dict[str, Any]:
    """The request that an engine would get, with a token for that state of the note."""
    refuse_ignored(theme)
    offer = _offer(workspace, workspace.open(tree, theme), reader)
    empty = {"protocol": PROTOCOL, "task": "distill", "theme": theme.name, "rules": "", "themes": [], "items": []}
    request = msgspec.to_builtins(offer.batch.request) if offer.batch else empty | {"blocks": []}
    return cleared({**request, "token": offer.token, "more": offer.more}, tree, reader, theme)


def apply_plan(
    workspace: Workspace, tree: Tree, theme: Theme, reply: str, token: str | None, reader: Tier, options: RunOptions
) -> tuple[Outcome, list[str]]:
    """With any problem, nothing is written. Raises HeldError when the note is held, or has changed."""
    refuse_inside_engine()
    plan, token = _read(reply, token)
    outcome = Outcome(theme)
    with workspace.note_lock(theme):
        opened = open_to_change(workspace, tree, theme, options)
        offer = _offer(workspace, opened, reader)
        if token != offer.token:
            detail = f"{theme.file.name} changed since that token was given. Ask for its blocks again."
            raise HeldError(Hold("changed", detail))
        if offer.batch is None:
            return outcome, [] if plan == Plan() else ["Accounting: the note has no block to file"]
        if problems := check_plan(plan, offer.batch, target_check(workspace, opened.tree)):
            return outcome, cleared([str(problem) for problem in problems], tree, reader, theme)
        engine = engine_for(workspace.settings, opened.theme)
        circumstances = circumstances_of(workspace, opened.tree, engine) if isinstance(engine, str) else ""
        filing = Filing(workspace, options, outcome, circumstances)
        proposal = Proposal(offer.batch, plan, workspace.stamp(), "agent")
        filing.accept(opened, proposal)
        filing.commit(opened, proposal, as_read=True)
        if filing.deferred:
            outcome.status = NoteStatus.held(filing.deferred)
        elif not options.dry_run:
            # What would hold an engine's pass is no concern of this one.
            status = assess(workspace, *workspace.locate(opened.tree, theme), options).status
            outcome.status = status if status and status.state in ("waiting", "queued") else None
    return outcome, []


def sendable_blocks(opened: ThemeNote) -> list[Block]:
    """Not those that hold a secret, are never closed, or are addressed to a private theme."""
    tree, theme, note = opened
    private = set(blocks_under_name(note.blocks, tree.names_hidden_from("cloud", theme), tree.by_address))
    private |= {block for block in note.blocks if tree.private_addressees(block.text, theme)}
    return [block for block in note.blocks if not (block in private or is_barred(note, block))]


def _read(reply: str, token: str | None) -> tuple[Plan, str]:
    try:
        # Only `builtin` files part of a block.
        plan = msgspec.structs.replace(tidied(read_answer(reply, Plan)), partial=())
    except UnusableReplyError as error:
        raise HarnessError(f"The plan cannot be read: {error}.", "Nothing was written.") from None
    with suppress(UnusableReplyError):
        token = token or read_answer(reply, _Token).token
    if not token:
        raise UsageError("The plan has no `token`.", "Add the one that `blocks` gave, or pass it apart.")
    return plan, token


def _offer(workspace: Workspace, opened: ThemeNote, reader: Tier) -> _Offer:
    if not is_at_least(reader, opened.theme.tier):
        raise changed(opened.theme.file)
    known = workspace.state.note(opened.key).blocks
    blocks = [block for block in sendable_blocks(opened) if not (block.hash in known and known[block.hash].undone)]
    drafts = Drafts(workspace, opened, frozenset(block.hash for block in blocks))
    batch = None
    while blocks and (batch := drafts.batch(opened, blocks, _REQUEST_CHARS, with_summaries=True)) is None:
        del blocks[0]
    offered = [block.hash for block in batch.blocks.values()] if batch else []
    token = digest_of(" ".join([opened.note.digest, *offered]).encode())
    return _Offer(batch, token, len(opened.note.blocks) - len(offered))
