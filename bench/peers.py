"""The daemon's start and its rest, beside a bare watchdog observer and Watchman."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

import psutil

from bench.roots import SIZES, Root, Roots, append, sentence
from bench.timing import Cost, Rows, Running, child, daemon_on, ms, timed, typical, wait_until
from harnessd.control.client import NoDaemonError, call

Starter = Callable[[Root], AbstractContextManager[Running]]
_OBSERVER = """
import sys, time
from watchdog.events import FileSystemEventHandler
from watchdog.observers import Observer
observer = Observer()
observer.schedule(FileSystemEventHandler(), sys.argv[1], recursive=True)
observer.start()
print(flush=True)
time.sleep(1e6)
"""
# The default time between two surveys, so that exactly one falls within it.
_IDLE_SECONDS = 300
_SETTLING_SECONDS = 10


@contextmanager
def _watchdog_on(root: Root) -> Iterator[Running]:
    start = time.perf_counter()
    with child([sys.executable, "-c", _OBSERVER, str(root.path)], stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise RuntimeError("watchdog did not start: raise fs.inotify.max_user_watches")
        yield Running(psutil.Process(process.pid), time.perf_counter() - start)


@contextmanager
def _watchman_on(root: Root) -> Iterator[Running]:
    files = {name: root.file.parent.parent / f"watchman.{name}" for name in ("sockname", "logfile", "pidfile")}
    files["sockname"].unlink(missing_ok=True)
    start = time.perf_counter()
    command = ["watchman", "--foreground", "--no-save-state", *(f"--{name}={file}" for name, file in files.items())]
    with child(command) as process, socket.socket(socket.AF_UNIX) as channel:
        wait_until(lambda: channel.connect_ex(str(files["sockname"])) == 0, 30)
        with channel.makefile("rb") as replies:
            for request in (["watch", str(root.path)], ["clock", str(root.path), {"sync_timeout": 60_000}]):
                channel.sendall(json.dumps(request).encode() + b"\n")
                if error := json.loads(replies.readline()).get("error"):
                    raise RuntimeError(error)
        yield Running(psutil.Process(process.pid), time.perf_counter() - start)


def _peers() -> dict[str, Starter]:
    if shutil.which("watchman") is None:
        print("Watchman is not installed, and is left out.", file=sys.stderr)
        return {"watchdog": _watchdog_on}
    return {"watchdog": _watchdog_on, "Watchman": _watchman_on}


def _start_cost(starter: Starter, root: Root) -> Cost:
    with starter(root) as running:
        return Cost(running.seconds, running.mib)


def _first_daemon_on(root: Root) -> AbstractContextManager[Running]:
    shutil.rmtree(root.config.places.state, ignore_errors=True)
    return daemon_on(root)


def start(roots: Roots) -> Rows:
    for themes in SIZES:
        root, peers = roots.shared(themes), _peers()
        runs = 9 if themes < SIZES[-1] else 3
        starters = (_first_daemon_on, daemon_on, *peers.values())
        rounds = [[_start_cost(starter, root) for starter in starters] for _ in range(runs + 1)][1:]
        first, ours, *theirs = map(typical, zip(*rounds, strict=True))
        beside = "; ".join(f"{name} {cost}" for name, cost in zip(peers, theirs, strict=True))
        yield f"First start, {themes:,} themes", f"{first} ({first.seconds / theirs[0].seconds:.1f}×)", beside
        yield f"Start, {themes:,} themes", f"{ours} ({ours.seconds / theirs[0].seconds:.1f}×)", beside
    yield f"First start until the socket answers, {themes:,} themes", ms(_until_it_answers(root)), ""


def _until_it_answers(root: Root) -> float:
    def answers() -> bool:
        with suppress(NoDaemonError):
            return bool(call(places.endpoint_file, "status"))
        return False

    places = root.config.places
    shutil.rmtree(places.state)
    with child(root.command("run")):
        return timed(partial(wait_until, answers))


def idle(roots: Roots) -> Rows:
    def used(running: Running) -> tuple[float, int]:
        return sum(running.process.cpu_times()[:2]), running.process.io_counters().read_chars

    root = roots.shared()
    _start_cost(daemon_on, root)
    with ExitStack() as stack:
        # On another copy, or the daemon's survey would raise events for them.
        other = roots.fresh()
        started = {"": stack.enter_context(daemon_on(root))}
        started |= {name: stack.enter_context(on(other)) for name, on in _peers().items()}
        time.sleep(_SETTLING_SECONDS)
        before = {name: used(running) for name, running in started.items()}
        time.sleep(_IDLE_SECONDS)
        ours, *theirs = (
            f"{name} {(used(running)[0] - before[name][0]) / _IDLE_SECONDS:.3%}, {running.mib:.0f} MiB".strip()
            for name, running in started.items()
        )
        yield "Idle for 5 minutes: share of a core, memory", ours, "; ".join(theirs)
        yield "Bytes read meanwhile, of any file", f"{used(started[''])[1] - before[''][1]:,}", "the notes hold 10 MB"


def vault(roots: Roots) -> Rows:
    """A bare observer's time goes by the number of folders."""
    for folders in (500, 2000):
        yield from ((f"{label}, {folders:,} folders", ours, theirs) for label, ours, theirs in _vault(roots, folders))


def _vault(roots: Roots, folders: int) -> Rows:
    """20,000 notes of 2 kB with properties, of which 50 are tracked."""
    root, chance = roots.fresh(0), random.Random(0)
    notes = [
        root.path / f"area-{number // 800}/folder-{number * folders // 20_000}/note {number}.md"
        for number in range(20_000)
    ]
    texts = ["\n".join(sentence(chance) for _ in range(26)) for _ in range(50)]
    for number, note in enumerate(notes):
        note.parent.mkdir(parents=True, exist_ok=True)
        key, end = ("", "") if number % 400 else ("harnessd: true\n", "\n## Incoming\n")
        note.write_text(f"---\nstatus: draft\n{key}---\n{chance.choice(texts)}\n{end}", "utf-8")
    os.sync()
    yield "First start, a vault of 20,000 notes", str(_start_cost(daemon_on, root)), ""
    rounds = [[_start_cost(starter, root) for starter in (daemon_on, _watchdog_on)] for _ in range(9)]
    ours, theirs = map(typical, zip(*rounds, strict=True))
    yield "Start, in that vault", f"{ours} ({ours.seconds / theirs.seconds:.1f}×)", f"watchdog {theirs}"
    costs = []
    for starter in (daemon_on, _watchdog_on):
        with starter(root) as running:
            time.sleep(3)
            before = sum(running.process.cpu_times()[:2])
            for note in notes[1::20]:
                append(note, "more\n")
                time.sleep(0.005)
            time.sleep(1)
            costs.append(ms((sum(running.process.cpu_times()[:2]) - before) / len(notes[1::20])))
    yield "CPU for one save of a note that is not tracked", costs[0], f"watchdog {costs[1]}"
