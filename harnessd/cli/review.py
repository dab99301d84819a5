"""`distill --review`: the person accepts or leaves each change of a plan."""

import click

from harnessd.cli.output import say
from harnessd.distill.review import proposed_changes, without_changes
from harnessd.plan.batch import Batch
from harnessd.plan.schema import Plan


def review_plan(batch: Batch, plan: Plan) -> Plan:
    left = []
    for change in proposed_changes(batch, plan):
        say()
        for text in change.removed:
            say("- " + text.replace("\n", "\n- "), "bad")
        for text in [f"{place}: {text}" for place, text in change.added] or [f"({change.fate})"]:
            say("+ " + text.replace("\n", "\n+ "), "good")
        if not click.confirm(f"Make this change in {batch.request.theme}?", default=True, err=True):
            left.append(change)
    return without_changes(plan, left, "you left it. Edit it, or run `harnessd distill --retry`")
