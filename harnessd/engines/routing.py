"""Which engine may serve a theme, and what each engine can take."""

import msgspec

from harnessd.config.schema import EngineSettings, Settings, Tier
from harnessd.errors import suggest
from harnessd.note.model import digest_of
from harnessd.plan.prompt import fixed_chars
from harnessd.tree.hold import Hold
from harnessd.tree.privacy import is_at_least


def route(settings: Settings, tier: Tier, asked_for: str = "") -> str | Hold:
    """The engine for a theme: the one its note asks for or the default, unless `[privacy]` has to step in."""
    if asked_for and asked_for not in settings.engines:
        advice = suggest(asked_for, settings.engines) or "Add an [engines] table for it, or remove the key."
        return Hold("malformed", f"`harnessd-engine` names an engine that is not configured. {advice}")
    routes = {"cloud": None, "zdr": settings.privacy.zdr, "local": settings.privacy.local}
    default = None if asked_for else settings.engine
    for name in (asked_for, routes[tier], default, settings.privacy.local):
        if name and is_at_least(settings.engines[name].privacy, tier):
            return name
    name = routes[tier] or asked_for or settings.engine
    return Hold(
        "privacy",
        f"This theme is `{tier}`, and the engine '{name}' is `{settings.engines[name].privacy}`, so nothing is sent. "
        f'Name a `{tier}` engine under [privacy], such as {tier} = "builtin".',
    )


def takes_task(engine: EngineSettings, task: str) -> bool:
    if engine.kind == "builtin":
        return task == "distill"
    return task in engine.tasks if _reads_json(engine) else True


def request_chars(engine: EngineSettings, task: str) -> int:
    """How long a request may be, once the instructions have had their share."""
    return engine.max_input_chars - (1 if _reads_json(engine) or engine.kind == "builtin" else fixed_chars(task))


def fingerprint(name: str, engine: EngineSettings) -> str:
    """Changes when the engine might answer otherwise."""
    deciding = (engine.kind, engine.command, engine.executable, engine.args, engine.model, engine.effort)
    extras = (engine.base_url, engine.input, engine.guess, engine.wording, engine.max_input_chars, engine.escalate_to)
    return digest_of(msgspec.json.encode((name, deciding, extras)))[:12]


def _reads_json(engine: EngineSettings) -> bool:
    return engine.kind == "command" and engine.input == "json"
