"""Calls to an engine, each under the tier that its subject has at that moment."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from harnessd.config.schema import Tier
from harnessd.engines.contract import EngineError
from harnessd.engines.routing import request_chars, route, takes_task
from harnessd.errors import HarnessError
from harnessd.passes.bench import Bench, Opened
from harnessd.plan.gates import Problem
from harnessd.plan.prompt import Question
from harnessd.plan.reply import UnusableReplyError, read_answer
from harnessd.plan.request import with_problems
from harnessd.plan.verification import Check, Verdict, Verdicts, problems_from, verify_requests
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.privacy import is_at_least

T = TypeVar("T", bound=Struct)


class UnusableEngineError(EngineError):
    """Twice in a row, no answer could be read."""

    def __init__(self, engine: str, cause: UnusableReplyError) -> None:
        super().__init__(engine, "bad-output", f"twice, {cause}")


class Consultation:
    """About one theme; or, given a tier, about text that belongs to none."""

    def __init__(self, bench: Bench, subject: Opened | Tier) -> None:
        self._bench = bench
        self._opened = subject if isinstance(subject, Opened) else None
        self.tier = subject.theme.tier if isinstance(subject, Opened) else subject
        engine = route(bench.settings, self.tier, self._opened.theme.header.engine if self._opened else "")
        if isinstance(engine, Hold):
            raise HeldError(engine)
        self.engine = engine
        self.settings = bench.settings.engines[engine]

    def room(self, task: str, engine: str = "") -> int:
        return request_chars(self._bench.settings.engines[engine or self.engine], task)

    def takes(self, task: str, engine: str | None) -> bool:
        """Whether that engine is named, may see this theme, and knows the task."""
        settings = self._bench.settings.engines.get(engine or "")
        return settings is not None and is_at_least(settings.privacy, self.tier) and takes_task(settings, task)

    def require(self, task: str) -> None:
        if self.settings.kind == "builtin":
            raise HarnessError(f"The builtin engine cannot do `{task}`.", "Choose another: see `harnessd doctor`.")
        if not self.takes(task, self.engine):
            raise HarnessError(
                f"The engine '{self.engine}' does not take the task `{task}`.", f'Add "{task}" to its `tasks`.'
            )

    def is_verbatim(self, engine: str) -> bool:
        return self._bench.settings.engines[engine].wording == "verbatim"

    def ask(self, task: str, request: Struct, answer_type: type[T], engine: str = "") -> T:
        """Raises HeldError, EngineError or UnusableReplyError."""
        if self._opened:
            tree, theme = self._bench.locate(self._opened.tree, self._opened.theme)
            self._opened, self.tier = self._opened._replace(tree=tree, theme=theme), theme.tier
        reply = self._bench.gateway.ask(engine or self.engine, self.tier, Question(task, request, answer_type))
        return read_answer(reply, answer_type)

    def insist(self, task: str, request: Struct, answer_type: type[T]) -> T:
        """One more try, with the problem named, when the first answer cannot be read."""
        try:
            return self.ask(task, request, answer_type)
        except UnusableReplyError as first:
            try:
                return self.ask(task, with_problems(request, [str(first)], self.room(task)), answer_type)
            except UnusableReplyError as second:
                raise UnusableEngineError(self.engine, second) from None

    def verifier(self) -> str | None:
        return next((name for name in (self.settings.verify_with, self.engine) if self.takes("verify", name)), None)

    def verify(self, checks: Sequence[Check]) -> tuple[list[Problem], bool]:
        """The checks that did not pass, and whether the verifier refused any, rather than failing to answer."""
        engine = self.verifier() or self.engine
        verdicts: list[Verdict] = []
        theme = self._opened.theme.name if self._opened else ""
        for request in verify_requests(theme, checks, self.room("verify", engine)):
            try:
                verdicts += self.ask("verify", request, Verdicts, engine).verdicts
            except UnusableReplyError:
                continue
        asked = {check.id for check in checks}
        return problems_from(checks, verdicts), any(not verdict.ok and verdict.id in asked for verdict in verdicts)
