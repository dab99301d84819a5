"""Which engine may serve a theme, and what each engine can take."""

import msgspec

from harnessd.config.schema import EngineSettings, Settings, Tier, reads_json, takes_task
from harnessd.engines.provider import provider_hold
from harnessd.errors import suggest
from harnessd.note.model import digest_of
from harnessd.plan.prompt import fixed_chars
from harnessd.tree.hold import Hold
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme


def route(settings: Settings, tier: Tier, asked_for: str = "") -> str | Hold:
    """The engine for a theme: the one its note asks for or the default, unless `[privacy]` has to step in."""
    if asked_for and asked_for not in settings.engines:
        advice = suggest(asked_for, settings.engines) or "Add an [engines] table for it, or remove the key."
        return Hold("malformed", f"`harnessd-engine` names an engine that is not configured. {advice}")
    routes = {"cloud": None, "zdr": settings.privacy.zdr, "local": settings.privacy.local}
    # An engine named for the tier has no substitute: if it is too lax, the person must hear of it.
    others = (routes[tier],) if routes[tier] else (None if asked_for else settings.engine, settings.privacy.local)
    for name in (asked_for, *others):
        if name and is_at_least(settings.engines[name].privacy, tier):
            return provider_hold(name, settings.engines[name]) or _unverifiable(settings, name, tier) or name
    name = routes[tier] or asked_for or settings.engine
    remedy = f'Name an engine for it under [privacy] in the configuration, such as {tier} = "builtin".'
    if routes[tier]:
        remedy = f'Name another under [privacy] or, if it is true, set privacy = "{tier}" in [engines.{name}].'
    return _too_lax(settings, name, tier, remedy)


def engine_for(settings: Settings, theme: Theme) -> str | Hold:
    """A source goes to the engine that routes, if that is private enough."""
    if theme.is_source:
        name = settings.routing.engine
        if not is_at_least(settings.engines[name].privacy, theme.tier):
            return "builtin"
        return provider_hold(name, settings.engines[name]) or name
    return route(settings, theme.tier, theme.header.engine)


def may_take(settings: Settings, name: str | None, tier: Tier, task: str) -> bool:
    """Whether that engine is named, may see text of this tier, and knows the task."""
    engine = settings.engines.get(name or "")
    if name is None or engine is None or provider_hold(name, engine):
        return False
    return is_at_least(engine.privacy, tier) and takes_task(engine, task)


def verifier_of(settings: Settings, name: str, tier: Tier) -> str | None:
    candidates = (settings.engines[name].verify_with, name)
    return next((other for other in candidates if may_take(settings, other, tier, "verify")), None)


def _unverifiable(settings: Settings, name: str, tier: Tier) -> Hold | None:
    """Known before any call, so that no plan is paid for that could never be committed."""
    engine = settings.engines[name]
    if engine.verify == "always" and engine.verify_with and verifier_of(settings, name, tier) is None:
        unsure = provider_hold(engine.verify_with, settings.engines[engine.verify_with])
        return unsure or _too_lax(
            settings, engine.verify_with, tier, f"Give '{name}' a `verify_with` that is as private."
        )
    return None


def _too_lax(settings: Settings, name: str, tier: Tier, remedy: str) -> Hold:
    fact = f"This theme has `privacy: {tier}`, and the engine '{name}' is only `{settings.engines[name].privacy}`"
    return Hold("privacy", f"{fact}, so nothing is sent. {remedy}")


def request_chars(engine: EngineSettings, task: str) -> int:
    """How long a request may be, once the instructions have had their share."""
    return engine.max_input_chars - (1 if reads_json(engine) or engine.kind == "builtin" else fixed_chars(task))


def failure_fingerprint(name: str, engine: EngineSettings) -> str:
    """Changes when a draft that failed alone might go through."""
    return f"{fingerprint(name, engine)}/{engine.timeout_seconds:g}"


def fingerprint(name: str, engine: EngineSettings) -> str:
    """Changes when the engine might answer otherwise."""
    deciding = (engine.kind, engine.command, engine.executable, engine.args, engine.model, engine.effort)
    extras = (engine.base_url, engine.input, engine.guess, engine.wording, engine.max_input_chars, engine.escalate_to)
    return digest_of(msgspec.json.encode((name, deciding, extras, engine.verify, engine.verify_with)))[:12]
