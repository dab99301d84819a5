"""Why a part of a plan cannot go ahead as it is."""

from typing import Literal, NamedTuple

Gate = Literal["Accounting", "Invention", "Loss", "Structure", "Noise", "Reach", "Verification", "Unchecked"]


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

    def __str__(self) -> str:
        return f"{self.gate}: {self.message}"
