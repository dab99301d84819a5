"""`ask` and `fresh-test`."""

from typing import TYPE_CHECKING, Any

import click

from harnessd.cli.output import emit, say
from harnessd.cli.session import Session, theme_argument, with_session
from harnessd.errors import Exit

if TYPE_CHECKING:
    from harnessd.operations.think import Cited
    from harnessd.workspace import ThemeNote


@click.command("ask")
@theme_argument()
@click.argument("question", nargs=-1, required=True)
@with_session
def ask_command(session: Session, name: str, question: tuple[str, ...]) -> int:
    """Have the engine answer a question from a theme's note. Changes nothing."""
    from harnessd.operations.think import ask

    opened = _open(session, name)
    cited = ask(session.workspace, opened, " ".join(question))
    if session.as_json:
        emit({"name": opened.theme.name} | _report(cited))
    else:
        say(cited.answer)
        say(_sources(cited) or "This cites nothing: take it that the note does not say.", "info")
        if not cited.is_sound:
            say("It also cites something that is not in the note. Do not rely on it.", "bad")
    return Exit.OK if cited.is_sound else Exit.FAILED


@click.command("fresh-test")
@theme_argument()
@with_session
def fresh_test_command(session: Session, name: str) -> int:
    """Test whether a note makes sense to an agent that is new to it."""
    from harnessd.operations.think import fresh_test
    from harnessd.plan.thinking import FRESH_QUESTIONS

    opened = _open(session, name)
    answers, is_read = fresh_test(session.workspace, opened)
    unanswered = [key for key, cited in answers.items() if not (cited.cites and cited.is_sound)]
    if session.as_json:
        report = {"by": "engine" if is_read else "shape", "unanswered": unanswered}
        emit({"name": opened.theme.name} | report | {key: _report(answers[key]) for key in answers})
    else:
        for key, cited in answers.items():
            is_open = key in unanswered
            say(f"{FRESH_QUESTIONS[key]}{' The note cannot say.' if is_open else ''}", "bad" if is_open else "good")
            say(f"    {cited.answer} {_sources(cited)}".rstrip())
        if not is_read:
            say("The builtin engine cannot read for meaning: this looked only at the note's shape.", "info")
    return Exit.FAILED if unanswered else Exit.OK


def _open(session: Session, name: str) -> "ThemeNote":
    from harnessd.commit.checks import refuse_ignored

    workspace, theme = session.workspace, session.tree.one(name)
    refuse_ignored(theme)
    return workspace.open(session.tree, theme)


def _report(cited: "Cited") -> dict[str, Any]:
    return {"answer": cited.answer, "cites": [cite._asdict() for cite in cited.cites], "sound": cited.is_sound}


def _sources(cited: "Cited") -> str:
    places = (
        " › ".join(filter(None, (cite.section.title(), cite.heading))) + f", line {cite.line}" for cite in cited.cites
    )
    return f"From: {'; '.join(places)}." if cited.cites else ""
