"""Which theme a block is addressed to: `@theme` or `[[theme]]:`."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from harnessd.note.marks import read_mark, read_opening
from harnessd.note.names import name_words, names_meant, spoken_key

WORD = r"\w[\w\u0300-\u036f\u0900-\u0e7f\u3099\u309a-]{0,100}+(?>\.\w{1,100}+)*+"
_ENDING = re.compile(r"(?:[ \u00a0]?[:,：]|(?=\s)|$)\s*+")
WIKILINK = re.compile(r"\[\[(?P<link>[^\[\]|#\n]{1,300})(?:[|#][^\[\]\n]{0,200})?\]\]")
_ANYWHERE = re.compile(
    rf"(?<![^\W_])(?<!/)@(?>[\w-]{{1,100}}+/(?=\w))*+(?P<at>{WORD})"
    rf"|{WIKILINK.pattern}(?=[*_]{{0,2}}[ \u00a0]?:)"
)
_SHORTEST_START = 3
# A name may be said in several words: `@Job Search`, `@Mum & Dad`.
_NEXT_WORD = re.compile(rf"(?:[ \u00a0](?:[&+-] )?|['’])({WORD})")
_MAX_NAME_WORDS = 5
_TASK_SIGN = re.compile(r"(?:\[[^\[\]\d]?\]|[☐☑]|TODO|DOING|NOW|LATER)\s++")


class Address(NamedTuple):
    theme: str
    rest: str


def read_address(text: str) -> Address | None:
    """The name that opens a block, whether or not a theme has it."""
    found = _ANYWHERE.match(text, len(read_opening(text).bullet))
    name, end = next(readings(found)) if found else ("", 0)
    ending = _ENDING.match(text, end) if found else None
    return Address(name, text[ending.end() :]) if ending else None


def address_among(text: str, names: Collection[str]) -> Address | None:
    """The one of these themes that a block opens with, even behind a time, a mark or a checkbox."""
    found = _ANYWHERE.search(text, 0, 1000) if "@" in text or "[[" in text else None
    if found is None or not is_opening(before := text[: found.start()]):
        return None
    address = None
    for said, end in readings(found):
        meant, ending = names_meant(said, names), _ENDING.match(text, end)
        # With a theme `job`, "@job search for flats" is for that one, but "@Job Search" is not.
        is_all_name = not said.rpartition(" ")[2].islower() or (ending and ending[0].strip())
        if ending and len(set(map(str.casefold, meant))) == 1 and (address is None or is_all_name):
            kept = "" if before == read_opening(text).bullet else before
            if "\n" in ending[0] and kept.rstrip().endswith(":"):
                kept = kept.rstrip() + ending[0][ending[0].index("\n") :]
            address = Address(meant[0], kept + text[ending.end() :])
    return address


def own_address(text: str, names: Collection[str]) -> Address | None:
    """Of a text that is known to be for the theme with these names: one of them, or else a shortened one."""
    return address_among(text, names) or address_among(text, [opening_name(text)])


def names_fitting(text: str, names: Collection[str]) -> list[str]:
    """The names that the address at the head of a text is; or else those that it is the start of, or a word of."""
    if address := address_among(text, names):
        return [address.theme]
    said = opening_name(text)
    return (names_meant(said, names) or names_shortened_to(said, names)) if said else []


def names_shortened_to(said: str, names: Collection[str]) -> list[str]:
    """Those that it is the start of, or else a word of."""
    if len(said) < _SHORTEST_START:
        return []
    key = spoken_key(said)
    holding = [name for name in names if key in spoken_key(name)]
    started = [name for name in holding if spoken_key(name).startswith(key)]
    return started or [name for name in holding if key in name_words(name)]


def opening_name(text: str) -> str:
    """The word after an `@` at the head of a text."""
    found = _ANYWHERE.search(text, 0, 1000) if "@" in text else None
    is_address = found and found["at"] and is_opening(text[: found.start()]) and _ENDING.match(text, found.end())
    return found["at"] if found and is_address else ""


def after_address(line: str) -> str | None:
    """The rest of a line that opens with an address, whether or not a theme has that name."""
    found = _ANYWHERE.search(line, 0, 1000) if "@" in line or "[[" in line else None
    if found is None or not is_opening(line[: found.start()].rstrip("*_=")):
        return None
    # Only capitals tell `@Job Search` from `@garden rake`.
    ends = [end for name, end in readings(found) if all(word[0].isupper() for word in re.findall(r"\w+", name))]
    return line[max(ends, default=found.end()) :]


def is_lone_address(line: str) -> bool:
    """With no words of its own, or words that end in a colon, it is about what follows it."""
    rest = after_address(line)
    if rest is None:
        return False
    return not any(map(str.isalnum, rest)) or rest.rstrip(" \t\u00a0*_=").endswith((":", "："))


def is_bare_address(line: str) -> bool:
    """With nothing after the name, not even an emoji, which is a whole jotting in `@mood 🙂`."""
    rest = after_address(line)
    return rest is not None and not rest.strip(" \t\u00a0*_=:：,")


def is_opening(before: str) -> bool:
    if "\n" in before:
        return False
    mark = read_mark(f"{before}x")
    rest = read_opening(mark.rest[:-1] if mark else before).rest
    return not rest or _TASK_SIGN.fullmatch(rest) is not None


def readings(found: re.Match[str]) -> Iterator[tuple[str, int]]:
    """Each name that it may be, the shortest first, with where that ends."""
    yield found["at"] or _linked(found["link"]), found.end()
    end = found.end()
    for _ in range(_MAX_NAME_WORDS - 1 if found["at"] else 0):
        if (word := _NEXT_WORD.match(found.string, end)) is None:
            return
        end = word.end()
        yield found.string[found.start("at") : end], end


def _linked(target: str) -> str:
    return target.rpartition("/")[2].removesuffix(".md").strip()
