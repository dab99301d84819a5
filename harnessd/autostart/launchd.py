"""macOS: a launch agent."""

import os
import plistlib
import re
import sys
import time
from pathlib import Path

from harnessd.autostart.launch import Launch
from harnessd.autostart.manager import Manager

_STOP_SECONDS = 30
_BOOTSTRAP_SECONDS = 15
_PAUSE_SECONDS = 0.25


class Launchd(Manager):
    platform = "launchd"
    program = "launchctl"
    advice = "Log in at this Mac's screen, and allow harnessd's Python in System Settings, General, Login Items."

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"

    @property
    def _domain(self) -> str:
        if sys.platform == "win32":
            raise NotImplementedError
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self.name}"

    @staticmethod
    def render(launch: Launch) -> str:
        agent = {
            "Label": launch.name,
            # Python itself, with no wrapper: macOS grants access to folders to the program that it launches.
            "ProgramArguments": [launch.python, *launch.arguments("launchd")],
            "EnvironmentVariables": launch.environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 30,
            "ExitTimeOut": _STOP_SECONDS,
            "ProcessType": "Standard",
            # Without it, reading a trash that iCloud has evicted fails.
            "MaterializeDatalessFiles": True,
        }
        return plistlib.dumps(agent, sort_keys=False).decode()

    def require(self) -> None:
        self._do("print-disabled", self._domain)

    def register(self) -> None:
        self._do("enable", self._target)

    def start(self) -> None:
        deadline = time.monotonic() + _BOOTSTRAP_SECONDS
        # For some seconds after a bootout, launchd refuses the same label.
        while not self._is_loaded() and not (loading := self._try("bootstrap", self._domain, str(self.file))).succeeded:
            if time.monotonic() > deadline:
                raise self._refusal(loading)
            time.sleep(_PAUSE_SECONDS)
        self._do("kickstart", self._target)

    def stop(self) -> None:
        if not self._is_loaded():
            return
        unloading, deadline = self._try("bootout", self._target), time.monotonic() + _STOP_SECONDS + 5
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise self._refusal(unloading)
            time.sleep(_PAUSE_SECONDS)

    def unregister(self) -> None:
        self.file.unlink(missing_ok=True)

    def starts_at_login(self) -> bool:
        overrides = self._try("print-disabled", self._domain).stdout.decode("utf-8", "replace")
        return not re.search(rf'"{re.escape(self.name)}" => (?:true|disabled)', overrides)

    def _is_loaded(self) -> bool:
        return self._try("print", self._target).succeeded
