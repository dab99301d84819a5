"""Stand-ins for launchctl and schtasks, after their manuals. Each starts the real daemon from the real definition."""

import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from harnessd.system.process import Finished

_TASK = {"": "http://schemas.microsoft.com/windows/2004/02/mit/task"}


def task_field(xml, name):
    return ElementTree.fromstring(xml).findtext(f".//{name}", namespaces=_TASK)


def task_arguments(xml):
    """What the program gets, were every plausible variable set."""
    line = re.sub(r'%[^%"\\/]+%|\$\(Arg\d+\)', "EXPANDED", task_field(xml, "Arguments"))
    words = []
    for word in re.findall(r'(?:"(?:\\\\|\\"|[^"])*"|\\\\|\\"|[^\s"])+', line):
        # As the C runtime does: backslashes count only before a quote.
        words.append(re.sub(r'(\\*)"', lambda found: "\\" * (len(found[1]) // 2) + '"' * (len(found[1]) % 2), word))
    return words


class _Manager:
    def __init__(self):
        self.daemons = {}
        # Its tool reports success, and nothing runs.
        self.starts_nothing = False

    def __call__(self, command, **_):
        assert command[0] == self.program
        code, output = self.answer(*command[1:]) or (0, b"")
        return Finished("exited", code, output, b"refused" if code else b"")

    def is_running(self, name):
        return name in self.daemons and self.daemons[name].poll() is None

    def launch(self, name, command, variables):
        if not (self.is_running(name) or self.starts_nothing):
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            self.daemons[name] = subprocess.Popen(command, env=variables, cwd=Path.home(), **quiet)

    def close(self):
        for daemon in self.daemons.values():
            daemon.kill()
            daemon.wait()


class Launchctl(_Manager):
    program = "launchctl"

    def __init__(self):
        super().__init__()
        self._loaded = {}
        self._is_unloading = False

    def answer(self, verb, target, file=None):
        assert target.startswith(f"gui/{os.getuid()}")
        label = target.rpartition("/")[2]
        if verb == "bootstrap":
            agent = plistlib.loads(Path(file).read_bytes())
            if self._is_unloading or agent["Label"] in self._loaded:
                self._is_unloading = False
                return 5, b""
            label = agent["Label"]
            self._loaded[label] = agent
        elif verb in ("enable", "print-disabled"):
            return None
        if label not in self._loaded:
            return 113, b""
        if verb in ("bootstrap", "kickstart"):
            agent = self._loaded[label]
            variables = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin", **agent["EnvironmentVariables"]}
            self.launch(label, agent["ProgramArguments"], variables)
        elif verb == "bootout":
            del self._loaded[label]
            self._is_unloading = True
            if self.is_running(label):
                self.daemons[label].terminate()
                self.daemons[label].wait()
        return None


class Schtasks(_Manager):
    program = "schtasks"

    def __init__(self):
        super().__init__()
        self.tasks = {}
        self._disabled = set()
        self._account = dict(os.environ)

    def answer(self, verb, option, name, *rest):
        assert option == "/tn"
        if verb == "/create":
            self.tasks[name] = Path(rest[1]).read_bytes()
            assert self.tasks[name].startswith(b"\xff\xfe")
            self._disabled.discard(name)
        elif name not in self.tasks or (verb == "/run" and name in self._disabled):
            return 1, b""
        elif verb == "/query":
            return 0, b"<Enabled>false</Enabled>" if name in self._disabled else b"<Task/>"
        elif verb == "/change":
            (self._disabled.add if rest == ("/disable",) else self._disabled.discard)(name)
        elif verb == "/run":
            self.launch(name, self._command(self.tasks[name]), self._account)
        elif verb == "/delete":
            del self.tasks[name]
        elif verb == "/end" and name in self.daemons:
            # It would be killed here. By now it must be leaving of its own accord.
            assert self.daemons[name].wait(30) == 0
        return None

    def _command(self, xml):
        if sys.platform == "win32":
            import winreg

            return winreg.ExpandEnvironmentStrings(f"{task_field(xml, 'Command')} {task_field(xml, 'Arguments')}")
        return [task_field(xml, "Command").strip('"'), *task_arguments(xml)]


def use_fake(platform, monkeypatch):
    fake = {"launchd": Launchctl, "windows": Schtasks}[platform]()
    monkeypatch.setattr("harnessd.autostart.service.native_platform", lambda: platform)
    monkeypatch.setattr("harnessd.autostart.manager.run", fake)
    return fake
