"""Child processes, each with an owner, a deadline and a cap on its output."""

import errno
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from harnessd.config.load import Config

MAX_OUTPUT_BYTES = 8 << 20
_KEPT_STDERR_BYTES = 16 << 10
CANCEL_POLL_SECONDS = 0.1
_CREATE_SUSPENDED = 0x4

Ending = Literal["exited", "timeout", "too-much-output", "cancelled"]


class Finished(NamedTuple):
    ending: Ending
    exit_code: int
    stdout: bytes
    # The end of it only.
    stderr: bytes

    @property
    def succeeded(self) -> bool:
        return self.ending == "exited" and self.exit_code == 0


def find_program(program: str, path: str | None = None) -> str:
    """A program's absolute path. Raises FileNotFoundError."""
    found = shutil.which(os.path.expanduser(program), path=path)
    if found is None:
        raise FileNotFoundError(errno.ENOENT, "no such program, or it is not executable", program)
    return os.path.abspath(found)


def own_command(config: "Config", *words: str) -> list[str]:
    """One of harnessd's commands, on the same notes and settings."""
    file = ["--config", str(config.file)] if config.file.exists() else []
    # -P: a file in the working directory must not be imported in place of a library.
    return [sys.executable, "-P", "-m", "harnessd", *words, "--root", str(config.root), *file]


@contextmanager
def started(
    command: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """A child with three pipes. It and its descendants end with the block, or with this process."""
    program = os.path.expanduser(command[0])
    if cwd is not None and os.path.dirname(program):
        # As a shell started there would read `./snapshot.sh`.
        program = os.path.join(cwd, program)
    command = [find_program(program, env.get("PATH") if env else None), *command[1:]]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    child, end_tree = _spawn(command, {"cwd": cwd, "env": env, "bufsize": 0, **pipes})
    try:
        yield child
    finally:
        end_tree()
        try:
            child.wait(10)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def _spawn(command: list[str], options: dict[str, Any]) -> tuple["subprocess.Popen[bytes]", Callable[[], None]]:
    if sys.platform == "win32":
        from harnessd.system.job import Job

        job = Job()
        child = None
        try:
            child = subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED, **options)
            job.adopt_and_resume(child.pid)
        except BaseException:
            if child is not None:
                child.kill()
            job.close()
            raise
        return child, job.close
    theirs, ours = os.pipe()
    supervisor = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")), str(theirs)]
    try:
        child = subprocess.Popen([*supervisor, *command], pass_fds=[theirs], start_new_session=True, **options)
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return child, lambda: os.close(ours)


def write_all(pipe: IO[bytes], data: bytes) -> None:
    """An unbuffered pipe may take only a part."""
    rest = memoryview(data)
    while rest:
        rest = rest[pipe.write(rest) :]


def keep_end(pipe: IO[bytes], kept: bytearray) -> None:
    """Read a pipe until it closes, keeping only the end."""
    with suppress(OSError), pipe:
        while chunk := pipe.read(1 << 16):
            kept[:] = (kept + chunk)[-_KEPT_STDERR_BYTES:]


def run(
    command: Sequence[str],
    *,
    timeout_seconds: float,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """Run a command to its end. Raises OSError only when it cannot be started."""
    stdout, stderr = bytearray(), bytearray()
    over = threading.Event()

    def feed(pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            write_all(pipe, stdin)

    def collect(pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while len(stdout) <= MAX_OUTPUT_BYTES:
                if not (chunk := pipe.read(1 << 16)):
                    return
                stdout.extend(chunk)
            over.set()

    def await_exit(child: "subprocess.Popen[bytes]") -> None:
        child.wait()
        over.set()

    ending: Ending = "exited"
    deadline = time.monotonic() + timeout_seconds
    with started(command, cwd=cwd, env=env) as child:
        jobs = ((feed, child.stdin), (collect, child.stdout), (keep_end, child.stderr, stderr), (await_exit, child))
        threads = [threading.Thread(target=job, args=arguments, daemon=True) for job, *arguments in jobs]
        for thread in threads:
            thread.start()
        while ending == "exited" and not over.wait(CANCEL_POLL_SECONDS):
            if cancel is not None and cancel.is_set():
                ending = "cancelled"
            elif time.monotonic() > deadline:
                ending = "timeout"
    for thread in threads:
        thread.join(5)
    if len(stdout) > MAX_OUTPUT_BYTES:
        ending = "too-much-output"
    return Finished(ending, child.returncode, bytes(stdout), bytes(stderr))
