"""Incoming, or a note, that is too large for one request."""

import json
import re
import sys

from tests.kit import engine as scripted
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


def backlog(harness, count, **parts):
    engine = harness.engine(max_input_chars=3000)
    drafts = [f"draft number {number}." for number in range(count)]
    return engine, drafts, harness.theme(incoming="\n\n".join(drafts), **parts)


def test_a_large_backlog_is_filed_in_order_in_far_fewer_commits_than_calls(harness):
    engine, drafts, note = backlog(harness, 500)
    writes = harness.base / "writes"
    harness.configure(hooks={"before_write": [sys.executable, "-c", f"open({str(writes)!r}, 'a').write('x')"]})

    assert harness.run("distill").code == 0

    assert re.findall(r"draft number \d+\.", read(note)) == drafts and incoming(note) == ""
    assert all(harness.trashed().count(draft) == 1 for draft in drafts)
    assert len(read(writes)) <= 4 and len(engine.requests()) > 15


def test_plans_that_wait_for_their_commit_are_filed_when_the_budget_ends(harness):
    engine, drafts, note = backlog(harness, 300)
    harness.configure(limits={"calls_per_day": 6})

    assert harness.run("distill").code == 75

    asked = sum(len(request["blocks"]) for request in engine.requests())
    assert incoming(note) == "\n\n".join(drafts[asked:])


def test_of_two_plans_that_tick_one_task_only_the_first_is_filed(harness, monkeypatch):
    _, drafts, note = backlog(harness, 250, actions="- [ ] dig the bed")
    note.write_text(read(note).replace(drafts[150], "dug the bed").replace(drafts[240], "the bed is dug"))
    usual = scripted.usual_answer

    def answer(request):
        tasks = [item["id"] for item in request["items"] if item["text"] == "- [ ] dig the bed"]
        news = [block for block in request["blocks"] if "bed" in block["text"] and tasks]
        others = request | {"blocks": [block for block in request["blocks"] if block not in news]}
        return usual(others) | {"done": [{"block": block["id"], "item": tasks[0]} for block in news]}

    monkeypatch.setattr(scripted, "usual_answer", answer)
    assert harness.run("distill").code == 0

    assert (read(note).count("- [x] dig the bed"), incoming(note)) == (1, "")
    assert "- the bed is dug" in read(note) and "dug the bed" not in read(note)
