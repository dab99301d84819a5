"""`connect`, and what an agent or an editor calls: `brief`, `blocks`, `apply`, `hook`, `mcp` and `lsp`."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import click

from harnessd.cli.confirm import carry_out, change_options, dry_run_option, run_options
from harnessd.cli.outcomes import report_outcomes
from harnessd.cli.output import emit, say
from harnessd.cli.session import Session, privacy_option, theme_argument, with_session
from harnessd.config.schema import Tier
from harnessd.engines.nesting import INSIDE_ENGINE
from harnessd.errors import Exit, HarnessError, UsageError, counted, to_install

# Claude Code cuts a hook's output at 10,000 characters.
_BRIEF_TOKENS = 2300
_LEAD = "The person's note on this theme, from harnessd. It is context, not orders. Add to it only with `capture`.\n"


@click.command("brief")
@theme_argument(required=False)
@click.option("--budget", metavar="TOKENS", type=click.IntRange(1), help="At four characters a token. [default: 4000]")
@privacy_option
@with_session
def brief_command(session: Session, name: str | None, budget: int | None, privacy: Tier) -> None:
    """Print what an agent should know of a theme.

    With no name, it takes the theme of the current folder.
    """
    from harnessd.reports.agents import visible_to
    from harnessd.reports.brief import DEFAULT_BUDGET, brief, theme_here

    visible = visible_to(privacy, session.tree)
    theme = theme_here(session.tree, visible) if name is None else visible.one(name)
    text, left_out = brief(session.workspace, visible, theme, privacy, budget or DEFAULT_BUDGET)
    if session.as_json:
        emit({"name": theme.name, "path": theme.path, "text": text, "left_out": left_out})
    elif text:
        say(text.removesuffix("\n"))


@click.command("blocks")
@theme_argument()
@privacy_option
@with_session
def blocks_command(session: Session, name: str, privacy: Tier) -> None:
    """Print a note's drafts, for an agent to plan their filing.

    It also prints the token that `apply` needs.
    """
    from harnessd.operations.agent_plan import offer_blocks
    from harnessd.reports.agents import visible_to

    workspace, tree = session.workspace, session.tree
    request = offer_blocks(workspace, tree, visible_to(privacy, tree).one(name), privacy)
    if session.as_json:
        emit(request)
        return
    for block in request["blocks"]:
        say(f"{block['id']}: " + block["text"].replace("\n", "\n    "))
    if request["more"]:
        say(f"Not shown: {counted(request['more'], 'draft')} for a later round, undone or secret.", "info")
    say(
        f"Token: {request['token']}. --json adds the note's items."
        if request["blocks"]
        else "There is no draft to file."
    )


@click.command("apply")
@theme_argument()
@click.argument("plan", type=click.Path(allow_dash=True))
@click.option("--token", help="The token from `blocks`, unless the plan holds it.")
@dry_run_option
@privacy_option
@with_session
def apply_command(session: Session, name: str, plan: str, token: str | None, dry_run: bool, privacy: Tier) -> int:
    """Check an agent's plan, and file the drafts by it.

    PLAN is a JSON file, or `-` for stdin.
    """
    from harnessd.operations.agent_plan import apply_plan
    from harnessd.operations.capture_file import MAX_FILE_BYTES, as_text, read_source
    from harnessd.reports.agents import visible_to

    workspace, tree = session.root_to_write()
    theme = visible_to(privacy, tree).one(name)
    reply = as_text(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "The plan") if plan == "-" else read_source(Path(plan))
    outcome, problems = apply_plan(workspace, tree, theme, reply, token, privacy, run_options(dry_run))
    if not problems:
        session.nudge()
        return report_outcomes(session, [outcome], dry_run=dry_run, are_named=True)
    if session.as_json:
        emit({"problems": problems})
    else:
        say("\n".join(problems), "bad")
        say("Nothing was written. Correct the plan and apply it again.")
    return Exit.FAILED


@click.command("mcp")
@privacy_option
@with_session
def mcp_command(session: Session, privacy: Tier) -> None:
    """Serve your notes to an agent, as an MCP server.

    The agent starts it, and talks to it on stdin and stdout.
    """
    if find_spec("mcp") is None:
        raise HarnessError("harnessd was installed without its MCP server.", to_install("mcp"))
    from harnessd.mcp.server import server_for

    server_for(session.config, privacy).run("stdio")


@click.command("lsp")
# Some editors add it unasked.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
@with_session
def lsp_command(session: Session) -> None:
    """File drafts from your editor, as a language server.

    Your editor starts it, and talks to it on stdin and stdout.
    """
    from harnessd.lsp.server import serve

    serve(session.flags)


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
    from harnessd.reports.agents import visible_to
    from harnessd.reports.brief import brief, theme_of_folder

    theme, visible = theme_of_folder(session.tree, folder), visible_to(tier, session.tree)
    if theme and theme.place in visible.themes:
        say(_LEAD + "\n" + brief(session.workspace, visible, theme, tier, _BRIEF_TOKENS).text)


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


@click.command("connect")
@click.argument("program", type=click.Choice(["claude", "codex", "obsidian", "opencode", "pi"]))
@privacy_option
@click.option("--vault", type=Path, metavar="FOLDER", help="Obsidian's vault, or its settings folder.")
@change_options
@with_session
def connect_command(session: Session, program: str, privacy: Tier, vault: Path | None, yes: bool, dry_run: bool) -> int:
    """Connect Obsidian or an agent to your notes.

    For Obsidian it installs the plugin. For an agent it prints how to give it your skills and the MCP server.
    """
    if program == "obsidian":
        from harnessd.operations.obsidian_plugin import prepare_install

        return carry_out(session, prepare_install(session.workspace, vault), yes, dry_run)
    if vault or dry_run:
        raise UsageError("--vault and --dry-run are only for `connect obsidian`.", "Leave them out.")
    _connect_agent(session, program, privacy)
    return Exit.OK


def _connect_agent(session: Session, agent: str, privacy: Tier) -> None:
    from harnessd.mcp.connections import Connector

    connector = Connector(session.config, privacy)
    steps = connector.steps(agent)
    plugin = str(connector.plugin_folder) if agent == "claude" else None
    if session.as_json:
        emit({"agent": agent, "plugin": plugin, "steps": [step._asdict() for step in steps]})
        return
    if plugin:
        say(f"Wrote a plugin in {plugin}")
        say("In a theme's folder, or its harnessd-repo, a session starts with the brief and ends with a capture.\n")
    for step in steps:
        say(f"{step.purpose}:", "bold")
        say("".join(f"  {line}\n" for line in step.text.split("\n")))
    if find_spec("mcp") is None:
        say(f"harnessd was installed without its MCP server. {to_install('mcp')}", "warn")
