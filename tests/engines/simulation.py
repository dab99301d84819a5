"""The daemon's controller on a clock that the test turns, with real files."""

import time
from collections import deque

from harnessd.daemon.controller import Controller, Surroundings
from harnessd.system.clock import Clock
from harnessd.workspace import Workspace

MINUTE, HOUR, DAY = 60, 3600, 86400


class FakeClock(Clock):
    def __init__(self, start):
        self.start, self.awake, self.asleep = start, 0.0, 0.0

    def wall(self):
        return self.start + self.awake + self.asleep

    def monotonic(self):
        return self.awake


class Simulation:
    def __init__(self, harness, start=None):
        self._harness = harness
        self.clock = FakeClock(start or time.time())
        self.notices = []
        # When each pass started, in seconds awake.
        self.passes = []
        self._started = deque()
        self.restart()

    def restart(self):
        surroundings = Surroundings(lambda *job: self._started.append(job), lambda *words: self.notices.append(words))
        self.controller = Controller(Workspace(self._harness.config, self.clock), surroundings)
        self.controller.queue.pacing.random.seed(0)

    def run(self, seconds=1.0):
        """Looks at the whole root, then lets that time go by, waking whenever the controller wants to."""
        end = self.clock.awake + seconds
        self.controller.tracker.want_survey(is_urgent=True)
        while (wait := self._settle()) < end - self.clock.awake:
            self.clock.awake += max(wait, 0.001)
        self.clock.awake = end
        return self

    def sleep(self, seconds):
        """As a closed laptop does."""
        self.clock.asleep += seconds

    def note(self, name):
        return next((note for note in self.controller.report["notes"] if note["name"] == name), {})

    def _settle(self):
        wait = self.controller.step()
        while self._started:
            work, done = self._started.popleft()
            self.passes.append(self.clock.awake)
            done(work())
            wait = self.controller.step()
        return wait
