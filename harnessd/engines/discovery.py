"""Which engines this machine has, and where each sends text. It starts nothing and imports no adapter."""

import ipaddress
import re
import shutil
from urllib.parse import urlsplit

from harnessd.config.schema import EngineSettings, Kind

# Each agent's program bears the name of its kind. The experimental ones come last.
_AGENT_DESTINATIONS: dict[Kind, str] = {
    "claude": "Anthropic, through Claude Code",
    "codex": "OpenAI, through Codex",
    "pi": "the provider that Pi is set to use",
    "opencode": "the provider that OpenCode is set to use",
    "hermes": "the provider that Hermes is set to use",
    "dsh": "DeepSeek, through dsh",
}


def installed_kinds() -> list[Kind]:
    """The agent kinds whose program is on the PATH."""
    return [kind for kind in _AGENT_DESTINATIONS if shutil.which(kind)]


def installed_servers() -> list[str]:
    """The model servers whose program is on the PATH. They may not be running."""
    programs = {"ollama": "ollama", "lm-studio": "lms", "llama-cpp": "llama-server"}
    return [name for name, program in programs.items() if shutil.which(program)]


def program_of(settings: EngineSettings) -> str | None:
    """The program an engine starts, as configured; None when it starts none."""
    if settings.kind in _AGENT_DESTINATIONS:
        return settings.executable or settings.kind
    return settings.command[0] if settings.command else None


def destination_of(settings: EngineSettings) -> str:
    """Completes the sentence "Text goes to ...", as far as the settings tell."""
    if settings.kind == "builtin":
        return "no one: it stays on this machine"
    if settings.kind == "openai":
        host = host_of(settings.base_url or "")
        if is_ollama_cloud(settings.model):
            return f"Ollama's cloud, through the server at {host}"
        return f"the server on this machine ({host})" if is_loopback(host) else f"the server at {host}"
    if settings.kind not in _AGENT_DESTINATIONS:
        return f"the program '{program_of(settings)}', and wherever it sends it"
    provider, slash, _ = (settings.model or "").partition("/")
    if settings.kind == "opencode" and provider == "opencode":
        return "OpenCode Zen, which may use the text that its free models get to improve them"
    if slash and settings.kind in ("pi", "opencode"):
        return f"the provider '{provider}', through {settings.kind}"
    usual = _AGENT_DESTINATIONS[settings.kind]
    may_be_redirected = settings.args or settings.env or settings.pass_env
    return f"{usual}, unless its `args` or environment name another server" if may_be_redirected else usual


def is_ollama_cloud(model: str | None) -> bool:
    """Ollama lists its hosted models among the local ones, and tells them apart by their tag."""
    return bool(re.search(r":(?:\S+-)?cloud$", model or ""))


def is_openrouter(url: str) -> bool:
    return f".{host_of(url)}".rstrip(".").endswith(".openrouter.ai")


def host_of(url: str) -> str:
    """Without the port, or a password that the address may hold."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".") == "localhost" or host.rstrip(".").endswith(".localhost")
    # Servers print 0.0.0.0 as their address, and connecting to it reaches this machine.
    return address.is_loopback or address.is_unspecified
