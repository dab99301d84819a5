"""Sixteen days of a year. `make bench ONLY=year` lives all of it."""

import sys

import pytest

from harnessd.trash import store
from tests.year.engine import LAPSES
from tests.year.simulation import YEAR, simulate

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="it forks, and reads /proc")]

DAYS = [*YEAR[25:31], *YEAR[90:300:60], *YEAR[-6:]]
EVENTS = {
    *(
        f"typed in a {kind}"
        for kind in ("folder theme", "nested theme", "private theme", "tracked theme", "daily note")
    ),
    *("jotted", "jotted for a held note", "stale save", "sync conflict", "claim changed hands"),
    *(f"editor's edits {ending}" for ending in ("applied", "dropped", "undone")),
    *(f"page: {action}" for action in ("jot", "place", "move", "undo", "tick", "review")),
    *(f"engine {lapse}" for lapse in LAPSES),
    *("killed in a pass", "killed while filing for an editor"),
}
COSTS = ("engine calls", "request characters", "bytes read", "bytes written", "files opened", "files looked at")
# So that so few days roll the trash over too.
ROLL_OVER_BYTES = 8 << 10


def test_a_year_loses_no_line_leaks_no_word_and_ends_at_the_cost_it_began_with(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "ROLL_OVER_BYTES", ROLL_OVER_BYTES)

    events, ends, january, december, _ = simulate(tmp_path, 1, DAYS, timings=0)

    print(*sorted(events.items()), *sorted(ends.items()), january, december, sep="\n")
    assert not EVENTS - set(+events)
    assert ends["in a note"] > 50
    # The notes are as long as they were, give or take an item, and the state's pages split at random.
    assert not {cost for cost in COSTS if not 0 < december[cost] <= 1.2 * january[cost]}
    # It is read four times and written once.
    assert 0 < december["bytes of the trash"] / december["writes to the trash"] <= 6 * ROLL_OVER_BYTES
