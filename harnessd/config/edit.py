"""The configuration file with some keys set. Its comments, order, encoding and line endings stay as they are."""

import json
import re
import tomllib
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from harnessd.config.file import parse_document
from harnessd.errors import ConfigError

# By the path of each key, such as ("engines", "pi", "model").
Values = Mapping[tuple[str, ...], str]


def with_values(file: Path, data: bytes, values: Values) -> bytes:
    wanted = parse_document(file, data)
    encoding = json.detect_encoding(data)
    old = data.decode(encoding)
    changes = {path: value for path, value in values.items() if _put(wanted, path, value)}
    if not changes:
        return data
    # An inline table can only be added to where it stands.
    for edit in (_added_at_the_ends, _set_in_place):
        with suppress(TOMLKitError, ValueError):
            # Read back, since tomlkit can rewrite a dotted key wrongly.
            if tomllib.loads(new := edit(re.sub("\r\n?", "\n", old), changes)) == wanted:
                return _with_endings_of(old, new).encode(encoding)
    raise ConfigError(f"{file} is laid out in a way that harnessd cannot edit.", to_set_by_hand(values))


def to_set_by_hand(values: Values) -> str:
    lines = (f"{tomlkit.key(path).as_string()} = {json.dumps(value)}" for path, value in values.items())
    return f"Set these yourself: {', '.join(lines)}."


def _set_in_place(text: str, values: Values) -> str:
    document = tomlkit.parse(text)
    for path, value in values.items():
        _put(document, path, value)
    return tomlkit.dumps(document)


def _added_at_the_ends(text: str, values: Values) -> str:
    """A new top-level key goes first and a new table last. tomlkit would put either between a table and its comment."""
    document, in_place = tomllib.loads(text), {}
    first: dict[str, Any] = {}
    last: dict[str, Any] = {}
    for path, value in values.items():
        if len(path) == 1 and path[0] not in document:
            _put(first, path, value)
        elif not _has_table(document, path[:-1]):
            _put(last, path, value)
        else:
            in_place[path] = value
    parts = (tomlkit.dumps(first), _set_in_place(text, in_place), tomlkit.dumps(last))
    return "\n".join(part + "\n" * (bool(last) and not part.endswith("\n")) for part in parts if part)


def _has_table(table: dict[str, Any], path: tuple[str, ...]) -> bool:
    return not path or (path[0] in table and _has_table(table[path[0]], path[1:]))


def _put(table: Any, path: tuple[str, ...], value: str) -> bool:
    """Returns whether that changed anything."""
    name, *rest = path
    if name not in table:
        nested: Any = value
        for inner in reversed(rest):
            nested = {inner: nested}
        table[name] = nested
    elif rest:
        return _put(table[name], tuple(rest), value)
    elif table[name] == value:
        return False
    else:
        table[name] = value
    return True


def _with_endings_of(old: str, new: str) -> str:
    """Each line keeps its own. One that is new or changed takes the first line's."""
    lines = re.findall(r"([^\r\n]*+)(\r\n?|\n)", old + "\n" * (not old.endswith(("\r", "\n"))))
    endings: defaultdict[str, deque[str]] = defaultdict(deque)
    for line, ending in lines if old.endswith(("\r", "\n")) else lines[:-1]:
        endings[line].append(ending)
    *ended, last = new.split("\n")
    return "".join(line + (endings[line].popleft() if endings[line] else lines[0][1]) for line in ended) + last
