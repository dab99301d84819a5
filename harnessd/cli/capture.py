"""`capture` and `jot`."""

import re
import sys
from typing import TYPE_CHECKING

import click

from harnessd.cli.jot import show_captured
from harnessd.cli.session import Session, theme_argument, typed_path, with_session
from harnessd.config.load import config_of_root_alone
from harnessd.config.paths import real_path
from harnessd.errors import ConfigError, UsageError
from harnessd.system.terminal import is_terminal

if TYPE_CHECKING:
    from harnessd.operations.capture_file import Capture
    from harnessd.tree.hold import Hold
    from harnessd.tree.theme import Theme, Tree

_USUAL_WAIT_SECONDS = 5


# A text may open with a dash, as `- [ ] …` does, so there is no short option that it could be taken for.
@click.command("capture", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@theme_argument()
@click.argument("words", metavar="[TEXT | -]", nargs=-1)
@click.option("--file", metavar="FILE", type=click.Path(), help="Text, PDF, Word, HTML, .eml, or a chat's export.")
@click.option("--encoding", metavar="NAME", help="The encoding of the file or of stdin, if it is not Unicode.")
@click.option("--conversation", metavar="TITLE", help="Of an export, only the conversations with this in their title.")
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0),
    help=f"How long to wait if the note is open or syncing. [default: {_USUAL_WAIT_SECONDS}, or 0 with --spool]",
)
@click.option("--spool", is_flag=True, help="If the note cannot be written, keep the text and add it later.")
@with_session
def capture_command(
    session: Session,
    name: str,
    words: tuple[str, ...],
    file: str | None,
    encoding: str | None,
    conversation: str | None,
    wait: float | None,
    spool: bool,
) -> None:
    """Add text or a document to one theme's Incoming."""
    from harnessd.operations.capture import capture

    workspace, tree, theme = session.to_write(name)
    text, files, remarks = _text(session, tree, theme, words, file, encoding, conversation)
    seconds = wait if wait is not None else 0 if spool else _USUAL_WAIT_SECONDS
    hold = capture(workspace, tree, theme, text, files=files, wait_seconds=seconds, spools=spool)
    _report(session, theme, hold, remarks)


@click.command("jot", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", metavar="[TEXT | -]", nargs=-1)
@click.option(
    "--file", metavar="FILE", type=click.Path(), help="A file to take the text from. TEXT may then be an @name."
)
@with_session
def jot_command(session: Session, words: tuple[str, ...], file: str | None) -> None:
    """Jot something down, with no need to choose its theme.

    It goes to the theme that an opening @name names, or else to jottings.md. If that note cannot be written just now,
    the text is kept and added later.
    """
    from harnessd.operations.jot import destination, jot, look_at_root

    try:
        _ = session.config
    except ConfigError as error:
        return _jot_with_wrong_settings(session, words, file, error)
    tree = look_at_root(session.workspace)
    address = " ".join(words) if file and len(words) == 1 and words[0].startswith("@") else ""
    theme = destination(tree, f"{address} ")[0]
    text, files, remarks = _text(session, tree, theme, () if address else words, file, None, None)
    theme, hold, warnings = jot(session.workspace, tree, f"{address}\n{text}" if address else text, files)
    return _report(session, theme, hold, (*remarks, *warnings))


def _jot_with_wrong_settings(session: Session, words: tuple[str, ...], file: str | None, error: ConfigError) -> None:
    from harnessd.operations.jot import keep_unread
    from harnessd.workspace import Workspace

    if file is not None or (config := config_of_root_alone(session.flags)) is None:
        raise ConfigError(str(error), "The jotting was not kept.")
    _check_words(words, file)
    jotted = keep_unread(Workspace(config), _typed(words, None, None), str(error))
    show_captured(jotted.report(), (), as_json=session.as_json)


def _report(session: Session, theme: "Theme", hold: "Hold | None", remarks: tuple[str, ...]) -> None:
    from harnessd.operations.jot import Jotted

    if hold:
        session.nudge()
    show_captured(Jotted(theme, hold).report(), remarks, as_json=session.as_json)


def _text(
    session: Session,
    tree: "Tree",
    theme: "Theme",
    words: tuple[str, ...],
    file: str | None,
    encoding: str | None,
    conversation: str | None,
) -> "Capture":
    from harnessd.operations.capture_file import Capture, as_capture, read_for

    _check_words(words, file)
    if file not in (None, "-"):
        path = real_path(typed_path(file))
        return read_for(session.workspace, tree, theme, path, encoding, conversation)
    text = _typed(words, file, encoding)
    return as_capture(text, conversation) if file else Capture(text)


def _check_words(words: tuple[str, ...], file: str | None) -> None:
    if mistyped := next((word for word in words if re.fullmatch(r"--[a-z][a-z-]*|-h", word)), None):
        raise UsageError(f"There is no option {mistyped}.", "--help lists the options.")
    if words and file is not None:
        raise UsageError("Give either a text or --file.")


def _typed(words: tuple[str, ...], file: str | None, encoding: str | None) -> str:
    """The words, or else stdin."""
    from harnessd.operations.capture_file import MAX_FILE_BYTES, as_text

    if words and words != ("-",):
        return " ".join(words)
    if not (words or file) and is_terminal(sys.stdin):
        raise UsageError("No text was given.", "Type it after the command, or use `-` for stdin, or --file.")
    return as_text(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "The input", encoding)
