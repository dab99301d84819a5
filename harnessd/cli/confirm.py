"""Showing a changeset, asking, and making it."""

from typing import TYPE_CHECKING

import click

from harnessd.cli.output import diff_lines, emit, say, show_diff, tell
from harnessd.cli.session import Handler, Session, agrees
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import Exit

if TYPE_CHECKING:
    from harnessd.commit.changeset import Changeset
    from harnessd.workspace import RunOptions

_SHOWN_DIFFS = 10
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would change.")


def change_options(handler: Handler) -> Handler:
    return click.option("--yes", "-y", is_flag=True, help="Do not ask.")(dry_run_option(handler))


def unasked_options(handler: Handler) -> Handler:
    """For a command that never asks. Scripts pass --yes to every command that writes."""
    return click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)(dry_run_option(handler))


def run_options(dry_run: bool) -> "RunOptions":
    from harnessd.workspace import RunOptions

    refuse_inside_engine()
    return RunOptions(by_name=True, dry_run=dry_run)


def carry_out(session: Session, change: "Changeset", yes: bool, dry_run: bool) -> int:
    code, report = confirm_and_commit(session, change, yes, dry_run)
    if session.as_json:
        emit(report)
    return code


def confirm_and_commit(
    session: Session, change: "Changeset", yes: bool, dry_run: bool, question: str = "Go ahead?"
) -> tuple[int, dict[str, object]]:
    """The exit code, and the report for --json, which is left to print."""
    from harnessd.commit.commit import commit

    # What is held is refused before the person is asked.
    commit(session.workspace, session.tree, change, run_options(dry_run=True))
    diffs = [diff_lines(*diff) for diff in change.diffs]
    if not session.as_json:
        for diff in diffs if dry_run else diffs[:_SHOWN_DIFFS]:
            show_diff(diff)
        if len(diffs) > _SHOWN_DIFFS and not dry_run:
            say(f"{len(diffs) - _SHOWN_DIFFS} more files change: --dry-run shows them all.")
        for step in change.steps:
            say(step)
        for remark in change.remarks:
            say(remark, "info")
    code, result, is_made = Exit.OK, change.result, False
    if change.changes and dry_run:
        result = "This was a dry run: nothing was changed."
    elif change.changes and not (yes or session.may_ask):
        code, result = Exit.USAGE, "Nothing was changed, as there is no terminal to ask you on. Add --yes to go ahead."
    elif change.changes and not (yes or agrees(question)):
        result = "Nothing was changed."
    elif change.changes:
        commit(session.workspace, session.tree, change, run_options(dry_run=False))
        is_made = True
        session.nudge()
    if code and not session.as_json:
        tell(result)
    elif not session.as_json:
        say(result, "good" if is_made else "plain")
    diff_text = "".join(f"{line}\n" for diff in diffs for line in diff)
    report = {"dry_run": dry_run, "changed": is_made, "result": result, "diff": diff_text}
    return code, report | {"steps": change.steps, "remarks": change.remarks}
