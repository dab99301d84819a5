"""The periodic survey's timer. Events are hints; the survey is the truth."""

from collections.abc import Callable
from datetime import UTC
from typing import Any


class Surveys:
    def __init__(self, post: Callable[[], None]) -> None:
        self._post = post
        self._scheduler: Any = None

    def every(self, seconds: float) -> None:
        # Imported only once the daemon is watching.
        from apscheduler.executors.debug import DebugExecutor
        from apscheduler.schedulers.background import BackgroundScheduler
        from apscheduler.triggers.interval import IntervalTrigger

        if self._scheduler is None:
            # The job only posts to the loop, so it runs on the scheduler's own thread.
            self._scheduler = BackgroundScheduler(timezone=UTC, executors={"default": DebugExecutor()})
            self._scheduler.start()
        trigger = IntervalTrigger(seconds=max(seconds, 0.05), timezone=UTC)
        self._scheduler.add_job(self._post, trigger, id="survey", replace_existing=True, misfire_grace_time=None)

    def stop(self) -> None:
        if self._scheduler is not None:
            self._scheduler.shutdown(wait=False)
