"""The daemon's log: readable on stderr, and JSON lines in a rotated file. No field may hold a note's text."""

import json
import logging
import os
import re
import sys
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from time import strftime
from typing import Any

from harnessd.config.places import private_folder
from harnessd.errors import cause_of
from harnessd.system.terminal import is_terminal, printable, wants_colour

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
OLDER_FILES = 2
# The Windows console shows these codes as text.
_COLOURS = {} if sys.platform == "win32" else {"info": 32, "warning": 33, "error": 31}
_NEEDS_QUOTES = r"""[\s="']"""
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
    _log("info", event, fields)


def warning(event: str, **fields: object) -> None:
    _log("warning", event, fields)


def defect(error: BaseException, **fields: object) -> str:
    """Logs where an unforeseen error arose, and returns that in a sentence."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    _log("error", "internal error", {"cause": cause_of(error), "at": place, **fields})
    return f"harnessd met an internal error ({cause_of(error)} at {place}). No text is lost. Please report it."


def readable(record: dict[str, Any], *, colours: bool) -> str:
    fields = {key: printable(str(value)) for key, value in record.items() if key != "format" and value is not None}
    time, level, event = (fields.pop(key, "") for key in ("timestamp", "level", "event"))
    shown_level = f"\x1b[{_COLOURS[level]}m{level:9}\x1b[0m" if colours and level in _COLOURS else f"{level:9}"
    pairs = (f"{key}={repr(value) if re.search(_NEEDS_QUOTES, value) else value}" for key, value in fields.items())
    return f"{time} [{shown_level}] {event:14} {' '.join(pairs)}".strip()


def _log(level: str, event: str, fields: dict[str, object]) -> None:
    record = fields | {"event": event, "level": level, "timestamp": strftime("%Y-%m-%dT%H:%M:%S%z")}
    _LOGGER.log(logging.getLevelNamesMapping()[level.upper()], record)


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
