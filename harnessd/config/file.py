"""Finding and reading the configuration file, and the root that is named. Cheap to import."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from harnessd.config.places import default_config_file, root_at
from harnessd.errors import ConfigError, cause_of

MAX_CONFIG_BYTES = 1 << 20


class Flags(NamedTuple):
    config: str | None = None
    root: str | None = None


def config_file(flags: Flags) -> tuple[Path, bool]:
    """The file to read, and whether the user named it."""
    named = flags.config or os.environ.get("HARNESSD_CONFIG")
    return (Path(os.path.abspath(os.path.expanduser(named))), True) if named else (default_config_file(), False)


def read_document(flags: Flags) -> tuple[Path, dict[str, Any]]:
    file, named = config_file(flags)
    return file, parse_document(file, read_config_bytes(file)) if named or os.path.lexists(file) else {}


def named_root(flags: Flags, in_file: str | None, file: Path) -> tuple[Path, str] | None:
    """With where it was named."""
    for value, base, origin in (
        (flags.root, "", "--root"),
        (os.environ.get("HARNESSD_ROOT"), "", "HARNESSD_ROOT"),
        (in_file, file.parent, str(file)),
    ):
        if value:
            if re.search(r"[\x00-\x1f]", value):
                raise ConfigError(f"{origin}: 'root' holds a control character.", _toml_advice("\\", ""))
            root = root_at(os.path.join(base, os.path.expanduser(value)))
            if in_file and in_file != value and in_file.isprintable() and root.name.casefold() in in_file.casefold():
                # The file may spell this same root otherwise, and its spelling may be the one that has the state.
                root_at(os.path.join(file.parent, os.path.expanduser(in_file)))
            return root, origin
    return None


def read_config_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {cause_of(error)}.", "Check --config or HARNESSD_CONFIG.") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise ConfigError(
            f"{file} is over 1 MiB, too large for a configuration file.", "Check that it is the right one."
        )
    return data


def parse_document(file: Path, data: bytes) -> dict[str, Any]:
    try:
        # Notepad and PowerShell add byte-order marks, and PowerShell 5 writes UTF-16.
        text = re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data)))
        document = tomllib.loads(text)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{file}: line {line} is not UTF-8.", "Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}.", _toml_advice(text, str(error))) from None
    except ValueError:
        raise ConfigError(f"{file} holds a number that is too long.", "Shorten it.") from None
    except RecursionError:
        raise ConfigError(f"{file} nests its values too deeply.", "Flatten them.") from None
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
