"""What a service starts, with which variables, and the record that `service install` keeps of it."""

import getpass
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from harnessd.config.load import Config
from harnessd.config.places import Places, private_folder
from harnessd.config.schema import Settings
from harnessd.errors import UsageError
from harnessd.system.durable import write_whole

Platform = Literal["systemd", "launchd", "windows"]

# These move harnessd's own files. A service that lacked them would not be found by any command.
PLACE_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
# What no line of a unit and no XML can hold: control codes, and the bytes of a name that is not UTF-8.
_NOT_TEXT = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
FORMAT = 1
_FILE = "service.json"
# How engines reach the network and find their login. A proxy's address may hold a password.
_KEPT_UNASKED = re.compile(
    r"(?:HTTPS?|ALL|NO)_PROXY|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|CLAUDE_CONFIG_DIR|PI_CODING_AGENT_DIR|(?:CODEX|HERMES|DSH|XDG_CACHE)_HOME",
    re.IGNORECASE,
)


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


class Record(Struct, frozen=True):
    """What `service install` recorded. Only its owner can read the file, as it may hold keys."""

    launch: Launch
    # Variables that the daemon takes from here when it starts, rather than from the definition.
    kept: dict[str, str]
    format: int = FORMAT


def record_file(places: Places) -> Path:
    return places.data / _FILE


def read_record(places: Places) -> Record | None:
    return _read(record_file(places))


def all_records() -> list[Record]:
    every_root = Places(Path()).data.parent
    return [record for file in sorted(every_root.glob(f"*/{_FILE}")) if (record := _read(file))]


def write_record(places: Places, record: Record) -> None:
    private_folder(places.data)
    write_whole(record_file(places), msgspec.json.encode(record) + b"\n", 0o600)


def variables_to_keep(names: Sequence[str], earlier: Record | None) -> dict[str, str]:
    """One that was once asked for stays, with this shell's value if it has one."""
    kept = {key: text for key, text in (earlier.kept if earlier else {}).items() if not _KEPT_UNASKED.fullmatch(key)}
    if any(name not in os.environ and name not in kept for name in names):
        # Not quoted: people paste the key itself.
        raise UsageError("--keep-env takes the name of a variable that is set in this shell.")
    wanted = {*kept, *names, *filter(_KEPT_UNASKED.fullmatch, os.environ)}
    return kept | {key: os.environ[key].encode("utf-8", "replace").decode() for key in wanted if key in os.environ}


def variables_left_behind(settings: Settings, kept: Iterable[str]) -> list[str]:
    """Those that an engine is set to use, that this shell has, and that the service would lack."""
    wanted = {name for engine in settings.engines.values() for name in (*engine.pass_env, engine.api_key_env or "")}
    return sorted(name for name in wanted - set(kept) if name and name in os.environ)


def _read(file: Path) -> Record | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Record)
    except (OSError, msgspec.DecodeError, UnicodeError):
        return None
