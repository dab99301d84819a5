"""Finding the answer in what an engine printed: bare, or inside prose or a fence."""

import json
import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T", bound=Struct)

_OBJECT_START = re.compile(r'\{\s{0,200}"')
# Each false start may cost a scan of the whole reply.
_MAX_FALSE_STARTS = 32
_MAX_OBJECTS = 10_000
_MAX_DEPTH = 6


class UnusableReplyError(Exception):
    """Its message goes back to the engine and into logs, so it quotes nothing."""


def read_answer(reply: str, answer_type: type[T]) -> T:
    """The last JSON object with a key of the answer: a model that thinks aloud ends on its answer."""
    keys = answer_type.__struct_fields__
    found: dict[str, Any] | None = {} if reply.strip() == "{}" else None
    decoder = json.JSONDecoder(strict=False)
    position = false_starts = 0
    for _ in range(_MAX_OBJECTS):
        start = _OBJECT_START.search(reply, position)
        if start is None or false_starts > _MAX_FALSE_STARTS:
            break
        try:
            candidate, position = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            position, false_starts = start.start() + 1, false_starts + 1
            continue
        if not candidate.keys().isdisjoint(keys):
            found = {key: candidate[key] for key in keys if key in candidate}
    if found is None:
        raise UnusableReplyError(f"the reply holds no complete JSON object with any of the keys {', '.join(keys)}")
    try:
        return msgspec.convert(_tidy(found, 0), answer_type)
    except msgspec.ValidationError as error:
        raise UnusableReplyError(f"the reply's JSON has the wrong shape: {error}") from None


def _tidy(value: Any, depth: int) -> Any:
    """Models write null for what they leave out, and sometimes half of an emoji."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(value, dict):
        return {key: _tidy(child, depth + 1) for key, child in value.items() if child is not None and key.isascii()}
    if isinstance(value, list):
        return [_tidy(child, depth + 1) for child in value]
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value
