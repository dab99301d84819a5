"""The passes that the daemon runs besides distilling."""

from harnessd.daemon.entry import PassKind, lazily
from harnessd.daemon.queue import Queue
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

_DELIVER = PassKind("deliver", lazily("operations.capture", "deliver"), calls_engine=False, is_personal=True)
_PRUNE = PassKind("prune", lazily("operations.prune", "prune"))


def assign_deliveries(workspace: Workspace, tree: Tree, queue: Queue) -> None:
    for theme in workspace.themes_with_spool(tree):
        queue.assign(theme, _DELIVER)


def assign_pruning(workspace: Workspace, tree: Tree, queue: Queue) -> None:
    from harnessd.operations.prune import needs_pruning

    for theme in tree.themes.values():
        if not (theme.is_archived or theme.is_source or theme.header.mode) and needs_pruning(workspace, theme):
            queue.assign(theme, _PRUNE)
