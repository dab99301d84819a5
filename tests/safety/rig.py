"""The daemon's real controller, queue and passes, with a fake clock, no thread, and an engine in this process."""

import json
import time
from unittest import mock

import msgspec

from harnessd.daemon.controller import Controller, Surroundings
from harnessd.engines.adapters import command
from harnessd.engines.contract import EngineError, Reply
from harnessd.system.clock import Clock
from harnessd.workspace import Workspace

QUIET_SECONDS = 120
RESCAN_SECONDS = 300


class FakeClock(Clock):
    def __init__(self):
        self.elapsed = 0.0
        # On the minute, so that the controller's ticks fall the same way in every run.
        self.offset = time.time() // 60 * 60

    def wall(self):
        return self.offset + self.elapsed

    def monotonic(self):
        return self.elapsed


def plan_for(request):
    """Transfers `@theme …`, leaves `stay …`, drops `noise …`, and files the rest word for word."""
    plan = {"entries": [], "transfers": [], "stays": [], "noise": []}
    themes = {f"@{theme['name']}" for theme in request.get("themes", ())}
    for block in request["blocks"]:
        word = block["text"].split()[0]
        if word in themes:
            plan["transfers"].append({"block": block["id"], "theme": word[1:]})
        elif word == "stay":
            plan["stays"].append({"block": block["id"], "reason": "fits no theme"})
        elif word == "noise":
            plan["noise"].append(block["id"])
        else:
            plan["entries"].append({"section": "context", "text": block["text"], "blocks": [block["id"]]})
    return plan


class Rig:
    def __init__(self, harness):
        engine = {"kind": "command", "command": ["never-run"], "input": "json", "verify": "never"}
        engines = {"mine": engine, "home": engine | {"privacy": "local"}}
        harness.configure(engine="mine", engines=engines, privacy={"local": "home"})
        harness.configure(watch={"quiet_seconds": QUIET_SECONDS})
        self.harness = harness
        self.clock = FakeClock()
        self.requests = []
        self.notifications = []
        # Each time the controller had the watcher mended, whether it took it for deaf.
        self.mendings = []
        # "well", "down" or "nonsense".
        self.engine_mood = "well"
        self.while_thinking = lambda: None
        self.controller = None
        self._patch = mock.patch.object(command, "ask", self._ask)

    def __enter__(self):
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()
        self.stop()

    def start(self):
        self.stop()
        # The passes that have started and not yet run.
        self.passes = []
        surroundings = Surroundings(
            lambda work, done: self.passes.append((work, done)),
            lambda *message: self.notifications.append(message),
            self.mendings.append,
        )
        self.controller = Controller(Workspace(self.harness.config, self.clock), surroundings)
        self.controller.queue.pacing.random.seed(0)
        self._survey_at = self.clock.elapsed + RESCAN_SECONDS
        self.controller.step()
        return self

    def stop(self):
        if self.controller:
            self.controller.workspace.state.store.close()

    def notice(self, *folders):
        """What the watcher does on an event in a theme's folder; with no folder, on a folder's event."""
        self.controller.tracker.hint(folders)
        if not folders:
            self.controller.tracker.want_survey()
        self.controller.step()

    def run_a_pass(self, index=0):
        work, done = self.passes.pop(index)
        done(work())

    def wait(self, seconds, *, runs_passes=True):
        """Steps the controller whenever it asks to be woken, as the daemon's loop does."""
        end, spins = self.clock.elapsed + seconds, 0
        while True:
            if self.clock.elapsed >= self._survey_at:
                self._survey_at = self.clock.elapsed + RESCAN_SECONDS
                self.controller.tracker.audit()
            sleep = self.controller.step()
            spins += 1
            assert spins < 100, "the daemon never rests"
            if runs_passes and self.passes:
                self.run_a_pass()
            elif sleep > 0:
                if self.clock.elapsed >= end:
                    return
                # Never less than a millisecond, which a float could lose.
                self.clock.elapsed = min(end, self._survey_at, self.clock.elapsed + max(sleep, 0.001))
                spins = 0

    def note(self, name):
        return next((note for note in self.controller.report["notes"] if note["name"] == name), {})

    def _ask(self, setup, question):
        request = json.loads(msgspec.json.encode(question.request))
        self.requests.append(request | {"engine": setup.name})
        self.while_thinking()
        if self.engine_mood == "down":
            raise EngineError(setup.name, "crashed", "it exited with code 1")
        return Reply("Sorry, no." if self.engine_mood == "nonsense" else json.dumps(plan_for(request)))
