"""The passes that the daemon runs besides distilling."""

from harnessd.daemon.entry import Chore
from harnessd.daemon.queue import Queue
from harnessd.distill.bench import Bench
from harnessd.operations.capture import deliver, themes_with_spool
from harnessd.operations.prune import needs_pruning, prune
from harnessd.tree.theme import Tree

_DELIVER = Chore("deliver", deliver, calls_engine=False, is_personal=True)
_PRUNE = Chore("prune", prune)


def assign_deliveries(bench: Bench, tree: Tree, queue: Queue) -> None:
    for theme in themes_with_spool(bench, tree):
        queue.assign(theme, _DELIVER)


def assign_pruning(bench: Bench, tree: Tree, queue: Queue) -> None:
    for theme in tree.themes.values():
        if not (theme.is_archived or theme.header.mode) and needs_pruning(bench, tree, theme):
            queue.assign(theme, _PRUNE)
