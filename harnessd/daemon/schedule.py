"""The user's crontab lines. The last run is stored, so that one missed during sleep happens once."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from harnessd.config.crontab import WEEKDAYS, parse_crontab
from harnessd.workspace import Workspace


def has_come_round(workspace: Workspace, name: str, line: str) -> bool:
    """Whether a scheduled time has passed since the last call that said so."""
    if line in ("manual", "on-change"):
        return False
    key, now = f"schedule {name} {line}", workspace.clock.wall()
    last = workspace.state.times.get(key)
    # A clock that was set back must not silence the schedule until it catches up.
    is_known = last is not None and last <= now
    if last is not None and is_known and next_run(line, last) > now:
        return False
    workspace.state.times.put(key, now)
    return is_known


@lru_cache(maxsize=8)
def next_run(line: str, after: float) -> float:
    start = datetime.fromtimestamp(int(after) + 1).astimezone()
    times = (trigger.get_next_fire_time(None, start) for trigger in _triggers(line))
    return min((float(moment.timestamp()) for moment in times if moment), default=float("inf"))


def _triggers(line: str) -> list[Any]:
    """APScheduler counts weekdays from Monday, and wants both day and weekday to match where cron wants either."""
    from apscheduler.triggers.cron import CronTrigger

    crontab = parse_crontab(line)
    minute, hour, day, month = (
        ",".join(map(str, sorted(values))) for values in (crontab.minutes, crontab.hours, crontab.days, crontab.months)
    )
    weekday = ",".join(WEEKDAYS[number] for number in sorted(crontab.weekdays))
    pairs = [(day, "*"), ("*", weekday)] if crontab.either_day else [(day, weekday)]
    # The end date stops the search for a day that never comes, such as 30 February.
    last_year = datetime(datetime.now().year + 30, 1, 1)
    return [
        CronTrigger(minute=minute, hour=hour, day=days, month=month, day_of_week=weekdays, end_date=last_year)
        for days, weekdays in pairs
    ]
