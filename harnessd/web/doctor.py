"""The doctor's findings. It runs as its own command, since it swaps the environment and may take seconds."""

import json
import subprocess
import threading
from typing import Any

from harnessd.config.load import Config
from harnessd.system.process import own_command

_PATIENCE_SECONDS = 120
_FAILED = {"check": "doctor", "verdict": "failed", "detail": "It gave no report.", "remedy": "Run `harnessd doctor`."}


class Doctor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._config: Config | None = None
        self._checks: list[dict[str, Any]] | None = None

    def findings(self, config: Config) -> list[dict[str, Any]] | None:
        """None while it is looking. It looks once for each configuration, and again after `forget`."""
        with self._lock:
            if self._config is not config:
                self._config, self._checks = config, None
                threading.Thread(target=self._examine, args=(config,), daemon=True).start()
            return self._checks

    def forget(self) -> None:
        with self._lock:
            if self._checks is not None:
                self._config = None

    def _examine(self, config: Config) -> None:
        command = own_command(config, "doctor", "--json")
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS)
            checks = json.loads(done.stdout)["checks"]
        except (OSError, subprocess.SubprocessError, ValueError):
            checks = [_FAILED]
        with self._lock:
            if self._config is config:
                self._checks = checks
