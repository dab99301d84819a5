"""`lsp`."""

import click

from harnessd.cli.session import Session, with_session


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
