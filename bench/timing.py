"""Running processes, and putting figures in words."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import psutil

from bench.roots import Root
from harnessd.control.client import call

Rows = Iterator[tuple[str, str, str]]
MIB = 1 << 20
# A child's peak memory includes that of the process it was forked from, so a small one starts it.
_MEASURE = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{ms(self.seconds)}, {self.mib:.0f} MiB"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 0}f} ms"


def run_once(command: Sequence[str], codes: Sequence[int] = (0,)) -> Cost:
    measured = subprocess.run([sys.executable, "-S", "-c", _MEASURE, *command], capture_output=True, check=True)
    seconds, mib, code = measured.stdout.split()
    if int(code) not in codes:
        raise RuntimeError(f"{command} exited with {int(code)}")
    return Cost(float(seconds), float(mib))


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.mib for cost in costs))


def side_by_side(runs: int, *commands: Sequence[str]) -> list[Cost]:
    """They take turns, so that a machine whose speed drifts treats them alike. A first round warms the caches."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs + 1)][1:]
    return [typical(costs) for costs in zip(*rounds, strict=True)]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def wait_until(probe: Callable[[], object], seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not probe():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.005)


class Running(NamedTuple):
    process: psutil.Process
    # From its start until it was watching.
    seconds: float

    @property
    def mib(self) -> float:
        return float(self.process.memory_info().rss / MIB)


@contextmanager
def child(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def daemon_on(root: Root) -> Iterator[Running]:
    """Its readiness comes as it does to systemd, so that no polling slows the start."""
    address = root.file.with_name("notify")
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(address))
        manager.settimeout(600)
        start = time.perf_counter()
        with child(root.command("run"), env=os.environ | {"NOTIFY_SOCKET": str(address)}) as process:
            while b"READY=1" not in manager.recv(4096):
                continue
            seconds = time.perf_counter() - start
            manager.close()
            if (state := call(root.config.places.endpoint_file, "status")["daemon"]["state"]) != "watching":
                raise RuntimeError(f"the daemon is {state}")
            yield Running(psutil.Process(process.pid), seconds)
