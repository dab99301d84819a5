"""Two machines, each with a real Syncthing, a real daemon and somebody writing."""

import itertools
import os
import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack, suppress
from unittest import mock

import pytest

from tests.kit.harness import Harness, append, eventually, incoming, read
from tests.safety.syncthing import Syncthing

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not shutil.which("syncthing"), reason="needs syncthing")]


class Machine(Harness):
    def __init__(self, base):
        super().__init__(base)
        self.configure(watch={"quiet_seconds": 6}, limits={"passes_per_note_per_hour": 99})
        self.scripted = self.engine(verify="never")
        self.syncthing = Syncthing(self.base / "syncthing", self.root)

    def at_home(self):
        """Another home folder makes it another machine."""
        return mock.patch.dict(os.environ, HOME=str(self.base))

    def note(self, name):
        return self.root / name / f"{name}.md"

    def files(self):
        """None while one is being replaced."""
        with suppress(FileNotFoundError):
            return {file.relative_to(self.root): read(file) for file in self.root.rglob("*.md")}

    def asked(self):
        return [block["text"] for request in self.scripted.requests() for block in request["blocks"]]


@pytest.fixture
def machines(tmp_path):
    with ExitStack() as stack:
        pair = [stack.enter_context(Machine(tmp_path / name)) for name in ("desk", "laptop")]
        for machine, peer in (pair, pair[::-1]):
            stack.callback(machine.syncthing.stop)
            machine.syncthing.start(peer.syncthing)
        yield pair


@pytest.mark.timeout(300)
def test_two_synced_machines_lose_no_line_and_distil_no_block_twice(machines):
    desk, laptop = machines
    numbers, chance, written = itertools.count(), random.Random(3), []

    def jot(machine, name):
        written.append(line := f"line {next(numbers)} of many")
        append(machine.note(name), f"\n{line}\n")

    def are_alike():
        return (files := desk.files()) and files == laptop.files()

    def write_on_both():
        for _ in range(8):
            jot(desk, "garden")
            jot(laptop, "kitchen")
            time.sleep(chance.uniform(0, 0.3))
        eventually(lambda: are_alike() and all(line in read(desk.trash) for line in written), 90)
        eventually(lambda: are_alike() and not any(incoming(desk.note(name)) for name in ("garden", "kitchen")))

    for name in ("garden", "kitchen", "shed"):
        desk.theme(name)
    desk.write("9-trash/trash.md", "# Trash\n")
    with desk.at_home():
        first = desk.daemon()
    eventually(lambda: are_alike() and (laptop.root / ".agents/harnessd/writer").exists(), 90)
    with laptop.at_home():
        second = laptop.daemon()
    assert (first.state(), second.state()) == ("watching", "standby")

    write_on_both()
    assert laptop.asked() == []

    with laptop.at_home():
        assert laptop.run("claim").code == 0
    eventually(lambda: (first.state(), second.state()) == ("standby", "watching"))
    write_on_both()
    assert len(desk.asked()) == len(laptop.asked()) == 16

    # The laptop's daemon files a note just as the person at the desk adds to it.
    laptop.scripted.gate.touch()
    jot(desk, "shed")
    eventually(lambda: written[-1] in laptop.asked())
    with desk.syncthing.offline():
        jot(desk, "shed")
        laptop.scripted.gate.unlink()
        eventually(lambda: incoming(laptop.note("shed")) == "")
        # And both people write in one note at once.
        jot(desk, "garden")
        jot(laptop, "garden")
    for daemon, name in itertools.product((first, second), ("garden", "shed")):
        eventually(lambda daemon=daemon, name=name: daemon.note(name).get("reason") == "sync-conflict", 90)
    eventually(are_alike)
    assert written[-3] in read(laptop.note("shed"))

    for machine in machines:
        notes = "".join(text for path, text in machine.files().items() if path.parts[0] != "9-trash")
        assert [line for line in written if line not in notes] == []
    assert max(Counter(desk.asked() + laptop.asked()).values()) == 1
    assert all(read(desk.trash).count(line) <= 1 for line in written)
