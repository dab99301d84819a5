"""Finding the plan in what an engine prints."""

import pytest

from harnessd.plan.reply import UnusableReplyError, read_answer
from harnessd.plan.schema import Plan

PLAN = '{"noise": ["b1"]}'


@pytest.mark.parametrize(
    "reply",
    [
        f"\ufeff{PLAN}\r\n",
        f"Here is the {{plan}}:\n```json\n{PLAN}\n```\nDone.",
        f'<think>Perhaps {{"noise": []}}, or {{"noise</think>{PLAN}',
        f'{{"type": "log"}}\n{PLAN}\n{{"usage": 1}}',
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
