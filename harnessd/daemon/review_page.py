"""`harnessd web` as a child of the daemon, for an editor that cannot run commands."""

import json
import subprocess
import threading
from contextlib import ExitStack, suppress

from harnessd.config.load import Config
from harnessd.errors import HarnessError
from harnessd.system.process import keep_end, own_command, started

_START_SECONDS = 60


class ReviewPage:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # The child ends with this, or with the daemon.
        self._life = ExitStack()
        self._child: subprocess.Popen[bytes] | None = None
        self._url = ""

    def url(self, config: Config) -> str:
        with self._lock:
            if not (self._url and self._child and self._child.poll() is None):
                self._life.close()
                self._url = ""
                self._url = self._start(config)
            return self._url

    def _start(self, config: Config) -> str:
        self._child = child = self._life.enter_context(started(own_command(config, "web", "--json", "--no-browser")))
        assert child.stdout and child.stderr
        threading.Thread(target=keep_end, args=(child.stderr, bytearray()), name="web", daemon=True).start()
        deadline = threading.Timer(_START_SECONDS, self._life.close)
        deadline.daemon = True
        deadline.start()
        line = child.stdout.readline()
        deadline.cancel()
        with suppress(ValueError, KeyError):
            return str(json.loads(line)["url"])
        raise HarnessError("The review page did not start.", "Run `harnessd web` to see why.")
