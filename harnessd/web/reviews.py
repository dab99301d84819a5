"""“File now”: the pass of `distill --review`, on a thread that waits for the page's answer.

As on a terminal, it keeps the note's lock meanwhile, so that the daemon does not pay for the same drafts.
"""

import secrets
import threading
from collections.abc import Collection
from typing import NamedTuple

from harnessd.control.client import nudge
from harnessd.distill.outcome import Outcome
from harnessd.distill.review import ProposedChange, proposed_changes, without_changes
from harnessd.errors import HarnessError, cause_of
from harnessd.operations.distill_now import distill_one
from harnessd.plan.batch import Batch
from harnessd.plan.schema import Plan
from harnessd.reports.note_status import NoteStatus
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

ANSWER_SECONDS = 15 * 60
# An action waits this long for the pass. After that, the page shows that it is at work.
_PATIENCE_SECONDS = 3


class Offer(NamedTuple):
    # An answer names it, so that an old page cannot accept what it never showed.
    id: str
    changes: tuple[ProposedChange, ...]
    # Of the note that was planned for.
    digest: str


class Review:
    def __init__(self, workspace: Workspace, tree: Tree, theme: Theme, *, retry: bool) -> None:
        # While both are None, the engine or the commit is at work.
        self.offer: Offer | None = None
        self.outcome: Outcome | None = None
        self.was_put_off = False
        self._accepted: Collection[int] | None = None
        self._changed = threading.Condition()
        options = RunOptions(by_name=True, retry=retry, waits_for_lock=False)
        threading.Thread(target=self._run, args=(workspace, tree, theme, options), daemon=True).start()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.offer or self.outcome, _PATIENCE_SECONDS)

    def answer(self, offer_id: str, accepted: Collection[int] | None) -> None:
        """`accepted` holds positions in the offer. None puts the whole of it off."""
        with self._changed:
            if self.offer is None or self.offer.id != offer_id:
                raise lapsed()
            self.offer, self._accepted = None, accepted
            self._changed.notify_all()
        self.wait()

    def _run(self, workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> None:
        try:
            outcome = distill_one(workspace, tree, theme, options, self._ask)
            nudge(workspace.places.endpoint_file)
        except Exception as error:
            outcome = Outcome(theme, NoteStatus("failed", None, f"The filing stopped: {cause_of(error)}"))
        with self._changed:
            self.outcome = outcome
            self._changed.notify_all()

    def _ask(self, batch: Batch, plan: Plan) -> Plan:
        if not (changes := tuple(proposed_changes(batch, plan))):
            return plan
        with self._changed:
            self.offer, self._accepted = Offer(secrets.token_hex(8), changes, batch.note.digest), None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.offer is None, ANSWER_SECONDS)
            self.offer, accepted = None, self._accepted
        if accepted is None:
            self.was_put_off = True
            raise HeldError(Hold("changed", "The review was put off."))
        left = (change for number, change in enumerate(changes) if number not in accepted)
        return without_changes(plan, left, "you left it in a review")


def lapsed() -> HarnessError:
    return HarnessError("That proposal is no longer open, so nothing was changed.", "Choose “File now” again.")


class Reviews:
    """At most one for each theme, by its key."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reviews: dict[str, Review] = {}

    def get(self, key: str) -> Review | None:
        return self._reviews.get(key)

    def start(self, workspace: Workspace, tree: Tree, theme: Theme, *, retry: bool) -> Review:
        with self._lock:
            review = self._reviews.get(theme.key)
            if review is None or review.outcome:
                review = self._reviews[theme.key] = Review(workspace, tree, theme, retry=retry)
        review.wait()
        return review

    def put_off(self, key: str) -> None:
        if (review := self.get(key)) and (offer := review.offer):
            review.answer(offer.id, None)

    def dismiss(self, key: str) -> None:
        with self._lock:
            if (review := self.get(key)) and review.outcome:
                del self._reviews[key]
