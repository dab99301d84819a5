"""Filing at a person's request. What waits to be written to a note goes in first, so that the same pass files it."""

from collections.abc import Callable, Sequence

from harnessd.commit.recover import recover
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import distill
from harnessd.operations.capture import deliver
from harnessd.plan.batch import Batch
from harnessd.plan.schema import Plan
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace


def themes_to_distill(
    workspace: Workspace, tree: Tree, names: Sequence[str], options: RunOptions
) -> tuple[Tree, list[Theme], list[Outcome]]:
    """The tree as it is now; the named themes, or all that need a pass; and the captures that are still held."""
    undelivered: list[Outcome] = []
    if not options.dry_run:
        recover(workspace, tree)
        wanted = {theme.path for name in names for theme in tree.named(name)}
        spooled = [theme for theme in workspace.themes_with_spool(tree) if theme.path in wanted or not names]
        undelivered = [done for theme in spooled if (done := deliver(workspace, tree, theme, options)).status]
        tree = workspace.surveyor.survey()
    named = {theme.path: theme for name in names for theme in tree.named(name)}
    unclean = (theme for theme in tree.themes.values() if theme.facts.blocks or theme.facts.hold or theme.conflicts)
    held = {outcome.theme.path for outcome in undelivered}
    return tree, [theme for theme in (named.values() if names else unclean) if theme.path not in held], undelivered


def distill_one(
    workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, review: Callable[[Batch, Plan], Plan]
) -> Outcome:
    is_spooled = any(each.key == theme.key for each in workspace.themes_with_spool(tree))
    if is_spooled and (delivery := deliver(workspace, tree, theme, options)).status:
        return delivery
    return distill(workspace, tree, theme, options, review)
