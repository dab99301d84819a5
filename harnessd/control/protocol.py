"""JSON-RPC 2.0, one object a line, and the file that says where the daemon listens."""

import json
from pathlib import Path
from typing import Any, NamedTuple

MAX_LINE_BYTES = 64 << 10
# For the methods that carry a text.
MAX_TEXT_LINE_BYTES = 32 << 20
TEXT_METHODS = ("propose", "track", "undo", "jot")
ENDPOINT_FORMAT = 1

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
FAILED = -32000
UNAUTHORISED = -32001


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Endpoint(NamedTuple):
    # A Unix socket's path; or `127.0.0.1:PORT`, and then every request carries the token.
    socket: str
    token: str = ""
    # For a client that knows the notes, and not how this file's folder is named.
    root: str = ""

    def encode(self) -> bytes:
        return encode_line({"format": ENDPOINT_FORMAT, **self._asdict()})


def read_endpoint(file: Path) -> Endpoint | None:
    try:
        found = json.loads(file.read_bytes())
        return Endpoint(str(found["socket"]), str(found["token"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def encode_line(message: Any) -> bytes:
    return json.dumps(message).encode() + b"\n"
