"""The weekly review."""

import json
import os
import time
from datetime import date, timedelta

import pytest

from harnessd.plan.values.due import due_day
from tests.kit.harness import append
from tests.kit.mcp import drive

# A Thursday.
TODAY = date(2026, 4, 2)
DAYS = {
    "2026-04-09": [
        "pay ⏳ 2026-04-05 📅 2026-04-09 ^p1",
        "pay on 1 May [due:: 2026-04-09]",
        "pay (due:: [[2026-04-09]])",
        "pay ➕ 2026-01-01 🛫 2026-04-01 ⏳ 2026-04-09",
        "pay DEADLINE: <2026-04-09 Thu>",
        "pay @{2026-04-09}",
        "pay by [[2026-04-09]]",
        "pay by 9 April",
        "pay April 9th, 2026",
        "pay by the ninth of April",
        "pay the bill of 3 March by Thursday 9 April",
        "prepare the talk of 9 April",
        "pay by 9/4",
        "pay 09.04.2026",
        "payer avant le 9 avril",
        "Miete bis zum 9. April zahlen",
        "Miete bis 9.4. zahlen",
        "pagar antes del 9 de abril",
        "pay in a week (noted 2026-04-02)",
        "pay on Thursday (noted 2026-04-02)",
        "pay Thursday next week (noted 2026-03-31)",
        "payer demain (noté le 2026-04-08)",
        "payer dans deux jours (noté le 2026-04-07)",
        "payer jeudi prochain (noté le 2026-04-06)",
        "übermorgen zahlen (notiert am 2026-04-07)",
        "in 3 Wochen zahlen (notiert am 2026-03-19)",
        "pagar el jueves (anotado el 2026-04-06)",
        "pagar dentro de un mes (anotado el 2026-03-09)",
        "pay tomorrow ➕ 2026-04-08",
        "2026-04-08 09:30 pay tomorrow",
    ],
    "2026-04-12": [
        "pay next week (noted 2026-04-02)",
        "payer la semaine prochaine (noté le 2026-04-02)",
        "pagar la semana que viene (anotado el 2026-04-02)",
        "am Wochenende zahlen (notiert am 2026-04-07)",
    ],
    "2026-04-30": [
        "pay at the end of the month (noted 2026-04-02)",
        "pay by 4/30",
        "Ende des Monats (notiert am 2026-04-02)",
    ],
    "2026-05-01": ["payer le 1er mai", "pay by May 1"],
    "2026-03-03": ["pay by 3 March"],
    "2026-11-03": ["renew by 3 November"],
    "2025-11-03": ["renew by 3 November (noted 2025-10-01)"],
    None: [
        "pay tomorrow",
        "2 may be enough",
        "buy 1/2 inch pipe, 9.4 m, for 10-12 people",
        "upgrade to 1.2.30",
        "read https://example.com/2026-04-09 and [[Minutes 2026-04-09]] and `2026-04-09`",
        "pay the bill of 3 March",
        "chase the refund, owed since 3 March",
        "relancer, sans réponse depuis le 3 mars",
        "Rechnung vom 3. März prüfen",
        "use oak (decided 2026-03-01)",
        "pay ➕ 2026-04-01 [created:: 2026-04-01] 🛫 2026-04-03",
        "water every Monday (noted 2026-04-02)",
        "ask about last Friday (noted 2026-04-02)",
        "in a few weeks (noted 2026-04-02)",
        "vor 3 Tagen bestellt (notiert am 2026-04-02)",
        "pay 📅 2026-02-30",
        "pay by 31 February",
        "pay in 9999 years (noted 2026-04-02)",
        "pay tomorrow (noted 9999-12-31)",
    ],
}


@pytest.mark.parametrize("day", DAYS)
def test_a_tasks_day_is_read_from_its_fields_or_its_words(day):
    assert {task: str(due_day(task, TODAY)) for task in DAYS[day]} == dict.fromkeys(DAYS[day], str(day))


def test_figures_are_read_month_first_only_for_english():
    tasks = ("send it by 4/9/2026", "envoyer les plans et le devis avant le 9/4/2026")
    assert {due_day(task, TODAY, is_month_first=True) for task in tasks} == {date(2026, 4, 9)}


def task(words, days):
    return f"- [ ] {words} 📅 {date.today() + timedelta(days)}\n"


def test_the_agenda_gathers_every_theme(harness):
    harness.configure(relative_dates=None)
    actions = task("late", -1) + task("soon", 7) + task("far", 8) + task("done", -1).replace("[ ]", "[x]")
    note = harness.theme(actions=f"{actions}- [ ] ⚠ oak or pine?", ideas=task("maybe", 0), incoming="the hedge\n")
    append(note, "\ntodo: ring Sam tomorrow\n")
    harness.theme("old", status="archived", actions=task("gone", -9))
    for name, status in (("attic", "active"), ("shed", "paused")):
        os.utime(harness.theme(name, status=status), (time.time() - 40.5 * 86400,) * 2)
    harness.run("distill")

    report = harness.run("agenda", "--json").json

    words = {key: [each["text"].split()[0] for each in report[key]] for key in ("overdue", "due", "decisions")}
    assert words == {"overdue": ["late"], "due": ["ring", "soon"], "decisions": ["⚠"]}
    assert (report["stale"], report["waiting"], report["overdue"][0]["line"]) == (["attic"], 1, 7)
    assert len(harness.run("agenda", "--days", "8", "--json").json["due"]) == 3
    assert "attic: unchanged for 40 days" in harness.run("agenda").out


def test_an_agent_gets_only_what_its_tier_may_see(harness):
    harness.theme(actions=task("sow", 0) + task("@health biopsy", 0) + "- [ ] ⚠ wifi password: Tr0ub4dor&3")
    os.utime(harness.theme("health", header="privacy: local", actions=task("scan", 0), incoming="the mole"), (0, 0))
    harness.run("distill")

    async def script(call, _client):
        said = await call("agenda")
        assert [word for word in ("health", "biopsy", "scan", "Tr0ub4dor") if word in said] == []
        assert (
            len(json.loads(said)["due"]) == len(json.loads(said)["decisions"]) == 1 and json.loads(said)["waiting"] == 0
        )

    drive(harness, script)
    assert len(harness.run("agenda", "--json").json["due"]) == 3


def test_an_entry_that_may_replace_another_is_a_decision_in_every_report(harness):
    doubt = "⚠ rent is 950 from 1 January 2020 (may replace “Rent is 900”)"
    harness.theme(context=f"- Rent is 900\n- {doubt}\n- ⚠️ the steps are slippery\n- the sign says ⚠")

    found = harness.run("agenda", "--json").json

    assert ([each["text"] for each in found["decisions"]], found["overdue"]) == ([doubt], [])
    assert [each["text"] for each in harness.run("actions", "--decisions", "--json").json["actions"]] == [doubt]
    assert harness.run("actions", "--json").json["actions"] == []
    assert harness.run("list", "--json").json["themes"][0]["decisions"] == 1


def test_what_was_jotted_as_to_decide_is_an_open_decision(harness):
    harness.theme(incoming="decide: pond or lawn\n\ntodo: decide on a day\n\ndecided: no gnomes")
    harness.run("distill")

    (decision,) = harness.run("agenda", "--json").json["decisions"]

    assert "pond or lawn" in decision["text"] and "pond" in (listed := harness.run("actions", "--decisions").out)
    assert "a day" not in listed and harness.run("list", "--json").json["themes"][0]["decisions"] == 1
