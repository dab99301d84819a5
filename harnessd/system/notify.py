"""Desktop notifications, best effort. The text travels as arguments or variables, never as script."""

import html
import os
import sys
from collections.abc import Sequence

from harnessd.system.process import run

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
    if hook:
        command = [*hook, title, message]
    elif sys.platform == "win32":
        command = ["powershell", "-NoProfile", "-NonInteractive", "-Command", _TOAST]
    elif sys.platform == "darwin":
        command = ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", title, message]
    else:
        # Notification servers read the body as markup.
        command = ["notify-send", "--app-name=harnessd", "--", title, html.escape(message, quote=False)]
    try:
        env = {**os.environ, "HARNESSD_TITLE": title, "HARNESSD_MESSAGE": message}
        return run(command, timeout_seconds=15, env=env).succeeded
    except (OSError, ValueError):
        return False
