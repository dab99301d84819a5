"""Where harnessd keeps its own files: outside the root, and apart for each root."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import platformdirs

from harnessd.config.paths import real_path

_APP = "harnessd"
# In a root's data folder: its format, then the spelling of the root that its places are named after.
_SPELLING_FILE = "spelling"
_SPELLING_FORMAT = b"1:"


def default_config_file() -> Path:
    return platformdirs.user_config_path(_APP, appauthor=False) / "config.toml"


def user_data_folder() -> Path:
    return platformdirs.user_data_path(_APP, appauthor=False)


def private_folder(folder: Path) -> Path:
    """Make a folder, and any missing parent, for its owner only."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class Places:
    def __init__(self, root: Path, *, as_spelled: bool = False) -> None:
        root = root if as_spelled else _kept_spelling(root)
        self.root_id = hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:12]
        readable = re.sub(r"[^a-z0-9]+", "-", root.name.lower()).strip("-")[:24]
        self.label = f"{readable or 'root'}-{self.root_id}"
        # macOS and Windows have one folder for state and data, hence the two subfolders.
        self.state = platformdirs.user_state_path(_APP, appauthor=False) / "state" / self.label
        self.data = user_data_folder() / "data" / self.label
        self.state_file = self.state / "state.sqlite"
        self.log_file = platformdirs.user_log_path(_APP, appauthor=False) / self.label / "harnessd.log"
        self.spool = self.data / "spool"
        self.recovery = self.data / "recovery"
        # Not with the state, which may be deleted under a running daemon.
        self.locks = self.data / "locks"
        self.open_notes = self.data / "open"
        self.endpoint_file = self.data / "endpoint.json"


def root_at(text: str | Path) -> Path:
    """The root that a path names. The first release named its places after the path as typed, so those are kept."""
    typed = Path(os.path.realpath(text))
    root = real_path(typed)
    if typed != root and _last_used(Places(typed, as_spelled=True)) > _last_used(own := Places(root, as_spelled=True)):
        with suppress(OSError):
            file = private_folder(own.data) / _SPELLING_FILE
            # The first choice stands, or a running daemon would be left with other locks.
            if not file.exists():
                (partial := file.with_suffix(f".{os.getpid()}")).write_bytes(_SPELLING_FORMAT + os.fsencode(typed))
                partial.replace(file)
    return root


def _kept_spelling(root: Path) -> Path:
    with suppress(OSError, ValueError):
        stored = (Places(root, as_spelled=True).data / _SPELLING_FILE).read_bytes()
        kept = Path(os.fsdecode(stored.removeprefix(_SPELLING_FORMAT)))
        # A drive that is away leaves nothing to check by.
        if kept.is_absolute() and (real_path(kept) == root or not root.exists()):
            return kept
    return root


def _last_used(places: Places) -> float:
    """0 for places that were never used."""
    for path in (places.state_file, places.data):
        with suppress(OSError):
            return path.stat().st_mtime
    return 0
