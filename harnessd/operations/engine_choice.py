"""The engines to choose from, and the change to the configuration that chooses one."""

import os
import shlex
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

from harnessd.config.edit import Values, to_set_by_hand, with_values
from harnessd.config.file import Flags, config_file, parse_document, read_config_bytes
from harnessd.config.load import Config, config_from
from harnessd.config.paths import real_path
from harnessd.config.schema import KIND_KEYS, EngineSettings, Settings, Tier
from harnessd.engines.discovery import host_of, installed_kinds, is_loopback, is_ollama_cloud, program_of
from harnessd.engines.routing import route
from harnessd.engines.servers import running_servers, server_addresses
from harnessd.errors import ConfigError, HarnessError, UsageError, suggest
from harnessd.system.durable import write_whole


class Candidate(NamedTuple):
    name: str
    engine: EngineSettings
    # One of "builtin", "configuration", "path" and "server".
    source: str
    # What its server offers, if that was asked.
    models: list[str]

    @property
    def is_installed(self) -> bool:
        program = program_of(self.engine)
        return program is None or shutil.which(program, path=self.engine.env.get("PATH")) is not None


def candidates(settings: Settings) -> list[Candidate]:
    servers = running_servers(server_addresses())
    offered = {server.url: server.models for server in servers.values()}
    found = [
        Candidate(name, each, "builtin" if name == "builtin" else "configuration", offered.get(each.base_url or "", []))
        for name, each in settings.engines.items()
    ]
    others = [Candidate(kind, EngineSettings(kind=kind), "path", []) for kind in installed_kinds()]
    for name, (url, models) in servers.items():
        engine = EngineSettings(kind="openai", base_url=url, model=models[0] if len(models) == 1 else None)
        others.append(Candidate(name, engine, "server", models))
    return found + [each for each in others if each.name not in settings.engines]


class EngineOptions(NamedTuple):
    """Keys of the engine's table. None leaves one as it is."""

    model: str | None = None
    privacy: Tier | None = None
    base_url: str | None = None
    api_key_env: str | None = None


class Choice:
    """`config` is the configuration as it would be. Nothing is written until `save`."""

    def __init__(self, flags: Flags, name: str, options: EngineOptions) -> None:
        file, is_named = config_file(flags)
        self._old = read_config_bytes(file) if is_named or os.path.lexists(file) else b""
        before = parse_document(file, self._old)
        if not all(text.isprintable() and text for text in (name, *options) if text is not None):
            raise UsageError("A name or an option is empty, or holds a control character.")
        # The engine that it names now does not matter, even if there is no such engine.
        engines = config_from(flags, file, before | {"engine": "builtin"}).settings.engines
        keys = _keys_for(name, engines, options)
        self._values: Values = {("engine",): name} | {("engines", name, key): text for key, text in keys.items()}
        self._new = with_values(file, self._old, self._values)
        try:
            self.config: Config = config_from(flags, file, parse_document(file, self._new))
        except ConfigError as error:
            raise UsageError(f"Nothing was changed, as {str(error).removeprefix(f'{file}: ')}") from None
        self.engine, self.changes = self.config.settings.engines[name], self._new != self._old
        _require_provider(self.engine)
        if self.changes and _is_read_only(real_path(file)):
            raise ConfigError(f"{file} or its folder is read-only.", to_set_by_hand(self._values))

    def save(self) -> None:
        # Through a link, as dotfile managers make them.
        file = real_path(self.config.file)
        if (read_config_bytes(file) if file.exists() else b"") != self._old:
            raise HarnessError(f"{self.config.file} has just changed, so nothing was written.", "Try again.")
        if self.changes:
            mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o600
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, self._new, mode)
            file.chmod(mode)


def _is_read_only(file: Path) -> bool:
    return file.exists() and not (file.stat().st_mode & stat.S_IWUSR and os.access(file.parent, os.W_OK))


def _keys_for(name: str, engines: dict[str, EngineSettings], options: EngineOptions) -> dict[str, str]:
    keys = {key: text for key, text in options._asdict().items() if text is not None}
    if known := engines.get(name):
        is_redirected = any(keys.get(key, old := getattr(known, key)) != old for key in ("model", "base_url"))
        if is_redirected and known.privacy != "cloud" and known.kind != "builtin" and not options.privacy:
            raise UsageError(
                f"'{name}' may see `{known.privacy}` themes, and another model or address may send text elsewhere.",
                f"Add --privacy {known.privacy} if that is still true, or else --privacy cloud.",
            )
        return keys
    if name in KIND_KEYS and name != "openai":
        return keys
    if options.base_url or name == "openai":
        if not (options.base_url and options.model):
            raise UsageError("A server needs an address and a model.", "Give both --url and --model.")
        return {"kind": "openai"} | keys
    if (url := (addresses := server_addresses()).get(name)) is None:
        advice = suggest(name, [*engines, *KIND_KEYS, *addresses]) or "`harnessd engine` lists them."
        raise UsageError(f"There is no engine '{name}'.", advice)
    model = options.model or _only_model(name, url)
    # A model that fits on one machine is seldom fit to reword.
    return {"kind": "openai", "base_url": url, "model": model, "wording": "verbatim"} | keys


def _only_model(name: str, url: str) -> str:
    if (server := running_servers({name: url}).get(name)) is None:
        raise HarnessError(f"No server lists its models at {url}.", "Start it, or give --url and --model.")
    if len(server.models) != 1 or is_ollama_cloud(server.models[0]):
        remedy = f"Name one with --model: {', '.join(server.models)}." if server.models else "Download one first."
        raise UsageError(f"'{name}' needs a model.", remedy)
    return server.models[0]


def _require_provider(engine: EngineSettings) -> None:
    provider, _, model = (engine.model or "").partition("/")
    if not (provider and model) and (engine.kind == "opencode" or (engine.kind == "pi" and engine.privacy != "cloud")):
        lister = "pi --list-models" if engine.kind == "pi" else "opencode models"
        raise UsageError(
            f"Without a full model name, {engine.kind} may pick a hosted service by itself.",
            f"Add --model PROVIDER/MODEL. `{lister}` lists them.",
        )


def consequences(settings: Settings) -> list[str]:
    """What the default engine will get, and what becomes of private themes."""
    remarks = []
    engine = settings.engines[settings.engine]
    if engine.kind != "builtin":
        remarks.append("It gets the drafts, the rest of their note, and the name and first line of your other themes.")
    if engine.kind != "builtin" and engine.wording == "verbatim":
        remarks.append('It has wording = "verbatim", so it places your words and rewrites none.')
    if not isinstance(private := route(settings, "local"), str):
        remedy = 'To file them offline, set local = "builtin" under [privacy].'
        remarks.append(f"Themes marked `privacy: local` reach no engine, and their drafts wait. {remedy}")
        if (
            engine.kind == "openai"
            and not is_ollama_cloud(engine.model)
            and is_loopback(host_of(engine.base_url or ""))
        ):
            again = f"harnessd engine use {shlex.quote(settings.engine)} --privacy local"
            remarks.append(f"If that server forwards nothing, it may file them: `{again}`.")
    elif private != settings.engine:
        remarks.append(f"Themes marked `privacy: local` go to '{private}'.")
    return remarks
