"""`brief`, `blocks`, `apply`, `mcp` and `lsp`: what an agent or an editor calls."""

import sys
from importlib.util import find_spec
from pathlib import Path

import click

from harnessd.cli.confirm import dry_run_option, run_options
from harnessd.cli.outcomes import report_outcomes
from harnessd.cli.output import emit, say
from harnessd.cli.session import Session, privacy_option, theme_argument, with_session
from harnessd.config.schema import Tier
from harnessd.errors import Exit, HarnessError, counted, to_install


@click.command("brief")
@theme_argument(required=False)
@click.option("--budget", metavar="TOKENS", type=click.IntRange(1), help="At four characters a token. [default: 4000]")
@privacy_option
@with_session
def brief_command(session: Session, name: str | None, budget: int | None, privacy: Tier) -> None:
    """Print what an agent should know of a theme.

    With no name, it takes the theme of the current folder.
    """
    from harnessd.reports.agents import read_for_agent, visible_to
    from harnessd.reports.brief import DEFAULT_BUDGET, brief, theme_here

    visible = visible_to(privacy, session.tree)
    theme = theme_here(session.tree, visible) if name is None else visible.one(name)
    text, left_out = brief(theme, read_for_agent(session.workspace, visible, theme), budget or DEFAULT_BUDGET)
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
