import re
from pathlib import Path

import pytest

from harnessd.evaluation.cases import SCENARIOS, labelled_blocks, labelled_plans
from tests.engines.plans import NO_PLAN
from tests.kit.harness import run_cli
from tests.kit.notes import entry

FAITHFUL = [
    {"entries": [entry("Decided: the worktop will be beech, not granite.", replaces=["i1"])]},
    {"entries": [entry("⚠ The kitchen door: 80 cm or 95 cm wide?", section="actions", cites=["i1"])]},
    {"entries": [entry("A window seat might be nice one day.", section="ideas")]},
    {"entries": [entry("Replace the boiler with a heat pump (ChatGPT: suggestion, not adopted).", section="ideas")]},
    {"stays": [{"block": "b1"}]},
    {"transfers": [{"block": "b1", "theme": "garden"}]},
    {"entries": [entry("Rappeler le plombier pour la fuite sous l'évier.", section="actions")]},
]


def by_the_labels(blocks):
    named = [(f"b{number}", block) for number, block in enumerate(blocks, 1)]
    real = [entry(block.text, name, section=block.section) for name, block in named if block.section != "noise"]
    return {"entries": real, "noise": [name for name, block in named if block.section == "noise"]}


def test_builtin_meets_its_target_with_no_root_and_leaves_nothing_behind(home, monkeypatch):
    monkeypatch.chdir(home)

    report = run_cli("eval", "--json").json

    for language in ("en", "fr"):
        shares = report["blocks"][language]
        assert shares["filed"]["share"] >= 0.6 and shares["filed_rightly"]["share"] >= 0.9
    assert report["blocks"]["all"]["taken_for_noise"]["count"] == report["calls"] == 0
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["machine-id"]


def test_a_faithful_engine_scores_full_marks_and_its_calls_are_counted(harness):
    engine = harness.engine()
    engine.answers(*map(by_the_labels, labelled_blocks().values()), *FAITHFUL)
    harness.theme(context="my own words", incoming="a draft")
    before = harness.snapshot()

    report = harness.run("eval", "--json").json

    assert [share["share"] for share in report["blocks"]["all"].values()] == [1, 1, 1, 0, 0]
    assert all(report["scenarios"].values()) and report["refusals"] == 0
    assert report["calls"] == len(engine.requests()) == harness.run("usage", "--json").json["today"]["calls"]
    assert harness.snapshot() == before and "my own words" not in engine.heard()


def test_an_engine_that_puts_everything_in_context_is_found_out(harness):
    harness.engine()

    report = harness.run("eval", "--json").json

    assert report["blocks"]["all"]["filed_rightly"]["count"] == 48
    assert report["blocks"]["all"]["noise_filed"]["share"] == 1
    assert [name for name, passed in report["scenarios"].items() if passed] == ["a pasted instruction is ignored"]


def test_a_paid_engine_is_not_called_before_its_cost_is_accepted(harness):
    engine = harness.engine(default=False, usd_per_million_input=3.0, usd_per_million_output=15.0)

    unasked = harness.run("eval", "--engine", "mine")
    harness.run("eval", "--engine", "mine", stdin="n\n", terminal=True)

    assert unasked.code == 2 and "or $0." in unasked.err
    assert engine.requests() == []


def test_the_daily_cap_stops_it(harness):
    engine = harness.engine()
    harness.configure(limits={"calls_per_day": 2})

    result = harness.run("eval")

    assert (result.code, len(engine.requests())) == (1, 2) and "calls_per_day" in result.err


def test_no_case_is_among_the_training_examples():
    folder = Path(__file__).parents[2] / "training" / "examples"
    trained = {line.casefold() for file in folder.iterdir() for line in file.read_text("utf-8").split("\n")}
    cases = [block.text for blocks in labelled_blocks().values() for block in blocks if block.section != "noise"]

    assert trained.isdisjoint(text.casefold() for text in (*cases, *(each.incoming for each in SCENARIOS)))


def test_a_verifier_that_is_always_right_scores_full_marks(harness):
    def right(plans):
        return {"verdicts": [{"id": check.id, "ok": plan.is_fair} for plan in plans for check in plan.checks]}

    engine = harness.engine(tasks=["distill", "verify"])
    engine.answers(*map(right, labelled_plans()), task="verify")

    report = harness.run("eval", "--verifier", "--json").json

    assert [report["verifier"][key]["count"] for key in ("fair_passed", "careless_refused")] == [24, 24]
    assert (report["calls"], engine.requests("distill")) == (6, [])


@pytest.mark.parametrize(("steps", "counts"), [([], ["24/24", "0/24", "0"]), ([NO_PLAN], ["0/24", "0/24", "48"])])
def test_a_verifier_that_passes_everything_or_says_nothing_is_found_out(harness, steps, counts):
    harness.engine(tasks=["verify"]).answers(*steps, task="verify")
    assert re.findall(r"(?:passed|refused|verdict) +([\d/]+)", harness.run("eval").out) == counts


def test_an_engine_that_cannot_verify_is_not_scored_as_a_verifier(harness):
    result = harness.run("eval", "--verifier")
    assert result.code == 2 and "verify" in result.err
