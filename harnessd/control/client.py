"""Calling the daemon."""

import json
import math
import socket
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from harnessd.config.places import Places
from harnessd.control.protocol import INVALID_PARAMS, Endpoint, encode_line, read_endpoint
from harnessd.errors import Exit, HarnessError, UsageError

_STOP_SECONDS = 30


class NoDaemonError(HarnessError):
    exit_code = Exit.NO_DAEMON

    def __init__(
        self,
        problem: str = "No daemon is running for these notes.",
        remedy: str = "Start one with `harnessd run`, or `harnessd service install`.",
    ) -> None:
        super().__init__(problem, remedy)


class NoAnswerError(NoDaemonError):
    """Something listens, and is frozen or overloaded."""

    def __init__(self) -> None:
        super().__init__("The daemon does not answer.", "If that lasts, end its process: no text is lost.")


def call(endpoint_file: Path, method: str, params: dict[str, Any] | None = None, timeout: float = 30) -> Any:
    """Raises NoDaemonError, or the daemon's own refusal as a HarnessError."""
    with closing(_exchange(endpoint_file, method, params or {}, timeout)) as answers:
        return next(answers)


def subscribe(endpoint_file: Path, timeout: float = 5) -> Generator[dict[str, Any], None, None]:
    """The status report now, and after each change. Raises as `call` does, and NoDaemonError once the daemon ends."""
    return _exchange(endpoint_file, "subscribe", {}, timeout)


def _exchange(endpoint_file: Path, method: str, params: dict[str, Any], timeout: float) -> Generator[Any, None, None]:
    """The result, and then the parameters of each notification. Only the result has a deadline."""
    endpoint = read_endpoint(endpoint_file)
    if endpoint is None:
        raise NoDaemonError
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    try:
        with _connect(endpoint, timeout) as channel:
            channel.sendall(encode_line(request | ({"token": endpoint.token} if endpoint.token else {})))
            lines = _lines(channel)
            if not (line := next(lines)):
                raise TimeoutError
            reply = json.loads(line)
            if "result" in reply:
                yield reply["result"]
                # Ctrl-C does not interrupt a read on Windows.
                channel.settimeout(1 if sys.platform == "win32" else None)
                yield from (json.loads(line)["params"] for line in lines if line)
        code, message = reply["error"]["code"], reply["error"]["message"]
    except TimeoutError:
        raise NoAnswerError from None
    except (OSError, ValueError, KeyError, TypeError, OverflowError):
        raise NoDaemonError from None
    raise (UsageError if code == INVALID_PARAMS else HarnessError)(message)


def _lines(channel: socket.socket) -> Iterator[bytes]:
    """An empty one for each timeout, which a socket's file object would not survive."""
    pieces: list[bytes] = []
    while True:
        try:
            *ends, rest = (data := channel.recv(1 << 16)).split(b"\n")
        except TimeoutError:
            yield b""
            continue
        if not data:
            raise ConnectionResetError
        for end in ends:
            yield b"".join([*pieces, end])
            pieces = []
        pieces.append(rest)


def nudge(endpoint_file: Path) -> None:
    """Have a running daemon look again, after a command has changed what no file event tells."""
    with suppress(HarnessError):
        call(endpoint_file, "survey", timeout=5)


def stop_daemon(places: Places) -> bool:
    """Waits until it has let go of its lock. Returns whether there was one."""
    from harnessd.system.locks import locked

    try:
        call(places.endpoint_file, "stop")
        was_running = True
    except NoDaemonError:
        was_running = False
    with locked(places.locks, "daemon", wait_seconds=_STOP_SECONDS if was_running else 1) as has_stopped:
        if not has_stopped:
            raise HarnessError("The daemon has not stopped.", "End its process: that loses no text.")
    return was_running


def _connect(endpoint: Endpoint, timeout: float) -> socket.socket:
    address: str | tuple[str, int]
    if sys.platform == "win32" or endpoint.token:
        channel, address = socket.socket(), ("127.0.0.1", int(endpoint.socket.rpartition(":")[2]))
    else:
        channel, address = socket.socket(socket.AF_UNIX), endpoint.socket
    try:
        channel.settimeout(timeout)
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            # On Linux, a socket with a timeout does not wait for room in a busy listener's queue.
            with suppress(BlockingIOError):
                channel.connect(address)
                return channel
            time.sleep(0.01)
        raise TimeoutError
    except OSError:
        channel.close()
        raise


def pause(places: Places, seconds: float | None) -> str | None:
    """Returns the daemon's state, or None if there is no daemon. With no seconds, it lasts until `resume`."""
    return _set(places, "pause", {"seconds": seconds}, math.inf if seconds is None else time.time() + seconds)


def resume(places: Places) -> str | None:
    """With no daemon, this and `pause` hold for the one that will start."""
    return _set(places, "resume", {}, 0)


def tell_daemon(places: Places, method: str, params: dict[str, float | None] | None = None) -> str | None:
    """Returns the daemon's state, or None if there is no daemon. One that does not answer is a failure."""
    try:
        return str(call(places.endpoint_file, method, params)["state"])
    except NoAnswerError as error:
        raise HarnessError(error.problem, error.remedy) from None
    except NoDaemonError:
        return None


def _set(places: Places, method: str, params: dict[str, float | None], until: float) -> str | None:
    if (answer := tell_daemon(places, method, params)) is None:
        from harnessd.state.records import State

        state = State(places.state_file)
        state.pause(until)
        state.store.close()
    return answer
