"""Which engine may serve a theme: its tier, what it can take, and whether it asks only the chosen provider."""

import re
from pathlib import PurePath

import msgspec

from harnessd.config.schema import EngineSettings, Settings, Tier, reads_json, takes_task
from harnessd.engines.contract import EngineError, Setup
from harnessd.engines.discovery import is_ollama_cloud, is_openrouter
from harnessd.errors import suggest
from harnessd.note.model import digest_of
from harnessd.plan.question import fixed_chars
from harnessd.tree.hold import Hold
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme

# The options by which `args` would replace the model, or add another.
_OTHER_MODEL = {
    "pi": r"--(?:provider|models?)(?:=.*)?",
    "opencode": r"-m.*|--(?:model|attach|command)(?:=.*)?",
    "claude": r"--(?:fallback-)?model(?:=.*)?",
    "codex": r"-m.*|--model(?:=.*)?",
}
_CLAUDE_ELSEWHERE = re.compile(r"ANTHROPIC_BASE_URL|CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY|GATEWAY|ANTHROPIC_AWS)")
_CODEX_PROVIDER = re.compile(r"""--oss|(?:model_provider|openai_base_url)\s*=\s*["']?([\w:/.-]+)""")
_OWN_SERVER = {"claude": "ANTHROPIC_BASE_URL", "dsh": "DEEPSEEK_BASE_URL"}
# A doubt completes "The engine 'name' ...", and is followed by its remedy.
_Doubt = tuple[str, str] | None


def provider_hold(name: str, engine: EngineSettings) -> Hold | None:
    """Holds an engine that is not sure to ask the provider that the person chose."""
    if engine.kind in ("builtin", "command"):
        return None
    setup = Setup(name, engine)
    try:
        doubt = (None if engine.privacy == "cloud" else _unproved_tier(setup)) or _unchosen_provider(setup)
    except EngineError as error:
        return Hold("privacy", f"{error.problem} Nothing is sent. {error.remedy}")
    return Hold("privacy", f"The engine '{name}' {doubt[0]}, so nothing is sent. {doubt[1]}") if doubt else None


def _unproved_tier(setup: Setup) -> _Doubt:
    engine, table = setup.settings, f"[engines.{setup.name}]"
    claim = f"is `{engine.privacy}`, but"
    if engine.kind in ("pi", "opencode") and not re.fullmatch(r"[^/\s]+/\S.*", engine.model or ""):
        return f"{claim} may pick a provider by itself", f'Name both in {table}, as model = "provider/model".'
    if engine.kind in ("claude", "codex") and not engine.model:
        return f"{claim} may pick a model by itself", f"Set `model` in {table}."
    if engine.kind in _OTHER_MODEL and any(re.fullmatch(_OTHER_MODEL[engine.kind], word) for word in engine.args):
        return f"{claim} its `args` may name another model", f"Name the model only with `model` in {table}."
    if agent := _agent_behind_acp(engine):
        return f"{claim} over ACP it may pick a provider by itself", f'Use kind = "{agent}" in {table}.'
    return _hosted(setup) if engine.privacy == "local" else None


def _hosted(setup: Setup) -> _Doubt:
    from harnessd.engines.adapters.child import environment

    engine, claim = setup.settings, "is `local`, but"
    if (variable := _OWN_SERVER.get(engine.kind)) and not environment(setup).get(variable):
        return f"{claim} would ask its maker's servers", f"Set {variable} in its `env`, or change its `privacy`."
    if engine.kind == "codex" and _codex_provider(engine) in (None, "openai"):
        return (
            f"{claim} would ask OpenAI",
            'Name your server in its `args`, such as ["--oss"], or change its `privacy`.',
        )
    # Ollama passes these on to its own servers.
    if is_ollama_cloud(engine.model):
        return f"{claim} its model runs in Ollama's cloud", "Name a model that runs here, or change its `privacy`."
    is_zen = engine.kind == "opencode" and (engine.model or "").startswith("opencode/")
    if is_zen or is_openrouter(engine.base_url or ""):
        return f"{claim} names a hosted service", "Name a server of your own, or change its `privacy`."
    return None


def _unchosen_provider(setup: Setup) -> _Doubt:
    """Their own settings are left out of a call, and without them these agents turn to their maker."""
    from harnessd.engines.adapters.child import environment
    from harnessd.engines.adapters.users_settings import claude_settings, codex_settings, opencode_settings

    engine = setup.settings
    if engine.kind == "claude" and not any(map(_CLAUDE_ELSEWHERE.fullmatch, environment(setup))):
        theirs = claude_settings(setup)["env"].value
        for variable, value in theirs.items() if isinstance(theirs, dict) else ():
            if _CLAUDE_ELSEWHERE.fullmatch(variable) and value not in ("", "0", "false", 0):
                remedy = (
                    f"Copy {variable} to the engine's `env`, or set ANTHROPIC_BASE_URL there to Anthropic's address."
                )
                return "would ask Anthropic, though Claude Code's settings.json names another server", remedy
    if engine.kind == "codex" and _codex_provider(engine) is None:
        config = codex_settings(setup)
        provider = config["profiles"][config["profile"].text]["model_provider"] or config["model_provider"]
        if provider.text not in ("", "openai") or config["openai_base_url"]:
            remedy = (
                'Name it in the engine\'s `args` too, or choose OpenAI with args = ["-c", "model_provider=openai"].'
            )
            return "would ask OpenAI, though Codex's config.toml names another provider", remedy
    if _agent_behind_acp(engine) == "opencode":
        variables = environment(setup)
        is_named = '"model"' in variables.get("OPENCODE_CONFIG_CONTENT", "") or "OPENCODE_CONFIG" in variables
        if not (is_named or any(config["model"] for config in opencode_settings(setup).values())):
            return "may turn to OpenCode's free models", 'Set "model" in OpenCode\'s configuration.'
    return None


def _codex_provider(engine: EngineSettings) -> str | None:
    """What its `args` name last."""
    named = [found[1] or found[0] for word in engine.args if (found := _CODEX_PROVIDER.search(word))]
    return named[-1] if named else None


def _agent_behind_acp(engine: EngineSettings) -> str | None:
    """Of those known to pick a provider by themselves."""
    words = " ".join(PurePath(word).stem for word in engine.command) if engine.kind == "acp" else ""
    found = re.search(r"(?:^| )(?:(opencode)(?:-ai)?|(pi)-acp)(?:$|[ @])", words)
    return found[1] or found[2] if found else None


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
