"""The `builtin` kind: offline, and never rewords. It files what is marked or plain to see, and leaves the rest."""

import msgspec

from harnessd.engines.builtin.guess.guesser import Guesser
from harnessd.engines.builtin.guess.jottings import guess_jottings, quotes_assistant
from harnessd.engines.builtin.headings import Headings
from harnessd.engines.builtin.jotting import BULLET, Jotting, as_task, marked_jottings, titled_jottings
from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.note.addresses import read_address
from harnessd.note.marks import read_mark
from harnessd.note.model import Section
from harnessd.note.titles import is_rules_title, name_key
from harnessd.plan.prompt import Question
from harnessd.plan.render import own_words, render_entry, structure_problem, without_own_address
from harnessd.plan.schema import Covered, Entry, Plan, Request, RequestBlock, Stay, Transfer

_MARKS = "`- [ ]`, `todo:`, `idea:` or `decided:`"


def ask(setup: Setup, question: Question) -> Reply:
    assert isinstance(question.request, Request)
    filing = _Filing(setup, question.request)
    for block in question.request.blocks:
        filing.decide(block)
    return Reply(msgspec.json.encode(filing.plan()).decode())


class _Filing:
    def __init__(self, setup: Setup, request: Request) -> None:
        self._setup = setup
        self._theme = request.theme
        self._themes = {name_key(theme.name): theme.name for theme in request.themes}
        items = [item for item in reversed(request.items) if not is_rules_title(item.heading or "")]
        self._items = {(item.section, _sameness(item.text)): item.id for item in items}
        self._headings = Headings(request)
        self._entries: dict[tuple[str, str], Entry] = {}
        self._sources: dict[tuple[str, str], dict[str, None]] = {}
        self._transfers: list[Transfer] = []
        self._covered: list[Covered] = []
        self._stays: list[Stay] = []
        self._advice = _advice(request.blocks)

    def plan(self) -> Plan:
        entries = (
            msgspec.structs.replace(entry, blocks=tuple(self._sources[key])) for key, entry in self._entries.items()
        )
        return Plan(tuple(entries), tuple(self._transfers), tuple(self._covered), (), tuple(self._stays))

    def decide(self, block: RequestBlock) -> None:
        text = without_own_address(block.text, self._theme).strip()
        address = read_address(text)
        if block.paste:
            self._leave(block, "it is part of a paste, which runs to the next line of ---")
        elif address and text != block.text.strip():
            self._leave(block, "it is addressed to two themes")
        elif address and name_key(address.theme) in self._themes:
            self._transfers.append(Transfer(block.id, self._themes[name_key(address.theme)]))
        elif item := self._repeated_item(text):
            self._covered.append(Covered(block.id, item))
        elif address:
            self._leave(block, f"no theme named '{address.theme}' takes transfers")
        elif block.id in self._advice and marked_jottings(text)[0]:
            self._leave(block, f"it reads as an assistant's advice; adopt it with {_MARKS}")
        elif titled := titled_jottings(text):
            self._file(block, titled[1], heading=titled[0])
        elif jottings := self._jottings(text):
            self._file(block, jottings)
        elif self._setup.settings.guess:
            self._leave(block, f"its section is not plain; mark it with {_MARKS}")
        else:
            self._leave(block, f"it has no mark such as {_MARKS}")

    def _leave(self, block: RequestBlock, reason: str) -> None:
        self._stays.append(Stay(block.id, reason))

    def _repeated_item(self, text: str) -> str | None:
        unmarked, jottings = marked_jottings(text)
        wordings = [("context", text), ("ideas", text), ("actions", text), ("actions", as_task(text))]
        if len(jottings) == 1 and not unmarked:
            wordings += [jottings[0], (jottings[0].section, mark.rest if (mark := read_mark(text)) else text)]
        return next(
            (item for section, words in wordings if (item := self._items.get((section, _sameness(words))))), None
        )

    def _jottings(self, text: str) -> list[Jotting]:
        unmarked, marked = marked_jottings(text)
        if not unmarked:
            return marked
        guessed = guess_jottings(unmarked, self._guess) if self._setup.settings.guess else []
        return [*guessed, *marked] if guessed else []

    def _guess(self, text: str) -> Section | None:
        try:
            guesser = Guesser.load()
        except (OSError, ValueError) as error:
            fact = "its weights cannot be read: reinstall harnessd, or set guess = false"
            raise EngineError(self._setup.name, "crashed", fact) from error
        return guesser.section(text)

    def _file(self, block: RequestBlock, jottings: list[Jotting], heading: str | None = None) -> None:
        entries = [
            Entry(section, own_words(text), heading=heading or self._headings.of(section, text))
            for section, text in jottings
        ]
        problems = (structure_problem(render_entry(entry.section, entry.text)) for entry in entries)
        if problem := next(filter(None, problems), None):
            self._leave(block, f"it {problem}")
            return
        for entry in entries:
            # The same jotting made twice is filed once.
            key = (entry.section, _sameness(f"{heading or ''} {entry.text}"))
            self._entries.setdefault(key, entry)
            self._sources.setdefault(key, {})[block.id] = None


def _advice(blocks: tuple[RequestBlock, ...]) -> set[str]:
    """The blocks that carry on an assistant's turn, in a chat too short to be a paste."""
    advice = set()
    in_turn, above = False, ""
    for block in blocks:
        in_turn = in_turn and (above.rstrip(" *_\n").endswith(":") or bool(BULLET.match(block.text)))
        if in_turn:
            advice.add(block.id)
        in_turn = not block.paste and (in_turn or quotes_assistant(block.text))
        above = block.text
    return advice


def _sameness(text: str) -> str:
    return " ".join(BULLET.sub("", text.strip()).split())
