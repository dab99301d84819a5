"""An answer's schema, narrowed to the ids of one request.

A local server turns the schema into a grammar. Left open, it lets a small model write sentences where ids belong,
and add to a list until it is cut off. No text is bounded, since a grammar would cut it short without a word.
"""

from collections.abc import Sequence
from typing import Any

from harnessd.note.model import SECTIONS
from harnessd.plan.prompt import Question
from harnessd.plan.schema import MARKS, Request
from harnessd.plan.verification import VerifyRequest

Schema = dict[str, Any]

# A grammar spells out every choice and every repeat, and servers refuse one that is too large.
_LARGEST = 100
_CHARS_PER_ENTRY = 30


def narrowed_schema(question: Question) -> Schema:
    schema, request = question.schema, question.request
    lists = schema["properties"]
    if isinstance(request, VerifyRequest):
        _members_of(lists["verdicts"], len(request.checks), id=[check.id for check in request.checks])
        _one_of(lists["verdicts"]["items"]["properties"]["section"]["anyOf"][0], SECTIONS)
    elif isinstance(request, Request):
        blocks, items = [block.id for block in request.blocks], [item.id for item in request.items]
        entries = sum(1 + len(block.text) // _CHARS_PER_ENTRY for block in request.blocks)
        _members_of(lists["entries"], entries, section=SECTIONS)
        _members_of(lists["transfers"], len(blocks), block=blocks, theme=[theme.name for theme in request.themes])
        _members_of(lists["covered"], len(blocks), block=blocks, item=items)
        _members_of(lists["done"], len(items), block=blocks, item=items)
        _members_of(lists["stays"], len(blocks), block=blocks)
        entry = lists["entries"]["items"]["properties"]
        entry["blocks"]["minItems"] = 1
        _list_of(lists["noise"], blocks)
        _list_of(entry["blocks"], blocks)
        _list_of(entry["replaces"], items)
        _list_of(entry["cites"], items)
        _one_of(entry["append_to"]["anyOf"][0], items)
        _one_of(entry["mark"]["anyOf"][0], MARKS)
    return schema


def _members_of(node: Schema, most: int, **choices: Sequence[str]) -> None:
    _at_most(node, most if all(choices.values()) else 0)
    for key, words in choices.items():
        _one_of(node["items"]["properties"][key], words)


def _list_of(node: Schema, ids: Sequence[str]) -> None:
    _at_most(node, len(ids))
    _one_of(node["items"], ids)


def _at_most(node: Schema, count: int) -> None:
    if count <= _LARGEST:
        node["maxItems"] = count


def _one_of(node: Schema, words: Sequence[str]) -> None:
    if 0 < len(words) <= _LARGEST:
        node["enum"] = list(words)
