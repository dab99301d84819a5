"""systemd's notification protocol: one datagram a message, and nothing without systemd."""

import os
import socket
import sys
from contextlib import suppress

SERVICE_MANAGERS = ("systemd", "launchd", "windows")
# `run` sets it to the manager that started the daemon, or to nothing.
SERVICE_VARIABLE = "HARNESSD_SERVICE"


class Readiness:
    def __init__(self) -> None:
        # Taken out of the environment, so that no hook speaks for the daemon.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        microseconds = os.environ.pop("WATCHDOG_USEC", "")
        self.heartbeat_seconds = int(microseconds) / 3e6 if microseconds.isdigit() and int(microseconds) else None

    def send(self, message: str) -> None:
        if sys.platform != "win32" and self._address:
            address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(), address)
