"""ChatGPT's marks for names, links and sources, as the words that its page shows for them."""

import json
import re
from collections.abc import Mapping
from typing import Any

# U+E200, the kind, each argument after U+E202, then U+E201. An answer that was stopped may end inside one.
_MARK = re.compile(
    "\ue200(?P<inside>[^\ue200\ue201]*+)\ue201|\ue200(?P<cut>[^\ue200\ue201\n]*+)"
    r"|【\d{1,20}(?::\d{1,9})?†(?:source|L\d{1,9}-L\d{1,9})】|:contentReference\[oaicite:\d{1,9}\]\{index=\d{1,9}\}"
)
_STRAY = re.compile("[\ue200-\ue206]")
_REFERENCE = re.compile(r"turn\d+[a-z_]+\d+\S*")
_SOURCES = ("cite", "filecite", "memcite")
_PICTURES = ("i", "image_group")


def without_marks(text: str, shown: Mapping[str, str]) -> tuple[str, int]:
    """With how many pictures and widgets had no words to keep. `shown` is the export's own Markdown for some marks."""
    wordless = 0

    def plain(mark: re.Match[str]) -> str:
        nonlocal wordless
        kind, *arguments = (mark["inside"] or mark["cut"] or "cite").split("\ue202")
        if not arguments and kind not in _SOURCES:
            return kind
        own = "" if kind in (*_SOURCES, *_PICTURES) else _own_words(kind, arguments)
        # An embedded picture would be fetched by the editor.
        given = "" if kind in _PICTURES else shown.get(mark[0], "").replace("![", "[")
        words = own or given if kind.endswith("entity") else given or own
        wordless += not words and kind not in _SOURCES
        return words

    return _STRAY.sub("", _MARK.sub(plain, text)), wordless


def _own_words(kind: str, arguments: list[str]) -> str:
    words = [word for each in arguments if not _REFERENCE.fullmatch(each) and (word := _named_in(each))]
    if kind == "url" and len(words) == 2 and re.fullmatch(r"https?://[^\s<>()]+", words[1]):
        return f"[{words[0]}]({words[1]})"
    return " ".join(words)


def _named_in(argument: str) -> str:
    try:
        value: Any = json.loads(argument) if argument.startswith(("[", "{")) else argument
    except ValueError:
        return argument
    match value:
        # Its type or reference comes first, and a hint that is never shown comes last.
        case [_, str(name), *_] | [str(name)] | {"name": str(name)}:
            return name
        case {"selections": list(products)}:
            return ", ".join(_named_in(json.dumps(each)) for each in products)
    return value if isinstance(value, str) else ""
