"""Which private themes a text names, and so what is kept from engines, agents and the shared trash.

An address must be plain to move a block. A mention need not be, as a draft that waits costs less than one that leaks.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from harnessd.languages import fold, words
from harnessd.note.addresses import (
    WIKILINK,
    WORD,
    address_among,
    after_address,
    is_lone_address,
    is_opening,
    names_shortened_to,
    readings,
)
from harnessd.note.model import Block
from harnessd.note.names import names_meant, spoken_key

WITHHELD = "[private]"
_SIGN = re.compile(r"[@＠﹫]|\[(?=\[)")
# A letter in front makes it an e-mail address, except in the scripts that put no space between words.
_MENTION = re.compile(
    r"(?<![^\W_\u0e00-\u0e7f\u3040-\u9fff])(?<!/)(?P<sign>[@＠﹫](?P<gap>[^\S\r\n]{0,3}+))"
    rf"(?P<folders>(?>[\w-]{{1,100}}+/(?=\w))*+)(?P<at>{WORD})"
    rf"|{WIKILINK.pattern}(?P<colon>[*_]{{0,2}}[ \u00a0]?[:：])?"
)
_LISTED = re.compile(rf"(?:{_MENTION.pattern})[ ,]*+")
# What may stand in front of an address is never longer.
_OPENING_CHARS = 100
_NAME_LINE_CHARS = 1000
# A line, and those that go on from it.
_PASSAGE = re.compile(r"[^\n]++(?>\n(?>[ \t\r]*+\n)*+[ \t]++\S[^\n]*+|\n(?![-*+#]|\d{1,9}[.)] )\S[^\n]*+)*+")


class _Mention(NamedTuple):
    # Each name that it may be, the shortest first.
    said: tuple[str, ...]
    folders: str
    may_be_short: bool


def may_mention(text: str) -> bool:
    return "@" in text or "[[" in text or "＠" in text or "﹫" in text


def names_mentioned(text: str, names: Collection[str], others: Collection[str]) -> set[str]:
    """Those of the `names` that it mentions. The `others` are needed to tell whether `@car` is short for `career`."""
    found: set[str] = set()
    for said, folders, may_be_short in set(_mentions(text)) if names else ():
        meant = _spoken(said, names)
        if not meant:
            # As in `@health/sleep`.
            meant = _spoken(folders.split("/"), names)
            short = names_shortened_to(said[0], names) if may_be_short else []
            # As in `@health-scan`, or with no space after a full stop.
            glued = _spoken(re.split(r"[-.]", said[0])[:1], names)
            if (short or glued) and not _spoken(said, others):
                meant |= glued | set(short).intersection(names_shortened_to(said[0], [*names, *others]))
        found |= meant
    return found


def with_plain_sign(text: str, names: Collection[str]) -> str:
    """With `@health` for the `@ health` or `＠health` that opens it, if that is one of these names in full."""
    found = _MENTION.search(text, 0, _NAME_LINE_CHARS) if names and may_mention(text) else None
    if found is None or found["sign"] in (None, "@"):
        return text
    mended = f"{text[: found.start()]}@{text[found.end('sign') :]}"
    return mended if address_among(mended, names) else text


def opens_with_link(line: str) -> bool:
    found = WIKILINK.search(line, 0, _NAME_LINE_CHARS)
    return found is not None and is_opening(line[: found.start()].rstrip("*_="))


def blocks_under_name(blocks: Iterable[Block], names: Collection[str], others: Collection[str]) -> dict[Block, Block]:
    """Each block from a line such as `@mental health` or `[[health]]` on, with the block that this line opens.

    The parser joins them to a lone `@health`, but only the names tell these lines from a draft.
    """
    under: dict[Block, Block] = {}
    lead = None
    for block in blocks if names else ():
        first = block.text.partition("\n")[0]
        if _is_only_name(first, names, others):
            lead = block
        elif lead and after_address(first) is not None:
            lead = None
        if lead:
            under[block] = lead
    return under


def without_addressed(text: str, names: Collection[str], others: Collection[str]) -> str:
    """Without the paragraphs and list entries that mention those themes. Every line stays where it was."""
    mentioned = names_mentioned(text, names, others)

    def shown(passage: re.Match[str]) -> str:
        if not names_mentioned(passage[0], mentioned, others):
            return passage[0]
        title = passage[0].partition("\n")[0] + "\n" if passage[0].startswith("#") else ""
        if title and not names_mentioned(title, mentioned, others):
            return title + _PASSAGE.sub(shown, passage[0][len(title) :])
        return withheld(passage[0])

    return _PASSAGE.sub(shown, text) if mentioned else text


def withheld(text: str) -> str:
    return re.sub(r"[^\r\n]+", WITHHELD, text)


def _mentions(text: str) -> Iterator[_Mention]:
    for sign in _SIGN.finditer(text) if may_mention(text) else ():
        if (found := _MENTION.match(text, sign.start())) is None:
            continue
        said = tuple(name for name, _ in readings(found))
        if found["at"] and not found["gap"]:
            yield _Mention(said, found["folders"], may_be_short=True)
            continue
        # In the middle of a line, "meet @ home" and a link are ordinary writing.
        is_address = bool(found["colon"]) or _opens_its_line(text, found.start())
        if is_address or found["at"]:
            folders = (found["link"] or found["folders"]).rpartition("/")[0]
            yield _Mention(said, folders, may_be_short=is_address and fold(said[0]) not in words("common"))


def _opens_its_line(text: str, at: int) -> bool:
    """Even in markup, or behind other mentions."""
    before = text[max(0, at - _OPENING_CHARS - 1) : at].rpartition("\n")[2]
    if len(before) > _OPENING_CHARS:
        return False
    before = _LISTED.sub("", before).rstrip("*_=(")
    return any(map(is_opening, {before, before.lstrip("#> ")}))


def _is_only_name(line: str, names: Collection[str], others: Collection[str]) -> bool:
    # A heading holds what is under it already.
    if len(line) > _NAME_LINE_CHARS or not names_mentioned(line, names, others) or re.match("#+ ", line):
        return False
    *_, last = _MENTION.finditer(line)
    end = max((end for said, end in readings(last) if names_meant(said, names)), default=last.end())
    return _opens_its_line(line, last.start()) and not any(map(str.isalnum, line[end:])) and not is_lone_address(line)


def _spoken(said: Iterable[str], names: Collection[str]) -> set[str]:
    keys = set(map(spoken_key, filter(None, said)))
    return {name for name in names if spoken_key(name) in keys} if keys else set()
