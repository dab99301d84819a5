"""Blocks that belong to another theme."""

import pytest

from tests.kit.harness import incoming, note_text, read
from tests.kit.notes import entry


def to(theme):
    return {"transfers": [{"block": "b1", "theme": theme}]}


def test_a_block_goes_word_for_word_to_the_targets_incoming(harness):
    harness.engine().answers(to("Shed"))
    source = harness.theme(incoming="- oil  the *hinge*\n  - today")
    target = harness.theme("shed", text=note_text("shed", incoming="Buy:").rstrip())
    assert harness.run("distill", "garden").out == "garden: 1 sent to shed.\n"
    assert (incoming(source), incoming(target)) == ("", "Buy:\n\n---\n\n- oil  the *hinge*\n  - today")
    assert " to shed\n\n```\n- oil  the *hinge*\n  - today\n```\n" in harness.trashed()


def test_without_names_the_target_is_distilled_too(harness):
    harness.theme(incoming="@cellar todo: sweep\n\n[[shed]]: idea: a skylight")
    cellar, shed = harness.theme("cellar"), harness.theme("shed", incoming="todo: oil")
    assert harness.run("distill").code == 0
    assert read(cellar) == note_text("cellar", actions="- [ ] sweep")
    assert read(shed) == note_text("shed", actions="- [ ] oil", ideas="- a skylight")


def test_a_block_that_came_by_transfer_cannot_go_on(harness):
    engine = harness.engine()
    engine.answers(to("shed"), to("garden"))
    source, target = harness.theme(incoming="whose?"), harness.theme("shed")
    assert harness.run("distill").code == 0
    assert engine.requests()[-1]["problems"][0].startswith("Reach: ")
    assert (incoming(source), incoming(target)) == ("", "whose?")


def test_a_target_has_an_incoming_and_a_name_of_its_own_and_is_open_to_others(harness):
    engine = harness.engine()
    harness.theme("bare", text="---\nstatus: active\n---\n## Context\n")
    harness.theme("old", status="archived")
    harness.theme("ignored", header="harnessd: ignore")
    harness.theme("private", header="privacy: zdr")
    harness.theme("a/twin")
    harness.theme("b/twin")
    harness.theme("manual", header="harnessd: manual")
    harness.theme(incoming="a draft")
    harness.run("distill")
    assert [theme["name"] for theme in engine.requests()[0]["themes"]] == ["manual"]


def test_nothing_leaves_a_private_theme(harness):
    harness.engine(privacy="local").answers(to("shed"))
    source, target = harness.theme(header="privacy: local", incoming="x"), harness.theme("shed")
    harness.run("distill")
    assert (incoming(source), incoming(target)) == ("x", "")


@pytest.mark.parametrize(
    ("draft", "target_text"),
    [("## Ideas\nx", "---\nstatus: active\n---\n## Incoming\n"), ("x", note_text("shed", incoming="```\nopen"))],
    ids=["a section after Incoming", "an open fence"],
)
def test_a_transfer_that_would_harm_its_target_is_refused(harness, draft, target_text):
    engine = harness.engine()
    engine.answers(to("shed"))
    source, target = harness.theme(incoming=draft), harness.theme("shed", text=target_text)
    harness.run("distill", "garden")
    assert engine.requests()[-1]["problems"][0].startswith("Reach: ")
    assert (incoming(source), read(target)) == (draft, target_text)


def test_a_held_target_defers_only_its_own_block_and_costs_no_second_call(harness):
    engine = harness.engine()
    engine.answers({**to("shed"), "entries": [entry("Mine", "b2")]})
    source, target = harness.theme(incoming="theirs\n\nmine"), harness.theme("shed")
    conflict = harness.write("shed/shed.sync-conflict-20260101-101010-ABCDEFG.md", "other")
    assert harness.run("distill", "garden").code == 75
    assert (read(source), incoming(target)) == (note_text(context="- Mine", incoming="theirs"), "")
    conflict.unlink()
    assert harness.run("distill", "garden").code == 0
    assert (incoming(source), incoming(target), len(engine.requests())) == ("", "theirs", 1)


def test_a_block_addressed_to_a_malformed_note_goes_once_it_is_mended(harness):
    source, target = harness.theme(incoming="@shed oil it"), harness.theme("shed", header="a: [")
    assert harness.run("distill", "garden").code == 75
    assert "waits to go to shed" in harness.status("garden")["detail"]
    harness.theme("shed")
    assert harness.run("distill", "garden").code == 0
    assert (incoming(source), incoming(target)) == ("", "@shed oil it")


def test_a_block_addressed_to_a_private_theme_waits_for_it_and_reaches_no_engine(harness):
    engine = harness.engine()
    source, target = harness.theme(incoming="@knee swollen"), harness.theme("knee", header="privacy: local\na: [")
    harness.run("distill", "garden")
    harness.theme("knee", header="privacy: local")
    assert "1 sent to knee" in harness.run("distill", "garden").out
    assert (incoming(source), incoming(target), engine.requests()) == ("", "@knee swollen", [])
