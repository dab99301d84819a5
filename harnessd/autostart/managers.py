"""The three managers, and a definition of each to fill in by hand."""

from harnessd.autostart.launch import Launch, Platform
from harnessd.autostart.launchd import Launchd
from harnessd.autostart.manager import Manager
from harnessd.autostart.systemd import Systemd
from harnessd.autostart.windows import TaskScheduler

MANAGERS: dict[Platform, type[Manager]] = {kind.platform: kind for kind in (Systemd, Launchd, TaskScheduler)}


def sample_definitions() -> dict[str, str]:
    """The files of `service/`, by name."""
    linux, mac, windows = "/home/you", "/Users/you", r"C:\Users\you"
    tool = ".local/share/uv/tools/harnessd-notes/bin/python"
    windows_python = rf"{windows}\AppData\Roaming\uv\tools\harnessd-notes\Scripts\python.exe"
    linux_path = {"PATH": f"{linux}/.local/bin:/usr/local/bin:/usr/bin:/bin"}
    mac_path = {"PATH": f"{mac}/.local/bin:/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin"}
    return {
        "harnessd.service": Systemd.render(_sample(f"{linux}/{tool}", f"{linux}/harness", linux_path)),
        "harnessd.plist": Launchd.render(_sample(f"{mac}/{tool}", f"{mac}/harness", mac_path)),
        "harnessd-task.xml": TaskScheduler.render(_sample(windows_python, rf"{windows}\harness", {})),
    }


def _sample(python: str, root: str, environment: dict[str, str]) -> Launch:
    return Launch("harnessd", python, root, None, environment, r"COMPUTER\you")
