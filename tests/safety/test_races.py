"""Real processes at the worst moment: a writer that never pauses, and SIGKILL."""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harnessd.disk.guarded import SpareFolders, write_note
from harnessd.tree.hold import HeldError
from tests.kit.harness import incoming, read
from tests.safety import typist
from tests.safety.faults import Faults
from tests.safety.scene import Scene

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="the promise is made for Linux")]


@contextmanager
def typing(note, style, gap_seconds, most_lines=20_000):
    """Yields the writer, and a list that ends up holding the numbers of its lines."""
    command = [sys.executable, "-I", "-S", typist.__file__, note, style, str(gap_seconds), str(most_lines)]
    written = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process, written
        written += range(int(process.communicate()[0]))


def numbers_in(text):
    return [int(number) for number in re.findall(r"line (\d+)\n", text)]


@pytest.fixture
def spare(harness):
    """In memory: while a recovery copy was synced to a disk, the writer would always get in, and no commit land."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield SpareFolders(Path(folder), harness.trash.parent)


@pytest.mark.parametrize("style", typist.STYLES)
def test_a_writer_loses_no_line_to_a_thousand_commits(harness, spare, style):
    note = harness.write("garden/garden.md", "commit\n")
    commits = refusals = 0
    with typing(note, style, 0.004) as (writer, written):
        while commits < 1000:
            refusals += 1
            with suppress(HeldError, FileNotFoundError):
                old = note.read_bytes()
                # Its length keeps changing, so that every line moves.
                new = b"commit%s\n%s" % (b"!" * (commits % 7), old.partition(b"\n")[2])
                write_note(note, old, new, spare, is_new_text=False)
                commits, refusals = commits + 1, refusals - 1
        assert writer.poll() is None, "the writer ran out of lines before the last commit"
    print(f"{style}: {len(written)} lines, {commits} commits, {refusals} refused")
    assert numbers_in(read(note)) == written
    assert refusals > 0
    assert list(spare.outside.iterdir()) == []


@pytest.mark.parametrize("style", typist.STYLES)
def test_a_writer_loses_no_line_to_whole_passes(harness, style):
    assert_survives_a_writer(harness, harness.theme("garden"), style)


def test_a_writer_loses_no_line_to_passes_on_a_tracked_note(harness):
    note = harness.write("Home/garden.md", "---\nharnessd: true\n---\n## Incoming\n")
    assert_survives_a_writer(harness, note, next(iter(typist.STYLES)))


def test_a_writer_loses_no_line_to_passes_on_a_source(harness):
    source, target = harness.write("jottings.md", "## Incoming\n"), harness.theme("garden")
    engine = harness.engine(default=False)
    engine.answers({"transfers": [{"block": f"b{number}", "theme": "garden"} for number in range(1, 101)]})
    harness.configure(routing={"engine": "mine"}, limits={"calls_per_day": 10_000})
    assert_survives_a_writer(harness, source, next(iter(typist.STYLES)), target)


def assert_survives_a_writer(harness, note, style, target=None):
    with typing(note, style, 0.03, 100) as (writer, written):
        while writer.poll() is None:
            result = harness.run("distill")
            assert result.code in (0, 75), result.text
    assert harness.run("distill").code == 0
    assert (numbers_in(read(target or note)), incoming(note)) == (written, "")
    assert set(numbers_in(harness.trashed())) == set(written)


def kill_a_pass(scene, after_operation, delay_seconds):
    """Forked, as starting Python 200 times would take most of the time. Returns whether the kill came first."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with Faults(scene.folders, before=lambda number: number == after_operation and os.write(writing, b"!")):
                scene.distill()
        finally:
            os._exit(0)
    os.close(writing)
    os.read(reading, 1)
    os.close(reading)
    time.sleep(delay_seconds)
    os.kill(child, signal.SIGKILL)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def test_two_hundred_kills_lose_nothing_and_the_rerun_converges(harness):
    assert_survives_kills(Scene(harness), 200)


@pytest.mark.parametrize(("layout", "is_private"), [("tracked", False), ("tracked", True), ("source", False)])
def test_kills_lose_nothing_of_a_tracked_note_or_a_source(harness, layout, is_private):
    assert_survives_kills(Scene(harness, is_private=is_private, layout=layout), 30)


def assert_survives_kills(scene, count):
    chance, kills = random.Random(9), Counter()
    scene.reset()
    with Faults(scene.folders) as faults:
        scene.distill()
    while kills.total() < count:
        scene.reset()
        # The second kill, if any, falls in recovery or in the pass that follows it.
        for last in (len(faults.operations), 10)[: chance.choice((1, 1, 2))]:
            if kill_a_pass(scene, chance.randrange(last), chance.uniform(0, 0.001)):
                kills["with files to recover" if scene.leftovers() else "with none"] += 1
            scene.assert_nothing_lost()
        scene.assert_converges()
    print(dict(kills))
    assert kills["with files to recover"] >= count // 10
