"""`history`, `waiting`, `place`, `agenda` and `tick`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click
from msgspec import to_builtins

from harnessd.cli.confirm import carry_out, run_options, unasked_options
from harnessd.cli.output import Tone, emit, say, tell
from harnessd.cli.session import Session, theme_argument, with_session
from harnessd.errors import UsageError, counted
from harnessd.reports.plain_words import FATES

if TYPE_CHECKING:
    from harnessd.reports.agenda import Task
    from harnessd.reports.history import Change

_CHANGES_SHOWN = 20
_LINES_SHOWN, _CHARS_SHOWN = 6, 300


@click.command("history")
@theme_argument(required=False)
@click.option("--since", metavar="WHEN", help="A span such as 12h, 7d or 2w, or a day such as 2026-03-31.")
@click.option("--find", metavar="TEXT", help="Only the changes with this text in the original, or in what it became.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"The most changes; 0 for all.  [default: {_CHANGES_SHOWN}, all with --json]",
)
@with_session
def history_command(session: Session, name: str | None, since: str | None, find: str | None, limit: int | None) -> None:
    """Show what each draft became and where it is, newest first."""
    from harnessd.reports.history import history, since_stamp

    if find is not None and not find.strip():
        raise UsageError("--find needs some text.")
    workspace, tree = session.workspace, session.tree
    try:
        theme = None if name is None else tree.one(name)
    except UsageError as error:
        raise UsageError(str(error), "To look for a word instead, use --find.") from None
    page = history(
        workspace,
        tree,
        theme=theme,
        since="" if since is None else since_stamp(workspace, since),
        find=find or "",
        limit=_CHANGES_SHOWN if limit is None and not session.as_json else limit or None,
    )
    for sentence in page.unread:
        tell(sentence)
    if session.as_json:
        emit(to_builtins(page))
        return
    for change in page.changes:
        _show_change(change)
    if page.more:
        tell("There are older ones: --limit 0 shows all.")
    elif not page.changes and find:
        say("No change has that text. It may not be filed yet: try `harnessd search`, and `harnessd status`.")
    elif not page.changes:
        say(
            "Nothing was filed in that time."
            if since
            else "Nothing has been filed since the trash was started or last emptied."
        )


def _show_change(change: "Change") -> None:
    fate = f"sent to {change.to}" if change.to else FATES.get(change.fate, change.fate)
    by = f" by {change.engine}" if change.engine else ""
    say(f"{change.id}  {change.at[:16]}  {change.theme}: {fate}{by}{', then undone' if change.undone else ''}", "bold")
    _show_text("was", change.original)
    for text in change.replaced:
        _show_text("and", text)
    for place in change.places:
        _show_text("now", place.text, "good")
        where = " › ".join(filter(None, (place.section.capitalize(), place.heading)))
        say(f"       {where}, {place.path}:{place.line}{', edited since' if place.edited else ''}", "dim")
    if not change.places and change.fate not in ("noise", "retired"):
        why = "it has been reworded, deleted or pruned" if change.path else "its note is no longer a theme"
        say(f"  now  not found: {why}", "dim")
    say()


def _show_text(label: str, text: str, tone: Tone = "plain") -> None:
    lines = text.split("\n")
    for number, line in enumerate(lines[:_LINES_SHOWN]):
        say(f"  {'' if number else label:3}  {line[:_CHARS_SHOWN]}{'…' if line[_CHARS_SHOWN:] else ''}".rstrip(), tone)
    if len(lines) > _LINES_SHOWN:
        say(f"       … {len(lines)} lines in all", "dim")


@click.command("waiting")
@theme_argument(required=False)
@click.option("--all", "with_new", is_flag=True, help="Also the new drafts, which no engine has looked at yet.")
@with_session
def waiting_command(session: Session, name: str | None, with_new: bool) -> None:
    """List the drafts that were left for you to place, and why."""
    from harnessd.reports.waiting import waiting

    theme = None if name is None else session.tree.one(name)
    report = waiting(session.workspace, session.tree, theme=theme, with_new=with_new)
    if session.as_json:
        emit(to_builtins(report))
        return
    for block in report.blocks:
        say(f"{block.id}  {block.path}:{block.line}", "bold")
        _show_text("", block.text)
        say(f"  why  {block.reason}", "dim")
        if block.suggestions:
            say(f"  try  {', '.join(block.suggestions)}", "info")
        say()
    if any(block.placeable for block in report.blocks):
        say("Place one with `harnessd place ID TARGET`, where TARGET is actions, context, ideas, noise or @theme.")
    elif not report.blocks:
        say("Nothing waits for you.")
    if report.new and not with_new:
        say(f"{counted(report.new, 'new draft is', 'new drafts are')} not filed yet. --all lists new drafts too.")


@click.command("place")
@click.argument("name", metavar="ID")
@click.argument("words", metavar="TARGET", nargs=-1, required=True)
@unasked_options
@with_session
def place_command(session: Session, name: str, words: tuple[str, ...], dry_run: bool) -> int:
    """Say where a waiting draft goes, or move a filed one.

    ID comes from `waiting` or `history`, and the first four characters of a waiting draft's are enough. TARGET is
    actions, context, ideas, @theme, or noise to put it in the trash.
    """
    from harnessd.operations.place import prepare_place

    changeset = prepare_place(*session.root_to_write(), name, " ".join(words), run_options(dry_run))
    return carry_out(session, changeset, True, dry_run)


@click.command("tick")
@theme_argument()
@click.argument("task", nargs=-1, required=True)
@click.option(
    "--digest", default="", help="The task's digest in `agenda --json`. The task is ticked only if it is unchanged."
)
@unasked_options
@with_session
def tick_command(session: Session, name: str, task: tuple[str, ...], digest: str, dry_run: bool) -> int:
    """Tick a task, given by its line or by some of its words."""
    from harnessd.operations.tick import prepare_tick

    words = " ".join(task)
    named = int(words) if words.isdecimal() and len(words) < 10 else words
    changeset = prepare_tick(*session.to_write(name), named, run_options(dry_run), digest=digest)
    return carry_out(session, changeset, True, dry_run)


@click.command("agenda")
@click.option("--days", type=click.IntRange(0, 3660), default=7, show_default=True, help="How far ahead to look.")
@with_session
def agenda_command(session: Session, days: int) -> None:
    """Show what is overdue, due soon, undecided or gone quiet."""
    from harnessd.reports.agenda import agenda

    report = agenda(session.workspace, session.tree, days=days)
    for path in report.unread:
        tell(f"{path} cannot be read, so its tasks are left out: see `harnessd status`.")
    if session.as_json:
        emit(to_builtins(report))
        return
    ahead = "today" if not days else "by tomorrow" if days == 1 else f"within {days} days"
    _show_tasks("Overdue", report.overdue, "bad")
    _show_tasks(f"Due {ahead}", report.due, "plain")
    if not (report.overdue or report.due):
        say(f"Nothing is overdue, or due {ahead}.")
    _show_tasks("To decide", report.decisions, "warn")
    if report.quiet:
        say("Active, but gone quiet", "bold")
    for quiet in report.quiet:
        say(f"  {quiet.theme}: unchanged for {quiet.days} days")
    if report.waiting:
        say(f"{counted(report.waiting, 'draft waits', 'drafts wait')} for you: see `harnessd waiting`.")


def _show_tasks(title: str, tasks: Sequence["Task"], tone: Tone) -> None:
    if tasks:
        say(title, "bold")
    for task in tasks:
        say(f"  {f'{task.date}  ' if task.date else ''}{task.text}  ({task.theme}, line {task.line})", tone)
