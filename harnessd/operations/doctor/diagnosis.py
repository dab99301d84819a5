"""One line of the doctor's report."""

from typing import Literal, NamedTuple

from harnessd.errors import HarnessError

Verdict = Literal["ok", "warning", "failed"]


class Diagnosis(NamedTuple):
    check: str
    verdict: Verdict
    detail: str
    # Empty only when all is well.
    remedy: str = ""


def failed(check: str, error: HarnessError, usual_remedy: str) -> Diagnosis:
    return Diagnosis(check, "failed", error.problem, error.remedy or usual_remedy)
