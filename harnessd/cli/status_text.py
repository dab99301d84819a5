"""The status report, fetched and put in words. Kept light: it is the command that runs most."""

from collections.abc import Iterator
from typing import Any

from harnessd.cli.output import Tone, emit, say
from harnessd.config.load import Config, Flags, load_config
from harnessd.control.client import NoAnswerError, NoDaemonError, call
from harnessd.errors import Exit

ANSWER_SECONDS = 5.0
_TONES: dict[str, Tone] = {"held": "warn", "failed": "bad", "waiting": "info"}


def show_status(flags: Flags, *, as_json: bool) -> int:
    report = fetch_status(load_config(flags))
    if as_json:
        emit(report)
    else:
        for text, tone in status_lines(report, passes=1):
            say(text, tone)
    return Exit.OK if report["daemon"] else Exit.NO_DAEMON


def fetch_status(config: Config) -> dict[str, Any]:
    try:
        report: dict[str, Any] = call(config.places.endpoint_file, "status", timeout=ANSWER_SECONDS)
    except NoDaemonError as error:
        from harnessd.views.root import Root
        from harnessd.views.status import survey_status, warning

        report = survey_status(Root(config))
        if isinstance(error, NoAnswerError):
            report["warnings"].insert(0, warning("no-answer", None, str(error)))
    return report


def status_lines(report: dict[str, Any], *, passes: int) -> Iterator[tuple[str, Tone]]:
    daemon, count = report["daemon"], report["themes"]
    where = f"{report['root']}, {count} theme{'' if count == 1 else 's'}"
    if any(warning["code"] == "no-answer" for warning in report["warnings"]):
        yield f"No answer from the daemon for {where}.", "bold"
    elif daemon is None:
        yield f"No daemon is running for {where}. Start one with `harnessd service install` or `harnessd run`.", "bold"
    else:
        until = f" until {_short(daemon['paused_until'])}" if daemon["paused_until"] else ""
        behind = f" for {daemon['writer']}" if daemon["state"] == "standby" else ""
        yield f"{daemon['state'].capitalize()}{until}{behind}: {where} (pid {daemon['pid']}).", "bold"
    for note in report["notes"]:
        why = f" ({note['reason']})" if note["reason"] else ""
        since = f" since {_short(note['since'])}" if note["since"] and note["state"] in _TONES else ""
        yield (
            f"{note['name']}: {note['state']}{why}{since}, {note['incoming']} in Incoming",
            _TONES.get(note["state"], "plain"),
        )
        if note["detail"]:
            yield f"    {note['detail']}", "plain"
    if count and not report["notes"]:
        yield "Every note is clean.", "good"
    for warning in report["warnings"]:
        yield f"Warning: {warning['path'] + ': ' if warning['path'] else ''}{warning['detail']}", "warn"
    for done in daemon["passes"][-passes:] if daemon else ():
        yield f"Filed {_short(done['at'])}, {done['name']}: {done['summary']}.", "dim"
    if (today := report["today"])["calls"] or passes > 1:
        spent = f"${today['usd']:.2f} of ${today['usd_limit']:.2f}"
        yield f"Today: {today['calls']} of {today['calls_limit']} engine calls, {spent}.", "dim"


def _short(moment: str) -> str:
    return moment[:16].replace("T", " ")
