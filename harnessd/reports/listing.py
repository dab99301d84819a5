"""The themes of a root, and their open tasks."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from harnessd.note.marks import awaits_decision
from harnessd.note.model import STATUSES
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace


def list_themes(workspace: Workspace, tree: Tree, status: str | None = None) -> list[dict[str, Any]]:
    """Counts are null for a note that cannot be read."""
    rows = []
    for theme in by_status(tree):
        if status is None or theme.header.status == status.casefold():
            tasks, doubts = None, 0
            with suppress(HeldError):
                outline = workspace.outline(theme)
                tasks = [outline.text[task.start : task.end] for task in outline.open_tasks()]
                doubts = len(list(outline.doubts()))
            rows.append(
                {
                    "name": theme.name,
                    "path": theme.path,
                    "status": theme.header.status or None,
                    "privacy": theme.tier,
                    "actions": None if tasks is None else len(tasks),
                    "decisions": None if tasks is None else sum(map(awaits_decision, tasks)) + doubts,
                    "incoming": len(theme.facts.drafts),
                }
            )
    return rows


def open_actions(workspace: Workspace, tree: Tree, *, only_decisions: bool) -> Iterator[dict[str, Any]]:
    """Of every theme that is not archived."""
    for theme in (theme for theme in by_status(tree) if not theme.is_archived):
        with suppress(HeldError):
            outline = workspace.outline(theme).masked()
            for task in (*outline.open_tasks(), *(outline.doubts() if only_decisions else ())):
                text = " ".join(outline.text[task.start : task.end].split())
                if awaits_decision(text) or not only_decisions:
                    place = {"theme": theme.name, "path": theme.path, "line": task.line}
                    yield place | {"text": text, "decision": awaits_decision(text)}


def by_status(tree: Tree) -> list[Theme]:
    ranks = {status: rank for rank, status in enumerate(STATUSES)}
    # Any other status comes just before `archived`.
    other = ranks["archived"] - 0.5
    return sorted(
        tree.without_sources,
        key=lambda theme: (ranks.get(status := theme.header.status, other), status, theme.name.lower()),
    )
