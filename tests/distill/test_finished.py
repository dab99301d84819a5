"""What is over never becomes an open task."""

import pytest

from tests.engines.plans import entry
from tests.kit.harness import note_text, read

OVER = [
    *("done: sell the van", "call the bank (done)", "cancelled: call the roofer", "call the vet - already done"),
    *("todo: pay the rent DONE", "appeler la banque (fait)", "annulé : appeler le couvreur", "Bank anrufen [erledigt]"),
    *("abgesagt: Dachdecker anrufen", "llamar al banco (hecho)", "cancelado: llamar al techador"),
]


def test_builtin_files_it_in_context(harness):
    harness.configure(engines={"builtin": {"guess": True}})
    note = harness.theme(incoming="\n\n".join([*OVER, "todo: get it done", "todo: paint (done by Friday)"]))
    harness.run("distill")
    actions = "- [ ] get it done\n- [ ] paint (done by Friday)"
    assert read(note) == note_text(actions=actions, context="- " + "\n- ".join(OVER))


@pytest.mark.parametrize("settings", [{}, {"wording": "verbatim"}], ids=str)
@pytest.mark.parametrize("is_reworded", [True, False])
def test_a_model_cannot_reopen_it(harness, settings, is_reworded):
    entries = [entry("Do so." if is_reworded else text, f"b{n}", "actions") for n, text in enumerate(OVER, 1)]
    harness.engine(**settings).answers({"entries": entries})
    note = harness.theme(incoming="\n\n".join(OVER))
    harness.run("distill")
    assert read(note) == note_text(context="- " + "\n- ".join(OVER))


def test_a_tick_needs_what_was_done_and_not_only_its_subject(harness):
    tasks = "- [ ] cancel the gym\n- [ ] sell the car\n- [ ] résilier abonnement piscine\n- [ ] call the bank"
    news = ["done: gym", "done: car", "fait : abonnement piscine", "cancelled: sell the car"]
    note = harness.theme(actions=tasks, incoming="\n\n".join([*news, "call the bank (done)"]))
    harness.run("distill")
    assert read(note) == note_text(actions=tasks.replace("[ ] call", "[x] call"), context="- " + "\n- ".join(news))
