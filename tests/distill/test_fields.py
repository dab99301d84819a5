"""What other tools read, and the state of a task, survive any plan, whatever a verifier says."""

import pytest

from tests.engines.plans import VERIFYING, filing
from tests.kit.harness import note_text, read

pytestmark = pytest.mark.parametrize("tasks", [VERIFYING, ["distill"]], ids=["with-a-lax-verifier", "with-none"])
BINS = "- [ ] bins ⏫ 🔁 every week 📅 2027-01-04"


def distilled(harness, tasks, plan, draft, **parts):
    harness.engine(tasks=tasks).answers(plan)
    note = harness.theme(incoming=draft, **parts)
    assert harness.run("distill").code == 0
    return read(note)


@pytest.mark.parametrize(
    ("draft", "text"),
    [
        ("- [ ] hinge ^b1", "Hinge."),
        ("- [ ] hinge ^b1", "Hinge ^b1."),
        ("- [ ] oak[^w]", "Oak."),
        (BINS, "Bins ⏫ every week 📅 2027-01-04"),
        (BINS, "Bins 🔁 every week 📅 2027-01-04"),
        (BINS, "Bins ⏫ 🔁 every week, 2027-01-04"),
        (BINS, "Bins ⏫ 🔁 every month 📅 2027-01-04"),
        (BINS, "Bins ⏫ 🔁 every week 📅 2027-01-04."),
        ("- [ ] bins [owner:: Sam]", "Bins, by Sam."),
        ("- [ ] bins\n  owner:: Sam", "Bins, by Sam."),
        ("- [ ] oak <!--ID: x-->", "Oak."),
        ("- [ ] oak %%ask first%%", "Oak."),
        ("- [ ] oak", "Oak ^made-up"),
        ("- [ ] oak", "Oak[^made-up]"),
        ("- [ ] oak", "Oak ⏫"),
        ("- [ ] oak", "[x] Oak"),
        ("- [/] paint", "Paint."),
        ("- [-] bins", "Bins."),
        ("- [x] bins", "Bins."),
    ],
)
def test_a_rewording_that_drops_or_adds_one_gives_way_to_the_draft(harness, tasks, draft, text):
    assert distilled(harness, tasks, filing(text, section="actions"), draft) == note_text(actions=draft)


@pytest.mark.parametrize(
    ("draft", "text"),
    [
        (BINS, "Put out the bins ⏫ 🔁 every week 📅 2027-01-04"),
        ("- [/] paint[^w] #house ^b1", "[/] Paint it[^w] #house ^b1"),
    ],
)
def test_a_rewording_that_keeps_them_is_filed(harness, tasks, draft, text):
    assert distilled(harness, tasks, filing(text, section="actions"), draft) == note_text(
        actions=f"{draft[:6]}{text.removeprefix(draft[2:6])}"
    )


@pytest.mark.parametrize("draft", ["- [/] paint", "- [-] bins", "- TODO paint", "a card ^b1"])
def test_none_of_them_is_noise(harness, tasks, draft):
    assert distilled(harness, tasks, {"noise": ["b1"]}, draft) == note_text(incoming=draft)


@pytest.mark.parametrize("item", ["- [x] bins", "- [-] bins", "- [/] bins", BINS, "- [ ] bins[^w]"])
def test_a_replaced_item_keeps_its_state_and_its_fields(harness, tasks, item):
    after = distilled(harness, tasks, filing("Green bins.", section="actions", replaces=["i1"]), "green", actions=item)
    assert after == note_text(actions=f"{item}\n- [ ] ⚠ green (may replace “bins”)")


def test_a_draft_may_change_the_value_of_an_items_field(harness, tasks):
    plan = filing("Bins 📅 2027-01-11", section="actions", replaces=["i1"])
    after = distilled(harness, tasks, plan, "bins moved to 11 Jan", actions="- [ ] Bins 📅 2027-01-04")
    assert after == note_text(actions="- [ ] Bins 📅 2027-01-11")


def test_a_finished_task_does_not_cover_an_open_one(harness, tasks):
    after = distilled(harness, tasks, {"covered": [{"block": "b1", "item": "i1"}]}, "- [ ] bins", actions="- [x] bins")
    assert after == note_text(actions="- [x] bins\n- [ ] bins")


@pytest.mark.parametrize(
    ("item", "text", "after"),
    [
        ("```sh\nssh old\n```", "```sh\nssh new\n```", "\n```sh\nssh new\n```"),
        (
            "- Log in:\n  ```sh\n  ssh old\n  ```",
            "Log in:\n```sh\nssh new\n```",
            "- Log in:\n  ```sh\n  ssh new\n  ```",
        ),
        ("- Use `ssh old`\n  - as root", "Use `ssh new`\n  - as root", "- Use `ssh new`\n  - as root"),
    ],
    ids=["a-fence", "an-entry-with-a-fence", "an-entry-whose-children-are-kept"],
)
def test_a_fenced_item_can_be_replaced(harness, tasks, item, text, after):
    draft = "it is now `ssh new`"
    assert distilled(harness, tasks, filing(text, replaces=["i1"]), draft, context=item) == note_text(context=after)


def test_only_a_verifier_can_pass_code_that_was_edited_with_the_drafts_words(harness, tasks):
    plan = filing("```\nport = 8080\n```", replaces=["i1"])
    after = distilled(harness, tasks, plan, "port is 8080 now", context="```\nport = 80\n```")
    assert ("port = 8080" in after) == (tasks == VERIFYING) == ("⚠" not in after)
