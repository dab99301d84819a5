"""One HTTP POST under a deadline, a cancel flag and a cap on the answer. It follows no redirect."""

import base64
import http.client
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit, urlunsplit
from urllib.request import getproxies, proxy_bypass

from harnessd.engines.contract import EngineError, Setup
from harnessd.engines.discovery import is_loopback
from harnessd.errors import cause_of
from harnessd.system.process import CANCEL_POLL_SECONDS, MAX_OUTPUT_BYTES

_CONNECT_SECONDS = 30


class Response(NamedTuple):
    status: int
    body: bytes


def post(setup: Setup, url: str, headers: Mapping[str, str], body: bytes, deadline: float) -> Response:
    """`deadline` is on the monotonic clock. Raises EngineError."""
    try:
        exchange = _Exchange(urlsplit(url), may_use_proxy=setup.settings.privacy != "local")
    except (ValueError, http.client.HTTPException):
        raise EngineError(setup.name, "offline", "`base_url` or the proxy is not a usable address") from None
    # A socket's timeout bounds one read, not a server that answers drop by drop; so another thread does the reading.
    worker = threading.Thread(target=exchange.run, args=(headers, body), daemon=True)
    if not setup.cancel.is_set():
        worker.start()
    try:
        while not exchange.over.wait(CANCEL_POLL_SECONDS):
            setup.raise_if_over(deadline)
    finally:
        exchange.hang_up()
    if exchange.response is None:
        raise EngineError(setup.name, "offline", exchange.cause)
    if len(exchange.response.body) > MAX_OUTPUT_BYTES:
        raise EngineError(setup.name, "bad-output", "over 8 MiB of output")
    return exchange.response


class _Exchange:
    def __init__(self, url: SplitResult, *, may_use_proxy: bool) -> None:
        self.over = threading.Event()
        self.response: Response | None = None
        self.cause = ""
        self._hung_up = False
        self._socket: socket.socket | None = None
        self._target = urlunsplit(("", "", url.path, url.query, ""))
        self._proxy_headers: dict[str, str] = {}
        secure = url.scheme == "https"
        host, port = url.hostname, url.port or (443 if secure else 80)
        if not host:
            raise ValueError("no host")
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        proxy = _proxy_for(url.scheme, host) if may_use_proxy else None
        first_hop = (proxy.hostname or "", proxy.port or 80) if proxy else (host, port)
        self._connection = connect(*first_hop, timeout=_CONNECT_SECONDS)
        if proxy and secure:
            self._connection.set_tunnel(host, port, _proxy_login(proxy))
        elif proxy:
            self._target = f"http://{url.netloc.rpartition('@')[2]}{self._target}"
            self._proxy_headers = _proxy_login(proxy)

    def run(self, headers: Mapping[str, str], body: bytes) -> None:
        try:
            self._connection.connect()
            self._socket = self._connection.sock
            # The call may have been given up while the name was being resolved.
            if self._socket is not None and not self._hung_up:
                self._socket.settimeout(None)
                self._connection.request("POST", self._target, body, {**headers, **self._proxy_headers})
                with self._connection.getresponse() as response:
                    answer = response.read(MAX_OUTPUT_BYTES + 1)
                    if response.length and len(answer) <= MAX_OUTPUT_BYTES:
                        raise http.client.IncompleteRead(b"")
                    self.response = Response(response.status, answer)
        except (OSError, ValueError, http.client.HTTPException) as error:
            self.cause = cause_of(error)
        finally:
            self._connection.close()
            self.over.set()

    def hang_up(self) -> None:
        """Wakes the reading thread, and tells the server to stop generating."""
        self._hung_up = True
        if self._socket is not None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def _proxy_for(scheme: str, host: str) -> SplitResult | None:
    if is_loopback(host):
        return None
    proxies = getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or proxy_bypass(host):
        return None
    proxy = urlsplit(address if "://" in address else f"http://{address}")
    if proxy.scheme != "http" or not proxy.hostname:
        raise ValueError("only http:// proxies are spoken")
    return proxy


def _proxy_login(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
