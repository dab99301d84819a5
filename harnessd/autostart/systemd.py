"""Linux: a unit of the user's own systemd."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from harnessd.autostart.launch import PLACE_VARIABLES, Launch
from harnessd.autostart.manager import Manager
from harnessd.errors import Exit, HarnessError

_START_SECONDS = 300
# No hardening: engines would inherit it, and most directives break Node or bubblewrap.
_UNIT = """\
[Unit]
Description=harnessd, which files the drafts in your notes
StartLimitIntervalSec=0

[Service]
Type=notify
# The colon keeps every dollar sign as text.
ExecStart=:{command}
{environment}
Restart=on-failure
RestartSec=5
# Trying again would not mend a bad configuration.
RestartPreventExitStatus={bad_config}
WatchdogSec=120
# The usual SIGABRT would leave notes in a core dump.
WatchdogSignal=SIGKILL
TimeoutStartSec={start_seconds}
TimeoutStopSec=30
# The daemon ends its engines itself.
KillMode=mixed
SyslogIdentifier=harnessd

[Install]
WantedBy=default.target
"""


class Systemd(Manager):
    platform = "systemd"
    program = "systemctl"
    advice = (
        "It needs a systemd user session: log in directly, not through su or sudo. "
        "Without systemd, have your desktop or supervisor start `harnessd run`."
    )

    @property
    def file(self) -> Path:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return folder / "systemd" / "user" / self._unit

    @property
    def _unit(self) -> str:
        return f"{self.name}.service"

    @staticmethod
    def render(launch: Launch) -> str:
        # systemd refuses a quote or a backslash in the program's own path, but not in an argument.
        wrapper = ["/bin/sh", "-c", 'exec "$0" "$@"'] if re.search(r"""["'\\]""", launch.python) else []
        command = " ".join(map(_quoted, [*wrapper, launch.python, *launch.arguments("systemd")]))
        lines = [f"Environment={_quoted(f'{key}={text}')}" for key, text in launch.environment.items()]
        if unset := [key for key in PLACE_VARIABLES if key not in launch.environment]:
            lines.append(f"UnsetEnvironment={' '.join(unset)}")
        return _UNIT.format(
            command=command, environment="\n".join(lines), bad_config=int(Exit.CONFIG), start_seconds=_START_SECONDS
        )

    def require(self) -> None:
        self._do("--user", "show", "--property=Version")

    def register(self) -> None:
        # By its path, which links it in if the manager looks for units elsewhere than this shell says.
        self._do("--user", "enable", "--force", str(self.file))
        self._do("--user", "daemon-reload")

    def start(self) -> None:
        if not self._try("--user", "start", self._unit, timeout_seconds=_START_SECONDS + 30).succeeded:
            self.require()
            raise HarnessError("systemd could not start it.", f"See `journalctl --user-unit {self._unit}`.")

    def stop(self) -> None:
        finished = self._try("--user", "stop", self._unit)
        # 5 is a unit that is not loaded.
        if not finished.succeeded and finished.exit_code != 5:
            raise self._refusal(finished)

    def unregister(self) -> None:
        self._try("--user", "disable", self._unit)
        self.file.unlink(missing_ok=True)
        self._do("--user", "daemon-reload")
        self._try("--user", "reset-failed", self._unit)

    def starts_at_login(self) -> bool:
        return self._try("--user", "is-enabled", self._unit).stdout.strip() == b"enabled"

    def base_environment(self) -> dict[str, str]:
        with suppress(HarnessError, ValueError):
            given = json.loads(self._try("--user", "show-environment", "--output=json").stdout)
            return {key: str(text) for key, text in given.items() if key not in PLACE_VARIABLES}
        return super().base_environment()

    def remark(self) -> str:
        if os.path.isfile(f"/var/lib/systemd/linger/{os.environ.get('USER', '')}"):
            return ""
        return "It runs while you are logged in. To have it run from boot: `loginctl enable-linger`."


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.=:-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"'
