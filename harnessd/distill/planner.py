"""From a request to a plan that may be committed: ask, check, repair, escalate, settle, verify."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from harnessd.distill.outcome import Outcome
from harnessd.distill.session import Consultation, UnusableEngineError
from harnessd.engines.contract import EngineError
from harnessd.plan.batch import Sheet
from harnessd.plan.gates import Problem, TargetCheck, check_plan
from harnessd.plan.prompt import as_json
from harnessd.plan.reply import UnusableReplyError
from harnessd.plan.request import with_problems
from harnessd.plan.schema import Plan
from harnessd.plan.settle import settle, tidied, verbatim
from harnessd.plan.verification import LARGE_VOLUME, Check, checks_for, sample

# Waiting would not mend these.
_FAULTS_OF_THE_REQUEST = ("cut-off", "prompt-truncated", "bad-output")


class _Answer(NamedTuple):
    engine: str
    # None when the reply held no plan.
    plan: Plan | None
    problems: Sequence[Problem] = ()
    unusable: UnusableReplyError | None = None

    def complaints(self) -> list[str]:
        return [str(self.unusable)] if self.unusable else [str(problem) for problem in self.problems]

    def failing_blocks(self) -> float:
        return math.inf if self.plan is None else len(_blocks_of(self.problems))


class Deliberation:
    def __init__(self, consultation: Consultation, sheet: Sheet, target_takes: TargetCheck, outcome: Outcome) -> None:
        self._consultation = consultation
        self._sheet = sheet
        self._target_takes = target_takes
        self._outcome = outcome

    def plan(self) -> Plan:
        """Raises EngineError or HeldError."""
        engine, stronger = self._consultation.engine, self._consultation.settings.escalate_to
        with self._consultation.resumable():
            answer = self._propose(engine, [])
            self._outcome.refusals += len(answer.problems)
            if answer.complaints() and self._consultation.can_repair(engine):
                answer = self._repair(answer, answer.complaints())
            if answer.complaints() and stronger:
                answer = self._escalate(stronger, answer)
            if answer.plan is None:
                raise UnusableEngineError(engine, answer.unusable or UnusableReplyError())
            return self._verified(settle(answer.plan, self._sheet, answer.problems), answer.engine)

    def _propose(self, engine: str, complaints: list[str]) -> _Answer:
        request = self._sheet.request
        if complaints:
            request = with_problems(request, complaints, self._consultation.room("distill", engine))
        try:
            plan = tidied(self._consultation.ask("distill", request, Plan, engine))
        except UnusableReplyError as error:
            return _Answer(engine, None, unusable=error)
        if self._consultation.is_verbatim(engine):
            plan = verbatim(plan, self._sheet)
        return _Answer(engine, plan, check_plan(plan, self._sheet, self._target_takes))

    def _repair(self, answer: _Answer, complaints: list[str]) -> _Answer:
        """The same answer when the repair yields no plan: small models often run on until they are cut off."""
        try:
            repaired = self._propose(answer.engine, complaints)
        except EngineError as error:
            if answer.plan is None or error.kind not in _FAULTS_OF_THE_REQUEST:
                raise
            self._outcome.remarks.append(str(error))
            return answer
        return answer if repaired.plan is None and answer.plan is not None else repaired

    def _escalate(self, engine: str, answer: _Answer) -> _Answer:
        fits = len(as_json(self._sheet.request)) < self._consultation.room("distill", engine)
        if not (fits and self._consultation.takes("distill", engine)):
            return answer
        try:
            stronger = self._propose(engine, answer.complaints())
        except EngineError as error:
            if error.kind == "cancelled":
                raise
            # What the first engine got right can still be filed.
            self._outcome.remarks.append(str(error))
            return answer
        return min(stronger, answer, key=_Answer.failing_blocks)

    def _verified(self, plan: Plan, author: str) -> Plan:
        checks = self._checks(plan, author)
        if not checks:
            return plan
        problems, refused = self._consultation.verify(sample(checks, 0))
        if refused and self._consultation.can_repair(author):
            repaired = self._repair(_Answer(author, plan), [str(problem) for problem in problems])
            if repaired.plan is not None and repaired.plan is not plan:
                plan = settle(repaired.plan, self._sheet, repaired.problems)
                checks = self._checks(plan, author)
                problems, _ = self._consultation.verify(sample(checks, 1, _blocks_of(problems)))
        self._outcome.verified = not problems and self._outcome.verified is not False
        if problems and len(checks) > LARGE_VOLUME:
            # The sample spoke for all of them.
            problems += [Problem("Verification", tuple(check.id for check in checks), "a sample of this batch failed")]
        return settle(plan, self._sheet, problems)

    def _checks(self, plan: Plan, author: str) -> list[Check]:
        consultation = self._consultation
        mode = consultation.settings.verify
        if mode == "never" or consultation.verifier() is None:
            return []
        checks = checks_for(plan, self._sheet, everything=mode == "always" or consultation.tier != "cloud")
        if mode == "auto" and consultation.is_verbatim(author):
            # The setting is for models too weak to judge, and it leaves no wording to check.
            return [check for check in checks if not check.is_word_for_word]
        return checks


def _blocks_of(problems: Sequence[Problem]) -> set[str]:
    return {block for problem in problems for block in problem.blocks}
