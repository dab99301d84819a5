"""`status`, once or live."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import click

from harnessd.cli.output import say
from harnessd.cli.session import Session, with_session
from harnessd.cli.status_text import ANSWER_SECONDS, fetch_status, show_status, status_lines
from harnessd.control.client import subscribe
from harnessd.errors import HarnessError
from harnessd.system.terminal import is_terminal, printable

_LAST_PASSES = 10
_STYLES = {"plain": "", "bold": "bold", "dim": "dim", "good": "green", "bad": "red", "warn": "yellow", "info": "cyan"}


@click.command("status")
@click.option("--watch", is_flag=True, help="Keep the view up to date, until Ctrl-C.")
@click.option("--dismiss", is_flag=True, help="End the warnings about text that has vanished from a note.")
@with_session
def status_command(session: Session, watch: bool, dismiss: bool) -> int:
    """Show which notes have drafts left to file, and why."""
    if dismiss:
        from harnessd.commit.stale import dismiss_missing

        dismiss_missing(session.workspace, session.tree)
        session.nudge()
        if not session.as_json:
            say("Those warnings are dismissed.")
            return 0
    if not watch:
        return show_status(session.flags, as_json=session.as_json)
    changes = (report for report, _repeats in groupby(_reports(session)))
    with suppress(KeyboardInterrupt):
        if is_terminal(sys.stdout) and os.environ.get("TERM") != "dumb" and not session.as_json:
            _draw(changes)
        else:
            _print_each(changes, session.as_json)
    return 0


def _reports(session: Session) -> Iterator[dict[str, Any]]:
    while True:
        # A daemon that is older than this command has no `subscribe`.
        with suppress(HarnessError):
            yield from subscribe(session.config.places.endpoint_file, ANSWER_SECONDS)
        yield (report := fetch_status(session.config))
        # With no daemon, each look is a survey.
        time.sleep(0.5 if report["daemon"] else 3)


def _draw(reports: Iterator[dict[str, Any]]) -> None:
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:
        for report in reports:
            lines = status_lines(report, passes=_LAST_PASSES)
            live.update(Text("\n").join(Text(printable(text), _STYLES[tone]) for text, tone in lines), refresh=True)


def _print_each(reports: Iterator[dict[str, Any]], as_json: bool) -> None:
    for report in reports:
        if as_json:
            print(json.dumps(report))
        else:
            say("\n".join(text for text, _ in status_lines(report, passes=_LAST_PASSES)) + "\n")
        sys.stdout.flush()
