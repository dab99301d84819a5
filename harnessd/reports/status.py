"""The status report: the notes that are not clean, and what else the person should know."""

import os
from datetime import datetime
from typing import Any

from harnessd import __version__
from harnessd.plan.schema import PROTOCOL
from harnessd.reports.findings import surveyed_findings
from harnessd.reports.note_status import Ask, Standing, assess
from harnessd.reports.root import Root
from harnessd.system.readiness import SERVICE_VARIABLE
from harnessd.tree.theme import Theme, Tree

Report = dict[str, Any]
_MAX_WARNINGS = 10
_NO_DAEMON = Standing("queued", None, "No daemon is running. Run `harnessd distill`, or `harnessd run`.")


def survey_status(root: Root) -> Report:
    """The report when no daemon can give it."""
    tree = root.surveyor.survey()
    standings = ((theme, assess(root, tree, theme, Ask()).standing) for theme in tree.themes.values())
    notes = [
        note_entry(theme, _NO_DAEMON if standing.state == "queued" else standing)
        for theme, standing in standings
        if standing
    ]
    return status_report(root, len(tree.themes), notes, tree_warnings(root, tree), None)


def status_report(
    root: Root, themes: int, notes: list[Report], warnings: list[Report], daemon: Report | None
) -> Report:
    return {
        "protocol": PROTOCOL,
        "root": str(root.path),
        "themes": themes,
        "daemon": daemon and daemon | {"version": __version__, "service": os.environ.get(SERVICE_VARIABLE) or None},
        "notes": notes,
        "warnings": warnings,
        "today": spent_today(root),
    }


def spent_today(root: Root) -> Report:
    usages = (root.state.usage.get(root.clock.today()) or {}).values()
    return {
        "calls": sum(usage.calls for usage in usages),
        "calls_limit": root.settings.limits.calls_per_day,
        "usd": round(sum(usage.usd for usage in usages), 6),
        "usd_limit": root.settings.limits.usd_per_day,
    }


def note_entry(theme: Theme, standing: Standing) -> Report:
    return {
        "name": theme.name,
        "path": theme.path,
        "incoming": len(theme.facts.blocks),
        "state": standing.state,
        "reason": standing.reason,
        "detail": standing.detail,
        "since": timestamp(standing.since),
    }


def timestamp(moment: float | None) -> str | None:
    try:
        return None if moment is None else datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
    except (OverflowError, OSError, ValueError):
        return None


def warning(code: str, path: str | None, detail: str) -> Report:
    return {"code": code, "path": path, "detail": detail}


def tree_warnings(root: Root, tree: Tree) -> list[Report]:
    findings = sorted(surveyed_findings(root, tree), key=lambda finding: finding.code == "loose-file")
    warnings = [
        warning(found.code, found.path, f"{found.problem} {found.remedy}") for found in findings[:_MAX_WARNINGS]
    ]
    if len(findings) > _MAX_WARNINGS:
        warnings.append(warning("more", None, f"{len(findings) - _MAX_WARNINGS} more: run `harnessd check`."))
    return warnings
