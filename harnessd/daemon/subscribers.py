"""The clients that follow the status report. Each has a thread, so that one which does not read delays nobody."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress

from harnessd.control.protocol import FAILED, RpcError, encode_line

MAX_SUBSCRIBERS = 64


class Subscribers:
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
