"""The weekly review, across themes: what is late, what is coming, what is undecided, and what has gone quiet."""

import os
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

from msgspec import Struct

from harnessd.commit.history import line_digest
from harnessd.note.marks import awaits_decision
from harnessd.note.model import digest_of
from harnessd.note.outline import outline_of
from harnessd.note.secrets import MASK
from harnessd.note.tasks import task_of
from harnessd.plan.values.due import due_day
from harnessd.reports.agents import without_private
from harnessd.reports.cache import by_digest
from harnessd.reports.waiting import waiting
from harnessd.tree.hold import HeldError, changed, held_if_malformed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

QUIET_DAYS = 30
MAX_DAYS = 3660


class Task(Struct, frozen=True):
    theme: str
    path: str
    line: int
    text: str
    date: str | None
    # Of its line, so that `tick` finds it after an edit above. Empty if it has no checkbox or holds a secret.
    digest: str


class Quiet(Struct, frozen=True):
    theme: str
    path: str
    days: int


class Agenda(Struct, frozen=True):
    today: str
    overdue: tuple[Task, ...]
    due: tuple[Task, ...]
    decisions: tuple[Task, ...]
    # The names of the themes in `quiet`.
    stale: tuple[str, ...]
    quiet: tuple[Quiet, ...]
    waiting: int
    # The notes that cannot be read.
    unread: tuple[str, ...]


def agenda(workspace: Workspace, tree: Tree, *, days: int = 7) -> Agenda:
    """For an agent, pass the tree that it may see."""
    today = workspace.clock.now().date()
    themes = [theme for theme in tree.without_sources if not theme.is_archived]
    tasks: list[Task] = []
    unread = []
    for theme in themes:
        try:
            read = partial(_tasks, workspace, tree, theme, today)
            tasks += by_digest(workspace, "agenda", theme, read, today, theme.path, tree.hidden_names)
        except HeldError:
            unread.append(theme.path)
    tasks.sort(key=lambda task: (task.date or "~", task.theme.lower(), task.path, task.line))
    first, last = today.isoformat(), (today + timedelta(days)).isoformat()
    quiet = sorted(filter(None, (_quiet(workspace, theme) for theme in themes)), key=lambda each: -each.days)
    return Agenda(
        today=first,
        overdue=tuple(task for task in tasks if task.date and task.date < first),
        due=tuple(task for task in tasks if task.date and first <= task.date <= last),
        decisions=tuple(task for task in tasks if awaits_decision(task.text)),
        stale=tuple(each.theme for each in quiet),
        quiet=tuple(quiet),
        waiting=waiting(workspace, tree, limit=0).total,
        unread=tuple(unread),
    )


def _tasks(workspace: Workspace, tree: Tree, theme: Theme, today: date) -> list[Task]:
    """Those that have a day, or wait for a decision."""
    outline, tasks = workspace.outline(theme), []
    # Other bytes than those surveyed may have made it private.
    if digest_of(outline.text.encode()) != theme.facts.digest:
        raise changed(theme.file)
    lines = outline.text.split("\n")
    if (allowed := without_private(workspace, tree, theme, outline.text)) != outline.text:
        with held_if_malformed():
            outline = outline_of(allowed.encode(), workspace.titles_of(theme))
    outline = outline.masked()
    doubts = list(outline.doubts())
    for found in (*outline.open_tasks(), *doubts):
        words, source = " ".join(outline.text[found.start : found.end].split()), lines[found.line - 1]
        day = None if found in doubts else due_day(words, today, is_month_first=_is_month_first())
        if day or awaits_decision(words):
            digest = line_digest(source) if task_of(source) and MASK not in words else ""
            tasks.append(Task(theme.name, theme.path, found.line, words, day.isoformat() if day else None, digest))
    return tasks


def _is_month_first() -> bool:
    return next(filter(None, map(os.environ.get, ("LC_ALL", "LC_TIME", "LANG"))), "").startswith("en_US")


def _quiet(workspace: Workspace, theme: Theme) -> Quiet | None:
    with suppress(OSError):
        if theme.header.status == "active":
            days = int((workspace.clock.wall() - os.lstat(f"{theme.root}/{theme.path}").st_mtime) // 86400)
            return Quiet(theme.name, theme.path, days) if days >= QUIET_DAYS else None
    return None
