"""Incoming, or a note, that is too large for one request."""

import json

from tests.kit.harness import incoming, read
from tests.kit.notes import entry

LIMIT = 3000
PROSE = "Lime plaster lets an old wall breathe, which cement does not. " * 10


def sent(engine):
    return [block for request in engine.requests("distill") for block in request["blocks"]]


def drafts(count):
    return [f"{PROSE}Part {chr(97 + number)}." for number in range(count)]


def test_every_block_is_sent_whole_and_once_in_requests_that_fit(harness):
    engine = harness.engine(max_input_chars=LIMIT)
    file = harness.theme(incoming="\n\n".join(drafts(7)))
    assert harness.run("distill").out == "garden: 7 to Context.\n"
    assert len(engine.requests()) > 1
    assert all(len(json.dumps(request)) <= LIMIT for request in engine.requests())
    assert [block["text"] for block in sent(engine)] == drafts(7)
    assert "".join(f"- {draft}\n" for draft in drafts(7)) in read(file)


def test_a_batch_is_committed_even_if_the_next_one_fails(harness):
    engine = harness.engine(max_input_chars=1500)
    engine.answers({"entries": [entry("Plaster.")]}, {"exit": 1})
    file = harness.theme(incoming="\n\n".join(drafts(3)))
    result = harness.run("distill")
    assert (result.code, result.out.splitlines()[0]) == (1, "garden: 1 to Context.")
    assert incoming(file) == "\n\n".join(drafts(3)[1:])


def test_a_block_too_large_for_any_request_stays(harness):
    engine = harness.engine(max_input_chars=LIMIT)
    file = harness.theme(incoming=f"before\n\n{PROSE * 6}\n\nafter")
    assert "max_input_chars" in harness.run("distill").out
    assert incoming(file) == (PROSE * 6).strip()
    assert [block["text"] for block in sent(engine)] == ["before", "after"]


def test_a_dry_run_of_several_batches_shows_one_diff(harness):
    harness.engine(max_input_chars=LIMIT)
    harness.theme(incoming="\n\n".join(drafts(7)))
    lines = harness.run("distill", "--dry-run").out.splitlines()
    assert lines.count("+++ b/garden/garden.md") == 1
    assert [line[3:] for line in lines if line.startswith("+- ")] == drafts(7)


def test_each_batch_of_a_paste_is_told_who_speaks_even_after_a_failure(harness):
    engine = harness.engine(max_input_chars=1500)
    engine.answers({"entries": [entry("Plaster.")]}, {"exit": 1})
    file = harness.theme(incoming="Assistant: " + "\n\n".join(drafts(4)))
    harness.run("distill")
    engine.answers()
    harness.run("distill")
    assert incoming(file) == ""
    assert {(block["paste"], block["speaker"].lower()) for block in sent(engine)} == {(True, "assistant")}


def test_a_large_note_is_sent_as_an_outline_and_the_items_that_bear_on_the_blocks(harness):
    engine = harness.engine(max_input_chars=LIMIT)
    filler = "".join(f"- Remark {number} on other things.\n" for number in range(200))
    context = f"{filler}\n### Heating\n- The boiler runs on gas.\n\n### Roof\n{filler}"
    file = harness.theme(actions="- [ ] dig", context=context, incoming="boiler now runs on wood")
    engine.answers({"entries": [entry("The boiler runs on wood.", replaces=["i202"])]})
    harness.run("distill")
    (request,) = engine.requests()
    assert len(json.dumps(request)) <= LIMIT
    assert request["outline"] == ["context: Heating", "context: Roof"]
    assert {"- [ ] dig", "- The boiler runs on gas."} <= {item["text"] for item in request["items"]}
    assert context.replace("gas", "wood") in read(file)


def test_of_many_themes_the_one_a_block_names_is_offered(harness):
    engine = harness.engine(max_input_chars=1500)
    for number in range(60):
        harness.theme(f"another-theme-{number}")
    harness.theme("zoo", context="- Outings.")
    harness.theme(incoming="tickets for the zoo")
    harness.run("distill")
    assert "zoo" in [theme["name"] for theme in engine.requests()[0]["themes"]]
