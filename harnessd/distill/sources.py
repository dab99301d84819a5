"""Where the drafts of a source go. Each moves word for word to a theme's Incoming, or stays."""

from collections.abc import Sequence

from msgspec.structs import replace

from harnessd.distill.session import EngineSession
from harnessd.engines.builtin.router import Router
from harnessd.note.model import Block
from harnessd.note.pastes import as_drafts
from harnessd.note.titles import name_key
from harnessd.plan.request import Draft, Items, Neighbours, build_batch
from harnessd.plan.schema import Plan
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import ThemeNote, Workspace

# As a note's rules, so that any engine that can distil can also route.
_RULES = (
    "This is no theme, but a list of jottings that belong elsewhere. Make no entry. Transfer each block to the one "
    "theme that it plainly belongs to. If none or several fit, it stays."
)
_PASTE = (
    "it is pasted text or a document. Send it whole with `harnessd place ID @theme`; `harnessd waiting` gives the ID"
)


def choose_themes(
    workspace: Workspace, session: EngineSession, opened: ThemeNote, blocks: Sequence[Block]
) -> dict[Block, Theme | str]:
    """For the first of the blocks, at least: its theme, or why it stays."""
    router = Router(workspace, opened.tree)
    pastes = [draft for draft in as_drafts(opened.note.blocks) if draft[-1].in_paste]
    pasted = {block for paste in pastes for block in paste}
    if session.settings.kind == "builtin":
        # A paste is one text, and its pieces must not be scattered.
        sure = {block: None if block in pasted else router.choose(block.text).sure for block in blocks}
    else:
        sure = _ask(workspace, session, opened, blocks, router) or {blocks[0]: None}
        # Nor is a document parted from the link to its original.
        sure |= {block: None for paste in pastes if not paste[0].in_paste for block in paste if block in sure}
    return {
        block: theme or (_PASTE if block in pasted else _advice(opened.tree, block)) for block, theme in sure.items()
    }


def _ask(
    workspace: Workspace, session: EngineSession, opened: ThemeNote, blocks: Sequence[Block], router: Router
) -> dict[Block, Theme | None]:
    targets, note = opened.tree.targets, opened.note
    names = [theme.name for theme in targets.values()]
    neighbours = Neighbours(names, lambda name: router.description(targets[name_key(name)]))
    drafts = [Draft(block, workspace.clock.today(), False) for block in blocks]
    # The rest of a daily note is a diary, and none of a router's business.
    bare = replace(note, items=(), parts=(), rules_ranges=())
    batch = build_batch(opened.theme.name, Items(bare), drafts, neighbours, session.room("distill") - len(_RULES))
    if batch is None:
        return {}
    plan = session.insist("distill", replace(batch.request, rules=_RULES), Plan)
    chosen = {move.block: targets.get(name_key(move.theme.strip())) for move in plan.transfers}
    return {block: chosen.get(name) for name, block in batch.blocks.items()}


def _advice(tree: Tree, block: Block) -> str:
    if not tree.without_sources:
        return "there is no theme to send it to. Make one with `harnessd track` or `harnessd new`"
    if why := tree.why_unaddressed(block.text):
        return f"{why}. `harnessd place` sends it to a theme of your choice"
    return "it is not clear which theme it is for. Start it with @ and the theme's name, or use `harnessd place`"
