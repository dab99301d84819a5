"""`config show` and `usage`."""

import json
import re
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from harnessd.cli.output import emit, say, table
from harnessd.cli.session import Session, with_session
from harnessd.config.load import Config
from harnessd.config.schema import keys_of_kind


@click.group("config")
def config_command() -> None:
    """Look at the configuration."""


@config_command.command("show")
@with_session
def show_command(session: Session) -> None:
    """Show each setting in force, and where it came from."""
    config = session.config
    rows = list(_settings(config))
    if session.as_json:
        settings = {key: {"value": value, "origin": origin} for key, value, origin in rows}
        emit({"protocol": 1, "file": str(config.file), "settings": settings})
        return
    say(f"File: {config.file}{'' if config.file.exists() else ' (absent)'}")
    shown = [
        (key, "not set" if value is None else json.dumps(value, ensure_ascii=False), origin)
        for key, value, origin in rows
    ]
    table(
        [
            ("Setting", "From", "Value"),
            *((key, origin.replace(str(config.file), "file"), value) for key, value, origin in shown),
        ]
    )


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


def _settings(config: Config) -> Iterator[tuple[str, object, str]]:
    def origin(table: dict[str, Any], key: str) -> str:
        return str(config.file) if key in table else "default"

    yield "root", config.found_root and str(config.found_root), config.root_origin
    values, document = msgspec.to_builtins(config.settings), config.document
    engines = values.pop("engines")
    for key, value in values.items():
        if isinstance(value, dict):
            for inner in value:
                yield f"{key}.{inner}", _without_keys(inner, value[inner]), origin(document.get(key, {}), inner)
        elif key != "root":
            yield key, value, origin(document, key)
    for name, engine in engines.items():
        written = document.get("engines", {}).get(name, {})
        for key in keys_of_kind(engine["kind"]):
            yield f"engines.{name}.{key}", _without_keys(key, engine[key]), origin(written, key)


def _without_keys(key: str, value: Any) -> object:
    """This report gets pasted into bug reports."""
    from harnessd.note.secrets import mask

    if key == "env":
        return dict.fromkeys(value, "…")
    if key == "base_url" and value:
        return re.sub(r"(?<=://)[^/]*(?=@)|(?<=\?).+", "…", value)
    if isinstance(value, tuple):
        return [_without_keys(key, word) for word in value]
    return mask(value) if isinstance(value, str) else value
