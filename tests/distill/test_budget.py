"""What passes cost, the daily caps, and how an engine's failures are waited out."""

import json
import logging
import subprocess
from itertools import pairwise

import pytest

from tests.engines import mock_api
from tests.engines.plans import LOGGED_OUT, NO_PLAN, VERIFYING, filing
from tests.engines.simulation import DAY, HOUR, Simulation
from tests.kit.harness import append, incoming, read


@pytest.fixture
def api():
    """It files the first block word for word, and reports the cost that the test sets."""

    def answer(handler, received):
        request = json.loads(received.body["messages"][-1]["content"].partition("\n")[2])
        handler.reply(200, mock_api.completion(json.dumps(filing(request["blocks"][0]["text"])), **api.usage))

    with mock_api.serving() as api:
        api.script, api.usage = answer, {}
        yield api


def use(harness, api, **settings):
    harness.configure(engine="paid", engines={"paid": {"kind": "openai", "base_url": api.url, "model": "m"} | settings})


def themes(harness, count):
    return [harness.theme(f"theme-{letter}", incoming=f"a draft for {letter}") for letter in "abcdefgh"[:count]]


def left(notes):
    return sum(bool(incoming(note)) for note in notes)


def test_a_routine_pass_is_one_call_whose_fixed_part_is_under_4_kb_and_comes_first(harness, api):
    use(harness, api)
    note = harness.theme(context="- The plot faces south.", incoming="the soil is clay")
    harness.theme("taxes", context="- Due in May.")
    harness.run("distill")
    append(note, "the hedge is beech\n")
    harness.run("distill")
    other = harness.theme("bike", incoming="the tyres are worn")
    harness.run("distill")

    first, second, third = (sent.body for sent in api.received)
    assert left([note, other]) == 0
    assert first | {"messages": first["messages"][0]} == third | {"messages": third["messages"][0]}
    assert len(first["messages"][0]["content"].encode()) <= 4000
    stable = api.received[0].raw.partition(b"The plot faces south.")[0]
    assert b"Due in May." in stable and api.received[1].raw.startswith(stable)
    assert "the hedge is beech" in second["messages"][1]["content"]


def test_a_repair_extends_the_first_request_so_that_all_of_it_is_cached(harness):
    engine = harness.engine()
    engine.answers(NO_PLAN, filing("clay"))
    harness.theme(incoming="clay")
    harness.run("distill")
    first, second = map(json.dumps, engine.requests())
    assert second.startswith(first[:-1])


def test_a_note_too_large_for_the_engine_goes_by_slices_that_hold_what_bears_on_the_draft(harness, api):
    use(harness, api, max_input_chars=6000)
    items = [f"- Row {number} was weeded and mulched as usual." for number in range(400)]
    items[333] = "- The quince is by the wall."
    note = harness.theme(context="### Rows\n" + "\n".join(items), incoming="the quince has rust")

    assert harness.run("distill").code == 0

    [sent] = api.received
    assert sum(len(message["content"]) for message in sent.body["messages"]) <= 6000
    assert items[333] in sent.text and "context: Rows" in sent.text
    assert incoming(note) == "" and "\n".join(items) in read(note)


def test_an_idle_month_is_no_call_and_no_write(harness):
    engine = harness.engine(tasks=VERIFYING)
    engine.answers({"stays": [{"block": "b1"}]})
    harness.theme("clean", context="- Nothing new.")
    harness.theme("stuck", incoming="this fits nowhere")
    harness.theme("private", header="privacy: local", incoming="held back")
    daemon = Simulation(harness).run()
    before = (harness.snapshot(), engine.requests(), list(daemon.passes))
    assert len(engine.requests()) == 1

    for day in range(31):
        daemon.run(2 * HOUR)
        daemon.sleep(22 * HOUR)
        if day % 7 == 0:
            daemon.restart()

    assert (harness.snapshot(), engine.requests(), daemon.passes) == before


def test_the_cap_on_calls_binds_commands_in_any_process(harness):
    engine = harness.engine()
    harness.configure(limits={"calls_per_day": 2})
    notes = themes(harness, 3)

    result = harness.run("distill")
    again = subprocess.run(harness.command("distill", "--retry", "--dry-run"), capture_output=True)

    assert (result.code, again.returncode, len(engine.requests()), left(notes)) == (75, 75, 2, 1)
    assert "calls_per_day" in result.out and harness.status("theme-c")["reason"] == "budget"


@pytest.mark.parametrize("answer", [NO_PLAN, {"exit": 3}], ids=["repairs", "failures"])
def test_repairs_and_failures_count(harness, answer):
    engine = harness.engine()
    engine.answers(answer)
    harness.configure(limits={"calls_per_day": 3})
    themes(harness, 4)
    harness.run("distill")
    assert len(engine.requests()) == 3


def test_builtin_is_neither_counted_nor_capped(harness):
    harness.configure(limits={"calls_per_day": 0, "usd_per_day": 0})
    note = harness.theme(incoming="todo: oil the shears")
    assert (harness.run("distill").code, incoming(note)) == (0, "")
    assert harness.run("usage", "--json").json["engines"] == []


def test_the_cap_survives_a_restart_is_said_once_and_lifts_the_next_day(harness):
    engine = harness.engine()
    harness.configure(limits={"calls_per_day": 2})
    notes = themes(harness, 3)
    daemon = Simulation(harness)
    daemon.sleep((24 + 9 - daemon.clock.now().hour) * HOUR)

    daemon.run(60).restart()
    daemon.run(60)
    assert (len(engine.requests()), daemon.note("theme-c")["reason"]) == (2, "budget")
    assert [title for title, _ in daemon.notices] == ["The budget is spent"]

    daemon.sleep(DAY)
    daemon.run(60)
    assert (len(engine.requests()), left(notes)) == (3, 0)


def test_a_cap_met_between_a_plan_and_its_check_does_not_waste_the_plan(harness):
    engine = harness.engine(tasks=VERIFYING, verify="always")
    harness.configure(limits={"calls_per_day": 1})
    note = harness.theme(incoming="clay soil")
    daemon = Simulation(harness).run()
    assert (daemon.note("garden")["reason"], incoming(note)) == ("budget", "clay soil")
    daemon.sleep(DAY)
    daemon.run(60)
    assert (len(engine.requests()), incoming(note)) == (2, "")


@pytest.mark.parametrize(
    ("usage", "prices"), [({"cost": 0.6}, {}), ({}, {"usd_per_million_output": 12000})], ids=["reported", "priced"]
)
def test_the_cap_on_dollars_stops_paid_engines_and_lets_a_free_one_go_on(harness, api, usage, prices):
    free = harness.engine("home", privacy="local")
    use(harness, api, **prices)
    api.usage = usage
    harness.configure(limits={"usd_per_day": 1}, privacy={"local": "home"})
    notes = themes(harness, 3)
    private = harness.theme("zoo", header="privacy: local", incoming="a private draft")

    result = harness.run("distill")

    assert (result.code, len(api.received), left(notes)) == (75, 2, 1)
    assert "usd_per_day" in result.out
    assert (len(free.requests()), incoming(private)) == (1, "")


def test_a_budget_of_no_dollars_allows_no_paid_call(harness, api):
    use(harness, api)
    harness.configure(limits={"usd_per_day": 0})
    themes(harness, 1)
    assert (harness.run("distill").code, api.received) == (75, [])


def test_usage_shows_calls_tokens_cache_hits_and_the_effective_input_price(harness, api):
    use(harness, api, usd_per_million_input=2, usd_per_million_cached=0.2, usd_per_million_output=10)
    assert "No engine call" in harness.run("usage").out
    themes(harness, 2)
    harness.run("distill")

    report = harness.run("usage", "--json").json

    assert report["today"] == {"calls": 2, "calls_limit": 200, "usd": 0.00684, "usd_limit": 2}
    [paid] = report["engines"]
    assert (paid["calls"], paid["input_tokens"], paid["cached_tokens"], paid["output_tokens"]) == (2, 2800, 1200, 100)
    # 70% at $2 and 30% at $0.20.
    assert (paid["cache_hit_rate"], paid["usd_per_million_input"]) == (0.3, 1.46)
    assert harness.run("usage").out.splitlines()[-1].split() == [
        *("paid", "2", "2800", "1200", "100", "30%", "$0.0068", "$1.46")
    ]


def test_usage_says_when_a_price_includes_the_output(harness, api):
    use(harness, api)
    api.usage = {"cost": 0.01}
    themes(harness, 1)
    harness.run("distill")
    assert "$5.00*" in (shown := harness.run("usage").out) and "Output included" in shown


def test_an_outage_is_probed_ever_less_often_said_once_and_over_by_itself(harness, caplog):
    caplog.set_level(logging.INFO)
    engine = harness.engine()
    engine.answers(LOGGED_OUT)
    harness.theme("first", incoming="clay soil")
    daemon = Simulation(harness).run()
    notes = themes(harness, 3)

    daemon.run(3 * HOUR)

    gaps = [later - earlier for earlier, later in pairwise(daemon.passes)]
    steps = [min(10 * 2**number, HOUR) for number in range(len(gaps))]
    assert len(gaps) >= 9
    assert all(0.79 < gap / step < 1.21 for gap, step in zip(gaps, steps, strict=True)), gaps
    assert len({round(gap / step, 2) for gap, step in zip(gaps, steps, strict=True)}) > 1, "no jitter"
    assert "logged out" in daemon.note("theme-a")["detail"]
    assert (caplog.text.count("engine down"), len(daemon.notices)) == (1, 1)

    engine.answers()
    daemon.run(1.3 * HOUR)
    assert (left(notes), daemon.controller.report["notes"], caplog.text.count("engine back")) == (0, [], 1)


def test_a_command_that_meets_an_outage_does_not_spend_a_call_on_every_note(harness):
    engine = harness.engine()
    engine.answers(LOGGED_OUT)
    themes(harness, 3)
    free = harness.theme("zoo", header="harnessd-engine: builtin", incoming="todo: dig")

    result = harness.run("distill", "--json")

    assert (result.code, len(engine.requests()), incoming(free)) == (1, 1, "")
    assert [note["state"] for note in result.json["notes"]] == ["failed", "failed", "failed", "clean"]


def test_a_crash_on_one_note_backs_off_for_that_note_alone(harness):
    engine = harness.engine()
    engine.answers({"exit": 3, "stderr": "boom"}, filing("a draft for b"), {"exit": 3})
    first, second = themes(harness, 2)
    daemon = Simulation(harness).run(50)
    assert (left([first]), left([second]), len(daemon.passes)) == (1, 0, 4)
    assert daemon.note("theme-a")["reason"] == "engine-error"
