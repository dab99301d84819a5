"""Checking the set-up: `doctor`, `config show` and `usage`."""

import json
from collections.abc import Iterator
from typing import Any

import click

from harnessd.cli.output import Tone, emit, say, table
from harnessd.cli.session import Session, with_session
from harnessd.errors import ConfigError, Exit
from harnessd.operations.doctor.diagnosis import Diagnosis, failed

_MARKS: dict[str, tuple[str, Tone]] = {"ok": ("ok  ", "plain"), "warning": ("warn", "warn"), "failed": ("FAIL", "bad")}


@click.command("doctor")
@click.option("--probe", is_flag=True, help="Also make one real call to the engine, with a made-up draft.")
@with_session
def doctor_command(session: Session, probe: bool) -> int:
    """Check the set-up, and say how to mend what is wrong."""
    found = []
    for each in _examine(session, probe):
        found.append(each)
        if not session.as_json:
            mark, tone = _MARKS[each.verdict]
            say(f"{mark}  {each.check}: {each.detail}", tone)
            if each.remedy:
                say(f"      {each.remedy}")
    failures = {each.check for each in found if each.verdict == "failed"}
    if session.as_json:
        emit({"ok": not failures, "checks": [each._asdict() for each in found]})
    return Exit.CONFIG if "config" in failures else Exit.FAILED if failures else Exit.OK


def _examine(session: Session, probe: bool) -> Iterator[Diagnosis]:
    from harnessd.autostart.doctor import examine_service
    from harnessd.autostart.service import Service
    from harnessd.operations.doctor.engines import examine_engines
    from harnessd.operations.doctor.root import examine_root

    try:
        config = session.config
        service = Service(config.root)
    except ConfigError as error:
        yield failed("config", error, "Correct that, then run `harnessd doctor` again.")
        return
    source = f"{config.file} is valid." if config.file.exists() else f"There is no {config.file}: the defaults apply."
    yield Diagnosis("config", "ok", source)
    workspace = session.workspace
    tree = yield from examine_root(workspace)
    yield from examine_engines(workspace, tree, service.environment(), probe=probe)
    yield from examine_service(service, config)


@click.group("config")
def config_command() -> None:
    """Look at the configuration."""


@config_command.command("show")
@with_session
def show_command(session: Session) -> None:
    """Show each setting in force, and where it came from."""
    from harnessd.reports.settings import settings_in_force

    config = session.config
    rows = list(settings_in_force(config))
    if session.as_json:
        settings = {key: {"value": value, "origin": origin} for key, value, origin in rows}
        emit({"file": str(config.file), "settings": settings})
        return
    say(f"File: {config.file}{'' if config.file.exists() else ' (absent)'}")
    shown = [("Setting", "From", "Value")]
    for key, value, origin in rows:
        text = "not set" if value is None else json.dumps(value, ensure_ascii=False)
        shown.append((key, origin.replace(str(config.file), "file"), text))
    table(shown)


@click.command("usage")
@click.option("--days", type=click.IntRange(1, 400), default=30, show_default=True, help="How far back to count.")
@with_session
def usage_command(session: Session, days: int) -> None:
    """Show calls, tokens and cost for each engine."""
    from harnessd.reports.usage import usage_report

    report = usage_report(session.workspace, days)
    if session.as_json:
        emit(report)
        return
    today = report["today"]
    say(f"Today: {today['calls']} of {today['calls_limit']} calls, ${today['usd']:.2f} of ${today['usd_limit']:.2f}.")
    if not report["engines"]:
        say(f"No engine call since {report['since']}. The builtin engine is free, and is not counted.")
        return
    say(f"Since {report['since']}:")
    header = ("Engine", "Calls", "Input", "Cached", "Output", "Cache hits", "Cost", "Per million input")
    table([header, *map(_usage_row, report["engines"])])
    if any(engine["price_includes_output"] for engine in report["engines"]):
        say("* Output included: the engine reports one cost. Set its usd_per_million_input to tell them apart.", "dim")


def _usage_row(engine: dict[str, Any]) -> tuple[object, ...]:
    rate, price = engine["cache_hit_rate"], engine["usd_per_million_input"]
    return (
        *(engine[key] for key in ("name", "calls", "input_tokens", "cached_tokens", "output_tokens")),
        "-" if rate is None else f"{rate:.0%}",
        f"${engine['usd']:.4f}" if engine["usd"] else "-",
        "-" if price is None else f"${price:.2f}{'*' if engine['price_includes_output'] else ''}",
    )
