"""Decoding a note, and reading its front matter. The header is never written back."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from harnessd.note.encoding import encoding_of
from harnessd.note.model import MAX_NOTE_BYTES, Header, MalformedError, TooLargeError
from harnessd.note.wording import with_lf

MAX_HEADER_BYTES = 64 << 10
MAX_HEADER_DEPTH = 32
UNREADABLE = "?"
_HEAD_BYTES = 4 * MAX_HEADER_BYTES
_STRAY_LINES = 60

_OPENING = re.compile(r"\ufeff?(?:[ \t]*\r?\n){0,8}---[ \t]*\r?\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_STATUS_LINE = re.compile(r"""^[ \t]*["']?status["']?[ \t\u00a0]*:""", re.MULTILINE | re.IGNORECASE)
_PRIVACY_KEY = re.compile(r"""(?:^|[{,])[\s\ufeff-]*+["']?privacy["']?\s*+:[\s"'\[]*+(\w*)""", re.IGNORECASE)
# Front matter with a whole paste above it.
_PUSHED_DOWN = re.compile(r"""^privacy:[ \t"']*+(?:local|zdr)["' \t]*+$""", re.MULTILINE | re.IGNORECASE)
_STATUS_VALUE = re.compile(
    r"""^["']?status["']?[ \t]*:(?:\s*\n[ \t]*-(?= ))?[ \t]*\[?["']?"""
    r"""(?P<value>[^\r\n"'\]#]*?)(?=[ \t]*[\r\n"'\]#])[^\n]*\n""",
    re.MULTILINE | re.IGNORECASE,
)
_OPT_IN = re.compile(r"""^[ \t]*["']?harnessd["']?[ \t]*:[ \t]*["']?(?:true|yes)\b""", re.MULTILINE | re.IGNORECASE)
_ROLES = ("actions", "context", "ideas", "incoming")
_MAX_ALIASES = 20
_FIELDS = {
    "status": "status",
    "privacy": "privacy",
    "harnessd": "mode",
    "harnessd-engine": "engine",
    "harnessd-repo": "repo",
    "aliases": "aliases",
    "alias": "aliases",
} | {f"harnessd-{role}": role for role in _ROLES}


def decode(data: bytes) -> str:
    def line_of(offset: int) -> int:
        return data.count(b"\n", 0, offset) + 1

    if len(data) > MAX_NOTE_BYTES:
        raise TooLargeError(None, "The note is over 16 MiB. Move its bulk to a file in files/.")
    if (offset := data.find(b"\0")) >= 0:
        raise MalformedError(line_of(offset), "the file is UTF-16 or damaged, as it has a NUL byte. Save it as UTF-8.")
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise MalformedError(line_of(error.start), "the text is not valid UTF-8. Save the file as UTF-8.") from None
    if b"\r" in data and (lone := re.search(rb"\r(?!\n)", data)):
        raise MalformedError(line_of(lone.start()), "a line ends with CR alone. Use LF or CRLF line endings.")
    return text


def may_be_note(data: bytes) -> bool:
    """Whether a file that cannot be read properly was meant to have a `status`, and so is worth reporting."""
    text = _head(data)
    opening = _OPENING.match(text)
    if opening is None:
        return False
    closing = _CLOSING.search(text, opening.end())
    if closing is None and len(data) > _HEAD_BYTES:
        return True
    return _STATUS_LINE.search(text, opening.end(), closing.start() if closing else len(text)) is not None


def is_damaged(data: bytes) -> bool:
    """Whether a key may have been lost: text in another encoding still shows its keys, but other bytes do not."""
    head = data[:_HEAD_BYTES].decode(encoding_of(data), "replace")
    opening = _OPENING.match(head)
    # A ruler may open a text too, but no key follows it then.
    is_cut = opening and not front_matter_span(head) and re.match(r"[\w-]*+(?::|\s*+\Z)", head[opening.end() :])
    return bool(is_cut or re.search("[\0-\x06]", head))


def seems_tracked(data: bytes) -> bool:
    """Whether a file that cannot be read properly was meant to opt in."""
    text = _head(data)
    if (opening := _OPENING.match(text)) is None:
        return False
    closing = _CLOSING.search(text, opening.end())
    return _OPT_IN.search(text, opening.end(), closing.start() if closing else 2000) is not None


def read_privacy(data: bytes) -> str | None:
    """The `privacy` key of any text, with or without a `status`. UNREADABLE when it may have one."""
    if b"privacy" not in data[:_HEAD_BYTES].replace(b"\0", b"").lower():
        return None
    text, is_a_note = _head(data), False
    if front_matter_span(text):
        try:
            fields = _front_matter(text)[0]
        except MalformedError:
            return UNREADABLE
        if "privacy" in fields:
            return fields["privacy"]
        is_a_note = "status" in fields
    # A line typed above the front matter, or a `---` too few or too many, makes plain text of the key.
    first_lines = (text.partition("\n#")[0] if is_a_note else text).split("\n", _STRAY_LINES)[:_STRAY_LINES]
    last_ruler = max((number for number, line in enumerate(first_lines) if _CLOSING.match(line)), default=0)
    for number, line in enumerate(first_lines):
        value = key[1].casefold() if (key := _PRIVACY_KEY.search(line[:1000])) else "cloud"
        if value in ("local", "zdr") or (value != "cloud" and number < last_ruler):
            return UNREADABLE
    return UNREADABLE if not is_a_note and _PUSHED_DOWN.search(text) else None


def _head(data: bytes) -> str:
    """The start of a file that may be damaged, to look for keys in. Never shown, and never written."""
    return with_lf(data[:_HEAD_BYTES].decode(encoding_of(data), "replace").replace("\0", ""))


def read_header(text: str) -> tuple[Header | None, int]:
    """The header, or None if it neither has a `status` nor opts in; and the offset where the body begins."""
    fields, end = _front_matter(text)
    header = _header_of(fields)
    return header if "status" in fields or header.is_tracked else None, end


def read_any_header(text: str) -> tuple[Header, int]:
    fields, end = _front_matter(text)
    return _header_of(fields), end


def front_matter_span(text: str) -> tuple[int, int, int, int] | None:
    """Where its opening line, its keys and its closing line begin, and where the body does."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not (opening and closing):
        return None
    return opening[0].index("---"), opening.end(), closing.start(), closing.end()


def _header_of(fields: Mapping[str, str]) -> Header:
    mode = fields.get("mode", "")
    return Header(
        fields.get("status", ""),
        fields.get("privacy"),
        # Obsidian shows the key as a box to tick.
        {"true": "", "yes": "", "false": "ignore", "no": "ignore"}.get(mode, mode),
        fields.get("engine", ""),
        fields.get("repo", ""),
        is_tracked=mode in ("true", "yes"),
        titles=tuple((role, fields[role]) for role in _ROLES if fields.get(role)),
        aliases=tuple(filter(None, fields.get("aliases", "").split("\n"))),
    )


def _front_matter(text: str) -> tuple[Mapping[str, str], int]:
    opening = _OPENING.match(text)
    if opening is None:
        return {}, 0
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise MalformedError(1, "the front matter is never closed. End it with a line of ---.")
    source = text[opening.end() : closing.start()]
    if len(source.encode()) > MAX_HEADER_BYTES:
        raise TooLargeError(1, "the front matter is over 64 KiB. Shorten it.")
    first_line = text.count("\n", 0, opening.end()) + 1
    read = _read_common if len(source) < 200 else _read_fields
    fields = read(source, first_line)
    if "status" not in fields and (status := _STATUS_LINE.search(source)) and not status[0][0].isspace():
        line = first_line + source.count("\n", 0, status.start())
        raise MalformedError(line, "the front matter is not `key: value` lines. Put a plain space after the colon.")
    return fields, closing.end()


def status_line(text: str) -> re.Match[str] | None:
    """The header's `status`, with its value as the group `value`."""
    return _STATUS_VALUE.search(text, 0, read_header(text)[1])


def _read_fields(source: str, first_line: int) -> Mapping[str, str]:
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        pairs = YAMLHandler().load(source, Loader=_loader())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        # The library's own message quotes the header.
        cause = error.note if isinstance(error, yaml.MarkedYAMLError) else None
        line = first_line + (min(mark.line, source.count("\n") - 1) if mark else 0)
        raise MalformedError(line, cause or "the front matter is not valid YAML. Fix or quote that line.") from None
    fields: dict[str, str] = {}
    for key, value in pairs if isinstance(pairs, tuple) else ():
        name = _FIELDS.get(key.strip().casefold()) if isinstance(key, str) else None
        if name is None:
            continue
        if name == "aliases":
            words = value.split(",") if isinstance(value, str) else [each for each in value if isinstance(each, str)]
            fields[name] = "\n".join(word.strip()[:100] for word in words[:_MAX_ALIASES])
            continue
        if isinstance(value, list) and len(value) == 1:
            # Obsidian's property editor makes a list of a single value.
            value = value[0]
        word = value.strip() if isinstance(value, str) else UNREADABLE
        word = word if name in ("engine", "repo", *_ROLES) else word.casefold()
        if fields.setdefault(name, word) != word:
            if name != "privacy":
                raise MalformedError(first_line, f"the front matter sets `{key.casefold()}` twice. Keep one.")
            fields[name] = "local"
    return fields


# Most headers are the same few lines.
_read_common = lru_cache(maxsize=64)(_read_fields)


@cache
def _loader() -> type:
    """Every scalar stays text, and a mapping is a tuple of pairs, which keeps repeated keys."""
    import yaml

    def refuse(cause: str, mark: Any) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem_mark=mark, note=cause)

    class Loader(yaml.BaseLoader):
        depth = 0

        def fetch_flow_collection_start(self, token_class: Any) -> None:
            if self.flow_level >= MAX_HEADER_DEPTH:
                raise refuse("the front matter nests too deeply. Flatten it.", self.get_mark())
            super().fetch_flow_collection_start(token_class)

        def compose_node(self, parent: Any, index: Any) -> Any:
            event = self.peek_event()  # type: ignore[no-untyped-call]
            if isinstance(event, yaml.AliasEvent):
                raise refuse("YAML aliases (*name) are not read. Quote the value or write it out.", event.start_mark)
            if self.depth >= MAX_HEADER_DEPTH:
                raise refuse("the front matter nests too deeply. Flatten it.", event.start_mark)
            self.depth += 1
            node = super().compose_node(parent, index)
            self.depth -= 1
            return node

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return tuple((self.construct_object(key), self.construct_object(value)) for key, value in node.value)

    return Loader
