"""The daemon's side of being a service: its variables, and saying why it did not start when nobody is looking."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harnessd.autostart.launch import read_record
from harnessd.config.places import Places, private_folder
from harnessd.daemon import log
from harnessd.errors import ConfigError, HarnessError, cause_of


def failure_file(places: Places) -> Path:
    return places.state / "service-failure.txt"


def last_failure(places: Places) -> str | None:
    try:
        return failure_file(places).read_text("utf-8", "replace") or None
    except OSError:
        return None


@contextmanager
def supervised(places: Places, platform: str) -> Iterator[None]:
    if record := read_record(places):
        os.environ.update(record.kept)
    earlier = last_failure(places)
    with suppress(OSError):
        failure_file(places).unlink()
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, HarnessError) else f"It ended on an error: {cause_of(error)}."
        with suppress(OSError):
            private_folder(places.state)
            failure_file(places).write_text(cause, "utf-8", "replace")
        if cause != earlier:
            log.open_log(places.log_file, to_screen=False)
            log.warning("not running", detail=cause)
        # Only systemd can be told which exit codes not to restart on. The others leave a success alone.
        if platform == "systemd" or not isinstance(error, ConfigError):
            raise
