"""The two programs of a device, each in a real process: the daemon, and the page with the command line."""

import json
import multiprocessing
import os
import random
import signal
import time
import traceback
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import msgspec

from harnessd.daemon import log
from harnessd.engines.contract import Reply
from harnessd.system.clock import Clock
from tests.editors.editing import ask
from tests.kit.web import served
from tests.safety.faults import Faults, without_syncs
from tests.safety.rig import QUIET_SECONDS, RESCAN_SECONDS, FakeClock, Rig
from tests.year import engine
from tests.year.cost import Meter


class KilledError(Exception):
    pass


class Process:
    """Calls the methods of a program in a child. It is forked, as starting Python would take most of the time."""

    def __init__(self, program, home):
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._child = context.Process(target=self._serve, args=(program, home, theirs), daemon=True)
        self._child.start()
        theirs.close()

    def call(self, now, method, *arguments):
        self._pipe.send((now, method, arguments))
        try:
            result, failure = self._pipe.recv()
        except EOFError:
            self._child.join()
            assert self._child.exitcode == -signal.SIGKILL
            raise KilledError from None
        assert failure is None, failure
        return result

    def end(self):
        self._child.kill()
        self._child.join()
        self._pipe.close()

    def _serve(self, program, home, pipe):
        self._pipe.close()
        os.environ["HOME"] = str(home)
        clock = program.clock
        # For the workspaces that the page and the commands open themselves.
        Clock.wall, Clock.monotonic = (lambda _: clock.wall()), (lambda _: clock.monotonic())
        with without_syncs(), program, suppress(EOFError):
            while True:
                now, method, arguments = pipe.recv()
                # To the daemon, the time since the last call was sleep.
                clock.offset = now - clock.elapsed
                try:
                    pipe.send((getattr(program, method)(*arguments), None))
                except Exception:
                    pipe.send((None, traceback.format_exc()))


class FrontEnds(ExitStack):
    def __init__(self, harness):
        super().__init__()
        self.harness, self.clock = harness, FakeClock()

    def open_page(self):
        return self.enter_context(served(self.harness))

    def wake(self):
        """Like every call, it sets the clock."""

    def run(self, *words):
        return self.harness.run(*words)


class Daemon(Rig):
    """Its engines also answer the page. All that they are sent goes to `outbox`, which outlasts a kill."""

    def __init__(self, harness, outbox):
        super().__init__(harness)
        self._outbox = outbox
        self._meter = None
        self._until_kill = None

    def begin(self):
        self._meter = Meter()
        log.open_log(self.harness.config.places.log_file, to_screen=False)
        self.start()

    def notice_files(self, paths):
        """What the watcher makes of them."""
        workspace, tracker = self.controller.workspace, self.controller.tracker
        notes = {theme.path.removesuffix(".md"): theme.place for theme in tracker.tree.themes.values()}
        for path in paths:
            if path.startswith(".agents/"):
                self.controller.check_writer()
            elif (stem := path.partition(".")[0]) in notes or workspace.layout.is_source(path):
                tracker.hint([notes.get(stem, path)])
        self.controller.step()

    def work(self, seconds, kill_after):
        """Returns the CPU time that it took. After three failed checks in a row, the person has to resume it."""
        start, self._until_kill = time.process_time(), kill_after
        self.controller.permission.pause(0)
        self.wait(seconds)
        self._until_kill = None
        while self.notifications:
            self._record({"to": "notification", "text": self.notifications.pop()})
        return time.process_time() - start

    def run_a_pass(self, index=0):
        with self._mortal():
            super().run_a_pass(index)

    def propose(self, path, text, kill_after):
        self._until_kill = kill_after
        with self._mortal():
            result = ask(self, "propose", text, path)
        self._until_kill = None
        self.controller.queue.review()
        return result["text"]

    def measure(self, path, how):
        """All that the daemon does from the event for a saved draft until that is filed, but no periodic survey."""
        self._survey_at = self.clock.elapsed + RESCAN_SECONDS
        with getattr(self._meter, how)() as cost:
            self.notice_files([path])
            self.wait(QUIET_SECONDS + 1)
        return cost

    @contextmanager
    def _mortal(self):
        """Sends itself SIGKILL just before a chosen write, so that a seed always stops at the same place."""

        def count_down(_number):
            self._until_kill -= 1
            if self._until_kill < 0:
                os.kill(os.getpid(), signal.SIGKILL)

        with nullcontext() if self._until_kill is None else Faults([self.harness.base], before=count_down):
            yield

    def _ask(self, setup, question):
        sent = msgspec.json.encode(question.request).decode()
        request, chance = json.loads(sent), random.Random(f"{self.clock.wall():.0f} {sent}")
        is_careful = (self._outbox.parent / "careful").exists()
        lapse = None if is_careful else engine.lapse_for(request, chance)
        self._record({"to": setup.name, "text": sent, "lapse": lapse})
        if self._meter:
            self._meter.cost.update({"engine calls": 1, "request characters": len(sent)})
        return Reply(engine.answer(setup.name, request, lapse, chance))

    def _record(self, message):
        with self._outbox.open("a") as stream:
            print(json.dumps(message), file=stream)
