"""Which theme a block is addressed to: `@theme` or `[[theme]]:`."""

import re
from collections.abc import Collection, Iterable, Iterator, Set
from typing import NamedTuple

from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import Block
from harnessd.note.names import name_words, names_meant, spoken_key

_WORD = r"\w[\w\u0300-\u036f\u0900-\u0e7f\u3099\u309a-]{0,100}+(?>\.\w{1,100}+)*+"
_ENDING = re.compile(r"(?:[ \u00a0]?[:,：]|(?=\s)|$)\s*+")
_WIKILINK = re.compile(r"\[\[(?P<link>[^\[\]|#\n]{1,300})(?:[|#][^\[\]\n]{0,200})?\]\]")
_ANYWHERE = re.compile(
    rf"(?<![^\W_])(?<!/)@(?>[\w-]{{1,100}}+/(?=\w))*+(?P<at>{_WORD})"
    rf"|{_WIKILINK.pattern}(?=[*_]{{0,2}}[ \u00a0]?:)"
)
# What may stand in front of an address is never longer.
_OPENING_CHARS = 100
_SHORTEST_START = 3
# A name may be said in several words: `@Job Search`, `@Mum & Dad`.
_NEXT_WORD = re.compile(rf"(?:[ \u00a0](?:[&+-] )?|['’])({_WORD})")
_MAX_NAME_WORDS = 5
_TASK_SIGN = re.compile(r"(?:\[[^\[\]\d]?\]|[☐☑]|TODO|DOING|NOW|LATER)\s++")
# A line, and those that go on from it.
_PASSAGE = re.compile(r"[^\n]++(?>\n(?>[ \t\r]*+\n)*+[ \t]++\S[^\n]*+|\n(?![-*+#]|\d{1,9}[.)] )\S[^\n]*+)*+")
WITHHELD = "[private]"


class Address(NamedTuple):
    theme: str
    rest: str


def read_address(text: str) -> Address | None:
    """The name that opens a block, whether or not a theme has it."""
    found = _ANYWHERE.match(text, len(read_opening(text).bullet))
    name, end = next(_readings(found)) if found else ("", 0)
    ending = _ENDING.match(text, end) if found else None
    return Address(name, text[ending.end() :]) if ending else None


def address_among(text: str, names: Collection[str]) -> Address | None:
    """The one of these themes that a block opens with, even behind a time, a mark or a checkbox."""
    found = _ANYWHERE.search(text, 0, 1000) if "@" in text or "[[" in text else None
    if found is None or not _is_opening(before := text[: found.start()]):
        return None
    address = None
    for said, end in _readings(found):
        meant, ending = names_meant(said, names), _ENDING.match(text, end)
        # With a theme `job`, "@job search for flats" is for that one, but "@Job Search" is not.
        is_all_name = not said.rpartition(" ")[2].islower() or (ending and ending[0].strip())
        if ending and len(set(map(str.casefold, meant))) == 1 and (address is None or is_all_name):
            kept = "" if before == read_opening(text).bullet else before
            if "\n" in ending[0] and kept.rstrip().endswith(":"):
                kept = kept.rstrip() + ending[0][ending[0].index("\n") :]
            address = Address(meant[0], kept + text[ending.end() :])
    return address


def names_fitting(text: str, names: Collection[str]) -> list[str]:
    """The names that the address at the head of a text is; or else those that it is the start of, or a word of."""
    if address := address_among(text, names):
        return [address.theme]
    said = opening_name(text)
    if len(said) < _SHORTEST_START:
        return names_meant(said, names) if said else []
    key = spoken_key(said)
    return (
        names_meant(said, names)
        or [name for name in names if spoken_key(name).startswith(key)]
        or [name for name in names if key in spoken_key(name) and key in name_words(name)]
    )


def names_opening_lines(text: str, names: Collection[str]) -> Iterator[str]:
    """Those that fit an address at the head of any line, even in markup, as these decide what is kept private."""
    for line in (line.lstrip() for line in text.split("\n") if "@" in line):
        found = _ANYWHERE.search(line, 0, 1000)
        if fitting := names_fitting(line, names):
            yield from fitting
        elif found and found["at"] and _is_opening(line[: found.start()].lstrip("#> ").rstrip("*_=(")):
            yield from names_fitting(f"@{found['at']}", names)


def opening_name(text: str) -> str:
    """The word after an `@` at the head of a text."""
    found = _ANYWHERE.search(text, 0, 1000) if "@" in text else None
    is_address = found and found["at"] and _is_opening(text[: found.start()]) and _ENDING.match(text, found.end())
    return found["at"] if found and is_address else ""


def opening_link(line: str) -> str:
    """The name in a wikilink at the head of a line, with or without a colon."""
    found = _WIKILINK.search(line, 0, 1000)
    is_first = found and found.start() <= _OPENING_CHARS and _is_opening(line[: found.start()].rstrip("*_="))
    return _linked(found["link"]) if found and is_first else ""


def after_address(line: str) -> str | None:
    """The rest of a line that opens with an address, whether or not a theme has that name."""
    found = _ANYWHERE.search(line, 0, 1000) if "@" in line or "[[" in line else None
    if found is None or not _is_opening(line[: found.start()].rstrip("*_=")):
        return None
    # Only capitals tell `@Job Search` from `@garden rake`.
    ends = [end for name, end in _readings(found) if all(word[0].isupper() for word in re.findall(r"\w+", name))]
    return line[max(ends, default=found.end()) :]


def is_lone_address(line: str) -> bool:
    """With no words of its own, or words that end in a colon, it is about what follows it."""
    rest = after_address(line)
    if rest is None:
        return False
    return not any(map(str.isalnum, rest)) or rest.rstrip(" \t\u00a0*_=").endswith((":", "："))


def is_only_name(line: str, names: Collection[str]) -> bool:
    """Such as `@mental health`, or `[[health]]`, which only those names tell from a draft."""
    if not (opening_name(line) or opening_link(line)) or is_lone_address(line) or line.rstrip().endswith(":"):
        return False
    address = address_among(f"{line.rstrip()}:", names)
    return address is not None and not address.rest


def blocks_under_name(blocks: Iterable[Block], names: Collection[str]) -> Iterator[Block]:
    """Those that a pass may yet join to such a line above them."""
    is_under = False
    for block in blocks if names else ():
        first = block.text.partition("\n")[0]
        is_under = is_only_name(first, names) or (is_under and after_address(first) is None)
        if is_under:
            yield block


def _is_opening(before: str) -> bool:
    if "\n" in before:
        return False
    mark = read_mark(f"{before}x")
    rest = read_opening(mark.rest[:-1] if mark else before).rest
    return not rest or _TASK_SIGN.fullmatch(rest) is not None


def _readings(found: re.Match[str]) -> Iterator[tuple[str, int]]:
    """Each name that it may be, the shortest first, with where that ends."""
    yield found["at"] or _linked(found["link"]), found.end()
    end = found.end()
    for _ in range(_MAX_NAME_WORDS - 1 if found["at"] else 0):
        if (word := _NEXT_WORD.match(found.string, end)) is None:
            return
        end = word.end()
        yield found.string[found.start("at") : end], end


def addressed_names(text: str) -> set[str]:
    """By `spoken_key`, wherever they stand: behind a mark or a checkbox, or in the middle of a line.

    A wikilink that opens a line counts even with no colon, as these names decide what is kept private.
    """
    found = _ANYWHERE.finditer(text) if "@" in text or "[[" in text else ()
    linked = filter(None, (opening_link(line) for line in text.split("\n") if "[[" in line)) if "[[" in text else ()
    return {*(spoken_key(name) for address in found for name, _ in _readings(address)), *map(spoken_key, linked)}


def without_addressed(text: str, names: Set[str], others: Collection[str]) -> str:
    """Without the paragraphs and list entries that are addressed to those themes. Every line stays where it was.

    The `others` are needed to tell whether `@car` is short for `career`.
    """
    addressed = addressed_names(text) if names else set()
    candidates = {name for name in names if any(said in spoken_key(name) for said in addressed)} if addressed else set()
    if not candidates:
        return text
    keys, every = set(map(spoken_key, candidates)), {*candidates, *others}

    def is_addressed(passage: str) -> bool:
        fitting = names_opening_lines(passage, every)
        return not (keys.isdisjoint(addressed_names(passage)) and candidates.isdisjoint(fitting))

    def shown(passage: re.Match[str]) -> str:
        if not is_addressed(passage[0]):
            return passage[0]
        title = passage[0].partition("\n")[0] + "\n" if passage[0].startswith("#") else ""
        if title and not is_addressed(title):
            return title + _PASSAGE.sub(shown, passage[0][len(title) :])
        return withheld(passage[0])

    return _PASSAGE.sub(shown, text)


def withheld(text: str) -> str:
    return re.sub(r"[^\r\n]+", WITHHELD, text)


def _linked(target: str) -> str:
    return target.rpartition("/")[2].removesuffix(".md").strip()
