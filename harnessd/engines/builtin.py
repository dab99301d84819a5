"""The `builtin` kind: offline, and never rewords. It files what the writer marked, and leaves the rest."""

import re
from typing import NamedTuple

import msgspec

from harnessd.engines.contract import Reply, Setup
from harnessd.note.marks import read_address, read_mark
from harnessd.note.model import Section
from harnessd.note.titles import name_key
from harnessd.plan.prompt import Question
from harnessd.plan.render import own_words, without_own_address
from harnessd.plan.schema import Covered, Entry, Plan, Request, RequestBlock, Stay, Transfer

_CHECKBOX = re.compile(r"(?:[-*+]|\d{1,9}[.)])[ \t\u00a0]++\[([ xX\u00a0])\][ \t\u00a0]++\S")
_BULLET = re.compile(r"^(?:[-*+]|\d{1,9}[.)])[ \t]+")
_LONE_LINK = re.compile(
    r"(?:[-*+] +)?(?:!?\[\[[^\[\]\n]+\]\]|!?\[[^\[\]\n]*\]\([^\n]+\)|<?(?:https?://|www\.)\S+)[ \t]*"
)
_UNMARKED = "it has no mark such as `- [ ]`, `todo:`, `idea:` or `decided:`"


class _Jotting(NamedTuple):
    section: Section
    text: str


def ask(setup: Setup, question: Question) -> Reply:
    assert isinstance(question.request, Request)
    filing = _Filing(question.request)
    for block in question.request.blocks:
        filing.decide(block)
    return Reply(msgspec.json.encode(filing.plan()).decode())


class _Filing:
    def __init__(self, request: Request) -> None:
        self._theme = request.theme
        self._themes = {name_key(theme.name): theme.name for theme in request.themes}
        self._items = {(item.section, _sameness(item.text)): item.id for item in reversed(request.items)}
        self._entries: dict[tuple[str, str], Entry] = {}
        self._transfers: list[Transfer] = []
        self._covered: list[Covered] = []
        self._stays: list[Stay] = []

    def plan(self) -> Plan:
        return Plan(tuple(self._entries.values()), tuple(self._transfers), tuple(self._covered), (), tuple(self._stays))

    def decide(self, block: RequestBlock) -> None:
        text = without_own_address(block.text, self._theme).strip()
        address = read_address(text)
        if block.paste:
            self._stays.append(Stay(block.id, "it is part of a paste, which runs to the next line of ---"))
        elif address and name_key(address.theme) in self._themes:
            self._transfers.append(Transfer(block.id, self._themes[name_key(address.theme)]))
        elif item := self._repeated_item(text):
            self._covered.append(Covered(block.id, item))
        elif jottings := _marked_jottings(text):
            self._file(block.id, jottings)
        else:
            reason = f"no theme named '{address.theme}' takes transfers" if address else _UNMARKED
            self._stays.append(Stay(block.id, reason))

    def _repeated_item(self, text: str) -> str | None:
        wordings = [("context", text), ("ideas", text), ("actions", text), ("actions", f"[ ] {_BULLET.sub('', text)}")]
        if len(jottings := _marked_jottings(text)) == 1:
            wordings += [jottings[0], (jottings[0].section, mark.rest if (mark := read_mark(text)) else text)]
        return next(
            (item for section, words in wordings if (item := self._items.get((section, _sameness(words))))), None
        )

    def _file(self, block: str, jottings: list[_Jotting]) -> None:
        for section, text in jottings:
            key = (section, _sameness(text))
            # The same jotting made twice is filed once.
            earlier = self._entries.get(key, Entry(section, own_words(text)))
            self._entries[key] = msgspec.structs.replace(earlier, blocks=(*earlier.blocks, block))


def _sameness(text: str) -> str:
    return " ".join(_BULLET.sub("", text.strip()).split())


def _marked_jottings(text: str) -> list[_Jotting]:
    """One jotting for each marked line, with the lines that follow it; none if the first line has no mark."""
    first, *rest = text.split("\n")
    tasks = [line for line in rest if line.strip() and not line[0].isspace()]
    if first.rstrip().endswith(":") and tasks and all(map(_CHECKBOX.match, tasks)):
        return [_Jotting("actions", "\n  ".join([f"- {_BULLET.sub('', first)}", *rest]))]
    groups: list[list[str]] = []
    for line in text.split("\n"):
        if groups and ("```" in text or "~~~" in text or line[:1].isspace() or _marked(line) is None):
            groups[-1].append(line)
        else:
            groups.append([line])
    jottings = [_marked("\n".join(group)) for group in groups]
    return [jotting for jotting in jottings if jotting] if all(jottings) else []


def _marked(text: str) -> _Jotting | None:
    if checkbox := _CHECKBOX.match(text):
        return _Jotting("context" if checkbox[1] in "xX" else "actions", text)
    if mark := read_mark(text):
        if mark.section == "context":
            # The mark stays, since it is what says that this was decided.
            return _Jotting("context", text)
        if mark.section == "actions":
            is_list = _BULLET.match(mark.rest)
            return _Jotting(
                "actions", re.sub(r"(?m)^[-*+] (?!\[.\])", "- [ ] ", mark.rest) if is_list else f"[ ] {mark.rest}"
            )
        return _Jotting(*mark)
    return _Jotting("context", text) if _LONE_LINK.fullmatch(text) else None
