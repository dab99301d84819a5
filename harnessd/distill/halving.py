"""When a batch fails: how small the next one is, and whether a draft that failed alone is to blame."""

from collections.abc import Sequence

from harnessd.distill.session import EngineSession
from harnessd.engines.contract import EngineError
from harnessd.note.model import Block

_UNBOUNDED = 1 << 30
# Showing less of the note than this would gain nothing.
_LEAST_CONTEXT_CHARS = 1000


class Halving:
    """For one pass. An engine that fails whatever it is asked must not cost a call for every draft."""

    def __init__(self, *, failed_before: bool) -> None:
        # How many blocks the next request may hold, and how much of the note and the other themes beside them.
        self.blocks = _UNBOUNDED
        self.context_chars = _UNBOUNDED
        # Those that failed alone, since the engine last answered.
        self._suspects: dict[Block, EngineError] = {}
        self._blamed: dict[Block, EngineError] = {}
        self._failed_before = failed_before
        self._has_answered = False
        self._grows = False

    def went_through(self) -> None:
        self._blame()
        if self._grows:
            self.blocks = min(2 * self.blocks, _UNBOUNDED)

    def failed(
        self, session: EngineSession, error: EngineError, blocks: Sequence[Block], context_chars: int
    ) -> Sequence[Block]:
        """Returns the draft that failed alone, if any. Raises the error unless a smaller request may help."""
        # A plan that waits for a slow verifier is kept, and halving would pay for it again.
        if error.behaviour != "halve" or (error.kind == "timeout" and error.engine != session.engine):
            raise error
        context_chars = min(context_chars, self.context_chars)
        is_mostly_context = len(blocks) == 1 or context_chars > sum(len(block.text) for block in blocks)
        shows_less = error.kind == "prompt-truncated" and is_mostly_context and context_chars > _LEAST_CONTEXT_CHARS
        if shows_less:
            self.context_chars = context_chars // 2
        self.blocks = (len(blocks) + 1) // 2
        self._grows = len(blocks) == 1 and not shows_less
        if self._grows:
            self._suspects[blocks[0]] = error
        if len(self._suspects) > 1 or (self._failed_before and not self._has_answered and not shows_less):
            if not session.answers_a_made_up_draft(error.engine):
                raise error
            self._blame()
        return blocks if self._grows else ()

    def finish(self) -> None:
        """Raises a lone timeout, which on its own may as well mean that the server hangs."""
        for error in self._suspects.values():
            if error.kind == "timeout" and not self._has_answered:
                raise error
        self._blame()

    def take_blamed(self) -> dict[Block, EngineError]:
        blamed, self._blamed = self._blamed, {}
        return blamed

    def _blame(self) -> None:
        self._has_answered = True
        self._blamed |= self._suspects
        self._suspects = {}
