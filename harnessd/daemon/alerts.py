"""Desktop notifications: few, once for each cause, and with no note text or private theme's name."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from harnessd.daemon.permission import WritePermission
from harnessd.daemon.queue import Queue
from harnessd.engines.failures import FAILURES, FailureKind
from harnessd.errors import counted
from harnessd.reports.plain_words import cause_in_words
from harnessd.state.records import Alert
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

HELD_FOR_SECONDS = 4 * 3600
STANDBY_FOR_SECONDS = 24 * 3600
Notify = Callable[[str, str], None]


class Cause(NamedTuple):
    title: str
    message: str
    # How long it must last to be worth a notification.
    seconds: float = 0


class Alerts:
    """When each cause began is kept in the state, so that a restart neither repeats nor postpones it."""

    def __init__(self, workspace: Workspace, notify: Notify) -> None:
        self._topic = workspace.state.alerts
        self._clock = workspace.clock
        self._notify = notify
        self._known = self._topic.all()

    def decisions(self, theme: Theme, count: int) -> None:
        self._notify(
            "A decision waits", f"{_name(theme)} has {counted(count, 'new line')} marked ⚠, for you to settle."
        )

    def has_lasted(self, key: str) -> bool:
        return key in self._known and self._known[key].is_sent

    def update(self, causes: Mapping[str, Cause | None]) -> None:
        """None is a cause that may still be there: it neither begins nor ends."""
        now, changed = self._clock.wall(), {}
        ripe: defaultdict[str, list[str]] = defaultdict(list)
        for key, cause in causes.items():
            if cause is None:
                continue
            alert = self._known.get(key) or Alert(now)
            if not alert.is_sent and now - alert.since >= cause.seconds:
                alert = Alert(alert.since, is_sent=True)
                ripe[cause.title].append(cause.message)
            if alert != self._known.get(key):
                changed[key] = alert
        ended = self._known.keys() - causes.keys()
        self._known = {key: alert for key, alert in (self._known | changed).items() if key not in ended}
        for title, (first, *others) in ripe.items():
            self._notify(title, f"{first} It lists {counted(len(others), 'other')}." if others else first)
        self._topic.change(changed, ended)


def causes_in(tree: Tree, queue: Queue, permission: WritePermission) -> Iterator[tuple[str, Cause | None]]:
    """A later pair replaces an earlier one of the same key."""
    budget = f"budget {permission.workspace.clock.today()}"
    yield budget, None
    # An edit, a retry or a restart puts a note back on its way, which does not yet mean that its trouble is over.
    if any(entry.status and entry.status.state != "waiting" for entry in queue.entries.values()):
        yield from ((_key_of(kind), None) for kind, handling in FAILURES.items() if handling.alert)
        if permission.other_writer:
            yield "standby", None
    for outage in queue.pacing.outages.values():
        if outage.error.alert:
            yield _key_of(outage.error.kind), Cause(outage.error.alert, str(outage.error))
    for folder, entry in queue.entries.items():
        theme, status = tree.themes.get(folder), entry.status
        if theme is None or status is None or status.state == "waiting":
            continue
        held = f"held {theme.key}"
        yield held, None
        if permission.is_paused:
            continue
        if permission.other_writer:
            if status.state == "queued":
                yield "standby", Cause("A draft has waited a day", permission.why_off() or "", STANDBY_FOR_SECONDS)
        elif status.reason == "budget" and "[limits]" in status.detail:
            yield budget, Cause("The budget is spent", status.detail)
        elif status.state in ("held", "failed") and not _was_told(queue, status.detail):
            why = cause_in_words(status.state, status.reason)
            message = f"{_name(theme)} has waited for hours ({why}). Run `harnessd status`."
            yield held, Cause("A note is not being filed", message, HELD_FOR_SECONDS)


def _key_of(kind: FailureKind) -> str:
    """The state of release 0.1 has a login's alert under this name."""
    return "login" if kind == "logged-out" else kind


def _was_told(queue: Queue, detail: str) -> bool:
    errors = (outage.error for outage in queue.pacing.outages.values())
    return any(error.alert and str(error) == detail for error in errors)


def _name(theme: Theme) -> str:
    return "A private theme" if theme.is_private else theme.name
