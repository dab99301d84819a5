"""From a request to a plan that may be committed: ask, check, repair, escalate, settle, verify."""

from collections.abc import Sequence
from typing import NamedTuple

from harnessd.engines.contract import EngineError
from harnessd.passes.consult import Consultation, UnusableEngineError
from harnessd.passes.outcome import Outcome
from harnessd.plan.gates import Problem, TargetCheck, check_plan
from harnessd.plan.prompt import as_json
from harnessd.plan.reply import UnusableReplyError
from harnessd.plan.request import with_problems
from harnessd.plan.schema import Plan
from harnessd.plan.settle import settle, tidied, verbatim
from harnessd.plan.sheet import Sheet
from harnessd.plan.verification import LARGE_VOLUME, Check, checks_for, sample


class _Answer(NamedTuple):
    # None when the reply held no plan.
    plan: Plan | None
    problems: Sequence[Problem] = ()
    unusable: UnusableReplyError | None = None

    def complaints(self) -> list[str]:
        return [str(self.unusable)] if self.unusable else [str(problem) for problem in self.problems]


class Deliberation:
    def __init__(self, consultation: Consultation, sheet: Sheet, target_takes: TargetCheck, outcome: Outcome) -> None:
        self._consultation = consultation
        self._sheet = sheet
        self._target_takes = target_takes
        self._outcome = outcome

    def plan(self) -> Plan:
        """Raises EngineError or HeldError."""
        engine, settings = self._consultation.engine, self._consultation.settings
        answer = self._propose(engine, [])
        self._outcome.refusals += len(answer.problems)
        # `builtin` would only say the same again.
        if answer.complaints() and settings.kind != "builtin":
            repaired = self._propose(engine, answer.complaints())
            answer = repaired if repaired.plan is not None or answer.plan is None else answer
        if answer.complaints() and settings.escalate_to:
            answer = self._escalate(settings.escalate_to, answer)
        if answer.plan is None:
            raise UnusableEngineError(engine, answer.unusable or UnusableReplyError())
        return self._verified(settle(answer.plan, self._sheet, answer.problems))

    def _propose(self, engine: str, complaints: list[str]) -> _Answer:
        request = self._sheet.request
        if complaints:
            request = with_problems(request, complaints, self._consultation.room("distill", engine))
        try:
            plan = tidied(self._consultation.ask("distill", request, Plan, engine))
        except UnusableReplyError as error:
            return _Answer(None, unusable=error)
        if self._consultation.is_verbatim(engine):
            plan = verbatim(plan, self._sheet)
        return _Answer(plan, check_plan(plan, self._sheet, self._target_takes))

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
        return answer if stronger.plan is None else stronger

    def _verified(self, plan: Plan) -> Plan:
        checks = self._checks(plan)
        if not checks:
            return plan
        problems, refused = self._consultation.verify(sample(checks, 0))
        if refused:
            repaired = self._propose(self._consultation.engine, [str(problem) for problem in problems])
            if repaired.plan is not None:
                plan = settle(repaired.plan, self._sheet, repaired.problems)
                checks = self._checks(plan)
                problems, _ = self._consultation.verify(sample(checks, 1))
        self._outcome.verified = not problems and self._outcome.verified is not False
        if problems and len(checks) > LARGE_VOLUME:
            # The sample spoke for all of them.
            problems += [Problem("Verification", tuple(check.id for check in checks), "a sample of this batch failed")]
        return settle(plan, self._sheet, problems)

    def _checks(self, plan: Plan) -> list[Check]:
        settings = self._consultation.settings
        is_required = settings.verify == "always" and settings.kind != "builtin"
        if settings.verify == "never" or not (is_required or self._consultation.verifier()):
            return []
        is_private = self._consultation.tier != "cloud"
        return checks_for(plan, self._sheet, everything=settings.verify == "always" or is_private)
