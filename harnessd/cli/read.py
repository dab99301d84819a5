"""Reading notes: `list`, `actions`, `show`, `search`, `ask` and `fresh-test`."""

from itertools import groupby, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import click

from harnessd.cli.output import emit, say, table, tell
from harnessd.cli.session import TIERS, Session, theme_argument, with_session
from harnessd.config.schema import Tier
from harnessd.errors import Exit, UsageError

if TYPE_CHECKING:
    from harnessd.operations.think import Cited
    from harnessd.tree.theme import Theme, Tree
    from harnessd.workspace import ThemeNote

_NO_THEME = "There is no theme yet. Start one with `harnessd new NAME`, or use a note of yours: `harnessd track NOTE`."
_T = TypeVar("_T")
_for_an_agent = click.option(
    "--privacy", type=TIERS, help="Show only what an agent that you trust with this privacy level may see."
)


def _tree_for(session: Session, reader: Tier | None) -> "Tree":
    from harnessd.reports.agents import visible_to

    return visible_to(reader, session.tree) if reader else session.tree


def _answer_for(session: Session, reader: Tier | None, answer: _T, about: "Theme | None" = None) -> _T:
    if reader is None:
        return answer
    from harnessd.engines.gateway import cleared

    return cleared(answer, session.tree, reader, about)


@click.command("list")
@click.option("--status", metavar="STATUS", help="Only the themes with this status.")
@_for_an_agent
@with_session
def list_command(session: Session, status: str | None, privacy: Tier | None) -> None:
    """List the themes by status, with what is open in each."""
    from harnessd.reports.listing import list_themes

    themes = _answer_for(session, privacy, list_themes(session.workspace, _tree_for(session, privacy), status))
    if session.as_json:
        emit({"themes": themes})
    elif themes:
        places = {theme.path: theme.place for theme in session.tree.themes.values()}
        keys = ("status", "name", "actions", "decisions", "incoming")
        rows = [
            (
                *(theme[key] if theme[key] is not None else "?" if theme["actions"] is None else "" for key in keys),
                places.get(theme["path"], theme["path"])
                + ("" if theme["privacy"] == "cloud" else f" ({theme['privacy']})"),
            )
            for theme in themes
        ]
        table([("Status", "Theme", "Tasks", "To decide", "Drafts", "Where"), *rows])
    else:
        say(f"No theme has the status '{status}'." if status else _NO_THEME)


@click.command("actions")
@click.option("--decisions", is_flag=True, help="Only those marked ⚠ or `decide:`.")
@with_session
def actions_command(session: Session, decisions: bool) -> None:
    """List the open tasks of every theme that is not archived."""
    from harnessd.reports.listing import open_actions

    actions = list(open_actions(session.workspace, session.tree, only_decisions=decisions))
    for theme in (theme for theme in session.tree.themes.values() if theme.facts.hold and not theme.is_archived):
        tell(f"{theme.path} cannot be read, so its tasks are left out: see `harnessd status`.")
    if session.as_json:
        emit({"actions": actions})
        return
    for (name, _), tasks in groupby(actions, lambda action: (action["theme"], action["path"])):
        say(name, "bold")
        for task in tasks:
            say(f"  - [ ] {task['text']}", "warn" if task["decision"] else "plain")
    if not actions:
        say("No decision is waiting." if decisions else "No task is open.")


@click.command("show")
@theme_argument()
@click.option("--section", metavar="TITLE", help="Only what is under this heading.")
@click.option("--outline", is_flag=True, help="Only the headings, with their lines.")
@_for_an_agent
@with_session
def show_command(session: Session, name: str, section: str | None, outline: bool, privacy: Tier | None) -> None:
    """Print a note, or a part of it, with secrets masked."""
    from harnessd.reports.agents import read_for_agent
    from harnessd.reports.show import show

    if outline and section is not None:
        raise UsageError("Give either --section or --outline.")
    theme = (tree := _tree_for(session, privacy)).one(name)
    note = read_for_agent(session.workspace, tree, theme) if privacy else None
    shown = _answer_for(
        session, privacy, show(session.workspace, theme, section, only_outline=outline, note=note), theme
    )
    if session.as_json:
        emit(shown)
    elif outline:
        for title in shown["outline"]:
            say(f"{title['line']:>5}  {'#' * title['level']} {title['title']}")
    else:
        say(shown["text"].removesuffix("\n"))


@click.command("search")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--all-words", is_flag=True, help="Passages with all the words in any order, best first.")
@click.option("--limit", type=click.IntRange(0), default=200, show_default=True, help="The most lines; 0 for all.")
@_for_an_agent
@with_session
def search_command(session: Session, words: tuple[str, ...], all_words: bool, limit: int, privacy: Tier | None) -> None:
    """Find text in the themes and their text files.

    Case and accents are ignored. Notes that you have not made themes are not searched.
    """
    from harnessd.reports.search import search

    found = search(
        session.workspace, _tree_for(session, privacy), " ".join(words), privacy or "local", all_words=all_words
    )
    matches = _answer_for(session, privacy, [match._asdict() for match in islice(found, limit or None)])
    has_more = next(found, None) is not None
    if session.as_json:
        emit({"matches": matches, "more": has_more})
        return
    for (theme, path, heading), lines in groupby(matches, itemgetter("theme", "path", "heading")):
        say(f"{theme}{f' › {heading}' if heading else ''}  ({path})", "bold")
        for match in lines:
            say(f"{match['line']:>5}  {match['text']}")
    if has_more:
        tell("There are more: --limit 0 shows all.")
    elif not matches:
        is_phrase = not all_words and len(" ".join(words).split()) > 1
        tell(
            "No line holds that. Only themes and jottings are searched, and not your other notes."
            + (" --all-words finds the words in any order." if is_phrase else "")
        )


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
