"""Why a part of a plan cannot go ahead as it is."""

import re
from typing import Literal, NamedTuple

Gate = Literal["Accounting", "Invention", "Loss", "Structure", "Noise", "Reach", "Verification", "Unchecked"]
_FAULTS = {
    "Accounting": "did not say clearly what to do with it",
    "Invention": "added something that you did not write",
    "Loss": "would have lost something",
    "Structure": "would have damaged the note",
    "Noise": "would have trashed it",
    "Reach": "would have changed too much",
}


class Problem(NamedTuple):
    gate: Gate
    blocks: tuple[str, ...]
    # For the engine and the person's terminal only: it may quote the note.
    message: str
    # With one, this is only a doubt, which a verifier settles.
    question: str = ""
    # The items that bear on that question.
    evidence: tuple[str, ...] = ()
    # Where a verifier says that the blocks belong.
    section: str | None = None

    @property
    def reason(self) -> str:
        """For the person, who knows nothing of the gates or of a request's ids."""
        words = re.sub(r"^(?:block b\d+:?|entry \d+) ", "", self.message).rstrip(".")
        if self.gate == "Verification":
            return f"the engine's wording failed its second check ({words})"
        if self.gate == "Unchecked":
            return "the second check of the engine's wording gave no verdict on it"
        # What follows a semicolon is advice for the engine.
        fault = words if words == self.message else f"it {words}"
        return f"the engine's answer {_FAULTS[self.gate]} ({fault.partition('; ')[0]})"

    def __str__(self) -> str:
        return f"{self.gate}: {self.message}"
