"""A scratch root with its configuration, and the public doors to it: the command line, a daemon and its socket."""

import gc
import io
import json
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import tomlkit

from harnessd.cli.app import main
from harnessd.config.file import Flags
from harnessd.config.load import load_config
from harnessd.control.client import NoDaemonError, call
from harnessd.engines.adapters import child
from harnessd.system.process import Finished
from tests.kit import engine as scripted

_SCRIPTED = [sys.executable, "-I", "-S", scripted.__file__]
ALL_TASKS = ["distill", "verify", "prune", "ask", "fresh-test", "judge", "adopt", "summary"]


def note_text(name="garden", *, actions="", context="", ideas="", incoming="", header="", status="active"):
    def body(text):
        return text if not text or text.endswith("\n") else text + "\n"

    return (
        f"---\nstatus: {status}\n{body(header)}---\n# {name}\n\n## Actions\n{body(actions)}\n"
        f"## Context\n{body(context)}\n## Ideas\n{body(ideas)}\n## Incoming\n{body(incoming)}"
    )


def _open(file, mode):
    """On Windows, the guarded write refuses other programs for a moment, where Linux has them wait."""
    for _ in range(500 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return open(file, mode)
        time.sleep(0.01)
    return open(file, mode)


def read(file):
    with _open(file, "rb") as stream:
        return stream.read().decode()


def append(file, text):
    with _open(file, "ab") as stream:
        stream.write(text.encode())


def incoming(file):
    return read(file).partition("## Incoming")[2].strip()


def eventually(probe, seconds=60):
    """The first true result. The deadline only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err


class _Input(io.TextIOWrapper):
    def __init__(self, data, is_terminal):
        super().__init__(io.BytesIO(data if isinstance(data, bytes) else data.encode()), encoding="utf-8")
        self._is_terminal = is_terminal

    def isatty(self):
        return self._is_terminal


def run_cli(*words, stdin="", terminal=False):
    """The entry point, in this process: a real one costs half a second."""
    out, err, code = io.StringIO(), io.StringIO(), None
    argv = ["harnessd", *map(str, words)]
    with redirect_stdout(out), redirect_stderr(err), mock.patch.multiple(sys, argv=argv, stdin=_Input(stdin, terminal)):
        try:
            main()
        except SystemExit as ending:
            code = ending.code
    return Result(code, out.getvalue(), err.getvalue())


def engines_in_process():
    """Spares each call of engine.py two processes. A call that waits gets them, so that it can time out or be ended."""
    run_process = child.run

    def run(command, *, stdin, **options):
        *program, folder = command
        if program != _SCRIPTED or scripted.may_wait(folder):
            return run_process(command, stdin=stdin, **options)
        return Finished("exited", *scripted.answer(folder, stdin))

    return mock.patch.object(child, "run", run)


class Engine:
    """Drives engine.py."""

    def __init__(self, folder):
        self.folder = folder
        self.gate = folder / "gate"
        self._script = {}
        (folder / "calls").mkdir(parents=True)
        self.answers()
        self.command = [*_SCRIPTED, str(folder)]

    def answers(self, *steps, task="distill"):
        self._script[task] = {"from": len(self.requests(task)), "steps": steps}
        (self.folder / "replies.new").write_text(json.dumps(self._script))
        (self.folder / "replies.new").replace(self.folder / "replies.json")

    def requests(self, task=""):
        files = sorted((self.folder / "calls").iterdir())
        return [json.loads(read(file)) for file in files if file.name.endswith(task)]

    def heard(self):
        return json.dumps(self.requests(), ensure_ascii=False)


class Daemon:
    def __init__(self, harness):
        self._endpoint = harness.config.places.endpoint_file
        self.log = harness.base / f"daemon-{time.time_ns()}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(harness.command("run"), stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def call(self, method, **params):
        return call(self._endpoint, method, params)

    def is_up(self):
        assert self.process.poll() is None, read(self.log)
        with suppress(NoDaemonError):
            return self.state() != "starting"

    def state(self):
        return self.call("status")["daemon"]["state"]

    def note(self, name):
        """Its entry in `status`; empty when it is clean."""
        return next((note for note in self.call("status")["notes"] if note["name"] == name), {})

    def stop(self):
        with suppress(NoDaemonError):
            self.call("stop")
        return self.process.wait(30)


class Harness:
    def __init__(self, base):
        self.base = Path(base).resolve()
        self.root = self.base / "root"
        self.trash = self.root / "9-trash" / "trash.md"
        self.config_file = self.base / "settings" / "config.toml"
        self.trash.parent.mkdir(parents=True)
        self.config_file.parent.mkdir()
        self._daemons = []
        self._settings = {"root": str(self.root), "watch": {"quiet_seconds": 0.1}}
        # A test depends neither on the guesses of `builtin` nor on today's date.
        self.configure(engines={"builtin": {"guess": False}}, relative_dates="off")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in self._daemons:
            daemon.process.kill()
            daemon.process.wait()
            assert "Traceback" not in read(daemon.log)
            assert "internal error" not in read(daemon.log)

    @property
    def config(self):
        return load_config(Flags(str(self.config_file)))

    def configure(self, **settings):
        """A table is merged with what it held. None removes a key."""
        for key, value in settings.items():
            self._settings[key] = self._settings.get(key, {}) | value if isinstance(value, dict) else value
        self._settings = {key: value for key, value in self._settings.items() if value is not None}
        self.config_file.write_bytes(tomlkit.dumps(self._settings).encode())

    def engine(self, name="mine", *, default=True, **settings):
        engine = Engine(self.base / f"engine-{name}")
        table = {"kind": "command", "command": engine.command, "input": "json", "sandbox": False, **settings}
        self.configure(engines={name: table}, **({"engine": name} if default else {}))
        return engine

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def theme(self, folder="garden", text=None, **parts):
        name = folder.rpartition("/")[2]
        return self.write(f"{folder}/{name}.md", note_text(name, **parts) if text is None else text)

    def run(self, *words, **options):
        return run_cli(*words, "--config", self.config_file, **options)

    def command(self, *words):
        return [sys.executable, "-m", "harnessd", *map(str, words), "--config", str(self.config_file)]

    def status(self, name):
        return next((note for note in self.run("status", "--json").json["notes"] if note["name"] == name), {})

    def daemon(self):
        self._daemons.append(daemon := Daemon(self))
        eventually(daemon.is_up)
        return daemon

    def delete_state(self):
        # On Windows, an earlier command of this process may still have it open.
        gc.collect()
        self.config.places.state_file.unlink()

    def trashed(self):
        return read(self.trash) if self.trash.exists() else ""

    def snapshot(self):
        """Every file's bytes and mtime, but the writer file's."""
        files = (file for file in self.root.rglob("*") if file.is_file() and file.name != "writer")
        return {file.relative_to(self.root).as_posix(): (file.read_bytes(), file.stat().st_mtime_ns) for file in files}
