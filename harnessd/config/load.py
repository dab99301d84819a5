"""Finding and reading the configuration. Flags beat the environment, then the file, then defaults."""

import codecs
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harnessd.config.places import Places, default_config_file
from harnessd.config.schema import Settings, bare_folder_name
from harnessd.config.validate import BadKeyError, validate
from harnessd.errors import ConfigError, cause_of

MAX_CONFIG_BYTES = 1 << 20
ROOT_MARKER = Path(".agents", "harnessd")


class Flags(Struct, frozen=True):
    config: str | None = None
    root: str | None = None


class Config(Struct, frozen=True):
    settings: Settings
    file: Path
    # The file as written, which tells a value that was set from a default.
    document: dict[str, Any]
    flags: Flags
    found_root: Path | None
    root_origin: str

    @property
    def root(self) -> Path:
        if self.found_root is None:
            raise ConfigError(
                "No root is set, and no folder from here upwards looks like one.",
                f"Run `harnessd init DIR`, pass --root DIR, or set `root` in {self.file}.",
            )
        return self.found_root

    @property
    def places(self) -> Places:
        return Places(self.root)


def config_file(flags: Flags) -> tuple[Path, bool]:
    """The file to read, and whether the user named it."""
    named = flags.config or os.environ.get("HARNESSD_CONFIG")
    return (Path(os.path.abspath(os.path.expanduser(named))), True) if named else (default_config_file(), False)


def load_config(flags: Flags) -> Config:
    file, named = config_file(flags)
    document = _read(file) if named or os.path.lexists(file) else {}
    try:
        settings = _anchored(validate(document), file.parent)
    except BadKeyError as error:
        raise ConfigError(f"{file}: {error}") from None
    root, origin = _choose_root(flags, settings, file)
    return Config(settings, file, document, flags, root, origin)


def _anchored(settings: Settings, folder: Path) -> Settings:
    """A program's relative path starts at the file's folder, so that it means the same to the daemon and a command."""

    def anchor(program: str) -> str:
        return os.path.join(folder, os.path.expanduser(program)) if os.path.dirname(program) else program

    engines = {
        name: replace(
            engine,
            command=(*map(anchor, engine.command[:1]), *engine.command[1:]),
            executable=engine.executable and anchor(engine.executable),
        )
        for name, engine in settings.engines.items()
    }
    return replace(settings, engines=engines)


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {cause_of(error)}.", "Check --config or HARNESSD_CONFIG.") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise ConfigError(f"{file} is over 1 MiB, too large for a configuration file.")
    # Notepad and PowerShell add byte-order marks, and PowerShell 5 writes UTF-16.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = re.sub("\r\n?", "\n", data.decode(encoding))
        document = tomllib.loads(text)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{file}: line {line} is not UTF-8.", "Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}.", _toml_advice(text, str(error))) from None
    except ValueError:
        raise ConfigError(f"{file} holds a number that is too long.") from None
    except RecursionError:
        raise ConfigError(f"{file} nests its values too deeply.") from None
    return document


def _toml_advice(text: str, message: str) -> str:
    place = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if line.lstrip().startswith("```"):
        return "Remove the ``` lines that were copied with it."
    if "\\" in line:
        return "Put a Windows path in single quotes: root = 'C:\\notes'."
    if re.search("[“”‘’«»]", line):
        return "Replace the typographic quotes with straight ones."
    if re.search("[\u00a0\u202f\u200b]", line):
        return "That line holds a non-breaking or invisible space: type it again."
    if re.fullmatch(r"""\s*[\w.-]+\s*=\s*[^\s"'\[{].*""", line):
        return 'Text goes in quotes, as in engine = "claude"; true, false and numbers, such as 2.5, do not.'
    return ""


def _choose_root(flags: Flags, settings: Settings, file: Path) -> tuple[Path | None, str]:
    for value, base, origin in (
        (flags.root, "", "--root"),
        (os.environ.get("HARNESSD_ROOT"), "", "HARNESSD_ROOT"),
        (settings.root, file.parent, str(file)),
    ):
        if value:
            if re.search(r"[\x00-\x1f]", value):
                raise ConfigError(f"{origin}: 'root' holds a control character.", _toml_advice("\\", ""))
            return Path(os.path.realpath(os.path.join(base, os.path.expanduser(value)))), origin
    try:
        here = Path.cwd().resolve()
    except OSError:
        return None, "not set"
    for folder in (here, *here.parents):
        if _looks_like_root(folder, settings):
            return folder, "the working directory"
    return None, "not set"


def _looks_like_root(folder: Path, settings: Settings) -> bool:
    trash_names = {"trash", bare_folder_name(settings.folders.trash)}
    try:
        if (folder / ROOT_MARKER).is_dir():
            return True
        return (folder / "AGENTS.md").is_file() and any(
            bare_folder_name(child.name) in trash_names and child.is_dir() for child in folder.iterdir()
        )
    except OSError:
        return False
