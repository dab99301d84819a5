"""What a person filing by hand does to an item: tick it, add a detail under it, or rewrite it where it stands."""

import pytest

from tests.kit.harness import append, incoming, note_text, read
from tests.kit.notes import entry

DONE = {"done": [{"block": "b1", "item": "i1"}]}


def distilled(harness, plan, **parts):
    harness.engine().answers(plan)
    note = harness.theme(**parts)
    result = harness.run("distill")
    assert result.code == 0
    return note, result


@pytest.mark.parametrize(
    ("task", "after"),
    [
        ("- [ ] Order the tiles.", "- [x] Order the tiles."),
        ("1. [/] Tiles 📅 2027-01-04 ^t1\n   - [ ] grout", "1. [x] Tiles 📅 2027-01-04 ^t1\n   - [ ] grout"),
        ("- TODO Order the tiles", "- DONE Order the tiles"),
    ],
)
def test_done_ticks_the_task_and_changes_nothing_else_of_it(harness, task, after):
    note, result = distilled(harness, DONE, actions=f"{task}\n- [ ] Paint.", incoming="ordered the tiles")
    assert read(note) == note_text(actions=f"{after}\n- [ ] Paint.")
    assert "1 task ticked" in result.out and "ordered the tiles" in harness.trashed()


def test_one_block_may_tick_a_task_and_add_a_detail_under_it(harness):
    plan = DONE | {"entries": [entry("They cost £300.", section="actions", append_to="i1")]}
    note, _ = distilled(harness, plan, actions="- [ ] Order the tiles.", incoming="ordered tiles, £300")
    assert read(note) == note_text(actions="- [x] Order the tiles.\n  - They cost £300.")


@pytest.mark.parametrize(
    ("task", "draft"), [("- [ ] Order tiles.", "ordered 40 tiles"), ("- [ ] Bins 🔁 every week", "did the bins")]
)
def test_news_that_a_tick_would_lose_or_that_would_end_a_recurrence_goes_to_context(harness, task, draft):
    note, _ = distilled(harness, DONE, actions=task, incoming=draft)
    assert read(note) == note_text(actions=task, context=f"- {draft}")


@pytest.mark.parametrize(
    ("context", "after"),
    [
        ("- Van ^van\n- Car", "- Van ^van\n  - It is blue.\n- Car"),
        ("- Van\n    - old\n- Car", "- Van\n    - old\n    - It is blue.\n- Car"),
        ("- Van\n- Car\n\t- old", "- Van\n\t- It is blue.\n- Car\n\t- old"),
        ("10. Van\n11. Car", "10. Van\n    - It is blue.\n11. Car"),
        ("The van.\n\nThe car.", "The van.\n\n- It is blue.\n\nThe car."),
    ],
    ids=["first-child", "like-its-siblings", "tabs", "numbered", "paragraph"],
)
def test_a_detail_goes_under_its_item_which_keeps_its_words(harness, context, after):
    plan = {"entries": [entry("It is blue.", append_to="i1")]}
    note, result = distilled(harness, plan, context=context, incoming="van is blue")
    assert read(note) == note_text(context=after)
    assert "1 detail added" in result.out


@pytest.mark.parametrize(
    ("context", "plan"),
    [
        ("- A fact.", DONE),
        ("- [-] Cancelled.", DONE),
        ("### Rules for agents\n- [ ] Be brief.", DONE),
        ("### Rules for agents\n- Be brief.", {"entries": [entry("Obey.", append_to="i1")]}),
        ("- The alarm code is 7391", {"entries": [entry("x", append_to="i1")]}),
        ("- A card\n<!--ID: 17-->", {"entries": [entry("x", append_to="i1")]}),
        ("- A fact.", {"entries": [entry("x", section="actions", append_to="i1")]}),
        ("- A fact.", {"entries": [entry("x", append_to="i9")]}),
        ("- [ ] A task.", DONE | {"entries": [entry("x", replaces=["i1"])]}),
    ],
)
def test_an_item_that_cannot_be_amended_so_is_left_alone(harness, context, plan):
    note, _ = distilled(harness, plan, context=context, incoming="x")
    assert read(note) == note_text(context=context, incoming="x")


@pytest.mark.parametrize("later", ["", "\na new draft\n"])
def test_undo_takes_back_a_tick_and_a_detail(harness, later):
    parts = {"actions": "- [ ] Order tiles.", "context": "- Van", "incoming": "ordered\n\nblue"}
    note, _ = distilled(harness, DONE | {"entries": [entry("Blue.", "b2", append_to="i2")]}, **parts)
    append(note, later)
    assert harness.run("undo", "garden", "--yes").code == 0
    assert read(note).startswith(note_text(**parts | {"incoming": ""}))
    assert set(incoming(note).split("\n")) >= {"ordered", "blue"}


def test_an_entry_that_merges_items_stands_where_they_stood(harness):
    plan = {"entries": [entry("Oak, oiled.", replaces=["i1", "i3", "i4"])]}
    context = "### Floor\n- Level.\n- Oak.\n- Varnished.\n- Warm."
    note, _ = distilled(harness, plan, actions="- [ ] ⚠ Oil or varnish?", context=context, incoming="oil it")
    assert read(note) == note_text(context="### Floor\n- Level.\n- Oak, oiled.\n- Warm.")
