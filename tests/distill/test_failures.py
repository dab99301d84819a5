"""What a pass and the daemon do about each kind of failure."""

import json

import pytest

from harnessd.engines.adapters import command
from harnessd.engines.contract import EngineError, Reply
from harnessd.engines.failures import FAILURES, diagnose
from tests.engines import mock_api
from tests.engines.simulation import HOUR, Simulation
from tests.kit.engine import usual_answer
from tests.kit.harness import append, incoming, read

BAD = "the quetzal nests here"
DRAFTS = [f"bed {letter} is clay" for letter in "abcdefghijklmnopqrst"]
HALVED = [kind for kind, handling in FAILURES.items() if handling.behaviour == "halve"]


class Picky:
    """An engine that fails in one way on the requests that `dislikes` picks."""

    def __init__(self):
        self.kind, self.dislikes, self.asked = "refused", lambda request: BAD in json.dumps(request), []

    def ask(self, setup, question):
        request = json.loads(question.message.partition("\n")[2])
        self.asked.append([block["text"] for block in request.get("blocks", [])])
        if not self.dislikes(request):
            return Reply(json.dumps(usual_answer(request)))
        if self.kind == "bad-output":
            return Reply('{"entries": [{"sec')
        raise EngineError(setup.name, self.kind)


@pytest.fixture
def picky(harness, monkeypatch):
    harness.engine()
    monkeypatch.setattr(command, "ask", (engine := Picky()).ask)
    return engine


@pytest.mark.parametrize("kind", HALVED)
def test_a_batch_is_halved_until_it_goes_through(harness, picky, kind):
    picky.kind, picky.dislikes = kind, lambda request: len(request["blocks"]) > 8
    note = harness.theme(incoming="\n\n".join(DRAFTS))
    assert harness.run("distill").out == "garden: 20 to Context.\n"
    assert "".join(f"- {draft}\n" for draft in DRAFTS) in read(note)
    assert [len(blocks) for blocks in picky.asked if len(blocks) < 10] == [5, 5, 5, 5]


@pytest.mark.parametrize("kind", HALVED)
def test_only_the_draft_that_fails_alone_stays_and_it_is_not_paid_for_again(harness, picky, kind):
    picky.kind = kind
    note = harness.theme(incoming="\n\n".join([*DRAFTS[:2], BAD]))
    result = harness.run("distill")
    assert (result.code, incoming(note)) == (1, BAD)
    line = read(note).splitlines().index(BAD) + 1
    assert f"{FAILURES[kind].remedy} 1 draft stays in Incoming (line {line})" in result.out
    assert FAILURES[kind].problem in harness.run("waiting").out

    picky.asked.clear()
    append(note, "\nbuy lime\n")
    harness.theme("piano")
    assert [harness.run("distill").code for _ in range(2)] == [1, 1]
    assert (picky.asked, incoming(note)) == ([["buy lime"]], BAD)


def test_a_draft_that_failed_alone_does_not_delay_those_that_are_sent_to_its_note(harness, picky):
    note, jottings = harness.theme(incoming=BAD), harness.write("jottings.md", "## Incoming\n")
    daemon = Simulation(harness).run(HOUR)
    for draft in DRAFTS[:4]:
        append(jottings, f"\n@garden {draft}\n")
        daemon.run(2)
        assert draft in read(note) and incoming(note) == BAD
    assert daemon.note("garden")["state"] == "failed"


@pytest.mark.parametrize("way", ["--retry", "an edit", "a longer deadline"])
def test_a_draft_that_failed_alone_is_asked_about_again_after(harness, picky, way):
    note = harness.theme(incoming=BAD)
    harness.run("distill")
    picky.dislikes = lambda _: False
    if way == "an edit":
        append(note, "since May\n")
    if way == "a longer deadline":
        harness.configure(engines={"mine": {"kind": "command", "command": ["x"], "timeout_seconds": 900}})
    assert (harness.run("distill", *[way] * (way == "--retry")).code, incoming(note)) == (0, "")


def test_several_bad_drafts_at_the_top_do_not_keep_the_rest_waiting(harness, picky):
    bad = [f"{BAD} {letter}" for letter in "abc"]
    note = harness.theme(incoming="\n\n".join([*bad, *DRAFTS[:3]]))
    assert "3 drafts stay" in harness.run("distill").out
    assert incoming(note) == "\n\n".join(bad)


def test_an_engine_that_hangs_costs_few_calls_and_no_draft_is_blamed(harness, picky):
    picky.kind, picky.dislikes = "timeout", lambda _: True
    note = harness.theme(incoming="\n\n".join(DRAFTS))
    assert (harness.run("distill").code, len(picky.asked)) == (1, 8)
    assert (harness.run("distill").code, len(picky.asked)) == (1, 10)
    picky.dislikes = lambda _: False
    assert (harness.run("distill").code, incoming(note)) == (0, "")


def test_a_lone_draft_that_times_out_stays_once_the_engine_has_shown_that_it_answers(harness, picky):
    picky.kind = "timeout"
    harness.theme(incoming=BAD)
    assert Simulation(harness).run(HOUR).note("garden")["reason"] == "engine-error"
    assert [blocks == [BAD] for blocks in picky.asked] == [True, True, False]


def test_a_prompt_that_is_too_long_shows_less_of_the_note(harness, picky):
    picky.kind, picky.dislikes = "prompt-truncated", lambda request: len(json.dumps(request)) > 3000
    note = harness.theme(context="".join(f"- Remark {number}.\n" for number in range(200)), incoming="clay soil")
    assert (harness.run("distill").code, incoming(note)) == (0, "")


def test_a_dry_run_halves_too_and_remembers_nothing(harness, picky):
    harness.theme(incoming=f"{BAD}\n\nclay soil")
    result = harness.run("distill", "--dry-run")
    assert (result.code, "+- clay soil" in result.out, harness.status("garden")["state"]) == (1, True, "queued")


def test_a_refused_jotting_does_not_keep_the_others_from_being_routed(harness, picky):
    harness.configure(routing={"engine": "mine"})
    harness.theme()
    for text in (BAD, "clay soil"):
        harness.run("jot", text)
    harness.run("distill")
    assert picky.asked == [[BAD, "clay soil"], [BAD], ["clay soil"]]


def test_a_note_that_moderation_flags_fails_alone_and_says_why(harness):
    flagged = {"code": 403, "message": "No", "metadata": {"reasons": ["violence"], "flagged_input": BAD}}
    filing = mock_api.completion('{"entries": [{"section": "context", "text": "clay", "blocks": ["b1"]}]}')
    notes = harness.theme("a", incoming=BAD), harness.theme("b", incoming="clay")
    with mock_api.serving() as api:
        api.script = lambda to, sent: to.reply(*(403, {"error": flagged}) if BAD in sent.text else (200, filing))
        harness.configure(engine="far", engines={"far": {"kind": "openai", "base_url": api.url, "model": "m"}})
        result = harness.run("distill")
    assert [incoming(note) for note in notes] == [BAD, ""]
    assert "flagged by moderation" in result.out and "violence" in result.err


def test_a_note_that_only_looks_like_an_outage_goes_last_in_the_next_command(harness, picky):
    picky.kind = "offline"
    notes = harness.theme("a", incoming=BAD), harness.theme("b", incoming="clay soil")
    assert [harness.run("distill").code for _ in range(2)] == [1, 1]
    assert [incoming(note) for note in notes] == [BAD, ""]


def test_no_one_note_holds_the_daemons_outage_open(harness, picky):
    picky.kind = "offline"
    harness.theme("a", incoming=BAD)
    note = harness.theme("b", incoming="clay soil")
    daemon = Simulation(harness).run(30)
    assert incoming(note) == ""
    daemon.run(2 * HOUR)
    picky.asked.clear()
    append(note, "buy lime\n")
    daemon.run(300)
    assert incoming(note) == ""
    assert picky.asked.count([BAD]) <= 2, "its back-off began anew"


@pytest.mark.parametrize("kind", ["out-of-credit", "unknown-model", "rate-limited"])
def test_what_only_the_person_can_mend_is_told_at_once_and_once(harness, picky, kind):
    picky.kind = kind
    harness.theme(incoming=BAD)
    daemon = Simulation(harness).run(100)
    daemon.restart()
    titles = [title for title, _ in daemon.run(100).notices]
    assert titles == ([] if kind == "rate-limited" else [FAILURES[kind].alert])


def test_words_that_an_error_only_quotes_from_the_note_mean_no_outage():
    draft = "ask the bank why my credit balance is over its rate limit"
    assert diagnose(f"ValueError: cannot read '{draft}'", draft) == "crashed"
    assert diagnose(f"cannot read '{draft}'", draft, 400) == "refused"
    assert diagnose("Your credit balance is too low", draft, 400) == "out-of-credit"
