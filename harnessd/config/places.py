"""Where harnessd keeps its own files: outside the root, and apart for each root."""

import hashlib
import os
import re
from pathlib import Path

import platformdirs

_APP = "harnessd"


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
    def __init__(self, root: Path) -> None:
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
