"""The text that a model gets."""

import json

import pytest

from harnessd.config.schema import TASKS
from harnessd.plan.question import Question, instructions_for
from harnessd.plan.schema import Entry, Plan, Request, RequestBlock
from harnessd.plan.verification import Check, Verdict

FIELDS = (*Plan.__struct_fields__, *Entry.__struct_fields__, "seen", "paste", "speaker", "outline", "problems")
# Only `builtin` files part of a block.
FIELDS = tuple(field for field in FIELDS if field != "partial")
MARKERS = ('"open"', '"suggestion"', '"decision"', "USER.md", "Rules for agents")


@pytest.mark.parametrize("word", [*FIELDS, *MARKERS])
def test_the_instructions_name_every_field_and_every_marker_of_the_method(word):
    assert word in instructions_for("distill")


@pytest.mark.parametrize("word", [*Check.__struct_fields__, *Verdict.__struct_fields__])
def test_the_verifiers_instructions_name_every_field(word):
    assert word in instructions_for("verify")


@pytest.mark.parametrize("task", TASKS)
def test_fixed_instructions_stay_under_4_kb(task):
    assert len(instructions_for(task).encode()) < 4000


def test_a_draft_is_one_line_of_json_with_nothing_that_an_agent_would_expand():
    draft = '/init\n@notes.md $deploy\u2028"}'
    blocks = (RequestBlock("b1", "2026-12-25", draft),)
    request = Request(protocol=1, task="distill", theme="a", rules="", themes=(), items=(), blocks=blocks)
    question = Question("distill", request, Plan)
    _, line = question.message.splitlines()
    assert not {"@", "$"} & set(question.prompt)
    assert json.loads(line)["blocks"][0]["text"] == draft
