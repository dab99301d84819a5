"""Handing a file or an address to the program that the person has for it."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# An opener that fails does so at once. One that works may last as long as the program that it starts.
_FAILURE_SECONDS = 1.5
_BROWSE = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"


def open_file(file: Path, variables: Mapping[str, str]) -> bool:
    """Returns whether a program was found for it."""
    if sys.platform == "win32":
        with suppress(OSError):
            os.startfile(file)
            return True
        return False
    return _start(["open" if sys.platform == "darwin" else "xdg-open", str(file)], variables)


def open_address(url: str, variables: Mapping[str, str]) -> bool:
    """In a process of its own, where a text-mode browser cannot take over the terminal."""
    has_screen = sys.platform != "linux" or any(map(variables.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return has_screen and _start([sys.executable, "-I", "-c", _BROWSE, url], variables)


def _start(command: Sequence[str], variables: Mapping[str, str]) -> bool:
    none = subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, stdin=none, stdout=none, stderr=none, env=variables, start_new_session=True)
        return process.wait(_FAILURE_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True
    except OSError:
        return False
