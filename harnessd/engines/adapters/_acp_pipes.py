"""A child's pipes as a transport for the ACP SDK, whose own launcher would not end the agent's process tree."""

import asyncio
import json
import queue
import subprocess
import threading
from contextlib import suppress
from typing import IO, Any

from harnessd.engines.adapters._report import read_report
from harnessd.system.process import MAX_OUTPUT_BYTES, keep_end, write_all


class Pipes:
    """Threads do the blocking work, as asyncio cannot watch these pipes on Windows. They end with the child."""

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        self.stderr = bytearray()
        # Why reading stopped early, if it did.
        self.fault = ""
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._write, args=(child.stdin,), daemon=True),
            threading.Thread(target=self._read, args=(child.stdout,), daemon=True),
            threading.Thread(target=keep_end, args=(child.stderr, self.stderr), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    async def send(self, message: dict[str, Any]) -> None:
        self._outgoing.put(json.dumps(message, default=str).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self._incoming.get()

    async def close(self) -> None:
        self._outgoing.put(b"")

    def drain(self) -> None:
        """Once the child has ended, so that `stderr` is whole."""
        for thread in self._threads:
            thread.join(5)

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while line := self._outgoing.get():
                write_all(pipe, line)

    def _read(self, pipe: IO[bytes]) -> None:
        pending, size = bytearray(), 0
        with suppress(OSError), pipe:
            while not self.fault and (chunk := pipe.read(1 << 16)):
                size += len(chunk)
                pending += chunk
                if size > MAX_OUTPUT_BYTES:
                    self.fault = "over 8 MiB of output"
                elif b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    self._deliver(lines)
        self._post(None)

    def _deliver(self, lines: list[bytearray]) -> None:
        for line in lines:
            try:
                message = read_report(line.decode("utf-8-sig")).value
            except UnicodeDecodeError:
                self.fault = "its output is not UTF-8"
                return
            # Anything else is a banner.
            if isinstance(message, dict):
                self._post(message)

    def _post(self, message: dict[str, Any] | None) -> None:
        # The loop is closed when the call is over.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, message)
