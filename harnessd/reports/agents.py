"""A root as an agent of some tier may know it."""

from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from harnessd.config.schema import Tier
from harnessd.note.mentions import blocks_under_name, withheld, without_addressed
from harnessd.note.model import MalformedError, Note
from harnessd.note.parse import parse_note
from harnessd.note.splice import Splice, apply_splices
from harnessd.tree.hold import HeldError, changed, held_if_malformed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace


def visible_to(tier: Tier, tree: Tree) -> Tree:
    """A daily note is a diary first: naming it as a source shows it to no agent."""
    seen = tree.seen_from(tier)
    themes = (*seen.without_sources, *([seen.jottings] if seen.jottings.key else []))
    return replace(seen, themes={theme.place: theme for theme in themes if not theme.is_ignored})


def read_for_agent(workspace: Workspace, visible: Tree, theme: Theme) -> Note:
    """Without what is addressed to a hidden theme. Other bytes than those surveyed may have made it private."""
    if theme.facts.hold:
        raise HeldError(theme.facts.hold)
    note = workspace.read(theme)
    if note.digest != theme.facts.digest:
        raise changed(theme.file)
    text = without_private(workspace, visible, theme, note.text)
    with held_if_malformed():
        return note if text == note.text else parse_note(text.encode(), workspace.titles_of(theme))


def without_private(workspace: Workspace, visible: Tree, theme: Theme, text: str) -> str:
    """What is addressed to a hidden theme goes whole: the block or the item, and not only its paragraph."""
    names = visible.hidden_names - theme.addresses
    cleared = partial(without_addressed, names=names, others=visible.by_address)
    if cleared(text) == text:
        return text
    with suppress(MalformedError):
        note = parse_note(text.encode(), workspace.titles_of(theme))
        hidden = {each for each in (*note.items, *note.blocks) if cleared(each.source) != each.source}
        hidden |= set(blocks_under_name(note.blocks, names, visible.by_address))
        text = apply_splices(text, (Splice(each.start, each.end, withheld(each.source)) for each in hidden))
    return cleared(text)


def name_within(visible: Tree, theme: Theme) -> str:
    """Of the theme that a jotting went to. Naming a hidden one would tell that it exists."""
    return theme.name if theme.place in visible.themes else "jottings"


def status_within(visible: Tree, report: dict[str, Any]) -> dict[str, Any]:
    """Warnings and past passes are left out, as they name any theme."""
    paths = {theme.path for theme in visible.themes.values()}
    return {
        "protocol": report["protocol"],
        "themes": len(paths),
        "daemon": report["daemon"] and {"state": report["daemon"]["state"]},
        "notes": [note for note in report["notes"] if note["path"] in paths],
    }
