"""Windows: a task in Task Scheduler."""

import codecs
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

from harnessd.autostart.launch import Launch
from harnessd.autostart.manager import Manager
from harnessd.control.client import stop_daemon
from harnessd.errors import HarnessError, UsageError

# Task Scheduler expands %NAME% and $(Arg0), and has no escape for either.
_EXPANDED = re.compile(r'%(?=[^%\\/"]+%)|\$(?=\()')
_OF_WINDOWS = re.compile(r"(?:SYSTEM|USER|HOME|PROGRAM)[\w()]*|(?:LOCAL)?APPDATA", re.IGNORECASE)
_DECLARATION = '<?xml version="1.0"?>'
_TASK = """\
{declaration}
<Task version="1.3" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>harnessd, which files the drafts in your notes</Description>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger>
      <UserId>{user}</UserId>
    </LogonTrigger>
    <TimeTrigger>
      <Repetition>
        <Interval>PT5M</Interval>
      </Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure>
      <Interval>PT1M</Interval>
      <Count>255</Count>
    </RestartOnFailure>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>{command}</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


class TaskScheduler(Manager):
    """RestartOnFailure misses a process that dies after starting, so a trigger also fires every five minutes."""

    platform = "windows"
    program = "schtasks"
    advice = "Check that your account may create tasks in Task Scheduler."

    @property
    def file(self) -> Path:
        return self.places.data / "task.xml"

    @staticmethod
    def render(launch: Launch) -> str:
        if _EXPANDED.search(launch.python):
            raise UsageError(
                f"Task Scheduler would take a part of {launch.python} for a variable.", "Install harnessd elsewhere."
            )
        # pythonw opens no console window. A task has no environment of its own, hence --env.
        program = re.sub(r"(?i)python\.exe$", "pythonw.exe", launch.python)
        variables = (word for key, text in launch.environment.items() for word in ("--env", f"{key}={text}"))
        arguments = " ".join(map(_quoted, [*launch.arguments("windows"), *variables]))
        command = f'"{program}"' if " " in program else program
        return _TASK.format(
            declaration=_DECLARATION, user=escape(launch.user), command=escape(command), arguments=escape(arguments)
        )

    def encode(self, launch: Launch) -> bytes:
        """schtasks reads nothing but UTF-16."""
        text = self.render(launch).replace(_DECLARATION, '<?xml version="1.0" encoding="UTF-16"?>', 1)
        return codecs.BOM_UTF16_LE + text.encode("utf-16-le")

    def require(self) -> None:
        self._try("/query", "/tn", self.name)

    def register(self) -> None:
        self._do("/create", "/tn", self.name, "/xml", str(self.file), "/f")

    def start(self) -> None:
        self._do("/change", "/tn", self.name, "/enable")
        self._do("/run", "/tn", self.name)

    def stop(self) -> None:
        if self._definition() is None:
            return
        # Or the repeating trigger would start it again.
        self._do("/change", "/tn", self.name, "/disable")
        # /end gives no warning, so it is only for a daemon that does not answer.
        with suppress(HarnessError):
            stop_daemon(self.places)
        self._try("/end", "/tn", self.name)

    def unregister(self) -> None:
        if self._definition() is not None:
            self._do("/delete", "/tn", self.name, "/f")
        self.file.unlink(missing_ok=True)

    def starts_at_login(self) -> bool:
        definition = self._definition()
        return definition is not None and b"<Enabled>false" not in definition

    def base_environment(self) -> dict[str, str]:
        """A task gets Windows' own variables and those saved for the account, but none set in this shell alone."""
        saved = _saved_variables()
        return {key: text for key, text in os.environ.items() if key.upper() in saved or _OF_WINDOWS.fullmatch(key)}

    def _definition(self) -> bytes | None:
        """As XML, since every other report of schtasks is translated."""
        finished = self._try("/query", "/tn", self.name, "/xml")
        return finished.stdout.replace(b"\0", b"") if finished.succeeded else None


def _saved_variables() -> set[str]:
    names: set[str] = set()
    if sys.platform == "win32":
        import winreg

        for hive, path in (
            (winreg.HKEY_LOCAL_MACHINE, r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"),
            (winreg.HKEY_CURRENT_USER, "Environment"),
        ):
            with suppress(OSError), winreg.OpenKey(hive, path) as key:
                names.update(winreg.EnumValue(key, index)[0].upper() for index in range(winreg.QueryInfoKey(key)[1]))
    return names


def _quoted(word: str) -> str:
    """For the C runtime's parser, which drops the quotes that here break up what Task Scheduler would expand."""
    if not _EXPANDED.search(word):
        return _in_quotes(word) if re.search(r'[\s"]|^$', word) else word
    return "".join(part if part in "%$" else _in_quotes(part) for part in re.split("([%$])", word) if part)


def _in_quotes(text: str) -> str:
    return '"' + re.sub(r'(\\*)("|$)', lambda found: found[1] * 2 + ('\\"' if found[2] else ""), text) + '"'
