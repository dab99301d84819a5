"""The passes that the daemon runs besides distilling."""

from harnessd.daemon.entry import PassKind
from harnessd.daemon.queue import Queue
from harnessd.operations.capture import deliver, themes_with_spool
from harnessd.operations.prune import needs_pruning, prune
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

_DELIVER = PassKind("deliver", deliver, calls_engine=False, is_personal=True)
_PRUNE = PassKind("prune", prune)


def assign_deliveries(workspace: Workspace, tree: Tree, queue: Queue) -> None:
    for theme in themes_with_spool(workspace, tree):
        queue.assign(theme, _DELIVER)


def assign_pruning(workspace: Workspace, tree: Tree, queue: Queue) -> None:
    for theme in tree.themes.values():
        if not (theme.is_archived or theme.is_source or theme.header.mode) and needs_pruning(workspace, theme):
            queue.assign(theme, _PRUNE)
