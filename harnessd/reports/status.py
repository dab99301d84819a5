"""The status report: the notes that are not clean, and what else the person should know."""

import os
from datetime import datetime
from typing import Any

from harnessd import __version__
from harnessd.errors import HarnessError
from harnessd.plan.schema import PROTOCOL
from harnessd.reports.findings import surveyed_findings
from harnessd.reports.note_status import NoteStatus, assess
from harnessd.system.readiness import SERVICE_VARIABLE
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import UNASKED, Workspace

Report = dict[str, Any]
_MAX_WARNINGS = 10
_NO_DAEMON = NoteStatus("queued", None, "`harnessd distill` files this note's drafts now.")


def survey_status(workspace: Workspace, tree: Tree | None = None, no_answer: HarnessError | None = None) -> Report:
    """The report when no daemon can give it. `no_answer` is the error of one that listens and is frozen."""
    tree = tree or workspace.surveyor.survey()
    statuses = ((theme, assess(workspace, tree, theme, UNASKED).status) for theme in tree.themes.values())
    notes = [
        note_entry(theme, _NO_DAEMON if status.state == "queued" else status) for theme, status in statuses if status
    ]
    warnings = [warning("no-answer", None, str(no_answer))] if no_answer else []
    return status_report(workspace, len(tree.without_sources), notes, warnings + tree_warnings(workspace, tree), None)


def is_stuck(note: Report) -> bool:
    return note["state"] in ("held", "failed")


def is_ready(note: Report) -> bool:
    """Whether it is filed as soon as the person asks."""
    return not is_stuck(note) and note["reason"] in (None, "manual", "spooled")


def notes_with_spooled(workspace: Workspace, tree: Tree, report: Report) -> list[Report]:
    """The report's notes that the tree has, and then those for which only a capture waits."""
    paths = {theme.path for theme in tree.themes.values()}
    notes = [note for note in report["notes"] if note["path"] in paths]
    paths -= {note["path"] for note in notes}
    spooled = (theme for theme in workspace.themes_with_spool(tree) if theme.path in paths)
    return notes + [note_entry(theme, NoteStatus("queued", "spooled")) for theme in spooled]


def is_paused(workspace: Workspace) -> bool:
    """A pause outlasts the daemon."""
    return workspace.state.paused_until() > workspace.clock.wall()


def status_report(
    workspace: Workspace, themes: int, notes: list[Report], warnings: list[Report], daemon: Report | None
) -> Report:
    return {
        "protocol": PROTOCOL,
        "root": str(workspace.path),
        "themes": themes,
        "daemon": daemon and daemon | {"version": __version__, "service": os.environ.get(SERVICE_VARIABLE) or None},
        "notes": notes,
        "warnings": warnings,
        "today": spent_today(workspace),
    }


def spent_today(workspace: Workspace) -> Report:
    usages = (workspace.state.usage.get(workspace.clock.today()) or {}).values()
    return {
        "calls": sum(usage.calls for usage in usages),
        "calls_limit": workspace.settings.limits.calls_per_day,
        "usd": round(sum(usage.usd for usage in usages), 6),
        "usd_limit": workspace.settings.limits.usd_per_day,
    }


def note_entry(theme: Theme, status: NoteStatus) -> Report:
    return {
        "name": theme.name,
        "path": theme.path,
        "incoming": len(theme.facts.drafts),
        "state": status.state,
        "reason": status.reason,
        "detail": status.detail,
        "since": timestamp(status.since),
    }


def timestamp(moment: float | None) -> str | None:
    try:
        return None if moment is None else datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
    except (OverflowError, OSError, ValueError):
        return None


def warning(code: str, path: str | None, detail: str) -> Report:
    return {"code": code, "path": path, "detail": detail}


def tree_warnings(workspace: Workspace, tree: Tree) -> list[Report]:
    findings = sorted(surveyed_findings(workspace, tree), key=lambda finding: finding.code.startswith("loose-"))
    warnings = [
        warning(found.code, found.path, f"{found.problem} {found.remedy}") for found in findings[:_MAX_WARNINGS]
    ]
    if len(findings) > _MAX_WARNINGS:
        warnings.append(warning("more", None, f"{len(findings) - _MAX_WARNINGS} more: run `harnessd check`."))
    return warnings
