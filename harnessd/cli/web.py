"""`web`."""

import json
import sys

import click

from harnessd.cli.output import say, tell
from harnessd.cli.session import Handler, Session, with_session
from harnessd.engines.nesting import refuse_inside_engine


def web_options(handler: Handler) -> Handler:
    handler = click.option("--no-browser", is_flag=True, help="Only print the page's address.")(handler)
    port_help = "The port, on 127.0.0.1.  [default: any that is free]"
    return click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=0, help=port_help)(handler)


@click.command("web")
@web_options
@with_session
def web_command(session: Session, port: int, no_browser: bool) -> None:
    """See your agenda, drafts, history and notes in the browser.

    The page is served to this machine only, until Ctrl-C.
    """
    from harnessd.web.server import serve

    refuse_inside_engine()
    serve(session.config, port, lambda url: announce(url, session.as_json), opens_browser=not no_browser)


def announce(url: str, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps({"protocol": 1, "url": url}))
    else:
        say(url)
        tell("The page is at that address until Ctrl-C. Keep the address to yourself: it opens your notes.")
    sys.stdout.flush()
