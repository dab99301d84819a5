"""The watcher's threads may die; the next survey replaces them."""

import threading

import pytest

from harnessd.daemon.tracker import ChangeTracker
from harnessd.daemon.watcher import Watcher
from harnessd.workspace import Workspace
from tests.kit.harness import append, eventually


@pytest.mark.parametrize("dying", ["observer", "emitter"])
def test_a_dead_watcher_thread_is_replaced_by_the_next_survey(harness, dying):
    note, before = harness.theme("garden"), set(threading.enumerate())
    tracker = ChangeTracker(Workspace(harness.config), lambda is_deaf: watcher.mend(is_deaf))
    watcher = Watcher(tracker, harness.config_file, lambda: None)
    try:
        tracker.look()
        (observer,) = (thread for thread in set(threading.enumerate()) - before if hasattr(thread, "emitters"))
        for thread in [observer] if dying == "observer" else list(observer.emitters):
            thread.stop()
            thread.join()
        tracker.want_survey(is_urgent=True)
        tracker.look()
        watcher.take()
        append(note, "order bulbs\n")
        eventually(lambda: "garden" in watcher.take().folders)
    finally:
        watcher.stop()
