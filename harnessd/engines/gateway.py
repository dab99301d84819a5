"""The one way out. Each call is checked here, on its final request: tier, provider, secrets and the day's budget."""

import posixpath
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
from msgspec.structs import replace

from harnessd.config.schema import Tier, takes_task
from harnessd.engines.budget import count_call, count_spending
from harnessd.engines.builtin.lessons import corrections_for
from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.engines.routing import provider_hold
from harnessd.note.mentions import without_addressed
from harnessd.note.secrets import Secrets
from harnessd.plan.question import Question
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

T = TypeVar("T")
_LONGEST_ID = 6
# One that happens to be all figures would pass for a card number.
_HASHES = ("token", "digest")


def cleared(value: T, tree: Tree, reader: Tier, about: Theme | None = None) -> T:
    """What an engine or an agent may get of any JSON value: no secret, and nothing addressed to a stricter theme."""
    names = tree.names_hidden_from(reader, about)

    def clear(each: Any) -> Any:
        if isinstance(each, str):
            text = without_addressed(each, names, tree.by_address)
            return Secrets(text).masked(0, len(text)) if len(text) > _LONGEST_ID else text
        if isinstance(each, dict):
            return {key: clear_field(key, inner) for key, inner in each.items()}
        return [clear(inner) for inner in each] if isinstance(each, list | tuple) else each

    def clear_field(key: str, each: Any) -> Any:
        if key == "path" and isinstance(each, str):
            # Name by name, as `padlock 808` is a secret where `a/padlock 808.md` passes for a file.
            stem, suffix = posixpath.splitext(each)
            return "/".join(clear(stem.split("/"))) + suffix
        return each if key in _HASHES else clear(each)

    return cast(T, clear(value))


class Subject(NamedTuple):
    """Whose text a request holds: a theme's, or else text of that tier which belongs to none."""

    tree: Tree
    theme: Theme | None = None
    tier: Tier = "cloud"


def ask_engine(workspace: Workspace, name: str, subject: Subject, question: Question) -> str:
    """Raises HeldError when the call may not be made, and EngineError when it fails."""
    refuse_inside_engine()
    settings, (tree, theme, tier) = workspace.settings.engines[name], subject
    if theme is not None:
        # It may have been made private since its note was read.
        tree, theme = workspace.locate(tree, theme)
        tier = strictest([tier, theme.tier])
    if not is_at_least(settings.privacy, tier):
        detail = f"This theme has `privacy: {tier}`, and the engine '{name}' is only `{settings.privacy}`."
        raise HeldError(Hold("privacy", detail))
    if hold := provider_hold(name, settings):
        raise HeldError(hold)
    if not takes_task(settings, question.task):
        raise EngineError(name, "crashed", f"it does not take the task '{question.task}'")
    module = "builtin.engine" if settings.kind == "builtin" else f"adapters.{settings.kind}"
    ask: Callable[[Setup, Question], Reply] = import_module(f"harnessd.engines.{module}").ask
    setup = Setup(name, settings, workspace.hidden, workspace.cancel)
    if settings.kind == "builtin":
        corrections = corrections_for(workspace, tree, theme) if theme and settings.guess else []
        return ask(replace(setup, corrections=tuple(corrections)), question).text
    request = cleared(msgspec.to_builtins(question.request), tree, settings.privacy, theme)
    question = replace(question, request=msgspec.convert(request, type(question.request)))
    day = count_call(workspace, tree, theme, name)
    try:
        reply = ask(setup, question)
    except EngineError as error:
        count_spending(workspace, theme, name, day, error.spent)
        raise
    count_spending(workspace, theme, name, day, reply.spent)
    return reply.text
