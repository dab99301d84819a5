"""The status report: the notes that are not clean, and what else the person should know."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from harnessd.note.titles import name_key
from harnessd.plan.schema import PROTOCOL
from harnessd.tree.kept import kept_files
from harnessd.tree.theme import Theme, Tree
from harnessd.views.root import Root
from harnessd.views.standing import Ask, Standing, assess

Report = dict[str, Any]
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
    return status_report(root, len(tree.themes), notes, list(tree_warnings(root, tree)), None)


def status_report(
    root: Root, themes: int, notes: list[Report], warnings: list[Report], daemon: Report | None
) -> Report:
    usages = (root.state.usage.get(root.clock.today()) or {}).values()
    limits = root.settings.limits
    return {
        "protocol": PROTOCOL,
        "root": str(root.path),
        "themes": themes,
        "daemon": daemon,
        "notes": notes,
        "warnings": warnings,
        "today": {
            "calls": sum(usage.calls for usage in usages),
            "calls_limit": limits.calls_per_day,
            "usd": round(sum(usage.usd for usage in usages), 6),
            "usd_limit": limits.usd_per_day,
        },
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


def tree_warnings(root: Root, tree: Tree) -> Iterator[Report]:
    twins = defaultdict(list)
    for theme in tree.themes.values():
        if tree.shared_names and name_key(theme.name) in tree.shared_names:
            twins[name_key(theme.name)].append(theme)
        for name in theme.lookalikes:
            path = f"{theme.folder_path}/{name}"
            yield warning("possible-conflict", path, f"{path} may be a sync conflict copy. Compare it with the note.")
    for first, *others in twins.values():
        paths = " and ".join(theme.folder_path for theme in (first, *others))
        yield warning("duplicate-name", first.path, f"{paths} share a name, so neither takes transfers. Rename one.")
    for path in tree.trash_conflicts:
        yield warning("trash-conflict", path, f"{path} is a conflict copy of the trash, and may hold text it lacks.")
    for path in tree.unreadable:
        yield warning("unreadable-folder", path, f"{path} cannot be read, so any theme in it is not seen.")
    for file in kept_files([root.places.recovery, *root.trash_folders(tree)]):
        yield warning(
            "kept-version",
            str(file),
            f"A write was interrupted or overlapped. Compare {file} with its note, then delete it.",
        )
