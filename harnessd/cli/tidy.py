"""`track`, `untrack`, `undo`, `prune`, `fold`, `dedupe` and `set-status`."""

import re

import click

from harnessd.cli.confirm import carry_out, change_options, run_options
from harnessd.cli.session import Session, theme_argument, with_session
from harnessd.errors import UsageError
from harnessd.note.model import STATUSES


@click.command("track")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@change_options
@with_session
def track_command(session: Session, paths: tuple[str, ...], yes: bool, dry_run: bool) -> int:
    """Make a theme of a note that you already have.

    The note stays where it is. Given a folder, it takes each note in it.
    """
    from harnessd.operations.track import prepare_track

    return carry_out(session, prepare_track(*session.root_to_write(), paths), yes, dry_run)


@click.command("untrack")
@theme_argument()
@change_options
@with_session
def untrack_command(session: Session, name: str, yes: bool, dry_run: bool) -> int:
    """Stop filing drafts in a note that you tracked.

    It takes out what `track` put in. What was filed stays.
    """
    from harnessd.operations.track import prepare_untrack

    return carry_out(session, prepare_untrack(*session.to_write(name), run_options(dry_run)), yes, dry_run)


@click.command("undo")
@theme_argument(required=False)
@click.option("--change", metavar="ID", help="Only this change, however old: see `harnessd history`.")
@change_options
@with_session
def undo_command(session: Session, name: str | None, change: str | None, yes: bool, dry_run: bool) -> int:
    """Take back the last filing, or any one change.

    With a theme's name, it takes back the last filing in that theme, and with an ID from `history`, that change. Your
    later edits are kept.
    """
    from harnessd.operations.undo import prepare_undo, prepare_undo_change
    from harnessd.trash.index import ID_LENGTH

    if change is None and name and re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", name) and name not in session.tree.by_name:
        name, change = None, name
    if change is None:
        return carry_out(session, prepare_undo(*session.to_write_any(name), run_options(dry_run)), yes, dry_run)
    if name is not None:
        raise UsageError("Give either a theme or --change.")
    return carry_out(session, prepare_undo_change(*session.root_to_write(), change, run_options(dry_run)), yes, dry_run)


@click.command("prune")
@theme_argument()
@change_options
@with_session
def prune_command(session: Session, name: str, yes: bool, dry_run: bool) -> int:
    """Merge a note's repetitions and clear its finished tasks.

    It may also regroup the note. What it takes out goes to the trash.
    """
    from harnessd.operations.prune import prepare_prune

    return carry_out(session, prepare_prune(*session.to_write(name), run_options(dry_run)), yes, dry_run)


@click.command("fold")
@theme_argument()
@click.argument("file", required=False, type=click.Path())
@change_options
@with_session
def fold_command(session: Session, name: str, file: str | None, yes: bool, dry_run: bool) -> int:
    """Move the text files beside a note into its Incoming.

    FILE may also be a PDF, a Word file, a web page or an email: it moves to files/, and its text is added as one draft.
    """
    from harnessd.operations.fold import prepare_fold

    return carry_out(session, prepare_fold(*session.to_write(name), file, run_options(dry_run)), yes, dry_run)


@click.command("dedupe")
@theme_argument(required=False)
@change_options
@with_session
def dedupe_command(session: Session, name: str | None, yes: bool, dry_run: bool) -> int:
    """Delete the exact copies among a theme's files."""
    from harnessd.operations.dedupe import prepare_dedupe

    return carry_out(session, prepare_dedupe(*session.to_write_any(name)), yes, dry_run)


@click.command("set-status")
@theme_argument()
@click.argument("status", type=click.Choice(STATUSES, case_sensitive=False))
@change_options
@with_session
def set_status_command(session: Session, name: str, status: str, yes: bool, dry_run: bool) -> int:
    """Change a theme's status, and nothing else."""
    from harnessd.operations.set_status import prepare_status

    return carry_out(session, prepare_status(*session.to_write(name), status, run_options(dry_run)), yes, dry_run)
