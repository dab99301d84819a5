"""The control socket: one thread a client, and nothing a client does can stop the daemon."""

import hmac
import json
import math
import os
import secrets
import socket
import stat
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

from harnessd.config.places import Places, private_folder
from harnessd.control import protocol
from harnessd.control.protocol import (
    FAILED,
    MAX_LINE_BYTES,
    MAX_TEXT_LINE_BYTES,
    TEXT_METHODS,
    Endpoint,
    RpcError,
    encode_line,
)
from harnessd.daemon.methods import Call, read_call
from harnessd.errors import HarnessError, cause_of
from harnessd.system.durable import write_whole

MAX_SUBSCRIBERS = 64
_MAX_SKIPPED_BYTES = 32 << 20
# With the subscribers, under macOS's default of 256 open files. Past it, the client silent longest is dropped.
MAX_CLIENTS = 160
_MAX_SOCKET_PATH_BYTES = 100
_TOO_LONG = RpcError(protocol.INVALID_REQUEST, "The line is over 64 KiB, or over 32 MiB with a note's text.")
Dispatch = Callable[[str, Call], object]


class Subscribers:
    """The clients that follow the status report. Each has a thread, so that one which does not read delays nobody."""

    def __init__(self) -> None:
        self._news = threading.Condition()
        self._report: object = None
        self._clients: set[Hashable] = set()

    def publish(self, report: object) -> None:
        with self._news:
            if report != self._report:
                self._report = report
                self._news.notify_all()

    def add(self, client: Hashable, send: Callable[[bytes], None]) -> object:
        """Returns the report as it is now. Later ones are sent, but for those that a newer one has overtaken."""
        with self._news:
            if client not in self._clients:
                if len(self._clients) >= MAX_SUBSCRIBERS:
                    raise RpcError(FAILED, f"There are {MAX_SUBSCRIBERS} subscribers already. Close one.")
                self._clients.add(client)
                arguments = (client, send, self._report)
                threading.Thread(target=self._follow, args=arguments, name="subscriber", daemon=True).start()
            return self._report

    def remove(self, client: Hashable) -> None:
        with self._news:
            if client in self._clients:
                self._clients.remove(client)
                self._news.notify_all()

    def _follow(self, client: Hashable, send: Callable[[bytes], None], report: object) -> None:
        with suppress(OSError):
            while True:
                with self._news:
                    while client in self._clients and self._report == report:
                        self._news.wait()
                    if client not in self._clients:
                        return
                    report = self._report
                send(encode_line({"jsonrpc": "2.0", "method": "changed", "params": report}))


class Server:
    """Needs the daemon's lock: whatever is at the socket's path is then stale."""

    def __init__(self, places: Places, root: Path, dispatch: Dispatch) -> None:
        self.subscribers = Subscribers()
        self._file = places.endpoint_file
        self._dispatch = dispatch
        self._lock = threading.Condition()
        self._answers_due = 0
        # Least recently heard from first. Subscribers are not among them.
        self._clients: dict[socket.socket, None] = {}
        self._is_closed = False
        try:
            private_folder(places.data).chmod(0o700)
            self._listener, endpoint = _listen(places)
            self.endpoint = endpoint._replace(root=str(root))
        except OSError as error:
            raise HarnessError(f"The control socket cannot be opened: {cause_of(error)}.") from None

    def start(self) -> None:
        # Windows refuses to replace a stale file while a client is reading it.
        for tries_left in reversed(range(50)):
            try:
                write_whole(self._file, self.endpoint.encode(), 0o600)
                break
            except PermissionError:
                if not tries_left:
                    raise
                time.sleep(0.02)
        threading.Thread(target=self._accept, name="socket", daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        for file in (self._file, *([] if self.endpoint.token else [Path(self.endpoint.socket)])):
            with suppress(OSError):
                file.unlink()
        _hang_up(self._listener)
        self._listener.close()
        with self._lock:
            # Or the process could end before the answer to `stop` has left.
            self._lock.wait_for(lambda: not self._answers_due, timeout=1)

    def _accept(self) -> None:
        while not self._is_closed:
            try:
                client, _ = self._listener.accept()
            except OSError:
                time.sleep(0.05)
                continue
            with self._lock:
                if len(self._clients) >= MAX_CLIENTS:
                    quietest = next(iter(self._clients))
                    del self._clients[quietest]
                    _hang_up(quietest)
                self._clients[client] = None
            try:
                threading.Thread(target=self._serve, args=(client,), name="client", daemon=True).start()
            except RuntimeError:
                self._drop(client)

    def _serve(self, client: socket.socket) -> None:
        # Held from a request to its answer, so that no notification comes before `subscribe` is answered.
        turn = threading.RLock()

        def send(line: bytes) -> None:
            with turn:
                client.sendall(line)

        def dispatch(method: str, call: Call) -> object:
            if method != "subscribe":
                return self._dispatch(method, call)
            report = self.subscribers.add(client, send)
            with self._lock:
                self._clients.pop(client, None)
            return report

        try:
            with suppress(OSError), client.makefile("rb") as lines:
                while line := lines.readline(MAX_TEXT_LINE_BYTES + 1):
                    if len(line) > MAX_TEXT_LINE_BYTES:
                        send(_refusal(None, _TOO_LONG))
                        # Hanging up on unread bytes would reset the connection, and lose that answer.
                        rest = (lines.readline(MAX_LINE_BYTES) for _ in range(_MAX_SKIPPED_BYTES // MAX_LINE_BYTES))
                        if not (line.endswith(b"\n") or any(piece[-1:] in (b"", b"\n") for piece in rest)):
                            return
                    elif line.strip():
                        with turn:
                            self._reply(client, line, dispatch)
        finally:
            self._drop(client)

    def _reply(self, client: socket.socket, line: bytes, dispatch: Dispatch) -> None:
        with self._lock:
            self._answers_due += 1
            if self._clients.pop(client, False) is None:
                self._clients[client] = None
        try:
            client.sendall(self._answer(line, dispatch))
        finally:
            with self._lock:
                self._answers_due -= 1
                self._lock.notify()

    def _drop(self, client: socket.socket) -> None:
        self.subscribers.remove(client)
        with self._lock:
            self._clients.pop(client, None)
        _hang_up(client)
        client.close()

    def _answer(self, line: bytes, dispatch: Dispatch) -> bytes:
        is_long = len(line) > MAX_LINE_BYTES
        try:
            request = json.loads(line)
        except (ValueError, RecursionError):
            return _refusal(None, _TOO_LONG if is_long else RpcError(protocol.PARSE_ERROR, "The line is not JSON."))
        number = request.get("id") if isinstance(request, dict) else None
        is_call = isinstance(request, dict) and isinstance(request.get("method"), str)
        if is_long and not (is_call and request["method"] in TEXT_METHODS):
            return _refusal(None, _TOO_LONG)
        if not is_call or request.get("jsonrpc") != "2.0" or not _is_id(number):
            return _refusal(None, RpcError(protocol.INVALID_REQUEST, "Send one JSON-RPC 2.0 request object a line."))
        try:
            token = str(request.get("token", "")).encode("utf-8", "replace")
            if self.endpoint.token and not hmac.compare_digest(token, self.endpoint.token.encode()):
                raise RpcError(protocol.UNAUTHORISED, "The token is missing or wrong.")
            method, params = request["method"], request.get("params") or {}
            if not isinstance(params, dict):
                raise RpcError(protocol.INVALID_PARAMS, "`params` must be an object.")
            reply = encode_line({"jsonrpc": "2.0", "id": number, "result": dispatch(method, read_call(method, params))})
        except RpcError as error:
            reply = _refusal(number, error)
        return reply if "id" in request else b""


def _is_id(number: object) -> bool:
    """Python also reads NaN and 1e999, which could not be sent back as JSON."""
    return math.isfinite(number) if isinstance(number, float) else type(number) in (str, int, type(None))


def _refusal(number: object, error: RpcError) -> bytes:
    return encode_line({"jsonrpc": "2.0", "id": number, "error": {"code": error.code, "message": str(error)}})


def _hang_up(channel: socket.socket) -> None:
    with suppress(OSError):
        channel.shutdown(socket.SHUT_RDWR)


if sys.platform == "win32":

    def _listen(places: Places) -> tuple[socket.socket, Endpoint]:
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        listener.bind(("127.0.0.1", 0))
        listener.listen(MAX_CLIENTS)
        return listener, Endpoint(f"127.0.0.1:{listener.getsockname()[1]}", secrets.token_hex(32))

else:

    def _listen(places: Places) -> tuple[socket.socket, Endpoint]:
        path = places.data / "control.sock"
        if len(os.fsencode(path)) > _MAX_SOCKET_PATH_BYTES:
            path = _short_private_folder() / f"{places.root_id}.sock"
        path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(MAX_CLIENTS)
        return listener, Endpoint(str(path))

    def _short_private_folder() -> Path:
        bases = (os.environ.get("XDG_RUNTIME_DIR", ""), tempfile.gettempdir(), "/tmp")
        for folder in (Path(base, f"harnessd-{os.getuid()}") for base in bases if base and len(os.fsencode(base)) < 60):
            with suppress(OSError):
                folder.mkdir(mode=0o700, exist_ok=True)
                # In a shared folder, somebody else may have made it first.
                status = folder.lstat()
                if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
                    return folder
        raise HarnessError("No private folder has a path short enough for the socket.", "Set XDG_RUNTIME_DIR.")
