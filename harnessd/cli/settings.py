"""`config show` and `usage`."""

import json
from typing import Any

import click

from harnessd.cli.output import emit, say, table
from harnessd.cli.session import Session, with_session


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
