"""`distill`: a pass now, in this process."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from harnessd.cli.outcomes import report_outcomes
from harnessd.cli.session import Session, theme_argument, with_progress, with_session
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import UsageError
from harnessd.system.terminal import is_terminal

if TYPE_CHECKING:
    from harnessd.distill.outcome import Outcome


@click.command("distill")
@theme_argument("names", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and write nothing.")
@click.option("--retry", is_flag=True, help="Ask again about drafts that stayed, were undone or failed.")
@click.option("--review", is_flag=True, help="Accept or leave each change.")
@click.option("--ignore-open", is_flag=True, help="Write even if an editor has the note open. Unsaved edits may clash.")
@with_session
def distill_command(
    session: Session, names: tuple[str, ...], dry_run: bool, retry: bool, review: bool, ignore_open: bool
) -> int:
    """File the drafts now, of the named themes or of all."""
    from harnessd.cli.review import review_plan
    from harnessd.commit.recover import recover
    from harnessd.distill.run import distill_all
    from harnessd.operations.capture import deliver
    from harnessd.workspace import RunOptions

    refuse_inside_engine()
    if review and not is_terminal(sys.stdin):
        raise UsageError("--review needs a terminal.", "Use --dry-run to see the changes.")
    workspace, options = (
        session.workspace,
        RunOptions(by_name=bool(names), retry=retry, ignore_open=ignore_open, dry_run=dry_run),
    )
    tree = session.tree
    undelivered: list[Outcome] = []
    if not dry_run:
        session.warn_of_other_writer()
        recover(workspace, tree)
        wanted = {theme.path for name in names for theme in tree.named(name)}
        spooled = [theme for theme in workspace.themes_with_spool(tree) if theme.path in wanted or not names]
        undelivered = [done for theme in spooled if (done := deliver(workspace, tree, theme, options)).status]
        tree = workspace.surveyor.survey()
    named = {theme.path: theme for name in names for theme in tree.named(name)}
    unclean = [theme for theme in tree.themes.values() if theme.facts.blocks or theme.facts.hold or theme.conflicts]
    held = {outcome.theme.path for outcome in undelivered}
    themes = [theme for theme in (named.values() if names else unclean) if theme.path not in held]
    passes: Iterable[Outcome] = distill_all(workspace, tree, themes, options, review_plan if review else None)
    outcomes = [*undelivered, *(passes if review else with_progress(passes, len(themes), "Filing"))]
    if outcomes and not dry_run:
        session.nudge()
    return report_outcomes(session, outcomes, dry_run=dry_run, are_named=bool(names))
