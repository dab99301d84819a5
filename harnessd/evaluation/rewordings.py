"""Fair and careless plans (model-written and model-labelled), as the checks that a pass would send about them."""

import random
from importlib.resources import files
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.plan.gates import check_plan
from harnessd.plan.request import Draft, Items, Neighbours, build_batch
from harnessd.plan.schema import Plan
from harnessd.plan.verification import Check, Checks

# About as many as a pass has.
_PLANS_A_CALL = 8
_ROOM = 60_000
# The rows' ids count on one action above their context.
_NOTE = "---\nstatus: active\n---\n## Actions\n- [ ] Submit the permit.\n\n## Context\n{}\n## Incoming\n{}\n"


class _Row(Struct):
    fair: bool
    context: str
    draft: str
    plan: Plan


class LabelledPlan(NamedTuple):
    is_fair: bool
    checks: list[Check]


def labelled_plans() -> list[list[LabelledPlan]]:
    """In groups, one for each call. They are shuffled, so that an id says nothing of its label."""
    rows = msgspec.json.Decoder(_Row).decode_lines((files("harnessd.evaluation") / "rewordings.jsonl").read_bytes())
    random.Random(0).shuffle(rows)
    plans, count = [], 0
    for row in rows:
        checks = [replace(check, id=f"b{number}") for number, check in enumerate(_checks(row), count + 1)]
        plans.append(LabelledPlan(row.fair, checks))
        count += len(checks)
    return [plans[start : start + _PLANS_A_CALL] for start in range(0, len(plans), _PLANS_A_CALL)]


def _checks(row: _Row) -> list[Check]:
    note = parse_note(_NOTE.format(row.context, row.draft).encode(), Titles())
    drafts = [Draft(block, "2026-04-02") for block in note.blocks]
    batch = build_batch("home", Items(note), drafts, Neighbours(), _ROOM)
    assert batch is not None
    doubts = [problem for problem in check_plan(row.plan, batch, lambda *_: True, strict=False) if problem.question]
    return list(Checks(row.plan, batch, doubts).needed(_ROOM, wording="all"))
