"""The links of a text: to files, to the rest of its own note, and the files that it names in any way."""

import html
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from harnessd.note.markdown import CODE_SPAN, Enclosures, split_lines
from harnessd.note.model import Block, Note
from harnessd.note.titles import name_key

Form = Literal["wikilink", "path", "mention"]

# Each opens with fixed characters, which makes the search many times faster.
_PATTERNS: tuple[tuple[Form, re.Pattern[str]], ...] = (
    ("wikilink", re.compile(r"\[\[([^\[\]|#\n\\]{1,300}+)[^\[\]\n]{0,300}+\]\]")),
    ("path", re.compile(r"\]\(<([^<>#\n]{1,1000}+)[^<>\n]{0,300}+>")),
    ("path", re.compile(r"\]\((?!<)((?>\\.|[^\s()#]|\([^\s()]{0,100}+\)){1,1000}+)(?=[)#]|\s+[\"'])")),
    ("path", re.compile(r"\]:[ \t]++([^\s<#]{1,1000}\.\w{1,5})(?=[ \t]*+(?:[\r\n\"]|\Z))")),
    ("path", re.compile(r'src="([^"\n#]{1,1000}+)"')),
    ("mention", re.compile(r"(files/(?<![\w/(<\[\"%-]files/)[\w./-]{0,200}\.[A-Za-z]\w{0,4})(?![\w-])")),
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w{1,8};")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]{0,30}:|[/~\\]|www\.")
# Where a link begins that has no file's name, or a path from the top of the vault.
_WITHIN: tuple[tuple[Form, re.Pattern[str]], ...] = (
    ("wikilink", re.compile(r"\[\[((?=#)|/[^\[\]|#\n\\]{1,300}+)(?=[^\[\]\n]{0,300}+\]\])")),
    ("path", re.compile(r"\]\(<?((?=#)|/(?!/)[^\s()<>#]{1,1000}+)(?=[#)>])")),
)
_SUBPATH = re.compile(r"#[^\[\]|\n]{0,300}?(?=\\?\||\]\])")
_FRAGMENT = re.compile(r"#(?>[^\s()<>\"]|\([^\s()]{0,100}+\)){0,300}+")
_BRACKETED_FRAGMENT = re.compile(r"#[^<>\n]{0,300}+")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]{1,200})\]:[ \t]*+([^\r\n]*)", re.MULTILINE)
_LABEL = re.compile(r"(?<!\[)\[([^\[\]\n]{1,200})\](?![\](])")
_LOCAL_LINK = re.compile(r"\[\[#([^\[\]|\n]{1,200})|\]\(#([^()\s]{1,200})")
_ANCHOR = re.compile(r"(?:^|\s)(\^[A-Za-z0-9-]++)[ \t]*+$", re.MULTILINE)


class Link(NamedTuple):
    # The range of the target as it is written.
    start: int
    end: int
    form: Form
    target: str


def links_in(text: str) -> list[Link]:
    """In order, without URLs, absolute paths, or what is in a code block."""
    prose = without_code(text)
    links = (
        Link(*found.span(1), form, (_unescaped(found[1]) if form == "path" else found[1]).strip())
        for form, pattern in _PATTERNS
        for found in pattern.finditer(prose)
    )
    by_start = {link.start: link for link in reversed([*links]) if link.target and not _ELSEWHERE.match(link.target)}
    return sorted(by_start.values())


class Reference(NamedTuple):
    """A link with the heading or the block that it names. Its range covers both."""

    start: int
    end: int
    form: Form
    # Empty for a link within its own file.
    target: str
    subpath: str


def references_in(text: str) -> list[Reference]:
    prose = without_code(text) if any(sign in text for sign in ("[[#", "[[/", "(#", "(/", "(<#", "(</")) else ""
    within = [
        Link(*found.span(1), form, _unescaped(found[1]))
        for form, pattern in _WITHIN
        for found in pattern.finditer(prose)
    ]
    references: list[Reference] = []
    for start, end, form, target in sorted([*links_in(text), *within]):
        pattern = _SUBPATH if form == "wikilink" else _BRACKETED_FRAGMENT if text[start - 1] == "<" else _FRAGMENT
        written = found[0] if form != "mention" and (found := pattern.match(text, end)) else ""
        if not references or references[-1].end <= start:
            subpath = _unescaped(written) if form == "path" else written
            references.append(Reference(start, end + len(written), form, target, subpath))
    return references


def as_link(path: str) -> str:
    """Only what would end a Markdown link is escaped, so that it stays readable."""
    return "".join(quote(char) if char in ' %()<>#"[]' or not char.isprintable() else char for char in path)


def linked_paths(text: str, folder: str) -> set[str]:
    """By `name_key`, what its links may mean: from its folder, and as they are written."""
    targets = {name_key(link.target) for link in links_in(text)}
    return targets | {posixpath.normpath(posixpath.join(name_key(folder), target)) for target in targets}


class Mentions:
    """Errs towards yes: it decides what must not be deleted."""

    def __init__(self, text: str) -> None:
        plain = _unescaped(text)
        self._text = name_key(text if plain == text else f"{text}\n{plain}")

    def __contains__(self, file_name: str) -> bool:
        name = name_key(file_name)
        if any(self._neighbours_allow(name, lambda before, after: not (_joins(before) or after.isalnum()))):
            return True
        stem = name.removesuffix(".md")
        return stem != name and any(
            self._neighbours_allow(stem, lambda before, after: before in "[/(" and after in "]|#)\\")
        )

    def _neighbours_allow(self, word: str, allow: Callable[[str, str], bool]) -> Iterator[bool]:
        text, position = self._text, -1
        while word and (position := text.find(word, position + 1)) >= 0:
            yield allow(
                text[position - 1 : position] or " ", text[position + len(word) : position + len(word) + 1] or " "
            )


def _unescaped(text: str) -> str:
    """Without Markdown's backslashes, HTML's entities or a URL's percent signs."""
    text = _ESCAPE.sub(r"\1", text) if "\\" in text else text
    return unquote(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text)


def _joins(char: str) -> bool:
    return char.isalnum() or char == "-"


def without_code(text: str) -> str:
    """Of the same length."""
    if "```" in text or "~~~" in text:
        enclosures, lines = Enclosures(), []
        for line in split_lines(text):
            in_fence = enclosures.fence
            enclosures.feed(line.rstrip("\r\n"))
            lines.append(" " * (len(line) - 1) + line[-1] if in_fence else line)
        text = "".join(lines)
    return CODE_SPAN.sub(lambda span: span[0].replace("[", " ").replace("]", " "), text) if "`" in text else text


def broken_reference(block: Block, source: Note, source_name: str, target: Note) -> str | None:
    """The first reference to its own note that a block would lose by moving, and what to type so that none is lost."""
    prose = without_code(block.text)
    if anchor := _ANCHOR.search(prose):
        return f"links to its {anchor[1]} would break. If there are none, delete {anchor[1]}"
    if link := _LOCAL_LINK.search(prose):
        place = link[1] or link[2]
        return f"its link to #{place} would point into the other note. Write it as [[{source_name}#{place}]]"
    labels = [label for label in _LABEL.findall(prose) if label.strip()]
    here, there = (_definitions(note.text) if labels else {} for note in (source, target))
    for label in labels:
        key = _key(label)
        if here.get(key) != there.get(key) and (key in here or label[0] == "^"):
            form = "^[its text]" if label[0] == "^" else "[words](address)"
            return f"[{label}] would be parted from its definition. Write it in the line, as {form}"
    return None


def _definitions(text: str) -> dict[str, str]:
    return {_key(label): meaning.strip() for label, meaning in reversed(_DEFINITION.findall(text))}


def _key(label: str) -> str:
    return " ".join(label.casefold().split())
