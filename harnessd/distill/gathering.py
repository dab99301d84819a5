"""The plans of several batches, committed as one.

A commit costs as much as the note is long, so a commit for each batch of a large backlog would cost its square.
"""

from msgspec.structs import replace

from harnessd.plan.schema import Plan
from harnessd.workspace import Proposal

# Until this many blocks are settled, each batch is committed alone, so that the next one sees its entries.
_ALONE_UNTIL = 50
# From then on, a commit may take this many times the blocks of all those before it.
_GROWTH = 8
# Beside a call this long, a commit costs nothing, and a crash would waste more.
_SLOW_CALL_SECONDS = 2


class Gathering:
    """For one pass. The batches of one commit are planned on the same reading of the note."""

    def __init__(self) -> None:
        self._gathered: Proposal | None = None
        self._settled = 0
        # A dropped plan is paid for again, so one clash ends the gathering.
        self._has_clashed = False

    @property
    def next_number(self) -> int:
        """For the first block of the next batch, so that no two have the same id."""
        return len(self._gathered.batch.blocks) + 1 if self._gathered else 1

    def add(self, proposal: Proposal, seconds: float) -> bool:
        """Returns whether another batch may follow. A plan that clashes with those before it is dropped."""
        if (last := self._gathered) is not None:
            if _changes_what_it_names(last.plan, proposal.plan) or _changes_what_it_names(proposal.plan, last.plan):
                self._has_clashed = True
                return False
            proposal = replace(last, batch=last.batch.joined(proposal.batch), plan=last.plan.joined(proposal.plan))
        self._gathered = proposal
        is_growing = self._settled >= _ALONE_UNTIL and len(proposal.batch.blocks) < _GROWTH * self._settled
        return is_growing and seconds < _SLOW_CALL_SECONDS and not self._has_clashed

    def take(self) -> Proposal | None:
        gathered, self._gathered = self._gathered, None
        self._settled += len(gathered.batch.blocks) if gathered else 0
        return gathered


def _changes_what_it_names(plan: Plan, other: Plan) -> bool:
    changed = plan.changed()
    return bool(changed) and not other.named_items().isdisjoint(changed)
