"""The status report, fetched and put in words. Kept light: it is the command that runs most."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harnessd import __version__
from harnessd.cli.output import STATE_TONES, Tone, emit, say
from harnessd.config.file import Flags, named_root, read_document
from harnessd.config.places import Places
from harnessd.control.client import NoAnswerError, NoDaemonError, call
from harnessd.errors import ConfigError, Exit, counted
from harnessd.reports.plain_words import cause_in_words

if TYPE_CHECKING:
    from harnessd.config.load import Config

ANSWER_SECONDS = 5.0
_QUICK_SECONDS = 0.5
_DOING = {"standby": "Standing by, as the machine {} does the filing", "root-missing": "Waiting for the notes folder"}


def show_status(flags: Flags, *, as_json: bool) -> int:
    report = _quick_status(flags) or _checked_status(flags)
    if as_json:
        emit(report)
    else:
        for text, tone in status_lines(report, passes=1):
            say(text, tone)
    return Exit.OK if report["daemon"] else Exit.NO_DAEMON


def _quick_status(flags: Flags) -> dict[str, Any] | None:
    """Validating the settings is half the cost of this command, so it is skipped for those last found valid."""
    file, document = read_document(flags)
    in_file = document.get("root")
    if named := named_root(flags, in_file if isinstance(in_file, str) else None, file):
        places = Places(named[0])
        with suppress(OSError, NoDaemonError):
            if _valid_digest_file(places).read_bytes() == _digest(document):
                report: dict[str, Any] = call(places.endpoint_file, "status", timeout=_QUICK_SECONDS)
                return report
    return None


def _checked_status(flags: Flags) -> dict[str, Any]:
    from harnessd.config.load import config_of_root_alone, load_config

    try:
        config = load_config(flags)
    except ConfigError as error:
        with suppress(NoDaemonError):
            if (bare := config_of_root_alone(flags)) and call(
                bare.places.endpoint_file, "status", timeout=ANSWER_SECONDS
            ):
                raise ConfigError(str(error), "The daemon is still running, with the settings that it had.") from None
        raise
    report = fetch_status(config)
    if report["daemon"]:
        with suppress(OSError):
            _valid_digest_file(config.places).write_bytes(_digest(config.document))
    return report


def _digest(document: dict[str, Any]) -> bytes:
    return sha256(ascii((__version__, document)).encode()).digest()


def _valid_digest_file(places: Places) -> Path:
    return places.state / "valid-settings"


def fetch_status(config: "Config") -> dict[str, Any]:
    try:
        report: dict[str, Any] = call(config.places.endpoint_file, "status", timeout=ANSWER_SECONDS)
    except NoDaemonError as error:
        from harnessd.reports.status import survey_status
        from harnessd.workspace import Workspace

        report = survey_status(Workspace(config), no_answer=error if isinstance(error, NoAnswerError) else None)
    return report


def status_lines(report: dict[str, Any], *, passes: int) -> Iterator[tuple[str, Tone]]:
    daemon, count = report["daemon"], report["themes"]
    where = f"{report['root']}, {counted(count, 'theme')}"
    if any(warning["code"] == "no-answer" for warning in report["warnings"]):
        yield f"No answer from the daemon for {where}.", "bold"
    elif daemon is None:
        yield f"No daemon is running for {where}. Start one with `harnessd service install` or `harnessd run`.", "bold"
    else:
        until = f" until {_short(daemon['paused_until'])}" if daemon["paused_until"] else ""
        doing = _DOING.get(daemon["state"], daemon["state"].capitalize()).format(daemon["writer"])
        yield f"{doing}{until}: {where} (pid {daemon['pid']}).", "bold"
    for note in report["notes"]:
        why = cause_in_words(note["state"], note["reason"])
        since = f" since {_short(note['since'])}" if note["since"] and note["state"] in STATE_TONES else ""
        yield (
            f"{note['name']}: {why}{since}, {counted(note['incoming'], 'draft')} in Incoming",
            STATE_TONES.get(note["state"], "plain"),
        )
        if note["detail"]:
            yield f"    {note['detail']}", "plain"
    is_amiss = any(warning["code"] in ("overwritten", "missing-section") for warning in report["warnings"])
    if count and not report["notes"] and not is_amiss:
        yield "Every draft is filed.", "good"
    for warning in report["warnings"]:
        yield f"Warning: {warning['path'] + ': ' if warning['path'] else ''}{warning['detail']}", "warn"
    for done in daemon["passes"][-passes:] if daemon else ():
        yield f"Filed {_short(done['at'])}, {done['name']}: {done['summary']}.", "dim"
    if (today := report["today"])["calls"] or passes > 1:
        spent = f"${today['usd']:.2f} of ${today['usd_limit']:.2f}"
        yield f"Today: {today['calls']} of {today['calls_limit']} engine calls, {spent}.", "dim"


def _short(moment: str) -> str:
    return moment[:16].replace("T", " ")
