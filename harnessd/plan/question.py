"""One question to an engine, as a text prompt or as JSON, and finding the answer in what it printed."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

# Agent programs attach the file behind `@path` and the skill behind `$name`; some split lines at U+2028.
_ESCAPED = re.compile("[@$\u2028\u2029\x85]")
_encode = json.JSONEncoder(ensure_ascii=False).encode
_LEAD = "The request, as JSON:\n"
T = TypeVar("T", bound=Struct)

_REASONING = r"(?:\w{1,10}:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad|reflection)"
_TOKEN = re.compile(
    rf"(?P<opens>[<\[◁]{_REASONING}[>\]▷]|<\|begin_of_thought\|>|<\|channel\|>analysis"
    r"|<\|START_THINKING\|>|<\|channel>thought|\A\s*Thinking\.\.\.(?=[\s\S]*?\.\.\.done thinking\.))"
    rf"|(?P<closes>[<\[◁]/{_REASONING}[>\]▷]|<\|end_of_thought\|>|<\|channel\|>final"
    r"|<\|END_THINKING\|>|<channel\|>|\.\.\.done thinking\.)"
    r"""|\{\s{0,200}(?:(?:["']|(?=\w{1,30} ?:))(?P<key>\w{0,30})|\Z)""",
    re.IGNORECASE,
)
# Each false start may cost a scan of the whole reply.
_MAX_FALSE_STARTS = 32
_MAX_OBJECTS = 10_000
_MAX_DEPTH = 6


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


class UnusableReplyError(Exception):
    """Its message goes back to the engine and into logs, so it quotes nothing."""


def read_answer(reply: str, answer_type: type[T]) -> T:
    """The last JSON object with a key of the answer, if it is whole and comes after all reasoning."""
    keys = answer_type.__struct_fields__
    found = _final_object(reply, keys)
    if found is None:
        raise UnusableReplyError(f"the reply ends on no complete JSON object with any of the keys {', '.join(keys)}")
    try:
        return msgspec.convert(_tidy({key: found[key] for key in keys if key in found}, 0), answer_type)
    except msgspec.ValidationError as error:
        raise UnusableReplyError(f"the reply's JSON has the wrong shape: {error}") from None


def _final_object(reply: str, keys: tuple[str, ...]) -> dict[str, Any] | None:
    """Tags are looked for between objects only, since a draft may quote one."""
    found: dict[str, Any] | None = {} if reply.strip() == "{}" else None
    decoder = json.JSONDecoder(strict=False)
    position = false_starts = 0
    is_thinking = False
    for _ in range(_MAX_OBJECTS):
        if (token := _TOKEN.search(reply, position)) is None:
            return found
        position = token.end()
        if token["opens"] or token["closes"]:
            # Some templates open the reasoning in the prompt, so a closing tag alone counts too.
            found, is_thinking = None, bool(token["opens"])
            continue
        try:
            candidate, position = decoder.raw_decode(reply, token.start())
        except (ValueError, RecursionError):
            if (false_starts := false_starts + 1) > _MAX_FALSE_STARTS:
                break
            # An answer that was begun again, and is cut off or garbled, has withdrawn the one before it.
            begun = token["key"] or ""
            is_cut_off = not reply[position : position + 200].strip() and any(key.startswith(begun) for key in keys)
            found = None if begun in keys or is_cut_off else found
            continue
        if not (is_thinking or candidate.keys().isdisjoint(keys)):
            found = candidate
    return None


def _tidy(value: Any, depth: int) -> Any:
    """Models write null for what they leave out, and sometimes half of an emoji."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(value, dict):
        return {key: _tidy(child, depth + 1) for key, child in value.items() if child is not None and key.isascii()}
    if isinstance(value, list):
        return [_tidy(child, depth + 1) for child in value]
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value
