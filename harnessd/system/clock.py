"""Time, as a value to pass in."""

import time
from datetime import datetime


class Clock:
    def wall(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.wall()).astimezone()

    def today(self) -> str:
        return self.now().date().isoformat()
