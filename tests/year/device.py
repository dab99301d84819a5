"""One device: its copy of the root, its own home folder, and its programs."""

import json

from tests.kit.harness import Harness
from tests.year.folders import Folder
from tests.year.programs import Daemon, FrontEnds, KilledError, Process


class Device:
    def __init__(self, base, clock):
        self.name, self._clock = base.name, clock
        harness = Harness(base)
        self.root, self.home = Folder(harness.root), Folder(base / "home")
        self._careful = base / "careful"
        (outbox := base / "outbox").touch()
        self._outbox = outbox.open()
        self._program = Daemon(harness, outbox)
        engine = {"kind": "command", "command": ["never-run"], "input": "json", "tasks": ["distill", "verify"]}
        harness.configure(
            engines={"mine": engine, "home": engine | {"privacy": "local"}},
            routing={"sources": ["Daily/*.md"]},
            relative_dates=None,
        )
        # So that the page has the same engines.
        with self._program:
            self._front_ends = Process(FrontEnds(harness), self.home.path)
        self._daemon = None
        self.page = self._front_ends.call(clock.now, "open_page")

    def end(self):
        for process in filter(None, (self._front_ends, self._daemon)):
            process.end()
        self._outbox.close()

    def start_daemon(self):
        if self._daemon is None:
            self._daemon = Process(self._program, self.home.path)
            self.tell_daemon("begin")

    def tell_daemon(self, method, *arguments):
        """None if it is not running. Raises KilledError."""
        try:
            return self._daemon and self._daemon.call(self._clock.now, method, *arguments)
        except KilledError:
            self._daemon.end()
            self._daemon = None
            raise

    def run(self, *words):
        result = self._front_ends.call(self._clock.now, "run", *words)
        self.tell_daemon("notice")
        return result

    def visit(self):
        self._front_ends.call(self._clock.now, "wake")
        return self.page

    def read(self, path):
        return (self.root.path / path).read_text()

    def save(self, path, text):
        self.root.write(path, text.encode(), self._clock.now)
        self.tell_daemon("notice_files", [path])

    def remove(self, path):
        (self.root.path / path).unlink()
        self.tell_daemon("notice_files", [path])

    def set_engine(self, *, is_careful):
        if is_careful:
            self._careful.touch()
        else:
            self._careful.unlink()

    def sent(self):
        """The requests and notifications since the last call."""
        return [json.loads(line) for line in self._outbox.readlines()]
