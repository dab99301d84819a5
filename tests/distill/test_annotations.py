"""What code adds to an entry: marks of status, and the day that a relative date counts from."""

import os
from datetime import datetime

import pytest

from tests.engines.plans import VERIFYING, filing
from tests.engines.simulation import DAY, Simulation
from tests.kit.harness import note_text, read

# A Thursday.
WRITTEN = datetime(2026, 4, 2, 12).timestamp()


def filed(harness, draft, style=None, **parts):
    harness.configure(relative_dates=style)
    note = harness.theme(incoming=draft, **parts)
    Simulation(harness, WRITTEN).run(5)
    return read(note)


@pytest.mark.parametrize(
    ("draft", "after"),
    [
        ("call Sam tomorrow.", "call Sam tomorrow. (noted 2026-04-02)"),
        ("pay on Monday #bills ⏫ ^p1", "pay on Monday (noted 2026-04-02) #bills ⏫ ^p1"),
        ("renew it in 3 weeks", "renew it in 3 weeks (noted 2026-04-02)"),
        ("pack\n  - the tent next week", "pack\n  - the tent next week (noted 2026-04-02)"),
        ("rappeler Léa demain", "rappeler Léa demain (noté le 2026-04-02)"),
        ("morgen Öl kaufen", "morgen Öl kaufen (notiert am 2026-04-02)"),
        ("llamar a Ana mañana", "llamar a Ana mañana (anotado el 2026-04-02)"),
    ],
)
def test_a_relative_date_gets_the_day_it_was_written_even_with_builtin(harness, draft, after):
    assert filed(harness, f"- [ ] {draft}") == note_text(actions=f"- [ ] {after}")


@pytest.mark.parametrize(
    "draft",
    [
        "swim every Monday and Friday",
        "swim on Mondays",
        "pay on the 1st Monday of the month",
        "fly on Monday 6 April",
        "piscine le lundi",
        "jeden Morgen lüften, Schlüssel liegt hier",
        "regar por la mañana",
        "read [[tomorrow]] and `date -d yesterday`",
        "call tomorrow 📅 2026-04-03",
        "call tomorrow (noted 2026-04-02)",
    ],
)
def test_what_means_the_same_on_any_day_is_left_alone(harness, draft):
    assert filed(harness, f"- [ ] {draft}") == note_text(actions=f"- [ ] {draft}")


@pytest.mark.parametrize(
    ("style", "draft", "added"),
    [
        ("off", "call tomorrow", ""),
        ("tasks", "call tomorrow", " 📅 2026-04-03"),
        ("tasks", "payer après-demain", " 📅 2026-04-04"),
        ("tasks", "pay by Monday", " 📅 2026-04-06"),
        ("tasks", "pay by Thursday", " (noted 2026-04-02)"),
        ("tasks", "pay next Monday", " (noted 2026-04-02)"),
        ("tasks", "call, but not today", " (noted 2026-04-02)"),
        ("tasks", "call today or tomorrow", " (noted 2026-04-02)"),
    ],
)
def test_the_setting_turns_it_off_or_writes_a_due_date_where_that_is_sure(harness, style, draft, added):
    assert filed(harness, f"- [ ] {draft}", style) == note_text(actions=f"- [ ] {draft}{added}")


def test_the_day_is_that_of_writing_and_not_of_filing(harness):
    harness.configure(relative_dates=None)
    engine = harness.engine()
    engine.answers({"exit": 1, "stderr": "429"})
    note = harness.theme(incoming="vet tmrw")
    daemon = Simulation(harness, WRITTEN).run(5)
    engine.answers(filing("The vet is tomorrow."))
    daemon.sleep(3 * DAY)
    daemon.run(600)
    assert read(note) == note_text(context="- The vet is tomorrow. (noted 2026-04-02)")


@pytest.mark.parametrize(
    ("mark", "context", "after"),
    [
        ("open", "- It is in the hall.", "⚠ Parquet."),
        ("suggestion", "- It is in the hall.", "Parquet. (suggestion, not adopted)"),
        ("decision", "- It is in the hall.", "Parquet. (decided 2026-04-02)"),
        ("suggestion", "- Il est dans le couloir.", "Parquet. (suggestion, non retenue)"),
        ("decision", "- Das ist für den Flur.", "Parquet. (entschieden am 2026-04-02)"),
    ],
)
def test_code_writes_a_mark_of_status_in_the_notes_language(harness, mark, context, after):
    harness.engine().answers(filing("Parquet.", section="ideas", mark=mark))
    assert filed(harness, "parquet", context=context) == note_text(context=context, ideas=f"- {after}")


def test_titles_in_another_language_than_english_decide_the_language(harness):
    harness.engine().answers(filing("Oak.", mark="suggestion"))
    text = note_text(incoming="oak").replace("## Context", "## Contexto")
    assert "- Oak. (sugerencia, no adoptada)\n" in filed(harness, "", text=text)


@pytest.mark.parametrize(("noted", "tasks"), [("2026-04-02", 1), ("2026-03-02", 2)])
def test_the_same_words_are_a_repeat_only_on_the_same_day(harness, noted, tasks):
    after = filed(harness, "todo: call tomorrow", actions=f"- [ ] call tomorrow (noted {noted})")
    assert after.count("- [ ] call tomorrow (noted") == tasks and after.endswith("## Incoming\n")


def test_a_draft_is_as_old_as_its_notes_last_save_also_after_a_transfer(harness):
    harness.configure(relative_dates=None)
    garden, shed = harness.theme(incoming="todo: dig tomorrow\n\n@shed todo: paint tomorrow"), harness.theme("shed")
    os.utime(garden, (WRITTEN, WRITTEN))
    harness.run("distill")
    assert "dig tomorrow (noted 2026-04-02)" in read(garden) and "paint tomorrow (noted 2026-04-02)" in read(shed)


@pytest.mark.parametrize(
    ("text", "added"), [("Bo books it tonight.", " (noted 2026-04-02)"), ("On 30 March, Bo said tonight.", "")]
)
def test_a_pastes_relative_date_is_no_due_date_and_counts_from_its_own_day_if_that_is_kept(harness, text, added):
    harness.engine(tasks=VERIFYING).answers(filing(text, section="actions"))
    assert filed(harness, "[30/03/2026, 19:02] Bo: tonight", "tasks") == note_text(actions=f"- [ ] {text}{added}")
