"""`distill`: a pass now, in this process."""

import sys
from typing import TYPE_CHECKING

import click

from harnessd.cli.confirm import dry_run_option
from harnessd.cli.outcomes import report_outcomes
from harnessd.cli.output import say
from harnessd.cli.session import Session, agrees, theme_argument, with_progress, with_session
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import UsageError
from harnessd.system.terminal import is_terminal

if TYPE_CHECKING:
    from harnessd.plan.batch import Batch
    from harnessd.plan.schema import Plan


@click.command("distill")
@theme_argument("names", nargs=-1)
@dry_run_option
@click.option("--retry", is_flag=True, help="Ask again about drafts that stayed, were undone or failed.")
@click.option("--review", is_flag=True, help="Accept or leave each change.")
@click.option("--ignore-open", is_flag=True, help="Write even if an editor has the note open. Unsaved edits may clash.")
@with_session
def distill_command(
    session: Session, names: tuple[str, ...], dry_run: bool, retry: bool, review: bool, ignore_open: bool
) -> int:
    """File the drafts now, of the named themes or of all."""
    from harnessd.distill.run import distill_all
    from harnessd.operations.distill_now import themes_to_distill
    from harnessd.workspace import RunOptions

    refuse_inside_engine()
    if review and not is_terminal(sys.stdin):
        raise UsageError("--review needs a terminal.", "Use --dry-run to see the changes.")
    options = RunOptions(by_name=bool(names), retry=retry, ignore_open=ignore_open, dry_run=dry_run)
    workspace, tree = (session.workspace, session.tree) if dry_run else session.root_to_write()
    tree, themes, undelivered = themes_to_distill(workspace, tree, names, options)
    passes = distill_all(workspace, tree, themes, options, _review if review else None)
    outcomes = [*undelivered, *(passes if review else with_progress(passes, len(themes), "Filing"))]
    if outcomes and not dry_run:
        session.nudge()
    return report_outcomes(session, outcomes, dry_run=dry_run, are_named=bool(names))


def _review(batch: "Batch", plan: "Plan") -> "Plan":
    from harnessd.distill.review import proposed_changes, without_changes

    left = []
    for change in proposed_changes(batch, plan):
        say()
        for text in change.removed:
            say("- " + text.replace("\n", "\n- "), "bad")
        for text in [f"{place}: {text}" for place, text in change.added] or [f"({change.fate})"]:
            say("+ " + text.replace("\n", "\n+ "), "good")
        if not agrees(f"Make this change in {batch.request.theme}?", default=True):
            left.append(change)
    return without_changes(plan, left, "you left it. Edit it, or run `harnessd distill --retry`")
