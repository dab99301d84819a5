"""The daemon's log: readable on stderr, and JSON lines in a rotated file. No field may hold a note's text."""

import json
import logging
import os
import sys
import traceback
from contextlib import suppress
from functools import cache
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import ModuleType
from typing import Any

from harnessd.config.places import private_folder
from harnessd.errors import cause_of
from harnessd.system.terminal import is_terminal, printable, wants_colour

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
OLDER_FILES = 2
_LOGGER = logging.getLogger("harnessd")
_LOGGER.addHandler(logging.NullHandler())
_LOGGER.setLevel(logging.INFO)


def open_log(file: Path, *, to_screen: bool = True) -> None:
    # A full disk must not print tracebacks.
    logging.raiseExceptions = False
    for handler in _LOGGER.handlers[1:]:
        _LOGGER.removeHandler(handler)
        handler.close()
    if to_screen and sys.stderr is not None:
        screen = logging.StreamHandler()
        screen.setFormatter(_Readable())
        _LOGGER.addHandler(screen)
    with suppress(OSError):
        private_folder(file.parent)
        lines = RotatingFileHandler(file, maxBytes=MAX_FILE_BYTES, backupCount=OLDER_FILES, encoding="utf-8")
        lines.setFormatter(_JsonLines())
        _LOGGER.addHandler(lines)


def info(event: str, **fields: object) -> None:
    _logger().info(event, **fields)


def warning(event: str, **fields: object) -> None:
    _logger().warning(event, **fields)


def defect(error: BaseException, **fields: object) -> str:
    """Logs where an unforeseen error arose, and returns that in a sentence."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    _logger().error("internal error", cause=cause_of(error), at=place, **fields)
    return f"harnessd met an internal error ({cause_of(error)} at {place}). No text is lost. Please report it."


def readable(record: dict[str, Any], *, colours: bool) -> str:
    fields = {key: printable(str(value)) for key, value in record.items() if key != "format" and value is not None}
    line: str = _renderer(colours)(None, "", fields)
    return line


class _Readable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        assert isinstance(record.msg, dict)
        # The journal stamps each line itself. A desktop's terminal may have inherited its variable.
        is_journal = "JOURNAL_STREAM" in os.environ and not is_terminal(sys.stderr)
        fields = record.msg | ({"timestamp": None} if is_journal else {})
        return readable(fields, colours=wants_colour(sys.stderr))


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        assert isinstance(record.msg, dict)
        return json.dumps({"format": FORMAT, **record.msg}, default=str)


@cache
def _renderer(colours: bool) -> Any:
    return _structlog().dev.ConsoleRenderer(
        colors=colours and sys.platform != "win32", pad_event_to=14, sort_keys=False, repr_native_str=False
    )


@cache
def _logger() -> Any:
    structlog = _structlog()
    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="%Y-%m-%dT%H:%M:%S%z", utc=False),
        lambda _logger, _level, record: ((record,), {}),
    ]
    return structlog.wrap_logger(_LOGGER, processors=processors)


@cache
def _structlog() -> ModuleType:
    # structlog loads rich and Pygments if it finds them, to draw tracebacks that this log never holds.
    hides_rich = "rich" not in sys.modules
    if hides_rich:
        sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        import structlog
    finally:
        if hides_rich:
            sys.modules.pop("rich", None)
    return structlog
