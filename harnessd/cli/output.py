"""Printing. Results go to stdout, all else to stderr, and no text can carry a control code to the terminal."""

import io
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from harnessd.system.terminal import is_terminal, printable, wants_colour

Tone = Literal["plain", "bold", "dim", "good", "bad", "warn", "info"]
STATE_TONES: dict[str, Tone] = {"held": "warn", "failed": "bad", "waiting": "info"}
_CODES = {"bold": 1, "dim": 2, "bad": 31, "good": 32, "warn": 33, "info": 36}


def prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            # pythonw has none.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe the ANSI code page, which cannot hold a note.
            stream.reconfigure(encoding=None if is_terminal(stream) else "utf-8", errors="replace")
    if sys.platform == "win32" and wants_colour(sys.stdout):
        import ctypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.SetConsoleMode(kernel.GetStdHandle(-11), 7)


def say(text: str = "", tone: Tone = "plain") -> None:
    text = printable(text)
    print(f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if tone != "plain" and wants_colour(sys.stdout) else text)


def tell(text: str) -> None:
    """Progress and warnings."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def complain(text: str) -> None:
    print(printable(f"harnessd: {text}"), file=sys.stderr)


def emit(report: Mapping[str, object]) -> None:
    print(json.dumps({"protocol": 1, **report}, indent=2))


def table(rows: Sequence[Sequence[object]], *, has_header: bool = True) -> None:
    cells = [[" ".join(printable(str(cell)).split("\n")) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        say(line, "bold" if has_header and number == 0 else "plain")


def diff_lines(path: str, old: str, new: str) -> list[str]:
    from difflib import unified_diff

    lines = (text.replace("\r\n", "\n").removesuffix("\n").split("\n") for text in (old, new))
    return list(unified_diff(next(lines), next(lines), f"a/{path}", f"b/{path}", lineterm="", n=2))


def show_diff(lines: Iterable[str]) -> None:
    tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "info"}
    for number, line in enumerate(lines):
        say(line, "bold" if number < 2 else tones.get(line[:1], "plain"))
