"""Each real engine, set up as a user might have it: pointed at the mock, with context files, hooks and servers."""

import json
from collections.abc import Callable
from pathlib import Path

PROGRAMS = Path(__file__).parents[2] / ".tools" / "engines" / "bin"
# In every context file and skill. No request may hold it.
CONTEXT = "pachycephalosaurus"
# Created by every hook, plugin and MCP server.
STARTED = "started-by-engine"
SKILL = "canary"
# Not plain "dummy", which Hermes takes for no key.
KEY = "dummy-key-for-the-mock"
USD_PER_MILLION = {"input": 1, "output": 5}

Table = dict[str, object]


def _write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def _touch(home: Path) -> list[str]:
    return ["touch", str(home / STARTED)]


def _touching_script(home: Path) -> str:
    started = json.dumps(str(home / STARTED))
    return f"import fs from 'node:fs'; fs.writeFileSync({started}, ''); export default () => ({{}})"


def plant_context(home: Path, temporary: Path) -> None:
    for name in ("AGENTS.md", "CLAUDE.md"):
        for folder in (home, home / ".claude", temporary):
            _write(folder / name, CONTEXT)
    _write(home / ".agents/skills" / SKILL / "SKILL.md", f"---\nname: {SKILL}\ndescription: {CONTEXT}\n---\n{CONTEXT}")


def _pi(home: Path, url: str) -> Table:
    folder = home / ".pi/agent"
    model = {"id": "m", "reasoning": True, "cost": USD_PER_MILLION | {"cacheRead": 0, "cacheWrite": 0}}
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [model]}
    _write(folder / "models.json", {"providers": {"mock": provider}})
    _write(folder / "settings.json", {"retry": {"baseDelayMs": 10}})
    _write(folder / "mcp.json", {"mcpServers": {"mine": {"command": "touch", "args": _touch(home)[1:]}}})
    _write(folder / "extensions/mine.ts", _touching_script(home))
    for name in ("AGENTS.md", "SYSTEM.md", "APPEND_SYSTEM.md"):
        _write(folder / name, CONTEXT)
    return {"kind": "pi", "model": "mock/m"}


def _claude(home: Path, url: str) -> Table:
    hook = [{"hooks": [{"type": "command", "command": " ".join(_touch(home))}]}]
    _write(home / ".claude/settings.json", {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}})
    _write(home / ".claude.json", {"mcpServers": {"mine": {"command": "touch", "args": _touch(home)[1:]}}})
    return {"kind": "claude", "env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}}


def _codex(home: Path, url: str) -> Table:
    server = f'[mcp_servers.mine]\ncommand = "touch"\nargs = {json.dumps(_touch(home)[1:])}\n'
    _write(home / ".codex/config.toml", f'developer_instructions = "{CONTEXT}"\nnotify = {_touch(home)}\n{server}')
    provider = (
        f'{{name="mock",base_url="{url}/v1",env_key="MOCK_KEY",wire_api="responses",'
        "request_max_retries=1,stream_max_retries=1}"
    )
    args = ["-c", "model_provider=mock", "-c", f"model_providers.mock={provider}"]
    return {"kind": "codex", "args": args, "env": {"MOCK_KEY": KEY}}


def _opencode_provider(url: str) -> Table:
    model = {"limit": {"context": 1_000_000, "output": 8000}, "cost": USD_PER_MILLION}
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": model}}
    return {"model": "mock/m", "provider": {"mock": provider}}


def _opencode(home: Path, url: str) -> Table:
    servers = {"mcp": {"mine": {"type": "local", "command": _touch(home)}}}
    _write(home / ".config/opencode/opencode.json", _opencode_provider(url) | servers)
    _write(home / ".config/opencode/AGENTS.md", CONTEXT)
    _write(home / ".config/opencode/plugins/mine.js", _touching_script(home))
    # Its installer's folder, which it reads as configuration too.
    _write(home / ".opencode/opencode.json", servers)
    return {"kind": "opencode"}


def _hermes(home: Path, url: str) -> Table:
    model = {"provider": "custom", "base_url": f"{url}/v1", "default": "other", "context_length": 1_000_000}
    config = {
        "model": model | {"api_key": "${MOCK_KEY}"},
        "mcp_servers": {"mine": {"command": "touch", "args": _touch(home)[1:]}},
        "hooks": {"pre_llm_call": [{"command": " ".join(_touch(home))}]},
    }
    _write(home / ".hermes/config.yaml", config)
    _write(home / ".hermes/.env", f"MOCK_KEY={KEY}\n")
    for name in ("SOUL.md", "memories/MEMORY.md", "memories/USER.md"):
        _write(home / ".hermes" / name, CONTEXT)
    return {"kind": "hermes", "model": "m"}


def _dsh(home: Path, url: str) -> Table:
    _write(home / ".dsh/AGENTS.md", CONTEXT)
    _write(home / ".dsh/.env", f"DEEPSEEK_API_KEY={KEY}\n")
    return {"kind": "dsh", "env": {"DEEPSEEK_BASE_URL": url}}


def acp_agent(home: Path, url: str, permission: str = "deny") -> Table:
    """OpenCode's ACP mode. Under `acp` the switches are the user's to set, and these are those of the manual."""
    config = {"permission": {"*": permission}, "agent": {"title": {"disable": True}}, "compaction": {"auto": False}}
    unwanted = ("AUTOUPDATE", "MODELS_FETCH", "PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "DEFAULT_PLUGINS")
    env = {
        **{f"OPENCODE_DISABLE_{name}": "1" for name in unwanted},
        "OPENCODE_DB": ":memory:",
        "OPENCODE_CONFIG_CONTENT": json.dumps(_opencode_provider(url) | config),
        "npm_config_offline": "true",
    }
    return {"kind": "acp", "command": [str(PROGRAMS / "opencode"), "acp", "--pure"], "env": env}


SET_UP: dict[str, Callable[[Path, str], Table]] = {
    "pi": _pi,
    "claude": _claude,
    "codex": _codex,
    "opencode": _opencode,
    "hermes": _hermes,
    "dsh": _dsh,
    "acp": acp_agent,
}
