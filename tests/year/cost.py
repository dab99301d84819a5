"""What a stretch of work costs the process that does it."""

import cProfile
import os
import pstats
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from harnessd.commit import commit


def _bytes_moved():
    figures = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return Counter({"bytes read": int(figures["rchar"]), "bytes written": int(figures["wchar"])})


class Meter:
    """One for a process, since an audit hook cannot be removed."""

    def __init__(self):
        self.cost = Counter()
        sys.addaudithook(self._hear)

    def _hear(self, event, _arguments):
        if event in ("open", "os.listdir", "os.scandir"):
            self.cost["files opened"] += 1

    @contextmanager
    def counting(self):
        """Counts that do not depend on the machine's speed.

        A write to the trash reads and writes all of `trash.md`, which grows until it rolls over. So it counts apart.
        """
        cost = self.cost = Counter()
        put_in_trash, profile = commit.put_in_trash, cProfile.Profile()

        def apart(*arguments):
            before = _bytes_moved()
            put_in_trash(*arguments)
            cost.subtract(moved := _bytes_moved() - before)
            cost.update({"bytes of the trash": moved.total(), "writes to the trash": 1})

        def counted(look):
            return lambda *arguments, **options: cost.update(["files looked at"]) or look(*arguments, **options)

        looks = mock.patch.multiple(os, stat=counted(os.stat), lstat=counted(os.lstat))
        with mock.patch.object(commit, "put_in_trash", apart), looks:
            before = _bytes_moved()
            with profile:
                yield cost
            cost.update(_bytes_moved() - before)
        self.cost = Counter()
        cost["function calls"] = pstats.Stats(profile).total_calls

    @contextmanager
    def timing(self):
        cost, start = Counter(), time.process_time()
        yield cost
        cost["CPU time"] = time.process_time() - start
