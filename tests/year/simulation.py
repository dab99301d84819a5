"""One person's year on two devices, drawn from a seed."""

import random
import statistics
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from importlib import import_module
from typing import NamedTuple

from tests.safety.rig import QUIET_SECONDS
from tests.year import notes
from tests.year.device import Device
from tests.year.folders import Sync
from tests.year.ledger import Ledger
from tests.year.lines import cores, new_lines
from tests.year.notes import NOTES
from tests.year.person import Person
from tests.year.programs import KilledError

# In the past, so that no file is older than the simulated day unless the simulation made it so.
YEAR = [date(2025, 1, 1) + timedelta(number) for number in range(365)]
_HOURS = (9, 19)
_DEEDS_AT_A_SITTING = 2
_SITTINGS_PER_CLAIM = 14


class Report(NamedTuple):
    events: Counter
    # How many lines ended where.
    ends: Counter
    # The cost of filing the same four drafts, on the last day of each month.
    january: Counter
    december: Counter
    # By month: the days lived, the engine's calls and the daemons' CPU seconds.
    months: dict


class Clock:
    now = datetime(2025, 1, 1).timestamp()

    @property
    def today(self):
        return date.fromtimestamp(self.now)


def simulate(base, seed, days=YEAR, timings=7):
    """Raises AssertionError once a line is lost or leaks. The other days of the year add only their daily notes."""
    # A daemon would load these anew after each kill.
    for module in ("distill.run", "operations.capture", "engines.builtin.engine", "engines.builtin.router"):
        import_module(f"harnessd.{module}")
    with ExitStack() as stack:
        clock, devices, costs = Clock(), [], []
        for name in ("laptop", "desktop"):
            devices.append(Device(base / name, clock))
            stack.callback(devices[-1].end)
        world = World(clock, devices, seed)
        for day in YEAR:
            try:
                world.live(day, is_away=day not in days)
                if (day.month, day.day) in ((1, 31), (12, 31)):
                    costs.append(world.measure(timings))
            except AssertionError as error:
                error.add_note(f"That was on {day}, with the seed {seed}.")
                raise
        world.settle()
        return Report(world.events, world.ledger.close(), *costs, world.months)


class World:
    def __init__(self, clock, devices, seed):
        self.clock, self.chance, self.events = clock, random.Random(seed), Counter()
        self.new_line, self.ledger = new_lines(self.chance), Ledger(devices)
        self.months = defaultdict(Counter)
        # How many more writes the writer's daemon makes in a pass before it is killed.
        self.kill_after = None
        self.devices, self._awake, self._writer = devices, devices, devices[0]
        self._sync, self._person, self._sittings = Sync(*(device.root for device in devices)), Person(self), 0
        for name, path in NOTES.items():
            self._writer.save(path, text := notes.first_text(name, self.new_line))
            self.ledger.begin_with(text)
        for words in (("track", self._writer.root.path / "Notes", "--yes"), ("claim",)):
            assert (result := self._writer.run(*words)).code == 0, result.text
        self.sync()

    def live(self, day, *, is_away):
        self.clock.now = datetime(day.year, day.month, day.day).timestamp()
        for device in self.devices:
            device.root.write(notes.daily_note(day), notes.daily_text(day).encode(), self.clock.now)
        if is_away:
            return
        self.months[day.month]["days"] += 1
        for hour in _HOURS:
            self.clock.now = datetime(day.year, day.month, day.day, hour).timestamp()
            self._sit_down(self.chance.choice(self.devices), is_tidying=day.weekday() == 6 and hour == _HOURS[0])
        self.check()

    def _sit_down(self, device, *, is_tidying):
        self._sittings += 1
        # A daemon that sleeps through a sitting finds what has changed when it wakes.
        self._awake = [each for each in self.devices if each in (device, self._writer)]
        for each in self._awake:
            each.start_daemon()
        self._maybe_sync()
        self._person.merge_conflict_copies(device)
        if is_tidying:
            self._person.tidy(device)
        if self._sittings % _SITTINGS_PER_CLAIM == 0:
            self._writer = next(each for each in self.devices if each is not self._writer)
            self._awake = self.devices
            self._writer.start_daemon()
            assert self._writer.run("claim").code == 0
            self._writer.tell_daemon("notice_files", [".agents/harnessd/writer"])
            self.events["claim changed hands"] += 1
        for _ in range(_DEEDS_AT_A_SITTING):
            self._person.act(device)
        self._maybe_sync()
        self.pass_time(QUIET_SECONDS + 50)
        self._maybe_sync()

    def pass_time(self, seconds):
        for device in self._awake:
            try:
                used = device.tell_daemon("work", seconds, self.kill_after if device is self._writer else None)
                self.months[self.clock.today.month]["CPU time"] += used or 0
            except KilledError:
                self.kill_after = None
                self.events["killed in a pass"] += 1
                self.check()
                # Otherwise the sync and the person get to the files first.
                if self.chance.random() < 0.5:
                    device.start_daemon()
        self.clock.now += seconds

    def _maybe_sync(self):
        if self.chance.random() < 0.7:
            self.sync()

    def sync(self):
        self.clock.now += 1
        changed, conflicts = self._sync.run(self.clock.now)
        self.events["sync conflict"] += conflicts
        for device in self._awake if changed else ():
            device.tell_daemon("notice_files", changed)

    def check(self):
        sent = [message for device in self.devices for message in device.sent()]
        self.events.update(f"engine {message['lapse']}" for message in sent if message.get("lapse"))
        self.months[self.clock.today.month]["engine calls"] += sum("lapse" in message for message in sent)
        self.ledger.check(sent)

    def settle(self):
        """With a careful engine and no kill, whatever can be filed is."""
        self.kill_after, self._awake = None, self.devices
        for device in self.devices:
            device.set_engine(is_careful=True)
            device.start_daemon()
        # The second round is for what the first one sends to another note.
        for _ in range(2):
            self.sync()
            self._person.merge_conflict_copies(self._writer)
            self.sync()
            self.pass_time(QUIET_SECONDS + 50)
            self.sync()
        self.check()

    def measure(self, timings):
        """One draft each in a theme, a private theme, a tracked note and the daily note."""
        months, self.months = self.months, defaultdict(Counter)
        self.settle()
        self._person.tidy(writer := self._writer)
        self.settle()
        # The first round loads what a daemon loads only once.
        _, cost, *timed = (self._file_four(how) for how in ("timing", "counting", *["timing"] * timings))
        if timed:
            cost["CPU time"] = statistics.median(each["CPU time"] for each in timed)
        cost["bytes of the state"] = sum(file.stat().st_size for file in writer.home.path.rglob("state.sqlite"))
        self.check()
        self.months = months
        for device in self.devices:
            device.set_engine(is_careful=False)
        return cost

    def _file_four(self, how):
        writer, total, daily = self._writer, Counter(), notes.daily_note(self.clock.today)
        for name, path in (*((name, NOTES[name]) for name in ("garden", "health", "reading")), ("roof", daily)):
            line = self.new_line(is_private=notes.is_private(path), opening="we got")
            self.ledger.write(line, path)
            draft = f"@{name} {line}" if path == daily else line
            writer.root.write(path, f"{writer.read(path)}\n{draft}\n".encode(), self.clock.now)
            # harnessd reads a file again while it is younger than a tick of the real clock.
            time.sleep(0.03)
            total.update(writer.tell_daemon("measure", path, how))
            self.clock.now += QUIET_SECONDS + 1
            filed = cores(writer.read(NOTES[name]).partition("## Incoming")[0])
            assert cores(line) <= filed, f"a draft is not filed: {writer.tell_daemon('note', name)}"
        return total
