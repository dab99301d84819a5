"""`lsp`."""

import click

from harnessd.cli.session import Session, with_session


@click.command("lsp")
# Some editors add it unasked.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
@with_session
def lsp_command(session: Session) -> None:
    """File the note that is open in your editor, as a language server on stdin and stdout."""
    from harnessd.lsp.server import serve

    serve(session.flags)
