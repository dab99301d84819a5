"""The model servers that answer on this machine. Each is asked only for the names of its models."""

import http.client
import json
import os
import re
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from harnessd.engines.discovery import host_of, is_loopback
from harnessd.errors import UsageError

_VARIABLE = "HARNESSD_SERVERS"
_USUAL = {
    "ollama": "http://127.0.0.1:11434/v1",
    "lm-studio": "http://127.0.0.1:1234/v1",
    "llama-cpp": "http://127.0.0.1:8080/v1",
}
_SECONDS = 2
_MAX_BYTES = 1 << 20


class Server(NamedTuple):
    url: str
    models: list[str]


def server_addresses() -> dict[str, str]:
    if _VARIABLE not in os.environ:
        return _USUAL
    addresses = dict(pair.partition("=")[::2] for pair in os.environ[_VARIABLE].split())
    if not all(name and url.startswith("http://") and is_loopback(host_of(url)) for name, url in addresses.items()):
        raise UsageError(f"{_VARIABLE} takes addresses of this machine, such as mine=http://127.0.0.1:8000/v1.")
    return addresses


def running_servers(addresses: Mapping[str, str]) -> dict[str, Server]:
    found: dict[str, Server] = {}

    def ask(name: str) -> None:
        # Anything may listen on these ports.
        with suppress(OSError, http.client.HTTPException, ValueError, LookupError, TypeError, RecursionError):
            found[name] = Server(addresses[name], _models_at(addresses[name]))

    # A socket's timeout would not bound an answer that comes drop by drop.
    workers = [threading.Thread(target=ask, args=(name,), daemon=True) for name in addresses]
    deadline = time.monotonic() + _SECONDS
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
    return {name: found[name] for name in addresses if name in found}


def _models_at(url: str) -> list[str]:
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.hostname or "", parts.port, timeout=_SECONDS)) as connection:
        connection.request("GET", f"{parts.path.rstrip('/')}/models")
        # Ollama gives null when it has no model.
        models = json.loads(connection.getresponse().read(_MAX_BYTES))["data"] or []
    # An embedding model cannot answer a prompt.
    return [name for model in models if not re.search("embed", name := model["id"], re.IGNORECASE)]
