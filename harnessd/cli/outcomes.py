"""Reporting passes: what went where, and what waits for the person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from harnessd.cli.output import STATE_TONES, diff_lines, emit, say, show_diff, tell
from harnessd.cli.session import Session
from harnessd.errors import Exit, counted
from harnessd.note.titles import name_key
from harnessd.reports.plain_words import cause_in_words

if TYPE_CHECKING:
    from harnessd.distill.outcome import Outcome

_REMARKS = 3


def report_outcomes(session: Session, outcomes: Sequence["Outcome"], *, dry_run: bool, are_named: bool) -> int:
    from harnessd.reports.findings import overwritten_findings

    # A theme that got a transfer after its own pass has two.
    last = {outcome.theme.path: outcome for outcome in outcomes}
    if session.as_json:
        passes = [outcome.report() | ({"diff": _diff(outcome)} if dry_run else {}) for outcome in outcomes]
        emit({"dry_run": dry_run, "notes": passes})
    else:
        worth_telling = [outcome for outcome in outcomes if are_named or outcome.status or outcome.summary()]
        for outcome in worth_telling:
            theme = outcome.theme
            name = theme.place if name_key(theme.name) in session.tree.shared_names else theme.name
            _tell_of(name, outcome, dry_run, is_last=last[outcome.theme.path] is outcome)
        if not worth_telling:
            say("Nothing to file.")
        for finding in overwritten_findings(session.workspace, session.tree):
            say(f"Warning: {finding.path}: {finding.problem} {finding.remedy}", "warn")
    states = {outcome.status.state for outcome in last.values() if outcome.status}
    return Exit.FAILED if "failed" in states else Exit.HELD if "held" in states else Exit.OK


def _diff(outcome: "Outcome") -> str:
    return "".join(f"{line}\n" for diff in outcome.diffs for line in diff_lines(*diff))


def _tell_of(name: str, outcome: "Outcome", dry_run: bool, *, is_last: bool) -> None:
    status, summary = outcome.status, outcome.summary()
    for diff in outcome.diffs:
        show_diff(diff_lines(*diff))
    if summary:
        say(f"{name}: {summary}{' (dry run: nothing was written)' if dry_run else ''}.", "good")
    if outcome.decisions:
        say(f"{name}: {counted(outcome.decisions, 'new line')} marked ⚠, for you to settle.", "info")
    if status and is_last and status.reason:
        say(
            f"{name}: {cause_in_words(status.state, status.reason)}. {status.detail}",
            STATE_TONES.get(status.state, "info"),
        )
    elif not summary:
        say(
            f"{name}: {'left alone, as it says `harnessd: ignore`' if outcome.theme.is_ignored else 'nothing to file'}."
        )
    for remark in outcome.remarks[:_REMARKS]:
        say(f"    {remark}", "dim")
    if len(outcome.remarks) > _REMARKS:
        say(f"    And {len(outcome.remarks) - _REMARKS} more.", "dim")
    if outcome.error and outcome.error.said:
        tell(f"    The engine said: {outcome.error.said.splitlines()[-1]}")
