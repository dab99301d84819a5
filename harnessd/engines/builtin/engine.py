"""The `builtin` kind: offline, and never rewords. It files what is marked or plain to see, and leaves the rest."""

import re

import msgspec

from harnessd.engines.builtin.finished import named_task
from harnessd.engines.builtin.guess.learning import Learner
from harnessd.engines.builtin.headings import Headings
from harnessd.engines.builtin.jotting import Jotting, as_task, quotes_assistant
from harnessd.engines.builtin.passages import is_marked, passages_of
from harnessd.engines.builtin.reading import MARKS, read_block
from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.note.addresses import address_among, read_address
from harnessd.note.blocks import is_lead_in, read_incoming
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import Section
from harnessd.note.tasks import task_of, ticked
from harnessd.note.titles import heading_key, is_rules_title
from harnessd.plan.question import Question
from harnessd.plan.render import without_own_address
from harnessd.plan.schema import Covered, Done, Entry, Partial, Plan, Request, RequestBlock, Stay, Transfer

# A section, a heading's key, and words.
_Key = tuple[str, str, str]
_PASTE = (
    "it looks like a pasted email, chat or article, which only a model can sum up. "
    "Keep it whole with `harnessd place ID context`, where `harnessd waiting` gives the ID"
)


def ask(setup: Setup, question: Question) -> Reply:
    assert isinstance(question.request, Request)
    filing = _Filing(setup, question.request)
    for block in question.request.blocks:
        filing.decide(block)
    return Reply(msgspec.json.encode(filing.plan()).decode())


class _Filing:
    def __init__(self, setup: Setup, request: Request) -> None:
        self._setup = setup
        self._request = request
        self._themes = [theme.name for theme in request.themes]
        items = [item for item in reversed(request.items) if not is_rules_title(item.heading or "")]
        # Like words under `If it rains:` or `**Car**` are no repeat.
        labelled = _labelled(request)
        plain = [item for item in items if item.id not in labelled]
        self._items = {_key(item.section, item.heading, item.text): item.id for item in plain}
        if len(days := {block.seen for block in request.blocks}) == 1:
            # "Call tomorrow" repeats an item only if that was noted on the same day.
            noted = re.compile(rf" \([\w ]{{1,20}} {days.pop()}\)")
            self._items |= {_key(item.section, item.heading, noted.sub("", item.text)): item.id for item in plain}
        # The open tasks: items by their id, and new entries by their key.
        self._tasks: dict[str | _Key, tuple[str | None, str]] = {
            item.id: (item.heading, item.text) for item in items if item.section == "actions" and task_of(item.text)
        }
        self._headings = Headings(request)
        self._learner = Learner([(item.section, item.text) for item in reversed(items)], setup.corrections)
        self._entries: dict[_Key, Entry] = {}
        self._sources: dict[_Key, dict[str, None]] = {}
        self._transfers: list[Transfer] = []
        self._covered: list[Covered] = []
        self._stays: list[Stay] = []
        self._done: list[Done] = []
        self._partial: list[Partial] = []
        self._advice = _advice(request.blocks)

    def plan(self) -> Plan:
        entries = (
            msgspec.structs.replace(entry, blocks=tuple(self._sources[key])) for key, entry in self._entries.items()
        )
        return Plan(
            entries=tuple(entries),
            transfers=tuple(self._transfers),
            covered=tuple(self._covered),
            stays=tuple(self._stays),
            done=tuple(self._done),
            partial=tuple(self._partial),
        )

    def decide(self, block: RequestBlock) -> None:
        text, theme = block.text, self._request.theme
        if (own := address_among(text, [theme, *self._themes])) is None or own.theme == theme:
            text = without_own_address(text, self._request)
        address, target = read_address(text), address_among(text, self._themes)
        if block.paste or (text != block.text and any(each.in_paste for each in read_incoming(text, 0, 1).blocks)):
            self._leave(block, _PASTE)
        elif (address or target) and text != block.text:
            self._leave(block, "it is addressed to two themes. Delete one of the two names")
        elif target and (address or len(passages_of(text)) == 1):
            self._transfers.append(Transfer(block.id, target.theme))
        elif item := self._repeated_item(text):
            self._covered.append(Covered(block.id, item))
        elif address:
            remedy = f"Correct the name, or type {MARKS} in front of it"
            self._leave(block, f"there is no theme named '{address.theme}' that it can go to. {remedy}")
        elif block.id in self._advice and not is_marked(text.partition("\n")[0]):
            self._leave(block, f"it reads as an assistant's advice. To adopt it, start it with {MARKS}")
        else:
            self._file(block, text)

    def _leave(self, block: RequestBlock, reason: str) -> None:
        self._stays.append(Stay(block.id, reason))

    def _repeated_item(self, text: str) -> str | None:
        """Marked or not, it has the very words of an item."""
        wordings = [("context", text), ("ideas", text), ("actions", text), ("actions", as_task(text.strip()))]
        if (mark := read_mark(text)) and mark.kind == "context":
            wordings.append((mark.section, mark.rest))
        return next(filter(None, (self._item_like(section, None, words) for section, words in wordings)), None)

    def _item_like(self, section: str, heading: str | None, text: str) -> str | None:
        """Like words under another heading are no repeat."""
        headings = [heading] if heading else [None, self._headings.of(section, text)]
        return next(filter(None, (self._items.get(_key(section, each, text)) for each in headings)), None)

    def _file(self, block: RequestBlock, text: str) -> None:
        reading = read_block(text, self._guess if self._setup.settings.guess else None, self._themes)
        if not reading.jottings:
            self._leave(block, reading.reason)
            return
        repeats = []
        for heading, jotting in reading.jottings:
            if item := self._item_like(jotting.section, heading, jotting.text):
                repeats.append(item)
            elif not (jotting.finished and self._tick(block, heading, jotting)):
                self._add(block, heading, jotting)
        if len(repeats) == len(reading.jottings):
            self._covered.append(Covered(block.id, repeats.pop()))
        if reading.staying or repeats:
            # Its address may have been on a line of its own.
            shift = block.text.count("\n") - text.count("\n")
            self._partial.append(Partial(block.id, tuple(sorted(n + shift for n in reading.staying)), tuple(repeats)))

    def _add(self, block: RequestBlock, heading: str | None, jotting: Jotting) -> None:
        section, text = jotting.section, jotting.text
        # The same jotting made twice is filed once.
        key = _key(section, heading, text)
        if key not in self._entries:
            self._entries[key] = entry = Entry(section, text, heading=heading or self._headings.of(section, text))
            self._tasks |= {key: (entry.heading, text)} if section == "actions" else {}
        self._sources.setdefault(key, {})[block.id] = None

    def _tick(self, block: RequestBlock, heading: str | None, jotting: Jotting) -> bool:
        """Whether the tick says all that the jotting does."""
        under = heading_key(heading or "")
        tasks = {name: task for name, task in self._tasks.items() if under in ("", heading_key(task[0] or ""))}
        name = named_task(jotting.finished, tasks)
        if name is None:
            return False
        text = self._tasks.pop(name)[1]
        if isinstance(name, str):
            self._done.append(Done(block.id, name))
        else:
            self._entries[name] = msgspec.structs.replace(self._entries[name], text=ticked(text))
            self._sources[name][block.id] = None
        self._items.pop(_key("actions", tasks[name][0], text), None)
        # A time, a tag or a link that the task lacks is kept in Context.
        return all(word in text for word in re.findall(r"\S*[\d#\[/`]\S*", jotting.text[_bullet_end(jotting.text) :]))

    def _guess(self, text: str) -> Section | None:
        try:
            return self._learner.section(text)
        except (OSError, ValueError) as error:
            fact = "its weights cannot be read: reinstall harnessd, or set guess = false"
            raise EngineError(self._setup.name, "crashed", fact) from error


def _labelled(request: Request) -> set[str]:
    """The list entries under a line that introduces them."""
    labelled, under = set(), None
    for item in request.items:
        if not _bullet_end(item.text):
            under = (item.section, item.heading) if is_lead_in(item.text.rpartition("\n")[2]) else None
        elif under == (item.section, item.heading):
            labelled.add(item.id)
    return labelled


def _advice(blocks: tuple[RequestBlock, ...]) -> set[str]:
    """The blocks that carry on an assistant's turn, in a chat too short to be a paste."""
    advice = set()
    in_turn, above = False, ""
    for block in blocks:
        in_turn = in_turn and (above.rstrip(" *_\n").endswith(":") or _bullet_end(block.text) > 0)
        if in_turn:
            advice.add(block.id)
        in_turn = not block.paste and (in_turn or quotes_assistant(block.text))
        above = block.text
    return advice


def _bullet_end(text: str) -> int:
    return len(read_opening(text).bullet)


def _key(section: str, heading: str | None, text: str) -> _Key:
    return section, heading_key(heading or ""), " ".join(text[_bullet_end(text) :].split())
