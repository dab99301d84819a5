"""The simulated year of `tests/year`, all 365 days of it. It stops with an error if a line is lost or leaks."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.roots import Roots
from bench.timing import Rows, ms
from tests.year.simulation import simulate

_SEED = 1
_EVENTS = {
    "Actions on the page": "page: ",
    "Filings in an editor": "editor's edits",
    "Stale saves": "stale save",
    "Sync conflicts": "sync conflict",
    "Claims": "claim",
    "Lapses of the engine": "engine ",
    "Kills": "killed",
}


def _whole(number: float) -> str:
    return f"{number:,.0f}"


def year(roots: Roots) -> Rows:
    events, ends, january, december, months = simulate(Path(tempfile.mkdtemp(dir=roots.scratch)), _SEED)
    yield "Lines written in a year", _whole(ends.total()), "none lost, and no private word leaked"
    for end, count in ends.most_common():
        yield f"Of those, {end}", _whole(count), ""
    for label, start in _EVENTS.items():
        yield label, _whole(sum(count for event, count in events.items() if event.startswith(start))), ""

    def compared(label: str, before: float, after: float, shown: Callable[[float], str]) -> tuple[str, str, str]:
        return f"{label}, in December", shown(after), f"in January: {shown(before)}; {after / before:.2f}×"

    state = "bytes of the state"
    yield compared("Bytes of the state", january.pop(state), december.pop(state), _whole)
    for cost in sorted(december, key=str.lower):
        shown = ms if cost == "CPU time" else _whole
        yield compared(f"Filing four drafts: {cost}", january[cost], december[cost], shown)
    for cost, shown in (("engine calls", "{:.1f}".format), ("CPU time", ms)):
        before, after = (months[month][cost] / months[month]["days"] for month in (1, 12))
        yield compared(f"A day of both daemons: {cost}", before, after, shown)
