"""The one way out. Each call is checked here, on its final request: tier, provider, secrets and the day's budget."""

from importlib import import_module
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
from msgspec.structs import replace

from harnessd.config.schema import EngineSettings, Settings, Tier, takes_task
from harnessd.engines.builtin.lessons import corrections_for
from harnessd.engines.contract import Engine, EngineError, Setup, Spent
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.engines.provider import provider_hold
from harnessd.note.addresses import without_addressed
from harnessd.note.secrets import Secrets
from harnessd.note.titles import name_key
from harnessd.plan.prompt import Question
from harnessd.state.records import Usage
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

T = TypeVar("T")
_LONGEST_ID = 6
_KEPT_DAYS = 400
_REPORT_NO_COST = ("builtin", "command", "codex", "dsh")


def budget_hold(settings: Settings, today: dict[str, Usage] | None, engine: str = "") -> Hold | None:
    """Why that engine may not be called today, if so. With no engine, why one that costs money may not."""
    today = today or {}
    limits, usages = settings.limits, today.values()
    if sum(usage.calls for usage in usages) >= limits.calls_per_day:
        spent = f"Today's {limits.calls_per_day} engine calls are used up", "calls_per_day"
    elif sum(usage.usd for usage in usages) >= limits.usd_per_day and _may_cost(settings, today, engine):
        spent = f"Today's budget of ${limits.usd_per_day:.2f} is spent", "usd_per_day"
    else:
        return None
    return Hold("budget", f"{spent[0]}. Filing resumes tomorrow, or raise `{spent[1]}` under [limits].")


def _may_cost(settings: Settings, today: dict[str, Usage], name: str) -> bool:
    """A free engine goes on when a paid one has spent the day's dollars."""
    engine = settings.engines.get(name)
    if engine is None:
        return any(usage.usd for usage in today.values())
    prices = (engine.usd_per_million_input, engine.usd_per_million_cached, engine.usd_per_million_output)
    may_report = engine.kind not in _REPORT_NO_COST and engine.privacy != "local"
    return may_report or any(prices) or today.get(name, Usage()).usd > 0


def cleared(value: T, tree: Tree, reader: Tier, about: Theme | None = None) -> T:
    """What an engine or an agent may get of any JSON value: no secret, and nothing addressed to a stricter theme."""
    names = tree.seen_from(reader).hidden_names - set(
        map(name_key, (about.name, *about.header.aliases) if about else ())
    )

    def clear(each: Any) -> Any:
        if isinstance(each, str):
            text = without_addressed(each, names)
            return Secrets(text).masked(0, len(text)) if len(text) > _LONGEST_ID else text
        if isinstance(each, dict):
            return {key: clear(inner) for key, inner in each.items()}
        return [clear(inner) for inner in each] if isinstance(each, list | tuple) else each

    return cast(T, clear(value))


class Subject(NamedTuple):
    """Whose text a request holds: a theme's, or else text of that tier which belongs to none."""

    tree: Tree
    theme: Theme | None = None
    tier: Tier = "cloud"


class Gateway:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = workspace.settings
        self._state = workspace.state
        self._clock = workspace.clock
        self._hidden = workspace.hidden
        self._cancel = workspace.cancel

    def ask(self, name: str, subject: Subject, question: Question) -> str:
        """Raises HeldError when the call may not be made, and EngineError when it fails."""
        refuse_inside_engine()
        settings, (tree, theme, tier) = self._settings.engines[name], subject
        if theme is not None:
            # It may have been made private since its note was read.
            tree, theme = self._workspace.locate(tree, theme)
            tier = strictest([tier, theme.tier])
        if not is_at_least(settings.privacy, tier):
            raise HeldError(
                Hold(
                    "privacy",
                    f"This theme has `privacy: {tier}`, and the engine '{name}' is only `{settings.privacy}`.",
                )
            )
        if hold := provider_hold(name, settings):
            raise HeldError(hold)
        if not takes_task(settings, question.task):
            raise EngineError(name, "crashed", f"it does not take the task '{question.task}'")
        engine = self._engine(settings)
        setup = Setup(name, settings, self._hidden, self._cancel)
        if settings.kind == "builtin":
            corrections = corrections_for(self._workspace, tree, theme) if theme and settings.guess else []
            return engine.ask(replace(setup, corrections=tuple(corrections)), question).text
        request = cleared(msgspec.to_builtins(question.request), tree, settings.privacy, theme)
        question = replace(question, request=msgspec.convert(request, type(question.request)))
        day = self._count_call(name)
        try:
            reply = engine.ask(setup, question)
        except EngineError as error:
            self._count_spending(day, name, error.spent)
            raise
        self._count_spending(day, name, reply.spent)
        return reply.text

    def _engine(self, settings: EngineSettings) -> Engine:
        module = "builtin.engine" if settings.kind == "builtin" else f"adapters.{settings.kind}"
        return cast(Engine, import_module(f"harnessd.engines.{module}"))

    def _count_call(self, name: str) -> str:
        """Counted before it is made, and in one step with the check, so that no race or crash gets a free one."""
        day = self._clock.today()

        def count(today: dict[str, Usage] | None) -> dict[str, Usage]:
            if hold := budget_hold(self._settings, today, name):
                raise HeldError(hold)
            today = today or {}
            today.setdefault(name, Usage()).calls += 1
            return today

        if sum(usage.calls for usage in self._state.usage.update(day, count).values()) == 1:
            self._state.usage.change({}, removed=sorted(self._state.usage.all())[:-_KEPT_DAYS])
        return day

    def _count_spending(self, day: str, name: str, spent: Spent) -> None:
        if spent == Spent():
            return
        input_usd, usd = _cost(self._settings.engines[name], spent)

        def count(today: dict[str, Usage] | None) -> dict[str, Usage]:
            today = today or {}
            usage = today.setdefault(name, Usage())
            usage.input_tokens += spent.input_tokens
            usage.cached_tokens += spent.cached_tokens
            usage.output_tokens += spent.output_tokens
            usage.input_usd += input_usd
            usage.usd += usd
            return today

        self._state.usage.update(day, count)


def _cost(engine: EngineSettings, spent: Spent) -> tuple[float, float]:
    """The input's cost by the configured prices, and the whole cost: as reported, or else by those prices."""
    fresh = engine.usd_per_million_input or 0.0
    cached = fresh if engine.usd_per_million_cached is None else engine.usd_per_million_cached
    input_usd = (spent.input_tokens * fresh + spent.cached_tokens * cached) / 1e6
    output_usd = spent.output_tokens * (engine.usd_per_million_output or 0.0) / 1e6
    return input_usd, max(0.0, spent.usd or input_usd + output_usd)
