"""A person's text as HTML. It stays text: no tag of theirs passes, and nothing is fetched from elsewhere."""

import os
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from harnessd.commit.history import line_digest
from harnessd.note.header import front_matter_span
from harnessd.note.markdown import Enclosures, split_lines
from harnessd.note.redaction import masked_lines
from harnessd.note.tasks import task_of

# No SVG, which can hold a script.
IMAGE_TYPES = {f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")} | {".jpg": "image/jpeg"}
PART_CHARS = 40_000
# Of one draft or entry in a list. The note or the trash has the rest.
_EXCERPT_CHARS = 1500
_SCHEME = re.compile(r"[A-Za-z][\w+.-]{0,30}:|//")
_SAFE_SCHEME = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)
_WIKILINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,300})(?:\|([^\[\]\n]{0,300}))?\]\]")
_BARE_URL = re.compile(r"(https?://(?:[^\s<>()]|\([^\s<>()]*\))*(?:[^\s<>().,;:!?'\"»”]|\([^\s<>()]*\)))")
_WORDS = re.compile(r"\w+|\s+|.")
_TICK = Markup('<button class="box" form="tick" name="task" value="{}:{}" aria-label="Tick: {}"></button>')
_BULLET = re.compile(r"\A[-*+] (?:\[ \] )?")


class Part(NamedTuple):
    """As much of a note as one page shows."""

    first_line: int
    lines: list[str]
    # The same lines with their secrets masked.
    shown: list[str]


def parts_of(text: str) -> list[Part]:
    """Without the front matter. A part ends outside a fence, unless the fence is very long."""
    lines, shown = split_lines(text), split_lines(masked_lines(text))
    # Such a line is an embedded file, which would take seconds to parse.
    shown = [line if len(line) <= PART_CHARS else f"{excerpt(line)}\n" for line in shown]
    span = front_matter_span(text)
    start = text.count("\n", 0, span[3]) if span else 0
    cuts, size, enclosures = [start], 0, Enclosures()
    for number, line in enumerate(shown[start:], start):
        if size > PART_CHARS * (3 if enclosures.is_open or line[:1].isspace() else 1):
            cuts.append(number)
            size = 0
        enclosures.feed(line.rstrip("\r\n"))
        size += len(line)
    return [Part(first + 1, lines[first:end], shown[first:end]) for first, end in pairwise([*cuts, len(shown)])]


def document(part: Part, path: str, *, may_tick: bool) -> Markup:
    """Each block has the id of its line. An open task's box is a button of the form `tick`."""
    # The parser would count a lone carriage return as a line.
    text = "".join(line.rstrip("\r\n").replace("\r", " ") + "\n" for line in part.shown).removeprefix("\ufeff")
    tokens, anchored = _PARSER.parse(text), set()
    # The page's own heading already gives the name.
    if tokens and tokens[0].tag == "h1" and f"/{path}".casefold().endswith(f"/{tokens[1].content.casefold()}.md"):
        del tokens[:3]
    for number, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{max(2, int(token.tag[1]))}"
        if token.map is None or token.hidden or token.type == "inline" or token.type.endswith("_list_open"):
            continue
        if (index := token.map[0]) not in anchored:
            anchored.add(index)
            token.attrSet("id", f"L{part.first_line + index}")
        if token.type == "list_item_open" and tokens[number + 1].type == "paragraph_open":
            _add_box(token, tokens[number + 2], part, index, may_tick)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {"path": path}))


def _add_box(item: Token, words: Token, part: Part, index: int, may_tick: bool) -> None:
    task, line = task_of(part.shown[index]), part.lines[index]
    if task is None or not words.content.startswith(task.sign):
        return
    # `[/]` or DOING says more than an empty box does.
    label = words.content.removeprefix(task.sign if task.sign in ("[ ]", "[x]", "[X]", "TODO", "DONE") else "").lstrip()
    if task.is_open and may_tick and line == part.shown[index]:
        box = _TICK.format(part.first_line + index, line_digest(line), label[:200])
    else:
        box = Markup('<span class="box" role="img" aria-label="{}"></span>').format("Open" if task.is_open else "Done")
    item.attrSet("class", "task" if task.is_open else "task done")
    words.children = [Token("html_inline", "", 0, content=box), *(_PARSER.parseInline(label)[0].children or ())]


def inline(text: str, path: str) -> Markup:
    return Markup(_PARSER.renderInline(excerpt(text), {"path": path}))


def excerpt(text: str, chars: int = _EXCERPT_CHARS) -> str:
    return text if len(text) <= chars else f"{text[:chars]} …"


def sentence(text: str) -> Markup:
    """One of harnessd's messages, in which backticks mark a command."""
    pieces = enumerate(re.split(r"`([^`\n]+)`", text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if number % 2 else piece for number, piece in pieces)


def compared(old: Sequence[str], new: Sequence[str], chars: int = _EXCERPT_CHARS) -> tuple[list[Markup], list[Markup]]:
    """Each text of both sides, with the words that the other side lacks marked. A leading bullet is left out."""
    sides = [[_WORDS.findall(_BULLET.sub("", excerpt(text, chars))) for text in texts] for texts in (old, new)]
    before, after = ([word for words in side for word in words if not word.isspace()] for side in sides)
    matches = SequenceMatcher(None, before, after).get_matching_blocks()
    kept_before = {match.a + step for match in matches for step in range(match.size)}
    kept_after = {match.b + step for match in matches for step in range(match.size)}
    return (
        list(_marked(sides[0], kept_before if new else set(range(len(before))), "del")),
        list(_marked(sides[1], kept_after, "ins")),
    )


def _marked(texts: list[list[str]], kept: set[int], tag: str) -> Iterator[Markup]:
    position = 0
    for words in texts:
        pieces = []
        for word in words:
            is_same = word.isspace() or position in kept
            position += not word.isspace()
            pieces.append(escape(word) if is_same else f"<{tag}>{escape(word)}</{tag}>")
        yield Markup(re.sub(f"</{tag}>( *)<{tag}>", r"\1", "".join(pieces)))


def _address(href: str, path: str) -> str | None:
    """None for a scheme that could start a program."""
    if _SCHEME.match(href):
        return href if _SAFE_SCHEME.match(href) else None
    target = unquote(href.partition("#")[0])
    return f"/link?from={quote(os.fsencode(path))}&to={quote(target.encode('utf-8', 'replace'))}"


def _opening(href: str, path: str) -> Markup:
    if (address := _address(href, path)) is None:
        return Markup("<a>")
    outside = Markup(' target="_blank" rel="noopener noreferrer"') if _SCHEME.match(href) else ""
    return Markup('<a href="{}"{}>').format(address, outside)


def _embedded(href: str, label: str, path: str) -> Markup:
    if _SCHEME.match(href):
        return _opening(href, path) + Markup("Image, not fetched: {}</a>").format(label or href[:80])
    if os.path.splitext(href)[1].lower() in IMAGE_TYPES:
        return Markup('<img src="{}" alt="{}" loading="lazy">').format(_address(href, path), label or unquote(href))
    return _opening(href, path) + Markup("{}</a>").format(label or unquote(href))


def _wikilink_rule(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    if found is None or state.linkLevel:
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        target = found[2].partition("#")[0].strip().removesuffix("\\")
        token.markup, token.content, token.info = found[1], found[3] or found[2], quote(target, errors="replace")
    state.pos = found.end()
    return True


def _render_wikilink(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    if token.markup:
        return str(_embedded(token.info, token.content, env["path"]))
    return str(_opening(token.info, env["path"]) + Markup("{}</a>").format(token.content))


def _render_image(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, Any]) -> str:
    return str(_embedded(str(tokens[index].attrs["src"]), tokens[index].content, env["path"]))


def _render_link(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, Any]) -> str:
    env["in_link"] = tokens[index].type == "link_open"
    return str(_opening(str(tokens[index].attrs["href"]), env["path"])) if env["in_link"] else "</a>"


def _render_text(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, Any]) -> str:
    pieces = [tokens[index].content] if env.get("in_link") else _BARE_URL.split(tokens[index].content)
    return "".join(
        f"{_opening(piece, '')}{escape(piece)}</a>" if number % 2 else escape(piece)
        for number, piece in enumerate(pieces)
    )


def _render_cell(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, Any]) -> str:
    """The parser aligns with a `style`, which the content security policy refuses."""
    return f'<{tokens[index].tag} class="{str(tokens[index].attrs.get("style", "")).partition(":")[2]}">'


def _make_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": 40})
    parser.inline.ruler.before("link", "wikilink", _wikilink_rule)
    rules = {"wikilink": _render_wikilink, "image": _render_image, "text": _render_text}
    rules |= {"link_open": _render_link, "link_close": _render_link, "th_open": _render_cell, "td_open": _render_cell}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


_PARSER = _make_parser()
