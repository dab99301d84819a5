"""Finding the plan in what an engine prints."""

import pytest

from harnessd.plan.question import UnusableReplyError, read_answer
from harnessd.plan.schema import Plan

PLAN = '{"noise": ["b1"]}'


@pytest.mark.parametrize(
    "reply",
    [
        f"\ufeff{PLAN}\r\n",
        f"Here is the {{plan}}:\n```json\n{PLAN}\n```\nDone.",
        f'<think>Perhaps {{"noise": []}}, or {{"noise</think>{PLAN}',
        f'{{"type": "log"}}\n{PLAN}\n{{"usage": 1}}',
        f'{{"noise": []}} is wrong.</think>\n{PLAN}',
        f'<|channel|>analysis<|message|>{{"noise": []}}<|end|><|channel|>final<|message|>{PLAN}',
        '{"noise": ["b1"], "remark": "the draft says <think> and </think>"}',
        '{"noise": ["b1"], "entries": null, "remark": "a\nb"}',
    ],
)
def test_a_plan_is_found_bare_in_prose_or_in_a_fence(reply):
    assert read_answer(reply, Plan) == Plan(noise=("b1",))


@pytest.mark.parametrize(
    "reply", ["", "[]", "null", PLAN[:-1], '{"noise": [1]}', '{"noise": ' + "9" * 5000 + "}", '{"transfers": [{}]}']
)
def test_anything_else_is_unusable(reply):
    with pytest.raises(UnusableReplyError):
        read_answer(reply, Plan)


@pytest.mark.parametrize(
    "final", ["", "I would file it.", "{", '{"ent', '{"entries":[', '{"noise": ["b2",]}', "{'noise': []}"]
)
@pytest.mark.parametrize(
    "thinking",
    [
        "<think>{}</think>",
        "<think>{}",
        "{}</think>",
        "<Thinking>{}</Thinking>",
        "[THINK]{}[/THINK]",
        "<|START_THINKING|>{}<|END_THINKING|>",
        "<|channel>thought\n{}<channel|>",
        "Thinking...\n{}\n...done thinking.\n",
        "<reasoning>{}</reasoning>",
    ],
)
def test_a_plan_in_a_models_reasoning_is_never_the_answer(thinking, final):
    with pytest.raises(UnusableReplyError):
        read_answer(thinking.format(PLAN) + final, Plan)


@pytest.mark.parametrize("final", ["{", '{"entries":[', '{"noise": ["b2",]}', "{noise: []}"])
def test_a_first_try_does_not_stand_in_for_a_final_answer_that_is_broken(final):
    with pytest.raises(UnusableReplyError):
        read_answer(f"Perhaps {PLAN}. No, rather:\n{final}", Plan)
