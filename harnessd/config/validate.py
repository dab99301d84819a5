"""From a parsed TOML document to `Settings`, or to an error that names the key."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from harnessd.config.crontab import parse_crontab
from harnessd.config.schema import (
    KIND_KEYS,
    REQUIRED_KEYS,
    TASKS,
    EngineSettings,
    Folders,
    Settings,
    Table,
    bare_folder_name,
    keys_of_kind,
    takes_task,
)
from harnessd.errors import suggest

T = TypeVar("T", bound=Table)

# Each call works out the type hints again.
_fields = cache(msgspec.structs.fields)
_TABLES = {
    field.name: field.type
    for field in _fields(Settings)
    if isinstance(field.type, type) and issubclass(field.type, Table)
}
# It sends nothing anywhere, and has no context window.
_BUILTIN: dict[str, object] = {"privacy": "local", "max_input_chars": 1 << 30}
_TYPE_NAMES = {
    "array": "a list",
    "bool": "true or false",
    "date": "a date",
    "datetime": "a date",
    "float": "a number",
    "int": "a whole number",
    "object": "a table",
    "str": "quoted text",
}


class BadKeyError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"'{key}' {problem}".strip())


def validate(document: dict[str, Any]) -> Settings:
    for name, table in _TABLES.items():
        _convert(document.get(name, {}), table, f"{name}.")
    tables = document.get("engines", {})
    if not isinstance(tables, dict):
        raise BadKeyError("engines", "must hold tables such as [engines.mine].")
    if isinstance(document.get("engine"), dict):
        raise BadKeyError("engine", 'names one engine, as in engine = "mine". Its table is written [engines.mine].')
    settings = _convert({**document, "engines": {}}, Settings, "")
    engines = {name: _engine(name, table) for name, table in {"builtin": {}, **tables}.items()}

    references = {
        "engine": settings.engine,
        "privacy.local": settings.privacy.local,
        "privacy.zdr": settings.privacy.zdr,
        "routing.engine": settings.routing.engine,
    }
    for name, engine in engines.items():
        references[f"engines.{name}.escalate_to"] = engine.escalate_to
        references[f"engines.{name}.verify_with"] = engine.verify_with
    for key, reference in references.items():
        if reference in KIND_KEYS and reference not in engines:
            engines[reference] = _engine(reference, {})
        if reference is not None and reference not in engines:
            advice = suggest(reference, [*engines, *KIND_KEYS]) or f"Add an [engines.{reference}] table."
            raise BadKeyError(key, f"names an unknown engine, '{reference}'. {advice}")
    for name in engines:
        _check_partners(name, engines)

    _check_folders(settings.folders)
    _check_schedule("schedule.distill", settings.schedule.distill, ("on-change", "manual"))
    _check_schedule("schedule.prune", settings.schedule.prune, ("manual",))
    return msgspec.structs.replace(settings, engines=engines)


def _engine(name: str, table: object) -> EngineSettings:
    prefix = f"engines.{name}."
    if not isinstance(table, dict):
        raise BadKeyError(f"engines.{name}", f"must be a table: write [engines.NAME] above '{name}'.")
    _check_keys(table, EngineSettings.__struct_fields__, prefix)
    kind = table.get("kind", name if name in KIND_KEYS else None)
    if kind is None:
        raise BadKeyError(prefix + "kind", f"is missing. It is one of: {', '.join(KIND_KEYS)}.")
    implied = {"kind": kind} | (_BUILTIN if kind == "builtin" else {})
    engine = _convert(implied | table, EngineSettings, prefix)
    for key in sorted(table.keys() - keys_of_kind(engine.kind)):
        raise BadKeyError(prefix + key, f"does not apply to an engine of kind '{engine.kind}'. Remove it.")
    for key in REQUIRED_KEYS.get(engine.kind, ()):
        if not getattr(engine, key):
            raise BadKeyError(prefix + key, f"is needed by an engine of kind '{engine.kind}'.")
    if engine.kind == "hermes" and engine.privacy != "cloud":
        raise BadKeyError(prefix + "privacy", "can only be cloud for Hermes, whose prompt shows in the process list.")
    for key, names in (("api_key_env", [engine.api_key_env or "unset"]), ("pass_env", engine.pass_env)):
        # The value is not quoted: people paste the key itself there.
        if not all(re.fullmatch(r"[A-Za-z_][\w()]*", variable) for variable in names):
            raise BadKeyError(prefix + key, "must name an environment variable, such as MY_API_KEY, without its value.")
    for task in sorted(set(engine.tasks) - set(TASKS)):
        # A program may know a later release's tasks, so only a slip is refused: it would turn a task off unseen.
        for meant in get_close_matches(task.lower(), TASKS, n=1, cutoff=0.75):
            raise BadKeyError(prefix + "tasks", f"has an unknown task, '{task}'. Did you mean '{meant}'?")
    return engine


def _check_partners(name: str, engines: dict[str, EngineSettings]) -> None:
    """A check or a second opinion that could never happen would otherwise be skipped in silence."""
    engine, prefix = engines[name], f"engines.{name}."
    for key, task in (("verify_with", "verify"), ("escalate_to", "distill")):
        if (other := getattr(engine, key)) and not takes_task(engines[other], task):
            remedy = "Name another." if engines[other].kind == "builtin" else f'Add "{task}" to its `tasks`.'
            raise BadKeyError(prefix + key, f"names '{other}', which does not take the task `{task}`. {remedy}")
    if engine.escalate_to == name:
        raise BadKeyError(prefix + "escalate_to", "must name another engine.")
    # `builtin` keeps the writer's words, so it has nothing to answer for.
    has_verifier = engine.verify_with or takes_task(engine, "verify") or engine.kind == "builtin"
    if engine.verify == "always" and not has_verifier:
        raise BadKeyError(prefix + "verify", 'is "always", so add "verify" to its `tasks`, or set `verify_with`.')


def _check_folders(folders: Folders) -> None:
    """The trash is written, and the two others are never opened."""
    for other in ("dashboard", "inbox"):
        if bare_folder_name(getattr(folders, other)) == bare_folder_name(folders.trash):
            raise BadKeyError("folders.trash", f"must differ from 'folders.{other}' by more than a number.")


def _convert(table: object, schema: type[T], prefix: str) -> T:
    if not isinstance(table, dict):
        raise BadKeyError(prefix[:-1], f"must be a table, written [{prefix[:-1]}].")
    _check_keys(table, schema.__struct_fields__, prefix)
    for field in _fields(schema):
        if field.name in table:
            _check_value(prefix + field.name, table[field.name], field.type)
    return msgspec.convert(table, schema)


def _check_keys(table: dict[str, Any], known: Iterable[str], prefix: str) -> None:
    for key in sorted(table.keys() - known):
        homes = [f"under [{name}]" for name, schema in _TABLES.items() if key in schema.__struct_fields__]
        if key in Settings.__struct_fields__:
            homes.insert(0, "at the top of the file, above every table")
        if key in EngineSettings.__struct_fields__ and not prefix.startswith("engines."):
            homes.append("under an engine's table, [engines.NAME]")
        nearest = get_close_matches(key.lower(), list(known), n=1, cutoff=0)[0]
        advice = f"It belongs {homes[0]}." if homes else f"The nearest valid key is '{prefix}{nearest}'."
        raise BadKeyError(prefix + key, f"is not a setting. {advice}")


def _check_value(key: str, value: object, expected: Any) -> None:
    if get_origin(expected) is Literal and value not in get_args(expected):
        choices = get_args(expected)
        raise BadKeyError(key, f"must be one of: {', '.join(choices)}. {suggest(str(value), choices)}")
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        if "regex" in str(error):
            wanted = "an http:// or https:// address" if key.endswith("url") else "a folder's name, not a path"
            raise BadKeyError(key, f"must be {wanted}.") from None
        message = str(error).partition(" - at ")[0].replace("Expected", "expected")
        message = message.replace(" of length >= 1", " that is not empty")
        plain = re.sub(r"`(\w+)[^`]*`", lambda found: _TYPE_NAMES.get(found[1], found[1]), message)
        is_line = isinstance(value, str) and key.endswith((".command", ".args", ".before_write", ".notify"))
        advice = ' No shell reads it: write each word apart, as in ["program", "--option"].' if is_line else ""
        raise BadKeyError(key, f"has a wrong value: {plain}.{advice}") from None


def _check_schedule(key: str, value: str, words: tuple[str, ...]) -> None:
    if value in words:
        return
    try:
        parse_crontab(value)
    except ValueError as error:
        raise BadKeyError(
            key, f"must be {' or '.join(map(repr, words))}, or a crontab line; {error}. {suggest(value, words)}"
        ) from None
