"""Lines that belong together though Markdown cuts them: a formula, an HTML element, another tool's text."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

_ELEMENTS = "details|div|table|pre|script|style|blockquote|figure|section|aside|center|ul|ol|dl|svg|iframe|video|audio"
# In HTML, in LaTeX, in the `#+BEGIN_` blocks of Logseq and Org, and in the `:::` containers of Pandoc and others.
_TAG = re.compile(
    rf"(?:<(?P<closes>/)?(?P<name>(?i:{_ELEMENTS}))(?=[\s>])(?![^<>\n]{{0,1000}}/>)"
    r"|\\(?:begin|(?P<ends>end))\{(?P<environment>[\w*]{1,30})\}|^:::++(?:(?P<bare>[ \t\r]*+$)|(?= ?[\w{]))"
    r"|#\+(?i:begin|(?P<over>end))_(?P<block>\w{1,30})|^\\(?P<bracket>[\[\]])[ \t\r]*+$)",
    re.MULTILINE,
)
_MARKER = re.compile(r"^(?:%%|<!--)([^\r\n]{1,300})", re.MULTILINE)
_MARKER_WORD = re.compile(r"[^\W_]+?(?=stop\b)|[^\W_]+")
_OPENS = frozenset({"begin", "beginning", "start"})
_CLOSES = frozenset({"end", "stop"})
_DRAWING = re.compile(r"#{1,2} (?:Excalidraw Data|Text Elements)[ \t]*+$")
_DRAWING_END = re.compile(r"^#{1,2} Drawing\s*+```[^`]*+```(?:\s*+%%)?|^---", re.MULTILINE)
_DRAWING_LINE = re.compile(
    r" \^[\w-]++[ \t\r]*+$|^[0-9a-f]{40}: "
    r"|^#{1,2} (?:Excalidraw Data|Text Elements|Element Links|Embedded [Ff]iles)",
    re.MULTILINE,
)
# Kanban's archive is a titled list under `***`. A plugin's index is a titled list of links to notes.
_ARCHIVE = re.compile(r"\*\*\*\s++## [^\n]++\n\s*+(?>- \[.\] [^\n]*+\n?(?>[ \t]++\S[^\n]*+\n?)*+)++")
_INDEX = re.compile(r"#{1,2} [^\n]++\n\s*+(?>[ \t]*+[-*+] \[\[[^\[\]\n]++\]\][ \t\r]*+(?:\n|\Z))++(?![ \t]*+[-*+] )")
_CONTENTS = re.compile(r"[^\n]++\s++(?>(?:[-*+]|\d{1,9}\.) \[[^\n]++\s++)++")


class Span(NamedTuple):
    # After its last line.
    end: int
    # Another tool wrote it, or reads it where it stands.
    is_foreign: bool


class Spans:
    """Asked about lines in order, it reads the text a bounded number of times."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._start = start

    def at(self, start: int, line: str) -> Span | None:
        """The span that this line opens. An opening that nothing closes is ordinary text."""
        if end := self._foreign_end(start, line):
            return Span(self._end_of_line(end), True)
        end = self._element_end(start, line) or self._formula_end(start, line) or self._script_end(start, line)
        if end is None:
            return None
        last = self._end_of_line(end)
        return Span(last, line.lstrip().startswith("<%") and not self._text[end:last].strip())

    def _end_of_line(self, position: int) -> int:
        return self._text.find("\n", position - 1) + 1 or len(self._text)

    def _foreign_end(self, start: int, line: str) -> int | None:
        if line.startswith(("%%", "<!--")):
            return self._marker_ends.get(start)
        if _DRAWING.match(line):
            return self._drawing_end(start)
        found = _ARCHIVE.match(self._text, start) or _INDEX.match(self._text, start)
        return found.end() if found else None

    def _drawing_end(self, start: int) -> int:
        limit = _DRAWING_END.search(self._text, start)
        if limit and limit[0] != "---":
            return limit.end()
        lines = _DRAWING_LINE.finditer(self._text, start, limit.start() if limit else len(self._text))
        return max(line.end() for line in lines)

    def _element_end(self, start: int, line: str) -> int | None:
        bare = line.lstrip(" \t")
        return self._element_ends.get(start + len(line) - len(bare)) if _TAG.match(bare) else None

    def _formula_end(self, start: int, line: str) -> int | None:
        bare = line.strip().lstrip("-*+ ")
        if bare.count("$$") % 2 == 0 or not (bare.startswith("$$") or bare.endswith("$$")):
            return None
        # Only the last `$$` of a text has none after it, so only one search fails.
        closing = self._text.find("$$", start + len(line))
        return closing + 2 if closing >= 0 else None

    def _script_end(self, start: int, line: str) -> int | None:
        """Templater's tags."""
        opening = line.rfind("<%")
        if opening < 0 or start + opening > self._last_script_end or line.count("`", 0, opening) % 2:
            return None
        return self._text.find("%>", start + opening) + 2

    @cached_property
    def _last_script_end(self) -> int:
        return self._text.rfind("%>")

    @cached_property
    def _element_ends(self) -> dict[int, int]:
        ends, unclosed = {}, defaultdict[str, list[int]](list)
        for tag in _TAG.finditer(self._text, self._start):
            openings = unclosed[
                (tag["name"] or tag["environment"] or tag["block"] or (tag["bracket"] and "[") or "").lower()
            ]
            if not (tag["closes"] or tag["ends"] or tag["over"] or tag["bracket"] == "]") and tag["bare"] is None:
                openings.append(tag.start())
            elif openings:
                ends[openings.pop()] = tag.end()
        return ends

    @cached_property
    def _marker_ends(self) -> dict[int, int]:
        """Two comments that name the same thing, as `%% Begin Waypoint %%` and `%% End Waypoint %%` do."""
        ends, openings = {}, dict[str, tuple[int, list[str]]]()
        for marker in _MARKER.finditer(self._text, self._start):
            words = _MARKER_WORD.findall(marker[1].lower())
            name = [word for word in words if word not in _OPENS and word not in _CLOSES]
            key = "".join(name[:1])
            # Some tools close a table of contents with the comment that opened it.
            is_repeat = (
                "toc" in words and key in openings and _CONTENTS.fullmatch(self._text, openings[key][0], marker.start())
            )
            if _CLOSES.isdisjoint(words) and not (is_repeat or marker[1].lstrip().startswith("/")):
                if name or words:
                    openings[key] = (marker.start(), name)
            elif key in openings and openings[key][1][: len(name)] == name:
                ends[openings.pop(key)[0]] = marker.end()
        return ends
