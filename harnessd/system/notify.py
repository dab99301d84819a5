"""Desktop notifications, best effort. The text travels as arguments or variables, never as script."""

import html
import os
import re
import sys
from collections.abc import Sequence

from harnessd.system.process import find_program, run
from harnessd.system.terminal import printable

_TOAST = (
    "$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime];"
    "$x = $m::GetTemplateContent('ToastText02'); $t = $x.GetElementsByTagName('text');"
    "$t.Item(0).InnerText = $env:HARNESSD_TITLE; $t.Item(1).InnerText = $env:HARNESSD_MESSAGE;"
    "$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\\WindowsPowerShell\\v1.0\\powershell.exe')"
    ".Show([Windows.UI.Notifications.ToastNotification]::new($x))"
)
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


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
