"""A root as an agent of some tier may know it."""

from typing import Any

from msgspec.structs import replace

from harnessd.config.schema import Tier
from harnessd.note.addresses import addressed_names, withheld, without_addressed
from harnessd.note.model import MalformedError, Note
from harnessd.note.parse import parse_note
from harnessd.note.splice import Splice, apply_splices
from harnessd.note.titles import name_key
from harnessd.tree.hold import HeldError, changed, malformed_hold
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace


def visible_to(tier: Tier, tree: Tree) -> Tree:
    seen = tree.seen_from(tier)
    return replace(seen, themes={path: theme for path, theme in seen.themes.items() if not theme.is_ignored})


def read_for_agent(workspace: Workspace, visible: Tree, theme: Theme) -> Note:
    """Without what is addressed to a hidden theme. Other bytes than those surveyed may have made it private."""
    if theme.facts.hold:
        raise HeldError(theme.facts.hold)
    note = workspace.read(theme)
    if note.digest != theme.facts.digest:
        raise changed(theme.file)
    hidden = visible.hidden_names - {name_key(theme.name)}
    # A block goes to that theme whole, with the paragraphs that do not name it.
    addressed = (block for block in note.blocks if hidden and hidden & addressed_names(block.text))
    text = apply_splices(note.text, (Splice(block.start, block.end, withheld(block.source)) for block in addressed))
    text = without_addressed(text, hidden)
    try:
        return note if text == note.text else parse_note(text.encode(), workspace.titles)
    except MalformedError as error:
        raise HeldError(malformed_hold(error)) from None


def status_within(visible: Tree, report: dict[str, Any]) -> dict[str, Any]:
    """Warnings and past passes are left out, as they name any theme."""
    paths = {theme.path for theme in visible.themes.values()}
    return {
        "protocol": report["protocol"],
        "themes": len(paths),
        "daemon": report["daemon"] and {"state": report["daemon"]["state"]},
        "notes": [note for note in report["notes"] if note["path"] in paths],
    }
