"""One question to an engine, in the two forms engines take: a text prompt, or JSON."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

# Agent programs attach the file behind `@path` and the skill behind `$name`; some split lines at U+2028.
_ESCAPED = re.compile("[@$\u2028\u2029\x85]")
_encode = json.JSONEncoder(ensure_ascii=False).encode
_LEAD = "The request, as JSON:\n"


class Question(Struct, frozen=True):
    task: str
    request: Struct
    answer_type: type[Struct]

    @property
    def instructions(self) -> str:
        """Fixed for a task, byte for byte."""
        return instructions_for(self.task)

    @property
    def message(self) -> str:
        """Opens with a fixed line, since a leading `/word` would run as a command."""
        return f"{_LEAD}{as_json(self.request)}\n"

    @property
    def prompt(self) -> str:
        return f"{self.instructions}\n{self.message}"

    @property
    def schema(self) -> dict[str, Any]:
        """The answer's JSON Schema, in the strict dialect: no references, no defaults, every key required."""
        schema = msgspec.json.schema(self.answer_type)
        schema.get("$defs", {}).get("Plan", {}).get("properties", {}).pop("partial", None)
        strict: dict[str, Any] = _strict(schema, schema.get("$defs", {}))
        return strict


def as_json(value: object) -> str:
    text = _ESCAPED.sub(lambda char: f"\\u{ord(char[0]):04x}", _encode(msgspec.to_builtins(value)))
    # A file name that is not UTF-8 arrives with lone surrogates.
    return text.encode("utf-8", "replace").decode()


def fixed_chars(task: str) -> int:
    """The length of a prompt without its request."""
    return len(instructions_for(task)) + len(_LEAD) + 2


@cache
def instructions_for(task: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{task}.txt").read_text("utf-8")


def _strict(node: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_strict(child, definitions) for child in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _strict(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if "properties" in node:
        properties = {name: _strict(child, definitions) for name, child in node["properties"].items()}
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    return {key: _strict(child, definitions) for key, child in node.items() if key != "default"}
