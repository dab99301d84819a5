"""Putting questions to a note. Nothing is written, and what an answer cites is checked to be there."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from harnessd.distill.session import EngineSession
from harnessd.errors import UsageError
from harnessd.note.secrets import mask
from harnessd.operations.agent_plan import sendable_blocks
from harnessd.plan.request import numbered_items, with_problems
from harnessd.plan.thinking import Answer, FreshAnswers, ThinkRequest, think_request
from harnessd.workspace import ThemeNote, Workspace

_MAX_QUESTION_CHARS = 4000


class Citation(NamedTuple):
    section: str
    heading: str | None
    line: int


class Cited(NamedTuple):
    answer: str
    cites: list[Citation]
    # False when it cites something that the note does not have.
    is_sound: bool = True


def ask(workspace: Workspace, opened: ThemeNote, question: str) -> Cited:
    if not question.strip() or len(question) > _MAX_QUESTION_CHARS:
        raise UsageError(f"Give a question of 1 to {_MAX_QUESTION_CHARS:,} characters.")
    return _ask_engine(EngineSession(workspace, opened), opened, "ask", question, Answer)[0]


def fresh_test(workspace: Workspace, opened: ThemeNote) -> tuple[dict[str, Cited], bool]:
    """What a newcomer can tell from the note, and whether an engine read it or only its shape was looked at."""
    session = EngineSession(workspace, opened)
    is_read = session.settings.kind != "builtin"
    answers = _ask_engine(session, opened, "fresh-test", "", FreshAnswers) if is_read else _by_shape(opened)
    titles = [Citation("incoming", None, title.line) for title in opened.note.titles if title.role == "incoming"]
    where = Cited("At the end, under Incoming." if titles else "The note has no Incoming section.", titles)
    return dict(zip(FreshAnswers.__struct_fields__, answers, strict=True)) | {"where": where}, is_read


def _ask_engine(
    session: EngineSession, opened: ThemeNote, task: str, question: str, answer_type: type[Answer | FreshAnswers]
) -> list[Cited]:
    def answers_to(request: ThinkRequest) -> Sequence[Answer]:
        reply = session.insist(task, request, answer_type)
        return [reply] if isinstance(reply, Answer) else astuple(reply)

    session.require(task)
    note, room = opened.note, session.room(task)
    drafts = {f"b{number}": block for number, block in enumerate(sendable_blocks(opened), 1)}
    request = think_request(task, opened.theme.name, note, drafts, question, room)
    lines = {name: item.line for name, item in numbered_items(note).items()}
    lines |= {name: block.line for name, block in drafts.items()}
    shown = {item.id: Citation(item.section, item.heading, lines[item.id]) for item in request.items}
    answers = answers_to(request)
    if unknown := [name for answer in answers for name in answer.cites if name not in shown]:
        answers = answers_to(with_problems(request, [f"there is no item '{name[:40]}'" for name in unknown], room))
    return [
        Cited(
            each.answer.strip(),
            [shown[name] for name in dict.fromkeys(each.cites) if name in shown],
            shown.keys() >= set(each.cites),
        )
        for each in answers
    ]


def _by_shape(opened: ThemeNote) -> list[Cited]:
    items = [item for item in opened.note.items if not item.is_rule]
    context, actions = ([item for item in items if item.section == name] for name in ("context", "actions"))
    evidence = (
        (context[:1], "Context is not empty.", "Context is empty: open it with what the theme is for."),
        (context[1:][-1:], "Context goes on after its first item.", "Context needs what is known and decided so far."),
        (actions[:1], "Actions is not empty.", "Actions is empty: add the next step, or what is to decide."),
    )
    return [
        Cited(
            yes if found else no,
            [Citation(each.section, each.heading and mask(each.heading), each.line) for each in found],
        )
        for found, yes, no in evidence
    ]
