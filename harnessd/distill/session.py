"""The calls about one subject: which engine gets them, and a second try when an answer cannot be read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from harnessd.engines.contract import EngineError, UnusableEngineError
from harnessd.engines.gateway import Subject, ask_engine
from harnessd.engines.routing import engine_for, may_take, request_chars, route, verifier_of
from harnessd.errors import HarnessError
from harnessd.note.model import digest_of
from harnessd.plan.problem import Problem
from harnessd.plan.question import Question, UnusableReplyError, read_answer
from harnessd.plan.request import with_problems
from harnessd.plan.schema import Request, RequestBlock
from harnessd.plan.verification import Check, Verdict, Verdicts, VerifyRequest, problems_from, verify_requests
from harnessd.tree.hold import HeldError, Hold
from harnessd.workspace import ThemeNote, Workspace

T = TypeVar("T", bound=Struct)
# By engine, and the digest of the message.
_Replies = dict[tuple[str, str], str]
# By the task and the note's key. They quote it, so they stay in memory, and go when the settings change.
_INTERRUPTED = "interrupted"
_MADE_UP = "todo: water the tomatoes"


class EngineSession:
    def __init__(self, workspace: Workspace, subject: ThemeNote | Subject) -> None:
        self._workspace = workspace
        self._opened = subject if isinstance(subject, ThemeNote) else None
        self._subject = Subject(*subject[:2], subject.theme.tier) if isinstance(subject, ThemeNote) else subject
        self.tier = self._subject.tier
        engine = (
            engine_for(workspace.settings, self._opened.theme) if self._opened else route(workspace.settings, self.tier)
        )
        if isinstance(engine, Hold):
            raise HeldError(engine)
        self.engine = engine
        self.settings = workspace.settings.engines[engine]
        self._replies: _Replies = {}
        self._earlier: _Replies = {}
        self._last_asked: dict[str, Question] = {}

    @contextmanager
    def resumable(self, task: str = "distill") -> Iterator[None]:
        """If an outage or a hold interrupts this work, the next attempt does not pay again for the calls made."""
        kept, key = self._workspace.caches[_INTERRUPTED], (task, self._opened.key if self._opened else "")
        self._earlier = kept.pop(key, {})
        try:
            yield
        except (HeldError, EngineError) as error:
            if self._replies and not isinstance(error, UnusableEngineError):
                kept[key] = self._replies
            raise

    def room(self, task: str, engine: str = "") -> int:
        return request_chars(self._workspace.settings.engines[engine or self.engine], task)

    def takes(self, task: str, engine: str | None) -> bool:
        """Whether that engine is named, may see this theme, and knows the task."""
        return may_take(self._workspace.settings, engine, self.tier, task)

    def require(self, task: str) -> None:
        if self.settings.kind == "builtin":
            raise HarnessError(
                f"The builtin engine cannot do `{task}`.", "It needs a model: `harnessd engine` lists them."
            )
        if not self.takes(task, self.engine):
            raise HarnessError(
                f"The engine '{self.engine}' does not take the task `{task}`.", f'Add "{task}" to its `tasks`.'
            )

    def can_repair(self, engine: str) -> bool:
        """`builtin` would only say the same again."""
        return self._workspace.settings.engines[engine].kind != "builtin"

    def is_verbatim(self, engine: str) -> bool:
        return self._workspace.settings.engines[engine].wording == "verbatim"

    def ask(self, task: str, request: Struct, answer_type: type[T], engine: str = "") -> T:
        """Raises HeldError, EngineError or UnusableReplyError."""
        engine, question = engine or self.engine, Question(task, request, answer_type)
        self._last_asked[engine] = question
        asked = (engine, digest_of(question.message.encode()))
        reply = self._earlier.pop(asked, None)
        self._replies[asked] = ask_engine(self._workspace, engine, self._subject, question) if reply is None else reply
        return read_answer(self._replies[asked], answer_type)

    def insist(self, task: str, request: Struct, answer_type: type[T]) -> T:
        """One more try, with the problem named, when the first answer cannot be read."""
        try:
            return self.ask(task, request, answer_type)
        except UnusableReplyError as first:
            try:
                return self.ask(task, with_problems(request, [str(first)], self.room(task)), answer_type)
            except UnusableReplyError as second:
                raise UnusableEngineError(self.engine, second) from None

    def answers_a_made_up_draft(self, engine: str) -> bool:
        """Its last question again, without the drafts. If that fails too, they were not the cause."""
        last = self._last_asked[engine]
        request = last.request
        if isinstance(request, Request):
            blocks = (RequestBlock("b1", self._workspace.clock.today(), _MADE_UP),)
            request = replace(request, blocks=blocks, aliases=(), problems=())
        elif isinstance(request, VerifyRequest):
            request = replace(request, checks=(Check("b1", _MADE_UP, (), (_MADE_UP,)),))
        try:
            self.ask(last.task, request, last.answer_type, engine)
        except UnusableReplyError:
            return False
        except EngineError as error:
            if error.behaviour != "halve":
                raise
            return False
        return True

    def verifier(self) -> str | None:
        return verifier_of(self._workspace.settings, self.engine, self.tier)

    def verify(self, checks: Sequence[Check]) -> list[Problem]:
        """One for each check that did not pass."""
        engine = self.verifier() or self.engine
        verdicts: list[Verdict] = []
        theme = self._opened.theme.name if self._opened else ""
        for request in verify_requests(theme, checks, self.room("verify", engine)):
            try:
                verdicts += self.ask("verify", request, Verdicts, engine).verdicts
            except UnusableReplyError:
                continue
        return problems_from(checks, verdicts)
