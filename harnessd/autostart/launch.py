"""What a service starts, and with which variables."""

import getpass
import os
import re
import sys
from typing import Literal

from msgspec import Struct

from harnessd.config.load import Config
from harnessd.errors import UsageError

Platform = Literal["systemd", "launchd", "windows"]

# These move harnessd's own files. A service that lacked them would not be found by any command.
PLACE_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
# What no line of a unit and no XML can hold: control codes, and the bytes of a name that is not UTF-8.
_NOT_TEXT = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Launch(Struct, frozen=True):
    name: str
    python: str
    root: str
    # None when there is no file yet: the daemon then reads the usual one, once it appears.
    config: str | None
    # No secret goes here: definitions end up in dotfile repositories and bug reports.
    environment: dict[str, str]
    user: str

    def arguments(self, platform: Platform) -> list[str]:
        config = ["--config", self.config] if self.config else []
        # -P: a file in the working directory must not be imported in place of a library.
        return ["-P", "-m", "harnessd", "run", *config, "--root", self.root, "--service", platform]


def native_platform() -> Platform:
    platforms: dict[str, Platform] = {"darwin": "launchd", "win32": "windows"}
    return platforms.get(sys.platform, "systemd")


def launch_for(config: Config, name: str) -> Launch:
    """This interpreter, unresolved so that its virtual environment holds, and this shell's PATH."""
    environment = {"PATH": _absolute(os.environ.get("PATH", os.defpath))}
    environment |= {key: os.environ[key] for key in PLACE_VARIABLES if os.environ.get(key)}
    if search_path := _absolute(os.environ.get("PYTHONPATH", "")):
        environment["PYTHONPATH"] = search_path
    file = str(config.file) if os.path.lexists(config.file) else None
    launch = Launch(name, sys.executable, str(config.root), file, environment, _user())
    for what, text in (
        ("The notes folder's path", launch.root),
        ("The configuration file's path", launch.config or ""),
        ("Python's path", launch.python),
        *((f"A folder in {key}", text) for key, text in environment.items()),
    ):
        if _NOT_TEXT.search(text):
            raise UsageError(
                f"{what} holds a control character, or is not UTF-8, so no service can be given it.", "Rename it."
            )
    return launch


def _absolute(search_path: str) -> str:
    """A relative entry would mean another folder to the service."""
    folders = map(os.path.expanduser, search_path.split(os.pathsep))
    return os.pathsep.join(dict.fromkeys(folder for folder in folders if os.path.isabs(folder)))


def _user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError, ImportError):
        name = ""
    domain = os.environ.get("USERDOMAIN")
    return f"{domain}\\{name}" if domain else name
