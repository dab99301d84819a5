"""Finding the answer in what an engine printed: bare, or inside prose or a fence."""

import json
import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T", bound=Struct)

_REASONING = r"(?:\w{1,10}:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad|reflection)"
_TOKEN = re.compile(
    rf"(?P<opens>[<\[◁]{_REASONING}[>\]▷]|<\|begin_of_thought\|>|<\|channel\|>analysis)"
    rf"|(?P<closes>[<\[◁]/{_REASONING}[>\]▷]|<\|end_of_thought\|>|<\|channel\|>final)"
    r"""|\{\s{0,200}(?:(?:["']|(?=\w{1,30} ?:))(?P<key>\w{0,30})|\Z)""",
    re.IGNORECASE,
)
# Each false start may cost a scan of the whole reply.
_MAX_FALSE_STARTS = 32
_MAX_OBJECTS = 10_000
_MAX_DEPTH = 6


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
