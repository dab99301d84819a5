"""`logs`: the end of the daemon's log."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from harnessd.cli.output import tell
from harnessd.cli.session import Session, with_session
from harnessd.system.terminal import wants_colour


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
