"""Every configuration key, with its type and default."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Tier = Literal["cloud", "zdr", "local"]
Kind = Literal["builtin", "command", "pi", "claude", "codex", "opencode", "hermes", "dsh", "acp", "openai"]
TASKS = ("distill", "verify", "prune", "ask", "fresh-test", "judge", "adopt", "summary")

_YEAR_SECONDS = 366 * 86400
Seconds = Annotated[float, Meta(ge=0, le=_YEAR_SECONDS)]
Period = Annotated[float, Meta(gt=0, le=_YEAR_SECONDS)]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Positive = Annotated[int, Meta(ge=1, le=10**12)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
Text = Annotated[str, Meta(min_length=1)]
FolderName = Annotated[str, Meta(pattern=r"^(?!\.\.?$)[^/\\\x00]+$")]


class Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Folders(Table, frozen=True):
    dashboard: FolderName = "0-dashboard"
    inbox: FolderName = "1-inbox"
    trash: FolderName = "9-trash"


def bare_folder_name(name: str) -> str:
    """A fixed folder's name without its number or case: `09_Trash` is `trash`."""
    return re.sub(r"^[\d\s._-]+", "", name).casefold() or name


class Sections(Table, frozen=True):
    actions: tuple[Text, ...] = ()
    context: tuple[Text, ...] = ()
    ideas: tuple[Text, ...] = ()
    incoming: tuple[Text, ...] = ()


class Privacy(Table, frozen=True):
    local: Text | None = None
    zdr: Text | None = None


class Routing(Table, frozen=True):
    engine: Text = "builtin"
    sources: tuple[Text, ...] = ()


class Hooks(Table, frozen=True):
    before_write: tuple[str, ...] = ()
    notify: tuple[str, ...] = ()


class Watch(Table, frozen=True):
    quiet_seconds: Seconds = 120
    rescan_seconds: Period = 300
    obsidian_tabs: Literal["all", "visible"] = "all"


class Schedule(Table, frozen=True):
    distill: str = "on-change"
    prune: str = "manual"


class Limits(Table, frozen=True):
    calls_per_day: Count = 200
    usd_per_day: Dollars = 2.0
    passes_per_note_per_hour: Positive = 12


class EngineSettings(Table, frozen=True):
    kind: Kind
    privacy: Tier = "cloud"
    timeout_seconds: Period = 300
    max_input_chars: Positive = 60000
    verify: Literal["auto", "always", "never"] = "auto"
    verify_with: Text | None = None
    escalate_to: Text | None = None
    wording: Literal["free", "verbatim"] = "free"
    usd_per_million_input: Dollars | None = None
    usd_per_million_cached: Dollars | None = None
    usd_per_million_output: Dollars | None = None

    guess: bool = True

    command: tuple[str, ...] = ()
    input: Literal["prompt", "json"] = "prompt"
    tasks: tuple[str, ...] = ("distill",)

    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    sandbox: bool = True

    model: Text | None = None
    effort: Text | None = None
    executable: Text | None = None
    args: tuple[str, ...] = ()
    allow_untested_version: bool = False

    base_url: Annotated[str, Meta(pattern=r"^https?://\S+$")] | None = None
    api_key_env: Text | None = None


_CHILD = frozenset({"env", "pass_env", "sandbox"})
_AGENT = _CHILD | {"model", "effort", "executable", "args"}

# The keys that only some kinds read. Any other key applies to every kind.
KIND_KEYS: dict[str, frozenset[str]] = {
    "builtin": frozenset({"guess"}),
    "command": _CHILD | {"command", "input", "tasks"},
    "pi": _AGENT,
    "claude": _AGENT,
    "codex": _AGENT,
    "opencode": _AGENT,
    "hermes": _AGENT | {"allow_untested_version"},
    "dsh": _AGENT | {"allow_untested_version"},
    "acp": _CHILD | {"command"},
    "openai": frozenset({"model", "effort", "base_url", "api_key_env"}),
}
REQUIRED_KEYS = {"command": ("command",), "acp": ("command",), "openai": ("base_url", "model")}


def keys_of_kind(kind: str) -> list[str]:
    foreign = frozenset().union(*KIND_KEYS.values()) - KIND_KEYS[kind]
    return [key for key in EngineSettings.__struct_fields__ if key not in foreign]


def reads_json(engine: EngineSettings) -> bool:
    return engine.kind == "command" and engine.input == "json"


def takes_task(engine: EngineSettings, task: str) -> bool:
    if engine.kind == "builtin":
        return task == "distill"
    return task in engine.tasks if reads_json(engine) else True


class Settings(Table, frozen=True):
    root: Text | None = None
    engine: Text = "builtin"
    ignore: tuple[Text, ...] = ()
    relative_dates: Literal["noted", "tasks", "off"] = "noted"
    folders: Folders = field(default_factory=Folders)
    sections: Sections = field(default_factory=Sections)
    privacy: Privacy = field(default_factory=Privacy)
    routing: Routing = field(default_factory=Routing)
    hooks: Hooks = field(default_factory=Hooks)
    watch: Watch = field(default_factory=Watch)
    schedule: Schedule = field(default_factory=Schedule)
    limits: Limits = field(default_factory=Limits)
    engines: dict[str, EngineSettings] = field(default_factory=dict)
