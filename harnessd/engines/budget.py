"""What engines may be asked and may cost in a day: in all, and for one note."""

from harnessd.config.schema import EngineSettings, Settings
from harnessd.engines.contract import Spent
from harnessd.state.records import NoteUsage, Usage
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_KEPT_DAYS = 400
_REPORT_NO_COST = ("builtin", "command", "codex", "dsh")
# A plan and its verification. With fewer, a note would pay and never be filed.
_LEAST_SHARE_CALLS = 2


def budget_hold(settings: Settings, today: dict[str, Usage] | None, engine: str = "") -> Hold | None:
    """Why that engine may not be called today, if so. With no engine, why one that costs money may not."""
    calls_left, usd_left = _left(settings, today or {})
    if calls_left <= 0:
        spent = f"Today's {settings.limits.calls_per_day} engine calls are used up", "calls_per_day"
    elif usd_left <= 0 and _may_cost(settings, today or {}, engine):
        spent = f"Today's budget of ${settings.limits.usd_per_day:.2f} is spent", "usd_per_day"
    else:
        return None
    return Hold("budget", f"{spent[0]}. Filing resumes tomorrow, or raise `{spent[1]}` under [limits].")


def note_budget_hold(workspace: Workspace, tree: Tree, theme: Theme, engine: str) -> Hold | None:
    """A note stops once it has used as much as is left, so that something always remains for the others."""
    settings, day = workspace.settings, workspace.clock.today()
    today = workspace.state.usage.get(day) or {}
    own = _on(day, workspace.state.note_usage.get(theme.key))
    hold = budget_hold(settings, today, engine)
    if hold or own.calls < _LEAST_SHARE_CALLS or len(tree.themes) < 2:
        return hold
    calls_left, usd_left = _left(settings, today)
    if own.calls >= calls_left:
        used = f"made {own.calls} of today's {settings.limits.calls_per_day} engine calls", "calls_per_day"
    elif own.usd and own.usd >= usd_left and _may_cost(settings, today, engine):
        used = f"spent ${own.usd:.2f} of today's ${settings.limits.usd_per_day:.2f}", "usd_per_day"
    else:
        return None
    remedy = f"Its filing resumes tomorrow, or raise `{used[1]}` under [limits]."
    return Hold("budget", f"This note has {used[0]}, and the rest is kept for the other notes. {remedy}")


def count_call(workspace: Workspace, tree: Tree, theme: Theme | None, engine: str) -> str:
    """Counted before it is made, and in one step with the check, so that no race or crash gets a free one.

    Returns the day that it counts for. Raises HeldError.
    """
    state, day = workspace.state, workspace.clock.today()
    if theme and (hold := note_budget_hold(workspace, tree, theme, engine)):
        raise HeldError(hold)

    def count(today: dict[str, Usage] | None) -> dict[str, Usage]:
        if hold := budget_hold(workspace.settings, today, engine):
            raise HeldError(hold)
        today = today or {}
        today.setdefault(engine, Usage()).calls += 1
        return today

    if sum(usage.calls for usage in state.usage.update(day, count).values()) == 1:
        state.usage.change({}, removed=sorted(state.usage.all())[:-_KEPT_DAYS])
        state.note_usage.change({}, removed=[key for key, own in state.note_usage.all().items() if own.day != day])
    _count_for_note(workspace, theme, day, calls=1)
    return day


def count_spending(workspace: Workspace, theme: Theme | None, engine: str, day: str, spent: Spent) -> None:
    if spent == Spent():
        return
    input_usd, usd = _cost(workspace.settings.engines[engine], spent)

    def count(today: dict[str, Usage] | None) -> dict[str, Usage]:
        today = today or {}
        usage = today.setdefault(engine, Usage())
        usage.input_tokens += spent.input_tokens
        usage.cached_tokens += spent.cached_tokens
        usage.output_tokens += spent.output_tokens
        usage.input_usd += input_usd
        usage.usd += usd
        return today

    workspace.state.usage.update(day, count)
    _count_for_note(workspace, theme, day, usd=usd)


def _count_for_note(workspace: Workspace, theme: Theme | None, day: str, calls: int = 0, usd: float = 0) -> None:
    def count(last: NoteUsage | None) -> NoteUsage:
        own = _on(day, last)
        return NoteUsage(day, own.calls + calls, own.usd + usd)

    if theme:
        workspace.state.note_usage.update(theme.key, count)


def _on(day: str, last: NoteUsage | None) -> NoteUsage:
    return last if last and last.day == day else NoteUsage(day)


def _left(settings: Settings, today: dict[str, Usage]) -> tuple[int, float]:
    calls, usd = sum(usage.calls for usage in today.values()), sum(usage.usd for usage in today.values())
    return settings.limits.calls_per_day - calls, settings.limits.usd_per_day - usd


def _may_cost(settings: Settings, today: dict[str, Usage], name: str) -> bool:
    """A free engine goes on when a paid one has spent the day's dollars."""
    engine = settings.engines.get(name)
    if engine is None:
        return any(usage.usd for usage in today.values())
    prices = (engine.usd_per_million_input, engine.usd_per_million_cached, engine.usd_per_million_output)
    may_report = engine.kind not in _REPORT_NO_COST and engine.privacy != "local"
    return may_report or any(prices) or today.get(name, Usage()).usd > 0


def _cost(engine: EngineSettings, spent: Spent) -> tuple[float, float]:
    """The input's cost by the configured prices, and the whole cost: as reported, or else by those prices."""
    fresh = engine.usd_per_million_input or 0.0
    cached = fresh if engine.usd_per_million_cached is None else engine.usd_per_million_cached
    input_usd = (spent.input_tokens * fresh + spent.cached_tokens * cached) / 1e6
    output_usd = spent.output_tokens * (engine.usd_per_million_output or 0.0) / 1e6
    return input_usd, max(0.0, spent.usd or input_usd + output_usd)
