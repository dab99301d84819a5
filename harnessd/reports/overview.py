"""Where things stand and what to do next, from before anything is set up to a daemon with nothing to do."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from harnessd.config.file import Flags
from harnessd.config.load import Config, load_config
from harnessd.errors import HarnessError, counted
from harnessd.reports.status import Report, is_paused, is_ready, is_stuck
from harnessd.reports.waiting import waiting
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

_NOTES_NAMED = 3


class Fact(NamedTuple):
    text: str
    needs_attention: bool = False


class Step(NamedTuple):
    # The words after `harnessd`.
    command: str
    purpose: str


def overview(flags: Flags, fetch_status: Callable[[Config], Report]) -> Iterator[Fact | Step]:
    """What is wrong with the set-up is told, not raised."""
    try:
        config = load_config(flags)
        if config.found_root is None:
            yield Fact("harnessd files the drafts in your Markdown notes. It is not set up yet.")
            yield Step("init FOLDER", "Set it up for your notes folder, or for a new one.")
            yield Step("demo", "Or first watch it work, on made-up notes.")
            return
        workspace = Workspace(config)
        tree = workspace.surveyor.survey()
        yield from _of_notes(workspace, tree, fetch_status(config))
    except HarnessError as error:
        yield Fact(str(error), needs_attention=True)
        yield Step("doctor", "Check the set-up, once you have corrected that.")


def _of_notes(workspace: Workspace, tree: Tree, status: Report) -> Iterator[Fact | Step]:
    has_themes = bool(tree.without_sources)
    if has_themes:
        yield Fact(f"harnessd looks after {counted(len(tree.without_sources), 'theme')} in {workspace.path}.")
    else:
        yield Fact(f"There is no theme yet in {workspace.path}. A theme is a note that harnessd files drafts in.")
        yield Step("track NOTE", "Make a theme of a note that you have.")
        yield Step("new NAME", "Or start a new one, as in `harnessd new garden`.")
    drafts = waiting(workspace, tree, limit=0)
    if has_themes or status["daemon"]:
        yield from _of_daemon(workspace, status)
    stuck = list(filter(is_stuck, status["notes"]))
    for note in stuck[:_NOTES_NAMED]:
        yield Fact(f"{note['name']} is not being filed. {note['detail']}", needs_attention=True)
    if len(stuck) > _NOTES_NAMED:
        yield Fact(f"Nor {counted(len(stuck) - _NOTES_NAMED, 'other note')}.", needs_attention=True)
    if drafts.total:
        yield Fact(f"{counted(drafts.total, 'draft waits', 'drafts wait')} for you.", needs_attention=True)
        yield Step("waiting", "See why a draft waits, and say where it goes.")
    if drafts.new:
        yield Fact(f"{counted(drafts.new, 'new draft is', 'new drafts are')} not filed yet.")
        if has_themes and any(map(is_ready, status["notes"])):
            yield Step("distill", "File the new drafts now.")
    for warning in status["warnings"][:1]:
        yield Fact(": ".join(filter(None, ("Warning", warning["path"], warning["detail"]))), needs_attention=True)
    if stuck or status["warnings"]:
        yield Step("status", "See all that is in the way, and what to do.")
    elif has_themes and not (drafts.total or drafts.new):
        yield Fact("Every draft is filed.")
        yield Step("jot TEXT", "Jot something down.")
        yield Step("web", "See your agenda and history in the browser.")


def _of_daemon(workspace: Workspace, status: Report) -> Iterator[Fact | Step]:
    daemon = status["daemon"]
    state = daemon and daemon["state"]
    if any(warning["code"] == "no-answer" for warning in status["warnings"]):
        yield Fact("The daemon does not answer.", needs_attention=True)
    elif state == "standby":
        yield Fact(f"The daemon stands by, as the machine {daemon['writer']} files these notes.")
        yield Step("claim", "Have this machine file them instead.")
    elif state is None:
        yield Fact("No daemon is running, so drafts are filed only when you ask.")
        yield Step("service install", "Have drafts filed in the background.")
    elif state != "paused":
        yield Fact("The daemon is running.")
    if state == "paused" or (state is None and is_paused(workspace)):
        yield Fact("Filing in the background is paused.", needs_attention=True)
        yield Step("resume", "End the pause.")
