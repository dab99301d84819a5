"""`mcp`."""

from importlib.util import find_spec

import click

from harnessd.cli.session import Session, privacy_option, with_session
from harnessd.config.schema import Tier
from harnessd.errors import HarnessError


@click.command("mcp")
@privacy_option
@with_session
def mcp_command(session: Session, privacy: Tier) -> None:
    """Serve your notes to an agent, as an MCP server.

    The agent starts it, and talks to it on stdin and stdout.
    """
    if find_spec("mcp") is None:
        raise HarnessError("The MCP server needs an extra.", "Install harnessd as 'harnessd-notes[mcp]'.")
    from harnessd.mcp.server import server_for

    server_for(session.config, privacy).run("stdio")
