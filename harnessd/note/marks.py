"""The marks a writer can put at the head of a block: `todo:`, `idea:` and the like."""

import re
import unicodedata
from textwrap import dedent
from typing import NamedTuple

from harnessd.languages import fold, meanings, words
from harnessd.note.model import WARNING, Section

_SECTIONS: dict[str, Section] = {"actions": "actions", "ideas": "ideas"}
SPACE = r"[ \t\u00a0\u202f]"
_TIME = rf"(?:\d\d?:\d\d(?::\d\d)?|\d\d?h(?:\d\d)?|\d\d?(?={SPACE}?[ap]m))(?:{SPACE}?(?i:[ap]m))?"
_DATE = r"(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./](?:\d\d){1,2})"
_STAMP = rf"[\[(*_`]{{0,2}}(?:{_DATE}(?:,?[ T]{_TIME})?|{_TIME})[\])*_`]{{0,2}}(?:{SPACE}?[-–—:|])?{SPACE}++"
_EMOJI = rf"[\u2190-\u2bff\U0001f000-\U0001faff][\ufe0f\u200d]*+{SPACE}*+"
_BULLET = rf"[ \t]*+(?:(?:[-*+]|\d{{1,9}}[.)]){SPACE}++|[•◦‣–—]{SPACE}*+)?"
_OPENING = re.compile(rf"(?P<bullet>{_BULLET})(?P<stamp>{_STAMP})?")
_MARK = re.compile(
    rf"{_BULLET}(?P<lead>(?:{_STAMP}|{_EMOJI}|#[\w/-]++{SPACE}++){{0,6}})"
    r"(?P<emphasis>(?:[*_=]|<[a-z]{1,6}(?: [^<>\n]{0,100})?>){0,6})"
    rf"(?:(?P<keyword>TO-?DO|DONE)(?=[*_=]{{0,3}}\s)(?![*_=]{{0,3}}{SPACE}++(?:[:：]|[-–—] ))"
    r"|(?P<word>(?:[^\W\d_]|[ \u00a0\u0300-\u036f-]){2,14}?)"
    rf"(?P<closed>(?:[*_=]|</[a-z]{{1,6}}>){{0,6}})(?:{SPACE}?[:：](?!//)| [-–—](?= ))"
    r"|\[(?P<boxed>[^\W\d_]{2,14})\](?= ))"
)
_TAG = re.compile(rf"{_BULLET}(?P<tagged>(?:{_STAMP})?#(?P<word>[^\W\d_]{{2,14}}){SPACE}++\S)")
_EMPHASIS = re.compile(r"<([a-z]+)[^<>]*>|(.)")
# In front of `todo:` it is an icon, but in front of a task it would say that the task is done.
_CHECK_MARK = re.compile(rf"[✅✔✓☑]\ufe0f?{SPACE}*+")


class Marked(NamedTuple):
    section: Section
    # Without the bullet and the mark. A time, a tag or an emoji in front of the mark is kept.
    rest: str
    # The key that the mark has in the language files, such as `done`.
    kind: str

    @property
    def is_kept(self) -> bool:
        """Whether the mark says something of its own, such as that this was decided, and so is filed too."""
        return self.kind == "context" or self.is_over

    @property
    def is_over(self) -> bool:
        return self.kind in ("done", "cancelled")


class Opening(NamedTuple):
    bullet: str
    # A time or a date, as capture tools put in front.
    stamp: str
    rest: str


def read_opening(text: str) -> Opening:
    found = _OPENING.match(text)
    assert found is not None
    return Opening(found["bullet"], found["stamp"] or "", text[found.end() :])


def read_mark(text: str) -> Marked | None:
    found = _MARK.match(text)
    if found is None:
        return _read_tag(text)
    word = found["word"] or found["boxed"] or found["keyword"]
    asks = _is_decide(word)
    kind = "actions" if asks else meanings("marks").get(fold(word))
    rest, reopened = text[found.end() :], "" if found["closed"] else found["emphasis"]
    closing = "".join(f"</{tag}>" if tag else sign for tag, sign in reversed(_EMPHASIS.findall(reopened)))
    if rest.startswith(closing):
        rest, reopened = rest[len(closing) :], ""
    # In capitals, "TODO" may be the Spanish for "all".
    if kind is None or not rest.strip() or (found["keyword"] and rest.isupper() and " " in rest.strip()):
        return _read_tag(text)
    if asks:
        return Marked("actions", text[found.start("lead") :], kind)
    first, _, below = rest.partition("\n")
    rest = rest.lstrip() if first.strip() else dedent(below).strip("\n")
    lead = _CHECK_MARK.sub("", found["lead"])
    if lead and not first.strip():
        lead = f"{lead.rstrip()}\n"
    return Marked(_SECTIONS.get(kind, "context"), lead + reopened + rest, kind)


def awaits_decision(text: str) -> bool:
    """It holds a ⚠, or opens with `decide:`."""
    return WARNING in text or (
        (found := _MARK.match(text)) is not None and _is_decide(found["word"] or found["boxed"] or "")
    )


def _is_decide(word: str) -> bool:
    """Without its accent `décidé` is the English "decide", which asks for a decision."""
    return fold(word) in words("markers.to_decide") and unicodedata.normalize("NFC", word).isascii()


def _read_tag(text: str) -> Marked | None:
    """`#todo` and `#idea` are marks too. They are kept, as searches rely on them."""
    found = _TAG.match(text)
    kind = meanings("marks").get(fold(found["word"]), "") if found else ""
    return Marked(_SECTIONS[kind], text[found.start("tagged") :], kind) if found and kind in _SECTIONS else None
