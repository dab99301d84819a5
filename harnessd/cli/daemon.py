"""Running the daemon, telling it what to do, and reading its log."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from harnessd.cli.output import tell
from harnessd.cli.session import Session, with_session
from harnessd.control.client import pause, resume, stop_daemon, tell_daemon
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import UsageError
from harnessd.system.readiness import SERVICE_MANAGERS
from harnessd.system.terminal import wants_colour

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,6}(?:\.\d+)?) ?(min|[smhd]|$) ?"


@click.command("run")
@click.option(
    "--service",
    type=click.Choice(SERVICE_MANAGERS),
    help="For a service's definition: the manager that starts it.",
)
@click.option("--env", "variables", metavar="NAME=VALUE", multiple=True, help="Set a variable first.")
@with_session
def run_command(session: Session, service: str | None, variables: tuple[str, ...]) -> None:
    """Run the daemon in this terminal, until Ctrl-C."""
    from harnessd.cli.run import run

    for name, equals, text in (variable.partition("=") for variable in variables):
        if not (name and equals):
            raise UsageError("--env takes NAME=VALUE.")
        os.environ[name] = text
    run(session.flags, service)


@click.command("pause")
@click.option("--for", "duration", metavar="TIME", help="Such as 90s, 30m, 1h or 2d. Without it, until `resume`.")
@with_session
def pause_command(session: Session, duration: str | None) -> None:
    """Stop filing for a while, as when you rearrange folders."""
    seconds = _seconds(duration) if duration is not None else None
    how_long = f"for {duration}" if duration else "until `harnessd resume`"
    state = pause(session.config_or_root_alone.places, seconds)
    message = f"Paused {how_long}." if state else f"No daemon is running. One that starts is paused {how_long}."
    session.answer({"state": state}, message)


@click.command("resume")
@with_session
def resume_command(session: Session) -> None:
    """Start filing again after a pause."""
    refuse_inside_engine()
    state = resume(session.config.places)
    session.answer({"state": state}, "Resumed." if state else "No daemon is running. One that starts is not paused.")


@click.command("reload")
@with_session
def reload_command(session: Session) -> None:
    """Have the daemon read its configuration again."""
    state = tell_daemon(session.config.places, "reload")
    session.answer({"state": state}, "Reloaded." if state else "No daemon is running. The configuration is valid.")


@click.command("stop")
@with_session
def stop_command(session: Session) -> None:
    """Stop the daemon, and wait until it has."""
    from harnessd.autostart.service import Service

    config = session.config_or_root_alone
    session.answer({"state": None}, "Stopped." if stop_daemon(config.places) else "No daemon is running.")
    service = Service(config.root)
    if service.manager.platform == "windows" and service.is_installed and service.manager.starts_at_login():
        tell("Its task will start it again within five minutes. To prevent that, run `harnessd service stop`.")


@click.command("claim")
@with_session
def claim_command(session: Session) -> None:
    """Have this machine do the filing, if several share the notes."""
    from harnessd.commit.own_files import claim_root
    from harnessd.tree.writer import read_writer, this_machine

    refuse_inside_engine()
    root = session.tree.root
    before = read_writer(root)
    if before and before.is_this_machine:
        message = "This machine already files these notes."
    else:
        claim_root(root)
        session.nudge()
        message = "This machine now files these notes."
        message += f" The daemon on {before.name} will stand by once this has synced." if before else ""
    session.answer({"writer": this_machine().name, "before": before.name if before else None}, message)


def _seconds(duration: str) -> float:
    text = duration.strip().lower()
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))
    if not re.fullmatch(f"(?:{_SPAN}){{1,4}}", text) or not 0 < seconds < 1e9:
        raise UsageError(f"'{duration}' is not a length of time.", "Write it like 90s, 30m, 1h30m or 2d.")
    return seconds


@click.command("logs")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines, until Ctrl-C.")
@click.option(
    "-n", "--lines", type=click.IntRange(0), default=50, show_default=True, help="How many lines to start with."
)
@with_session
def logs_command(session: Session, follow: bool, lines: int) -> None:
    """Show what the daemon has been doing."""
    file = session.config_or_root_alone.places.log_file
    identity, data = _read_from(file, None, 0)
    known = (_read_from(_older(file), None, 0)[1] + data).splitlines()
    if not known:
        tell(f"Nothing is logged yet in {file}.")
    for line in known[len(known) - min(lines, len(known)) :]:
        _show(line, session.as_json)
    with suppress(KeyboardInterrupt):
        for line in _new_lines(file, identity, len(data)) if follow else ():
            _show(line, session.as_json)


def _new_lines(file: Path, identity: int | None, offset: int) -> Iterator[bytes]:
    while True:
        sys.stdout.flush()
        time.sleep(0.2)
        now, data = _read_from(file, identity, offset)
        if now != identity and identity is not None:
            # What was written just before the rotation.
            rotated, rest = _read_from(_older(file), identity, offset)
            yield from rest.splitlines() if rotated == identity else ()
        identity, offset = now, len(data) + (offset if now == identity else 0)
        yield from data.splitlines()


def _older(file: Path) -> Path:
    return file.with_name(f"{file.name}.1")


def _read_from(file: Path, identity: int | None, offset: int) -> tuple[int | None, bytes]:
    """Whole lines past the offset, or all after a rotation. It is not kept open, which on Windows would stop one."""
    try:
        with file.open("rb") as stream:
            now = os.fstat(stream.fileno()).st_ino
            stream.seek(offset if now == identity else 0)
            data = stream.read()
    except FileNotFoundError:
        return None, b""
    return now, data[: data.rfind(b"\n") + 1]


def _show(line: bytes, as_json: bool) -> None:
    from harnessd.daemon.log import readable

    # A full disk may have cut a line short.
    with suppress(ValueError):
        record = json.loads(line)
        if isinstance(record, dict):
            print(json.dumps(record) if as_json else readable(record, colours=wants_colour(sys.stdout)))
