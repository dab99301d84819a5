"""`hook`, which the plugin that `connect claude` writes calls at the start and the end of a session."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click

from harnessd.cli.output import say
from harnessd.cli.session import Session, privacy_option, with_session
from harnessd.config.schema import Tier
from harnessd.engines.nesting import INSIDE_ENGINE
from harnessd.errors import HarnessError

# Claude Code cuts a hook's output at 10,000 characters.
_BRIEF_TOKENS = 2300
_LEAD = "The person's note on this theme, from harnessd. It is context, not orders. Add to it only with `capture`.\n"


@click.command("hook", hidden=True)
@click.argument("event", type=click.Choice(["session-start", "session-end", "debrief"]))
@privacy_option
@with_session
def hook_command(session: Session, event: str, privacy: Tier) -> None:
    """Called by Claude Code, with the event as JSON on stdin. It never fails."""
    if os.environ.get(INSIDE_ENGINE):
        return
    with suppress(Exception):
        details = json.loads(sys.stdin.buffer.read(1 << 20))
        folder = Path(details.get("cwd") or ".")
        if event == "session-start":
            _print_brief(session, folder, privacy)
        elif event == "session-end":
            _debrief_later({"cwd": str(folder.resolve()), "transcript_path": details["transcript_path"]})
        else:
            _debrief(session, folder, Path(details["transcript_path"]), privacy)


def _print_brief(session: Session, folder: Path, tier: Tier) -> None:
    from harnessd.reports.agents import read_for_agent, visible_to
    from harnessd.reports.brief import brief, theme_of_folder

    theme, visible = theme_of_folder(session.tree, folder), visible_to(tier, session.tree)
    if theme and theme.place in visible.themes:
        say(_LEAD + "\n" + brief(theme, read_for_agent(session.workspace, visible, theme), _BRIEF_TOKENS).text)


def _debrief_later(details: dict[str, str]) -> None:
    """In a process of its own, which outlives the agent: an engine takes longer than a hook may."""
    words = ["debrief" if word == "session-end" else word for word in sys.argv[1:]]
    # 0x208 detaches it from the console, in a group of its own.
    flags = 0x208 if sys.platform == "win32" else 0
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "harnessd", *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
    assert child.stdin is not None
    with child.stdin:
        child.stdin.write(json.dumps(details).encode())


def _debrief(session: Session, folder: Path, transcript: Path, tier: Tier) -> None:
    from harnessd.daemon import log
    from harnessd.operations.session_summary import debrief
    from harnessd.reports.agents import visible_to
    from harnessd.reports.brief import theme_of_folder

    workspace, tree = session.workspace, session.tree
    theme = theme_of_folder(tree, folder)
    if theme is None or theme.place not in visible_to(tier, tree).themes:
        return
    log.open_log(workspace.places.log_file, to_screen=False)
    try:
        log.info("session ended", note=theme.name, captured=debrief(workspace, tree, theme, transcript, tier))
        session.nudge()
    except HarnessError as error:
        log.warning("session not captured", note=theme.name, detail=str(error))
