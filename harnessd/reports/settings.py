"""The settings in force, each with where it came from. No key or password is among them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from harnessd.config.load import Config
from harnessd.config.schema import keys_of_kind
from harnessd.note.secrets import mask


def settings_in_force(config: Config) -> Iterator[tuple[str, object, str]]:
    def origin(table: dict[str, Any], key: str) -> str:
        return str(config.file) if key in table else "default"

    yield "root", config.found_root and str(config.found_root), config.root_origin
    values, document = msgspec.to_builtins(config.settings), config.document
    engines = values.pop("engines")
    for key, value in values.items():
        if isinstance(value, dict):
            for inner in value:
                yield f"{key}.{inner}", _without_keys(inner, value[inner]), origin(document.get(key, {}), inner)
        elif key != "root":
            yield key, value, origin(document, key)
    for name, engine in engines.items():
        written = document.get("engines", {}).get(name, {})
        for key in keys_of_kind(engine["kind"]):
            yield f"engines.{name}.{key}", _without_keys(key, engine[key]), origin(written, key)


def _without_keys(key: str, value: Any) -> object:
    """This report gets pasted into bug reports."""
    if key == "env":
        return dict.fromkeys(value, "…")
    if key == "base_url" and value:
        return re.sub(r"(?<=://)[^/]*(?=@)|(?<=\?).+", "…", value)
    if isinstance(value, tuple):
        return [_without_keys(key, word) for word in value]
    return mask(value) if isinstance(value, str) else value
