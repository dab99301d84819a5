"""Whether an engine is sure to ask the provider that the person chose. The gateway sends no text to one that is not."""

import re
from pathlib import PurePath

from harnessd.config.schema import EngineSettings
from harnessd.engines.contract import EngineError, Setup
from harnessd.engines.discovery import is_ollama_cloud, is_openrouter
from harnessd.tree.hold import Hold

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
