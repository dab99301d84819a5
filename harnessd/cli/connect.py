"""`connect`."""

from importlib.util import find_spec
from pathlib import Path

import click

from harnessd.cli.confirm import carry_out, change_options
from harnessd.cli.output import emit, say
from harnessd.cli.session import Session, privacy_option, with_session
from harnessd.config.schema import Tier
from harnessd.errors import Exit, UsageError, to_install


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
