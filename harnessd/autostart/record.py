"""What `service install` recorded. Only its owner can read the file, as it may hold keys."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from harnessd.autostart.launch import Launch
from harnessd.config.places import Places, private_folder
from harnessd.config.schema import Settings
from harnessd.errors import UsageError
from harnessd.system.durable import write_whole

FORMAT = 1
_FILE = "service.json"
# How engines reach the network and find their login. A proxy's address may hold a password.
_KEPT_UNASKED = re.compile(
    r"(?:HTTPS?|ALL|NO)_PROXY|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|CLAUDE_CONFIG_DIR|PI_CODING_AGENT_DIR|(?:CODEX|HERMES|DSH|XDG_CACHE)_HOME",
    re.IGNORECASE,
)


class Record(Struct, frozen=True):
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
