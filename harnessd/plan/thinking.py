"""The `ask` and `fresh-test` tasks: questions put to a note, whose answers must cite it."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.model import Block, Note
from harnessd.note.secrets import mask
from harnessd.plan.request import Items, in_batches, masked_rules, room_in, size_of, words_of
from harnessd.plan.schema import PROTOCOL, RequestItem

FRESH_QUESTIONS = {
    "purpose": "What is this theme for?",
    "state": "Where does it stand?",
    "decisions": "What is still to decide?",
    "where": "Where would an agent write next?",
}


class ThinkRequest(Struct, frozen=True, omit_defaults=True, kw_only=True):
    protocol: int
    task: str
    theme: str
    rules: str
    # Drafts are among them, in the section "incoming".
    items: tuple[RequestItem, ...]
    outline: tuple[str, ...] | None = None
    question: str = ""
    problems: tuple[str, ...] = ()


class Answer(Struct, frozen=True):
    answer: str = ""
    # Empty when the note does not say.
    cites: tuple[str, ...] = ()


class FreshAnswers(Struct, frozen=True):
    purpose: Answer = Answer()
    state: Answer = Answer()
    decisions: Answer = Answer()


def think_request(
    task: str, theme: str, note: Note, drafts: Mapping[str, Block], question: str, max_chars: int
) -> ThinkRequest:
    rules = masked_rules(note)
    empty = ThinkRequest(protocol=PROTOCOL, task=task, theme=theme, rules=rules, items=(), question=mask(question))
    room = room_in(empty, max_chars)
    as_items = (RequestItem(name, "incoming", None, block.text) for name, block in drafts.items())
    shown_drafts = next(in_batches(as_items, room // 4), ())
    items, outline = Items(note).within(words_of(question), room - size_of(shown_drafts))
    return replace(empty, items=(*items, *shown_drafts), outline=outline)
