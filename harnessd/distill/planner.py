"""From a request to a plan that may be committed: ask, check, repair, escalate, settle, verify."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.distill.outcome import Outcome
from harnessd.distill.session import EngineSession, UnusableEngineError
from harnessd.engines.contract import EngineError
from harnessd.plan.batch import Batch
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


class Planner:
    def __init__(self, session: EngineSession, batch: Batch, target_takes: TargetCheck, outcome: Outcome) -> None:
        self._session = session
        self._batch = batch
        self._target_takes = target_takes
        self._outcome = outcome

    def plan(self) -> Plan:
        """Raises EngineError or HeldError."""
        engine, stronger = self._session.engine, self._session.settings.escalate_to
        with self._session.resumable():
            answer = self._propose(engine, [])
            self._outcome.refusals += len(answer.problems)
            if answer.complaints() and self._session.can_repair(engine):
                answer = self._repair(answer, answer.complaints())
            if answer.complaints() and stronger:
                answer = self._escalate(stronger, answer)
            if answer.plan is None:
                raise UnusableEngineError(engine, answer.unusable or UnusableReplyError())
            return self._verified(settle(answer.plan, self._batch, answer.problems), answer.engine)

    def _propose(self, engine: str, complaints: list[str]) -> _Answer:
        request = self._batch.request
        if complaints:
            request = with_problems(request, complaints, self._session.room("distill", engine))
        try:
            plan = tidied(self._session.ask("distill", request, Plan, engine))
        except UnusableReplyError as error:
            return _Answer(engine, None, unusable=error)
        if self._session.can_repair(engine) or self._session.is_verbatim(engine):
            # Only `builtin` files part of a block.
            plan = replace(plan, partial=())
        if self._session.is_verbatim(engine):
            plan = verbatim(plan, self._batch)
        return _Answer(engine, plan, check_plan(plan, self._batch, self._target_takes))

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
        fits = len(as_json(self._batch.request)) < self._session.room("distill", engine)
        if not (fits and self._session.takes("distill", engine)):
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
        problems, refused = self._session.verify(sample(checks, 0))
        if refused and self._session.can_repair(author):
            repaired = self._repair(_Answer(author, plan), [str(problem) for problem in problems])
            if repaired.plan is not None and repaired.plan is not plan:
                plan = settle(repaired.plan, self._batch, repaired.problems)
                checks = self._checks(plan, author)
                problems, _ = self._session.verify(sample(checks, 1, _blocks_of(problems)))
        self._outcome.verified = not problems and self._outcome.verified is not False
        if problems and len(checks) > LARGE_VOLUME:
            # The sample spoke for all of them.
            problems += [Problem("Verification", tuple(check.id for check in checks), "a sample of this batch failed")]
        return settle(plan, self._batch, problems)

    def _checks(self, plan: Plan, author: str) -> list[Check]:
        session = self._session
        mode = session.settings.verify
        if mode == "never" or session.verifier() is None:
            return []
        checks = checks_for(plan, self._batch, everything=mode == "always" or session.tier != "cloud")
        if mode == "auto" and session.is_verbatim(author):
            # The setting is for models too weak to judge, and it leaves no wording to check.
            return [check for check in checks if not check.is_word_for_word]
        return checks


def _blocks_of(problems: Sequence[Problem]) -> set[str]:
    return {block for problem in problems for block in problem.blocks}
