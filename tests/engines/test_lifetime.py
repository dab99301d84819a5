"""No process that an engine starts outlives its call, and no copy of a prompt outlives the next one."""

import json
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from harnessd.engines.adapters.child import scratch_folder, steady_empty_folder
from harnessd.system import process
from tests.engines.asking import MARKER, ask, failure_of, files_holding
from tests.engines.fakes import command_engine

# Only a test that is about to fail waits this long.
PATIENCE_SECONDS = 60
# Three generations, each holding a connection to the test for as long as it lives.
FAMILY = """
import socket, subprocess
port, generation = map(int, sys.argv[1:])
if generation == 0:
    open("copy", "wb").write(sys.stdin.buffer.read())
line = socket.create_connection(("127.0.0.1", port))
line.sendall(bytes([generation]))
if generation < 2:
    # Leaving the process group is how a daemon escapes. Only Linux can follow it there.
    subprocess.Popen([*sys.orig_argv[:-1], str(generation + 1)], start_new_session=sys.platform == "linux")
line.recv(1)
print("done")
"""
CALLER = """
import json, os, sys
from harnessd.config.validate import validate
from harnessd.engines import contract
from harnessd.engines.adapters import command
from harnessd.plan import question, schema
print(os.getpid(), flush=True)
setup = contract.Setup("mine", validate({"engines": {"mine": json.load(sys.stdin)}}).engines["mine"])
command.ask(setup, question.Question("distill", schema.Stay("b1", sys.argv[1]), schema.Plan))
"""


class Family:
    def __init__(self, server: socket.socket, stack: ExitStack, sandbox: bool) -> None:
        self._server, self._stack = server, stack
        self.table = command_engine(FAMILY, server.getsockname()[1], 0, sandbox=sandbox)
        self.lines: dict[int, socket.socket] = {}

    def await_birth(self) -> None:
        while len(self.lines) < 3:
            line = self._stack.enter_context(self._server.accept()[0])
            line.settimeout(PATIENCE_SECONDS)
            self.lines[line.recv(1)[0]] = line

    def survivors(self) -> list[int]:
        alive = []
        for generation, line in self.lines.items():
            with suppress(ConnectionError):
                try:
                    line.recv(1)
                except TimeoutError:
                    alive.append(generation)
        return alive


@pytest.fixture(params=[True, False], ids=["sandbox", "no-sandbox"])
def family(request) -> Iterator[Family]:
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as stack:
        server.settimeout(PATIENCE_SECONDS)
        yield Family(server, stack, request.param)


@pytest.fixture
def temporary(tmp_path, monkeypatch) -> Path:
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_descendants_end_when_the_engine_has_answered(family):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(ask, family.table)
        family.await_birth()
        family.lines[0].sendall(b"x")
    assert call.result().text.strip() == "done"
    assert family.survivors() == []


def test_the_whole_tree_ends_when_the_call_is_cancelled(family):
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(failure_of, family.table, cancel=cancel)
        family.await_birth()
        cancel.set()
    assert call.result().kind == "cancelled"
    assert family.survivors() == []


def test_the_whole_tree_ends_at_the_deadline(family, monkeypatch):
    class Time:
        @staticmethod
        def monotonic() -> float:
            return 1e9 if len(family.lines) == 3 else 0.0

    monkeypatch.setattr(process, "time", Time)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(failure_of, family.table)
        family.await_birth()
    assert call.result().kind == "timeout"
    assert family.survivors() == []


def test_killing_the_caller_ends_the_tree_and_the_next_call_removes_what_it_left(family, temporary):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CALLER, MARKER], cwd=Path(__file__).parents[2], **pipes) as launcher:
        launcher.stdin.write(json.dumps(family.table).encode())
        launcher.stdin.close()
        # In a Windows virtual environment, the process we started is only a launcher.
        caller = psutil.Process(int(launcher.stdout.readline()))
        try:
            family.await_birth()
        finally:
            caller.kill()
    assert family.survivors() == []
    assert len(files_holding(MARKER, temporary)) == 1

    ask(command_engine(""))

    assert files_holding(MARKER, temporary) == []


def test_a_call_leaves_the_folder_of_a_running_one_alone(temporary):
    with scratch_folder() as ours:
        parents = ours.with_name(f"harnessd-{psutil.Process().ppid() or psutil.Process().pid}-x")
        parents.mkdir()
        with scratch_folder():
            assert (ours.is_dir(), parents.is_dir()) == (True, True)


def test_the_steady_folder_is_given_up_once_something_is_in_it(temporary):
    folder = steady_empty_folder()
    assert folder is not None
    assert steady_empty_folder() == folder
    (folder / "AGENTS.md").touch()
    assert steady_empty_folder() is None


@pytest.mark.skipif(sys.platform == "win32", reason="each Windows user has a temporary folder of their own")
def test_a_base_folder_that_others_can_enter_is_not_used(temporary):
    with scratch_folder() as folder:
        base = folder.parent
    base.chmod(0o777)
    with scratch_folder() as folder:
        assert (folder.parent, folder.stat().st_mode & 0o777) == (temporary, 0o700)
    assert steady_empty_folder() is None
