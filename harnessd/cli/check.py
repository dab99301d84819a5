"""`check` and `countercheck`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harnessd.cli.output import emit, say
from harnessd.cli.session import Session, typed_path, with_session
from harnessd.config.paths import real_path
from harnessd.errors import Exit, counted

if TYPE_CHECKING:
    from harnessd.reports.countercheck import Absence, Countercheck

_SKIPPED_SHOWN = 5


@click.command("check")
@with_session
def check_command(session: Session) -> int:
    """Find what is misnamed, misplaced or missing in your notes.

    It compares them with the layout that harnessd expects, and with AGENTS.md. It changes nothing.
    """
    from harnessd.reports.check import check

    findings = check(session.workspace, session.tree)
    errors = sum(finding.severity == "error" for finding in findings)
    if session.as_json:
        emit({"errors": errors, "findings": [finding._asdict() for finding in findings]})
    else:
        for code, severity, path, line, problem, remedy in findings:
            say(f"{path}:{line}: {severity} [{code}] {problem}", "bad" if severity == "error" else "warn")
            say(f"    {remedy}")
        found = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
        themes = counted(len(session.tree.without_sources), "theme")
        say(f"{themes} checked: {found if findings else 'all is in order'}.")
    return Exit.FAILED if errors else Exit.OK


@click.command("countercheck")
@click.argument("path", type=click.Path())
@click.option("--judge", is_flag=True, help="Ask the engine which absent lines survive in other words.")
@with_session
def countercheck_command(session: Session, path: str, judge: bool) -> int:
    """Before you delete a backup, check that your notes have it all."""
    from harnessd.reports.countercheck import countercheck

    root = session.workspace
    backup = typed_path(path)
    backup = real_path(backup if backup.exists() or not (root.path / backup).exists() else root.path / backup)
    found = countercheck(root, session.tree, [backup])
    survivors: dict[Absence, tuple[str, int]] = {}
    remarks: list[str] = []
    if judge:
        from harnessd.operations.judge import Judge

        (verdicts := Judge(session.workspace, session.tree, backup)).judge(found.absent)
        survivors, remarks = verdicts.survivors, verdicts.remarks
    report = countercheck_report(found, backup if backup.is_dir() else backup.parent, survivors) | {"remarks": remarks}
    if session.as_json:
        emit(report)
    else:
        show_countercheck(report)
    return Exit.FAILED if found.absent else Exit.OK


def countercheck_report(
    found: "Countercheck", base: Path, survivors: dict["Absence", tuple[str, int]]
) -> dict[str, Any]:
    names = {file: file.relative_to(base).as_posix() for file in {absence.file for absence in found.absent}}
    absent = [
        {"path": names[absence.file], "line": absence.line, "text": absence.text}
        | {"survives_in": (place := survivors.get(absence)) and {"path": place[0], "line": place[1]}}
        for absence in found.absent
    ]
    skipped = [path.relative_to(base).as_posix() for path in found.skipped]
    return {"files": found.files, "lines": found.lines, "absent": absent, "skipped": skipped}


def show_countercheck(report: dict[str, Any]) -> None:
    for path, absences in groupby(report["absent"], lambda absence: absence["path"]):
        say(path, "bold")
        for absence in absences:
            say(f"    {absence['line']}: {absence['text']}" if absence["line"] else f"    {absence['text']}")
            if place := absence["survives_in"]:
                say(f"        The engine finds it, reworded, at {place['path']}:{place['line']}.", "info")
    for remark in report.get("remarks", ()):
        say(remark, "warn")
    if skipped := report["skipped"]:
        more = ", …" if len(skipped) > _SKIPPED_SHOWN else ""
        say(f"Not checked (links, and the folders of tools): {', '.join(skipped[:_SKIPPED_SHOWN])}{more}", "info")
    checked = f"{counted(report['lines'], 'line')} in {counted(report['files'], 'file')} checked"
    if not report["absent"]:
        say(f"{checked}: nothing is absent from your notes.", "good")
        return
    lines = sum(bool(absence["line"]) for absence in report["absent"])
    reworded = sum(bool(absence["survives_in"]) for absence in report["absent"])
    absent = f"{counted(lines, 'line')}{f' ({reworded} reworded)' if reworded else ''}"
    say(f"{checked}. Absent: {absent}, {counted(len(report['absent']) - lines, 'file')}. Keep the backup.", "bad")
