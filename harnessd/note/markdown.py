"""Markdown's block structure, with the comments that Obsidian adds to CommonMark."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from harnessd.note.model import MalformedError
from harnessd.note.spans import Spans

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LIST_DEPTH = 32
# A list costs the parser two levels, and a quote one.
_MAX_LEVEL = 2 * MAX_LIST_DEPTH

LIST_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
RULER = re.compile(r" {0,3}(?:(?>-[ \t]*+){3,}+|(?>\*[ \t]*+){3,}+|(?>_[ \t]*+){3,}+)$")
CODE_SPAN = re.compile(r"(?<!`)(`{1,3}+)(?!`)([^\n]{1,2000}?)(?<!`)\1(?!`)")
DEFINITION = re.compile(
    r" {0,3}\[(?:\^[^\]\s]{1,200}\]:|[^\[\]]{1,200}\]:[ \t]*+(?:<|\S*[/.#]\w)\S*+(?:[ \t]++[\"'(].*)?[ \t]*$)"
)
# Right under a line, it holds that line's identity or schedule: `<!--ID: 17-->`.
TOOL_COMMENT = re.compile(r"[ \t]*+(?:<!--[ \t]*+[^\s-].*-->|%% ?[\w-]++(?:::|[:=])[ \t]*+\S*\d\S* ?%%)[ \t]*+$")
HTML_HEADING = re.compile(r" {0,3}<[hH]([1-6])(?:\s[^<>\n]{0,200})?>([^\n]{1,300})</[hH]\1>[ \t]*+$")
QUERY_LANGUAGES = frozenset({"dataview", "dataviewjs", "tasks", "query", "base"})

# Most of a note is plain headings, entries and paragraphs, which a pattern reads twenty times faster than the parser.
# Words are plain if they cannot open any other kind of element; and an element, if what follows cannot carry it on.
_WORDS = r"""(?: [A-Za-z\[("'@!] | [^\x00-\x7f\s] | \d++(?![.)]\s) | \*\*?\w | \#\w | `\w ) [^\r\n]*+ \r?\n"""
_BLANK_LINE = r"(?> [ \t]*+ \r?\n )"
PLAIN = re.compile(
    rf"""
      (?P<marks> \#{{1,6}} ) [ ] (?P<words> [^\r\n|]*+ ) (?<![\#\s]) (?: \r?\n | \Z ) {_BLANK_LINE}*+
    | (?: (?P<entry> [-*+][ ]{_WORDS} (?> [ ]{{2,5}}{_WORDS} )*+
            (?P<children> (?: [ ]{{2,5}} | \t ) [-*+][ ]{_WORDS}
                (?> (?: [ ]{{2}} | \t ) [ \t]{{0,10}}+ (?: [-*+][ ] )? {_WORDS} )*+ )? )
        | (?P<paragraph> (?> {_WORDS} )++ ) )
      (?: {_BLANK_LINE}++ (?= \S | \Z ) | (?= [-*+][ ]\S | \#{{1,6}}[ ] | \Z ) )
    | {_BLANK_LINE}++
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"([ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?)(`{3,}+(?![^`]*+`)|~{3,}+)[ \t]*+(\S*)")
_SEEMS_DEEP = re.compile(
    rf"\n(?P<markers>(?: ?(?:[-*+] |\d\. |>)){{{_MAX_LEVEL + 1}}}|[ \t]{{{2 * _MAX_LEVEL},}}+(?:[-*+]|\d\.) ).*"
)
_COMMENT_OPENING = re.compile(r"%%|<!--")
_COMMENT_CLOSINGS = {"%%": "%%", "<!--": "-->"}


class Enclosures:
    """Follows fences and comments through lines fed in order."""

    def __init__(self) -> None:
        self.fence = ""
        self.language = ""
        self._fence_indent = 0
        self._comment_closing = ""

    @property
    def is_open(self) -> bool:
        return bool(self.fence or self._comment_closing)

    def feed(self, line: str) -> str:
        """Take a line without its ending, and return it without its comments."""
        if self.fence:
            bare = line.strip(" \t")
            indent = len(line) - len(line.lstrip(" \t"))
            if bare.startswith(self.fence) and not bare.strip(self.fence[0]) and indent <= self._fence_indent + 3:
                self.fence = ""
            return line
        if not self._comment_closing:
            if fence := _FENCE.match(line):
                self.fence, self.language, self._fence_indent = fence[2], fence[3].lower(), len(fence[1])
                return line
            if not _COMMENT_OPENING.search(line):
                return line
        return self._without_comments(line)

    def _without_comments(self, line: str) -> str:
        code_hidden = CODE_SPAN.sub(lambda span: "x" * len(span[0]), line)
        visible, position = [], 0
        while True:
            if self._comment_closing:
                closing = line.find(self._comment_closing, position)
                if closing < 0:
                    break
                position, self._comment_closing = closing + len(self._comment_closing), ""
            opening = _COMMENT_OPENING.search(code_hidden, position)
            visible.append(line[position : opening.start() if opening else None])
            if opening is None:
                break
            position, self._comment_closing = opening.end(), _COMMENT_CLOSINGS[opening[0]]
        return "".join(visible)


def split_lines(text: str) -> list[str]:
    """Lines with their endings. `str.splitlines` would also cut at form feeds and U+2028."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def block_tokens(text: str, first_line: int = 1, *, skips_plain: bool = False) -> list["Token"]:
    """Raises MalformedError when the text nests too deeply. `skips_plain` gives one token for each plain stretch."""
    # The parser reads the whole text, and a long line once per level, before it can refuse.
    if (deep := _SEEMS_DEEP.search(text)) and not RULER.match(deep[0].strip()):
        _parser().parse(text[: deep.end("markers")] + "a", {"first_line": first_line})
    return _parser().parse(text, {"first_line": first_line, "skips_plain": skips_plain})


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Inline parsing is most of the cost. Definitions are told apart later, from paragraphs.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * _MAX_LEVEL})
    parser.enable("table").disable(["inline", "text_join", "reference"])
    parser.block.ruler.before("table", "depth", _depth_rule)
    parser.block.ruler.before("table", "plain", _plain_rule, {"alt": ["list"]})
    parser.block.ruler.before("fence", "span", _span_rule, {"alt": ["paragraph", "list"]})
    parser.block.ruler.before("fence", "comment", _comment_rule, {"alt": ["paragraph", "list"]})
    return parser


def _depth_rule(state: Any, start: int, _end: int, _silent: bool) -> bool:
    """At its own limit, the parser silently skips the rest of the text, titles included."""
    if state.level > _MAX_LEVEL:
        cause = f"lists or quotes nest too deeply. Keep to {MAX_LIST_DEPTH} levels."
        raise MalformedError(state.env["first_line"] + start, cause)
    return False


def _plain_rule(state: Any, start: int, _end: int, silent: bool) -> bool:
    """It also ends a list, whose later entries are then read the quick way."""
    begin: int = state.bMarks[start]
    position = begin
    is_top = silent or not state.level
    if not (is_top and state.env.get("skips_plain") and state.src[begin - 1 : begin] in ("", "\n")):
        return False
    while found := PLAIN.match(state.src, position):
        if silent:
            return found["entry"] is not None
        position = found.end()
    if position > begin:
        state.line = start + 1 + state.src.count("\n", begin, position - 1)
        state.push("plain", "", 0).map = [start, state.line]
    return position > begin


def _span_rule(state: Any, start: int, end: int, silent: bool) -> bool:
    """One token for a span, so that no entry is put inside it; and one for a heading in HTML."""
    begin = state.bMarks[start]
    if not state.src.startswith(("<", "%%", "$$", "\\", ":::"), begin) or state.src[max(0, begin - 1) : begin] not in (
        "",
        "\n",
    ):
        return False
    if state.level and not silent:
        return False
    line = state.src[begin : state.eMarks[start]]
    if HTML_HEADING.match(line):
        kind, last = "html_heading", start + 1
    else:
        span = state.env.setdefault("spans", Spans(state.src)).at(begin, line)
        if span is None or state.src.find("\n## ", begin, span.end) >= 0:
            return False
        kind, last = "foreign" if span.is_foreign else "unit", start + 1 + state.src.count("\n", begin, span.end - 1)
    if not silent:
        state.line = min(last, end)
        state.push(kind, "", 0).map = [start, state.line]
    return True


def _comment_rule(state: Any, start: int, end: int, silent: bool) -> bool:
    """Whole lines between `%%` and `%%`. A `##` title inside still counts, as it does for CommonMark."""
    if state.is_code_block(start) or not state.src.startswith("%%", state.bMarks[start] + state.tShift[start]):
        return False
    marks = 0
    for number in range(start, end):
        line = state.src[state.bMarks[number] : state.eMarks[number]]
        if line.startswith("## "):
            return False
        marks += line.count("%%")
        if marks >= 2:
            if marks > 2 or not line.rstrip().endswith("%%"):
                return False
            if not silent:
                state.push("comment", "", 0).map = [start, number + 1]
                state.line = number + 1
            return True
    return False
