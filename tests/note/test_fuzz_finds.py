"""The fuzzer's targets, on its seeds, on its finds, and on generated notes and plans."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.seeds import FINDS, SEEDS
from fuzz.targets import TARGETS, carry_out
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.plan.schema import Plan
from tests.kit.notes import notes, plans

INPUTS = [(name, data) for inputs in (SEEDS, FINDS) for name in inputs for data in inputs[name]]


@pytest.mark.parametrize(("name", "data"), INPUTS, ids=[name for name, _ in INPUTS])
def test_the_checks_of_a_target_hold(name, data):
    TARGETS[name](data)


@given(st.data())
def test_what_is_left_of_any_plan_passes_the_gates_and_harms_nothing(data):
    text = data.draw(notes())
    plan = data.draw(plans(text, themes=["shed"], faulty=data.draw(st.booleans())))
    carry_out(parse_note(text.encode(), Titles()), msgspec.convert(plan, Plan))
