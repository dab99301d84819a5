"""The simulated year of `tests/year`, all 365 days of it. It stops with an error if a line is lost or leaks."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.roots import Roots
from bench.timing import Rows, ms
from tests.year.simulation import simulate

_SEED = 1
_EVENTS = {
    "actions on the page": "page: ",
    "filings in an editor": "editor's edits",
    "stale saves": "stale save",
    "sync conflicts": "sync conflict",
    "claims": "claim",
    "lapses of the engine": "engine ",
    "kills": "killed",
}
_COSTS = (
    *("engine calls", "request characters", "files opened", "files looked at"),
    *("bytes read", "bytes written", "bytes of the trash", "function calls", "CPU time"),
)


def _whole(number: float) -> str:
    return f"{number:,.0f}"


def year(roots: Roots) -> Rows:
    events, ends, january, december, months = simulate(Path(tempfile.mkdtemp(dir=roots.scratch)), _SEED)
    yield "Lines written in a year", _whole(ends.total()), "none lost, and no private word leaked"
    for end, count in ends.most_common():
        yield f"Of those, {end}", _whole(count), ""
    met = {label: sum(events[each] for each in events if each.startswith(start)) for label, start in _EVENTS.items()}
    yield "What they met", ", ".join(f"{count} {label}" for label, count in met.items()), ""

    def compared(label: str, before: float, after: float, shown: Callable[[float], str]) -> tuple[str, str, str]:
        return f"{label}, in December", shown(after), f"in January: {shown(before)}; {after / before:.2f}×"

    yield compared("Bytes of the state", january["bytes of the state"], december["bytes of the state"], _whole)
    for cost in _COSTS:
        shown = ms if cost == "CPU time" else _whole
        yield compared(f"Filing four drafts: {cost}", january[cost], december[cost], shown)
    for cost, shown in (("engine calls", "{:.1f}".format), ("CPU time", ms)):
        before, after = (months[month][cost] / months[month]["days"] for month in (1, 12))
        yield compared(f"A day of both daemons: {cost}", before, after, shown)
