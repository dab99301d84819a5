"""From a parsed TOML document to `Settings`, or to an error that names the key."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from harnessd.config.crontab import parse_crontab
from harnessd.config.schema import KIND_KEYS, REQUIRED_KEYS, EngineSettings, Settings, Table, keys_of_kind
from harnessd.errors import suggest

T = TypeVar("T", bound=Table)

_TABLES = {
    field.name: field.type
    for field in msgspec.structs.fields(Settings)
    if isinstance(field.type, type) and issubclass(field.type, Table)
}
# It sends nothing anywhere, and has no context window.
_BUILTIN: dict[str, object] = {"privacy": "local", "max_input_chars": 1 << 30}
_TYPE_NAMES = {
    "array": "a list",
    "bool": "true or false",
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
    settings = _convert({**document, "engines": {}}, Settings, "")
    engines = {name: _engine(name, table) for name, table in {"builtin": {}, **tables}.items()}

    references = {
        "engine": settings.engine,
        "privacy.local": settings.privacy.local,
        "privacy.zdr": settings.privacy.zdr,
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
    for key in table.keys() - keys_of_kind(engine.kind):
        raise BadKeyError(prefix + key, f"does not apply to an engine of kind '{engine.kind}'. Remove it.")
    for key in REQUIRED_KEYS.get(engine.kind, ()):
        if not getattr(engine, key):
            raise BadKeyError(prefix + key, f"is needed by an engine of kind '{engine.kind}'.")
    return engine


def _convert(table: object, schema: type[T], prefix: str) -> T:
    if not isinstance(table, dict):
        raise BadKeyError(prefix[:-1], f"must be a table, written [{prefix[:-1]}].")
    _check_keys(table, schema.__struct_fields__, prefix)
    for field in msgspec.structs.fields(schema):
        if field.name in table:
            _check_value(prefix + field.name, table[field.name], field.type)
    return msgspec.convert(table, schema)


def _check_keys(table: dict[str, Any], known: Iterable[str], prefix: str) -> None:
    for key in sorted(table.keys() - known):
        homes = [f"under [{name}]" for name, schema in _TABLES.items() if key in schema.__struct_fields__]
        if key in Settings.__struct_fields__:
            homes.append("at the top of the file, above every table")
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
        plain = re.sub(r"`(\w+)[^`]*`", lambda found: _TYPE_NAMES.get(found[1], found[1]), message)
        raise BadKeyError(key, f"has a wrong value: {plain}.") from None


def _check_schedule(key: str, value: str, words: tuple[str, ...]) -> None:
    if value in words:
        return
    try:
        parse_crontab(value)
    except ValueError as error:
        raise BadKeyError(
            key, f"must be {' or '.join(map(repr, words))}, or a crontab line; {error}. {suggest(value, words)}"
        ) from None
