"""The person's desktop: opening a file or an address, and notifications."""

import html
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harnessd.system.process import find_program, run
from harnessd.system.terminal import printable

# An opener that fails does so at once. One that works may last as long as the program that it starts.
_FAILURE_SECONDS = 1.5
_BROWSE = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
_TOAST = (
    "$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime];"
    "$x = $m::GetTemplateContent('ToastText02'); $t = $x.GetElementsByTagName('text');"
    "$t.Item(0).InnerText = $env:HARNESSD_TITLE; $t.Item(1).InnerText = $env:HARNESSD_MESSAGE;"
    "$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\\WindowsPowerShell\\v1.0\\powershell.exe')"
    ".Show([Windows.UI.Notifications.ToastNotification]::new($x))"
)
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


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


def notify(title: str, message: str, hook: Sequence[str] = ()) -> bool:
    """Show a notification, or hand it to the user's hook. Returns whether that seemed to work."""
    title, message = printable(title), printable(message)
    try:
        command = _hooked(hook, title, message) if hook else desktop_command(sys.platform, title, message)
        env = {**os.environ, "HARNESSD_TITLE": title, "HARNESSD_MESSAGE": message}
        return run(command, timeout_seconds=15, env=env).succeeded
    except (OSError, ValueError):
        return False


def desktop_command(platform: str, title: str, message: str) -> list[str]:
    """The text travels as arguments or variables, never as script."""
    if platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _TOAST]
    if platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", title, message]
    # notify-send reads backslash escapes in the body, and the server reads markup.
    body = html.escape(message, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=harnessd", "--", title, body]


def _hooked(hook: Sequence[str], *texts: str) -> list[str]:
    if find_program(hook[0]).lower().endswith((".cmd", ".bat")):
        # cmd.exe parses a batch file's arguments anew, and a theme's name may hold any of these.
        return [*hook, *(re.sub(r'[&|<>^%!"\n]', "_", text) for text in texts)]
    return [*hook, *texts]
