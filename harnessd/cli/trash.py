"""`trash list`, `show`, `put` and `empty`."""

import click

from harnessd.cli.confirm import carry_out, change_options
from harnessd.cli.output import emit, say, table
from harnessd.cli.session import Session, theme_argument, with_session


@click.group("trash")
def trash_command() -> None:
    """Look in the trash, put files there, or empty it."""


@trash_command.command("list")
@with_session
def list_command(session: Session) -> None:
    """List the themes that have text in the trash, and the files there."""
    from harnessd.operations.trash import themes_in_trash, trashed_files

    workspace, tree = session.workspace, session.tree
    themes = themes_in_trash(workspace, tree)
    files = [file.relative_to(workspace.path).as_posix() for file in trashed_files(workspace.trash_folders(tree))]
    if session.as_json:
        emit({"themes": themes, "files": files})
        return
    if themes:
        rows = ((each["name"], each["records"], each["last"], each["path"] or "") for each in themes)
        table([("Theme", "Records", "Last", "Note"), *rows])
    if files:
        table([("Files",), *((file,) for file in files)])
    if not (themes or files):
        say("The trash is empty.")


@trash_command.command("show")
@theme_argument()
@with_session
def show_command(session: Session, name: str) -> None:
    """Print a theme's text in the trash, oldest first."""
    from harnessd.operations.trash import records_of, scope_of

    scope = scope_of(session.workspace, session.tree, name)
    name = scope.name
    records = [
        {"at": record.stamp, "kind": record.kind, "text": record.data.decode("utf-8", "replace")}
        for record in records_of(session.workspace, scope)
    ]
    if session.as_json:
        emit({"name": name, "records": records})
        return
    for record in records:
        say(f"{record['at']} {record['kind']}", "bold")
        say(record["text"])
    if not records:
        say(f"The trash holds no text of {name}.")


@trash_command.command("put")
@click.argument("file", type=click.Path())
@change_options
@with_session
def put_command(session: Session, file: str, yes: bool, dry_run: bool) -> int:
    """Move a file or a folder of your notes to the trash, whole."""
    from harnessd.operations.trash import prepare_put

    return carry_out(session, prepare_put(*session.root_to_write(), file), yes, dry_run)


@trash_command.command("empty")
@theme_argument(required=False)
@change_options
@with_session
def empty_command(session: Session, name: str | None, yes: bool, dry_run: bool) -> int:
    """Delete for good what the trash holds, of one theme or of all."""
    from harnessd.operations.trash import prepare_empty, scope_of

    workspace, tree = session.root_to_write()
    scope = None if name is None else scope_of(workspace, tree, name)
    return carry_out(session, prepare_empty(workspace, tree, scope), yes, dry_run)
