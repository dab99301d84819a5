"""The daemon at work."""

import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

from bench.roots import NOTE_BYTES, Root, Roots, append, note_text
from bench.timing import Rows, child, daemon_on, ms, timed, wait_until
from harnessd.control.client import call

_PASSES = (200, 1000, 2000)
_AT_ONCE = 10
_BURST_NOTES, _BURST_FILES = 200, 12_500
_QUIET_SECONDS = 0.5
_RESTING_SECONDS = 5
_UNLIMITED = {"passes_per_note_per_hour": 100_000, "calls_per_day": 100_000}


@contextmanager
def _asking(root: Root) -> Iterator[list[float]]:
    """The time of each `status`, connection included, asked a hundred times a second."""
    waits: list[float] = []
    stop, ask = threading.Event(), partial(call, root.config.places.endpoint_file, "status")

    def keep_asking() -> None:
        while not stop.wait(0.01):
            waits.append(timed(ask))

    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        yield waits
        if not asker.is_alive():
            raise RuntimeError("the socket stopped answering")
    finally:
        stop.set()
        asker.join()


def _spread(waits: list[float]) -> str:
    return f"median {ms(statistics.median(waits))}, worst {ms(max(waits))}"


def _file_all(root: Root, numbers: range) -> None:
    notes = [root.notes[number % len(root.notes)] for number in numbers]
    for number, note in zip(numbers, notes, strict=True):
        append(note, f"todo: draft {number}.\n")
    _await_filed(root, numbers)


def _await_filed(root: Root, numbers: range) -> None:
    endpoint = root.config.places.endpoint_file
    for number in numbers:
        note = root.notes[number % len(root.notes)]
        while not note.read_bytes().endswith(b"## Incoming\n"):
            time.sleep(0.05)
    wait_until(lambda: not call(endpoint, "status")["notes"])


def socket_and_memory(roots: Roots) -> Rows:
    root = roots.fresh()
    root.configure(watch={"quiet_seconds": 0}, limits=_UNLIMITED)
    with daemon_on(root) as running:
        with _asking(root) as waits:
            time.sleep(3)
        yield "`status` over the socket, idle", _spread(waits), ""
        sizes, busy, before = [], [], running.mib
        for first, last in pairwise((0, *_PASSES)):
            with _asking(root) as waits:
                for done in range(first, last, _AT_ONCE):
                    _file_all(root, range(done, done + _AT_ONCE))
            busy += waits
            time.sleep(_RESTING_SECONDS)
            sizes.append(f"{running.mib:.1f}")
        yield "`status` over the socket, during passes", _spread(busy), ""
        label = "Memory at rest, after 200, 1,000 and 2,000 passes"
        yield label, f"{', '.join(sizes)} MiB", f"before them: {before:.1f} MiB"
        note = root.notes[0]
        note.write_text(note_text(note.stem, 10_000_000, random.Random(0)), "utf-8")
        _file_all(root, range(1))
        time.sleep(_RESTING_SECONDS)
        yield "Memory at rest, after those and a note of 10 MB", f"{running.mib:.1f} MiB", ""


def neighbour(roots: Roots) -> Rows:
    def seconds(large_bytes: int) -> float:
        root = roots.fresh(2)
        root.configure(watch={"quiet_seconds": 0})
        large, small = root.notes
        large.write_text(note_text(large.stem, large_bytes, random.Random(0)) + "todo: dig\n", "utf-8")
        append(small, "todo: sow\n")
        with child(root.command("run")):
            return timed(partial(wait_until, lambda: small.read_bytes().endswith(b"## Incoming\n")))

    rounds = [(seconds(5_000_000), seconds(NOTE_BYTES)) for _ in range(5)]
    ours, alone = map(statistics.median, zip(*rounds, strict=True))
    label = "Start until a small note is filed, beside one of 5 MB"
    yield label, f"{ms(ours)} ({ours / alone:.1f}×)", f"beside a small one: {ms(alone)}"


def latency(roots: Roots) -> Rows:
    root = roots.fresh()
    started = root.file.with_name("started")
    plan = '{"noise": ["b1"]}'
    command = ["sh", "-c", f"date +%s.%N >>'{started}'; cat >/dev/null; echo '{plan}'"]
    engines = {"clock": {"kind": "command", "command": command, "input": "json"}}
    root.configure(engine="clock", engines=engines, watch={"quiet_seconds": _QUIET_SECONDS}, limits=_UNLIMITED)
    delays, noticing, endpoint = [], [], root.config.places.endpoint_file
    with daemon_on(root):
        for number in range(21):
            append(root.notes[number], "a draft\n")
            saved = time.time()
            wait_until(lambda: call(endpoint, "status")["notes"])
            noticing.append(time.time() - saved)
            due = time.time() + _QUIET_SECONDS
            time.sleep(_QUIET_SECONDS + 0.5)
            _await_filed(root, range(number, number + 1))
            delays.append(float(started.read_text().split()[-1]) - due)
    yield "A save until `status` shows its quiet period", _spread(noticing[1:]), ""
    yield "End of the quiet period until the engine runs", f"{_spread(delays[1:])}; the first time {ms(delays[0])}", ""


def burst(roots: Roots) -> Rows:
    root = roots.fresh()
    root.configure(watch={"quiet_seconds": _QUIET_SECONDS})
    with daemon_on(root), _asking(root) as waits:
        start = time.perf_counter()
        # Each raises four events: created, modified, attributes, deleted.
        for number in range(_BURST_FILES):
            if number < _BURST_NOTES:
                append(root.notes[number], f"todo: draft {number}.\n")
            file = root.notes[number % len(root.notes)].parent / "files" / f"passing-{number}.bin"
            file.write_bytes(b"x")
            file.chmod(0o600)
            file.unlink()
        _await_filed(root, range(_BURST_NOTES))
        seconds = time.perf_counter() - start
    trash = (root.path / "9-trash" / "trash.md").read_text("utf-8")
    counts = [(root.notes[n].read_text("utf-8").count(f"draft {n}."), trash.count(f"draft {n}.")) for n in range(200)]
    filed = f"{counts.count((1, 1))} filed once in {seconds:.1f} s; socket {_spread(waits)}"
    yield "200 notes changed at once, among 50,000 other events", filed, ""
