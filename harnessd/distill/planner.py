"""From a request to a plan that may be committed: ask, check, repair, escalate, verify, settle.

Promise 11 is kept here: `plan()` has one way out, and it goes through `_verify`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.distill.outcome import Outcome
from harnessd.distill.session import EngineSession
from harnessd.engines.contract import EngineError, UnusableEngineError
from harnessd.plan.batch import Batch
from harnessd.plan.gates import TargetCheck, check_plan
from harnessd.plan.problem import Problem
from harnessd.plan.question import UnusableReplyError, as_json
from harnessd.plan.request import with_problems
from harnessd.plan.schema import Plan
from harnessd.plan.settle import complaints, failing_blocks, mended, settle, tidied, verbatim
from harnessd.plan.verification import Check, Checks


class _Answer(NamedTuple):
    engine: str
    plan: Plan = Plan()
    problems: Sequence[Problem] = ()
    # What the gates only suspect.
    doubts: Sequence[Problem] = ()
    # Set when the reply held no plan.
    unusable: UnusableReplyError | None = None

    def complaints(self) -> list[str]:
        return [str(self.unusable)] if self.unusable else complaints(self.plan, self.problems)

    def failing_blocks(self) -> float:
        return math.inf if self.unusable else len(_blocks_of(self.problems))


class Planner:
    def __init__(self, session: EngineSession, batch: Batch, target_takes: TargetCheck, outcome: Outcome) -> None:
        self._session = session
        self._batch = batch
        self._target_takes = target_takes
        self._outcome = outcome
        self._verifier = None if session.settings.verify == "never" else session.verifier()
        # A check is never asked twice: a second answer would only give a careless plan a second chance.
        self._judged: dict[Check, Problem | None] = {}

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
            if answer.unusable:
                raise UnusableEngineError(engine, answer.unusable)
            return self._settled(*self._verified(answer))

    def _propose(self, engine: str, complaints: list[str]) -> _Answer:
        request = self._batch.request
        if complaints:
            request = with_problems(request, complaints, self._session.room("distill", engine))
        try:
            plan = tidied(self._session.ask("distill", request, Plan, engine))
        except UnusableReplyError as error:
            return _Answer(engine, unusable=error)
        if self._session.can_repair(engine) or self._session.is_verbatim(engine):
            # Only `builtin` files part of a block, and says what to do about one that stays.
            plan = replace(plan, partial=(), stays=tuple(stay.with_remedy() for stay in plan.stays))
        return self._gated(engine, verbatim(plan, self._batch) if self._session.is_verbatim(engine) else plan)

    def _gated(self, engine: str, plan: Plan) -> _Answer:
        # A model that is too weak to be let reword is too weak to judge a figure.
        strict = self._verifier is None or self._session.is_verbatim(engine)
        found = check_plan(plan, self._batch, self._target_takes, strict=strict)
        sure = [problem for problem in found if not problem.question]
        return _Answer(engine, plan, sure, [problem for problem in found if problem.question])

    def _repair(self, answer: _Answer, complaints: list[str]) -> _Answer:
        """The same answer when the repair yields no plan: small models often run on until they are cut off."""
        try:
            repaired = self._propose(answer.engine, complaints)
        except EngineError as error:
            if answer.unusable or not error.is_repeatable:
                raise
            self._outcome.remarks.append(str(error))
            return answer
        return answer if repaired.unusable and not answer.unusable else repaired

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

    def _verified(self, answer: _Answer) -> tuple[Plan, list[Problem]]:
        """The plan after at most one repair, with all that stands against it."""
        failures = self._verify(answer)
        refusals = [problem for problem in failures if problem.gate == "Verification"]
        if refusals and self._session.can_repair(answer.engine):
            repaired = self._repair(answer, complaints(answer.plan, refusals))
            answer = self._gated(answer.engine, mended(answer.plan, repaired.plan, _blocks_of(refusals), self._batch))
            failures = self._verify(answer)
        if failures or self._judged:
            self._outcome.verified = not failures and self._outcome.verified is not False
        return answer.plan, [*answer.problems, *failures]

    def _verify(self, answer: _Answer) -> list[Problem]:
        """Checks what has passed the gates. The rest will stay, or be filed in the person's own words."""
        session, batch = self._session, self._batch
        if self._verifier is None:
            return []
        sound = answer.plan.without(set(failing_blocks(answer.plan, batch, answer.problems)))
        cannot_reword = session.is_verbatim(answer.engine) or not session.can_repair(answer.engine)
        wording = "all" if session.settings.verify == "always" else "none" if cannot_reword else "engine"
        checks = Checks(sound, batch, answer.doubts).needed(session.room("verify", self._verifier), wording=wording)
        fresh = [check for check in checks if check not in self._judged]
        found = {problem.blocks[0]: problem for problem in session.verify(fresh)}
        self._judged |= {check: found.get(check.id) for check in fresh}
        return [problem._replace(blocks=blocks) for check, blocks in checks.items() if (problem := self._judged[check])]

    def _settled(self, plan: Plan, problems: list[Problem]) -> Plan:
        settled = settle(plan, self._batch, problems, strict=self._verifier is None)
        for entry in settled.entries:
            if problem := next((problem for problem in problems if entry.blocks[0] in problem.blocks), None):
                self._outcome.remark(
                    self._batch.blocks[entry.blocks[0]].text, "is filed as it was written", problem.reason
                )
        return settled


def _blocks_of(problems: Sequence[Problem]) -> set[str]:
    return {block for problem in problems for block in problem.blocks}
