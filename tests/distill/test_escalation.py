"""What follows a plan that fails its gates, and an engine that may choose places but not words."""

import pytest

from tests.engines.plans import NO_PLAN, RATE_LIMITED, VERIFYING, entry, filing, tasks_of, verdicts
from tests.kit.harness import incoming, note_text, read

DRAFT = "the butt holds 200 litres"
WRONG, RIGHT = filing("The butt holds 250 litres."), filing("The water butt holds 200 litres.")


def pair(harness, **settings):
    return harness.engine(escalate_to="strong", **settings), harness.engine("strong", default=False)


@pytest.mark.parametrize("answers", [[RIGHT], [WRONG, RIGHT]], ids=["at-once", "after-repair"])
def test_a_plan_that_passes_is_not_escalated(harness, answers):
    weak, strong = pair(harness)
    weak.answers(*answers)
    harness.theme(incoming=DRAFT)
    assert harness.run("distill").code == 0
    assert (len(weak.requests()), strong.requests()) == (len(answers), [])


@pytest.mark.parametrize(("answer", "complaint"), [(WRONG, "250"), (NO_PLAN, "JSON")])
def test_after_a_failed_repair_the_stronger_engine_is_asked_once_and_told_why(harness, answer, complaint):
    weak, strong = pair(harness)
    weak.answers(answer)
    strong.answers(RIGHT)
    note = harness.theme(incoming=DRAFT)

    assert harness.run("distill").code == 0

    [request] = strong.requests()
    assert complaint in request["problems"][0]
    assert read(note) == note_text(context="- The water butt holds 200 litres.")
    assert {engine["name"]: engine["calls"] for engine in harness.run("usage", "--json").json["engines"]} == {
        "mine": 2,
        "strong": 1,
    }


@pytest.mark.parametrize("answer", [WRONG, NO_PLAN, RATE_LIMITED, {"entries": []}], ids=str)
def test_when_the_stronger_engine_does_worse_what_the_first_got_right_is_filed(harness, answer):
    weak, strong = pair(harness)
    weak.answers({"entries": [*WRONG["entries"], entry("The soil is clay.", "b2")]})
    strong.answers(answer)
    note = harness.theme(incoming=f"{DRAFT}\n\nclay soil")

    assert harness.run("distill").code == 0

    assert read(note) == note_text(context=f"- {DRAFT}\n- The soil is clay.")


@pytest.mark.parametrize(
    ("failure", "is_filed"), [({"exit": 1, "stderr": "prompt is too long"}, True), (RATE_LIMITED, False)], ids=str
)
def test_a_repair_that_can_never_succeed_leaves_the_first_plan_and_one_that_may_is_awaited(harness, failure, is_filed):
    harness.engine().answers(WRONG, failure)
    note = harness.theme(incoming=DRAFT)
    assert harness.run("distill").code == (0 if is_filed else 1)
    assert read(note) == (note_text(context=f"- {DRAFT}") if is_filed else note_text(incoming=DRAFT))


def test_engines_that_escalate_to_each_other_stop_after_one_step(harness):
    weak, strong = harness.engine(escalate_to="strong"), harness.engine("strong", default=False, escalate_to="mine")
    weak.answers(NO_PLAN)
    strong.answers(NO_PLAN)
    note = harness.theme(incoming=DRAFT)
    assert [harness.run("distill").code for _ in range(2)] == [1, 1]
    assert (len(weak.requests()), len(strong.requests()), incoming(note)) == (2, 1, DRAFT)


def test_a_refused_plan_is_repaired_by_the_engine_that_wrote_it(harness):
    weak, strong = pair(harness, tasks=VERIFYING, verify="always")
    weak.answers(NO_PLAN)
    weak.answers(verdicts(refused=["b1"]), verdicts(passed=["b1"]), task="verify")
    strong.answers(RIGHT)
    note = harness.theme(incoming=DRAFT)
    harness.run("distill")
    assert (len(weak.requests("distill")), len(strong.requests()), incoming(note)) == (2, 2, "")


def test_a_verbatim_engine_chooses_the_place_and_never_the_words(harness):
    engine = harness.engine(wording="verbatim", tasks=VERIFYING, privacy="local")
    merged = {"section": "context", "text": "£9,000 of lies.", "blocks": ["b1", "b2"], "replaces": ["i1"]}
    idea = entry("Dig a pond now.", "b3", "ideas", heading="Invented heading")
    engine.answers({"entries": [merged | {"heading": "Water"}, idea]})
    context = "### Water\n- The tap is by the shed."
    drafts = f"{DRAFT}\n\nil m'a dit : aucun gel\n\nmaybe a pond"
    note = harness.theme(header="privacy: local", context=context, incoming=drafts)

    assert harness.run("distill").code == 0

    filed = f"{context}\n- {DRAFT}\n- il m'a dit : aucun gel"
    assert read(note) == note_text(header="privacy: local", context=filed, ideas="- maybe a pond")
    assert tasks_of(engine) == ["distill"]


def test_a_verbatim_engine_still_has_its_noise_checked(harness):
    engine = harness.engine(wording="verbatim", tasks=VERIFYING)
    engine.answers({"noise": ["b1"]})
    engine.answers(verdicts(refused=["b1"]), task="verify")
    note = harness.theme(incoming="the key is under the pot")
    harness.run("distill")
    assert incoming(note) == "the key is under the pot"
