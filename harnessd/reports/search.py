"""Finding words in the notes and the text files of themes, whatever their case or accents. There is no index."""

import codecs
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from harnessd.config.schema import Tier
from harnessd.errors import UsageError
from harnessd.languages import fold
from harnessd.note.markdown import HEADING, Enclosures
from harnessd.note.redaction import masked_lines
from harnessd.note.wording import with_lf
from harnessd.reports.agents import without_private
from harnessd.system.durable import NO_FOLLOW
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import is_at_least
from harnessd.tree.reading import is_evicted
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import Entry, documents_of, folder_of, read_text
from harnessd.workspace import Workspace

_NOT_TEXT = frozenset(
    """pdf jpg jpeg png gif webp heic tif tiff mp3 m4a wav flac ogg mp4 mov mkv zip gz 7z
    doc docx xls xlsx ppt pptx odt ods odp epub sqlite""".split()  # noqa: SIM905
)
_GLANCE_BYTES = 256 << 10
_SHOWN_CHARS = 300
_PASSAGE_LINES = 8
_STANDS_ALONE = re.compile(r"\s*(?:$|\||(?:[-*+]|#{1,6}|\d{1,9}[.)])\s)")
_PUNCTUATION = ",.;:!?\"'()"
_ASCII = re.compile(rb"[!-~]*")
_LOOKALIKES = {"œ": "oe", "æ": "ae", "’": "'"}
_MAY_BE_EVICTED = hasattr(os.stat_result, "st_flags") or os.name == "nt"


class Match(NamedTuple):
    theme: str
    path: str
    line: int
    # The nearest heading above.
    heading: str | None
    text: str


class _Line(NamedTuple):
    number: int
    heading: str | None
    text: str


def search(
    workspace: Workspace, tree: Tree, words: str, reader: Tier = "local", *, all_words: bool = False
) -> Iterator[Match]:
    """The lines that hold the phrase, in order; or the passages that hold all its words, best first.

    A secret is masked before the search, so that it cannot be guessed at either.
    """
    needle = " ".join(_plain(words).split())
    if not needle:
        raise UsageError("There is nothing to search for.")
    return (_by_words if all_words else _by_phrase)(workspace, tree, needle, reader)


def _by_phrase(workspace: Workspace, tree: Tree, needle: str, reader: Tier) -> Iterator[Match]:
    for theme, path, lines in _files_holding(workspace, tree, reader, lambda _theme: needle.split()):
        for line in lines:
            if (position := _position(" ".join(_plain(line.text).split()), needle)) >= 0:
                yield Match(theme.name, path, line.number, line.heading, _shown(line.text, position))


def _by_words(workspace: Workspace, tree: Tree, needle: str, reader: Tier) -> Iterator[Match]:
    """A word may also be in the heading above the passage, or in the theme's name."""
    words = list(dict.fromkeys(word.strip(_PUNCTUATION) or word for word in needle.split()))
    whole_words = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in words]

    def not_in_name(theme: Theme) -> list[str]:
        return [word for word in words if word not in _plain(theme.name)]

    ranked = []
    for theme, path, lines in _files_holding(workspace, tree, reader, not_in_name):
        for passage in _passages(lines):
            plain = " ".join(_plain(passage.text).split())
            found = {word: position for word in words if (position := _position(plain, word)) >= 0}
            around = _plain(f"{theme.name} {passage.heading or ''}") if found else ""
            if all(word in found or word in around for word in words):
                first, whole = min(found.values()), sum(bool(word.search(plain)) for word in whole_words)
                rank = (-len(found), -whole, needle not in plain, theme.is_archived, max(found.values()) - first)
                match = Match(theme.name, path, passage.number, passage.heading, _shown(passage.text, first))
                ranked.append((rank, len(plain), match))
    return (match for *_, match in sorted(ranked))


def _files_holding(
    workspace: Workspace, tree: Tree, reader: Tier, words_for: Callable[[Theme], list[str]]
) -> Iterator[tuple[Theme, str, Iterator[_Line]]]:
    """Each with its theme, its path and its lines, as the reader may see them."""
    declared = workspace.tiers()
    for theme in tree.themes.values():
        folder, words = folder_of(theme), words_for(theme)
        clue = max(_ASCII.findall(" ".join(words).encode()), key=len)
        documents = [entry.path for entry in documents_of(workspace.layout, theme) if _is_worth_reading(entry)]
        is_readable = not (theme.facts.hold and theme.facts.hold.reason in ("placeholder", "read-only"))
        for file in (*([os.path.join(folder, theme.path.rpartition("/")[2])] if is_readable else []), *documents):
            with suppress(OSError, HeldError):
                if not _may_hold(file, clue):
                    continue
                text = with_lf(read_text(Path(file)) or "")
                # A file may be more private than the theme it lies in.
                if reader == "local" or is_at_least(reader, declared.of(Path(file), text)):
                    text = without_private(workspace, tree, theme, text)
                    path = Path(file).relative_to(tree.root).as_posix()
                    if _holds(text, words):
                        yield theme, path, _lines(Path(file), text)


def _is_worth_reading(entry: Entry) -> bool:
    is_text = entry.name.rpartition(".")[2].lower() not in _NOT_TEXT
    return is_text and not (_MAY_BE_EVICTED and is_evicted(entry.stat(follow_symlinks=False)))


def _may_hold(file: str, clue: bytes) -> bool:
    """Rules out most files in a few microseconds, without decoding them."""
    descriptor = os.open(file, os.O_RDONLY | NO_FOLLOW)
    try:
        data = os.read(descriptor, _GLANCE_BYTES)
    finally:
        os.close(descriptor)
    if len(data) == _GLANCE_BYTES or b"\0" in data:
        return True
    try:
        return clue in _as_ascii(data)
    except UnicodeDecodeError:
        return True


def _as_ascii(data: bytes) -> bytes:
    """The ASCII of `_plain`, by tables: ten times faster than normalising."""
    if data.isascii():
        return data.lower()
    latin = data.decode().encode("latin-1", __name__)
    for letter, spelling in _LONG_SPELLINGS:
        latin = latin.replace(letter, spelling) if letter in latin else latin
    return latin.translate(_SHORT_SPELLINGS)


def _spell_beyond_latin(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _ascii_of(error.object[error.start : error.end]), error.end


def _lines(file: Path, text: str) -> Iterator[_Line]:
    heading, enclosures = None, Enclosures()
    for number, line in enumerate(masked_lines(text).split("\n"), 1):
        if not enclosures.fence and (marks := HEADING.match(line)) and file.suffix.lower() in (".md", ".markdown"):
            heading = line[marks.end() :].strip()[:_SHOWN_CHARS]
        enclosures.feed(line)
        yield _Line(number, heading, line)


def _passages(lines: Iterator[_Line]) -> Iterator[_Line]:
    """A paragraph or a list entry that is wrapped over a few lines, as one."""
    held: list[_Line] = []
    for line in chain(lines, [_Line(0, None, "")]):
        if held and (_STANDS_ALONE.match(line.text) or HEADING.match(held[0].text) or len(held) == _PASSAGE_LINES):
            yield held[0]._replace(text=" ".join(each.text for each in held))
            held = []
        held += [line] if line.text.strip() else []


def _shown(text: str, position: int) -> str:
    whole = " ".join(text.split())
    start = max(0, position - _SHOWN_CHARS // 3) if len(whole) > _SHOWN_CHARS else 0
    end = start + _SHOWN_CHARS
    return f"{'…' if start else ''}{whole[start:end]}{'…' if end < len(whole) else ''}"


def _position(line: str, needle: str) -> int:
    """In a file that is not UTF-8, a byte that could not be read may be any letter."""
    if "\ufffd" not in line:
        return line.find(needle)
    matches = re.finditer("".join(f"[{re.escape(letter)}\ufffd]" for letter in needle), line)
    return next((match.start() for match in matches if 2 * match[0].count("\ufffd") < len(needle)), -1)


def _holds(text: str, words: list[str]) -> bool:
    plain = _plain(text)
    return "\ufffd" in plain or all(word in plain for word in words)


def _bare(text: str) -> str:
    """Its accents are left as separate marks."""
    text = unicodedata.normalize("NFKD", text).casefold()
    for letter, spelling in _LOOKALIKES.items():
        text = text.replace(letter, spelling)
    return text


def _plain(text: str) -> str:
    return text.lower() if text.isascii() else fold(_bare(text))


@lru_cache(maxsize=1024)
def _ascii_of(text: str) -> bytes:
    return _bare(text).encode("ascii", "ignore")


_SPELLINGS = {bytes([code]): _ascii_of(chr(code)) for code in range(256)}
_LONG_SPELLINGS = [(letter, spelling) for letter, spelling in _SPELLINGS.items() if len(spelling) > 1]
_SHORT_SPELLINGS = b"".join(spelling[:1] or b"?" for spelling in _SPELLINGS.values())
codecs.register_error(__name__, _spell_beyond_latin)
