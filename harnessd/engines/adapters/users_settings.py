"""An agent's own settings, which its calls run without. They are read only for the provider and the login."""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from harnessd.engines.adapters._report import Report, read_report
from harnessd.engines.contract import EngineError, Setup
from harnessd.errors import cause_of

_OPENCODE_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


def users_folder(setup: Setup, variable: str, default: str) -> Path:
    """Where the user's own runs of an agent keep their files."""
    return Path(setup.settings.env.get(variable) or os.environ.get(variable) or default).expanduser()


def claude_settings(setup: Setup) -> Report:
    return _read(setup, users_folder(setup, "CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json", _json)


def codex_settings(setup: Setup) -> Report:
    return _read(setup, users_folder(setup, "CODEX_HOME", "~/.codex") / "config.toml", tomllib.loads)


def pi_settings(setup: Setup) -> Report:
    return _read(setup, users_folder(setup, "PI_CODING_AGENT_DIR", "~/.pi/agent") / "settings.json", _json)


def opencode_settings(setup: Setup) -> dict[str, Report]:
    """Each of its files, by its path under a scratch folder that stands for the user's."""
    folders = {
        "config/opencode": users_folder(setup, "XDG_CONFIG_HOME", "~/.config") / "opencode",
        "home/.opencode": Path.home() / ".opencode",
    }
    files = {f"{ours}/{name}": theirs / name for ours, theirs in folders.items() for name in _OPENCODE_FILES}
    return {name: settings for name, file in files.items() if (settings := _read(setup, file, _json))}


def is_logged_in_to_zen(setup: Setup) -> bool:
    folder = users_folder(setup, "XDG_DATA_HOME", "~/.local/share") / "opencode"
    return bool(_read(setup, folder / "auth.json", _json)["opencode"])


def _read(setup: Setup, file: Path, parse: Callable[[str], object]) -> Report:
    """Raises EngineError when it cannot be read, since it may name the provider."""
    try:
        settings = parse(file.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return Report()
    except (OSError, ValueError) as error:
        raise EngineError(setup.name, "bad-settings", f"{file.name}: {cause_of(error)}") from None
    if not isinstance(settings, dict):
        raise EngineError(setup.name, "bad-settings", f"{file.name} is not a JSON object")
    return Report(settings)


def _json(text: str) -> object:
    """With comments and trailing commas, as OpenCode allows."""
    return read_report(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}").value
