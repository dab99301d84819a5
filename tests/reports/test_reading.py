"""list, actions, show, search and brief."""

import re

import pytest
from hypothesis import given

from harnessd.note.outline import outline_of
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from tests.kit.notes import notes

ACTIONS = (
    "- [ ] sow the beans\n  before May\n  - [ ] soak them\n- [x] ⚠ settled\n- ⚠ Wood or tile?\n\n```\n- [ ] code\n```"
)
CONTEXT = (
    "- Four beds, facing south.\n### Œillets d'été\n- Semés en février.\n- wifi password: Tr0ub4dor&3\n"
    "### Soil\n- Heavy clay.\n\nA paragraph\nin two lines.\n### Rules for agents\n- Write in plain words."
)


@pytest.fixture(autouse=True)
def garden(harness):
    harness.write("1-inbox/a.md", "fevrier"), harness.write("9-trash/a.md", "fevrier")
    return harness.theme("areas/garden", actions=ACTIONS, context=CONTEXT, ideas="- A pond.", incoming="one\n\ntwo")


def test_list_counts_what_is_open_by_status(harness):
    harness.theme("attic", status="archived", actions="- [ ] sort"), harness.theme("shed", status="area")
    harness.theme("broken", text=b"---\nstatus: active\n---\n\xff")

    themes = harness.run("list", "--json").json["themes"]

    rows = [(each["name"], each["actions"], each["decisions"], each["incoming"]) for each in themes]
    assert rows == [("garden", 3, 1, 2), ("shed", 0, 0, 0), ("broken", None, None, 0), ("attic", 1, 0, 0)]
    assert [each["name"] for each in harness.run("list", "--status", "Area", "--json").json["themes"]] == ["shed"]


def test_actions_lists_open_tasks_of_live_themes(harness):
    harness.theme("attic", status="archived", actions="- [ ] sort")
    harness.theme("shed", actions="- [ ] try password: Tr0ub4dor&3", ideas="- [ ] not a task")

    actions = harness.run("actions", "--json").json["actions"]

    assert [(each["line"], each["text"]) for each in actions] == [
        (7, "sow the beans before May"),
        (9, "soak them"),
        (11, "⚠ Wood or tile?"),
        (7, "try password: [secret]"),
    ]
    assert harness.run("actions", "--decisions").out == "garden\n  - [ ] ⚠ Wood or tile?\n"


def test_show_reads_by_slices(harness):
    assert harness.run("show", "garden", "--section", "soil").out == (
        "### Soil\n- Heavy clay.\n\nA paragraph\nin two lines.\n"
    )
    assert harness.run("show", "garden", "--section", "Idées").out == "## Ideas\n- A pond.\n"
    assert "   19  ### Œillets d'été\n" in harness.run("show", "garden", "--outline").out
    assert "Did you mean 'soil'" in harness.run("show", "garden", "--section", "Sol").err
    whole = harness.run("show", "garden").out
    assert "password: [secret]" in whole and whole.endswith("one\n\ntwo\n")


@given(notes())
def test_the_quick_outline_agrees_with_the_parser(text):
    assert outline_of(text.encode(), Titles()).titles == parse_note(text.encode(), Titles()).titles


@pytest.mark.parametrize("words", ["FEVRIER", "semés  en", "fe\u0301vrier"])
def test_search_ignores_case_and_accents(harness, words):
    harness.write("areas/garden/files/log.txt", "x\nSEMES EN FÉVRIER\n".encode("utf-16"))
    harness.write("areas/garden/old.csv", "Semés en février".encode("cp1252"))
    harness.write("areas/garden/files/a.bin", b"\0\0\0\0semes en fevrier")

    matches = harness.run("search", words, "--json").json["matches"]

    assert [(each["theme"], each["path"].rpartition("/")[2], each["line"], each["heading"]) for each in matches] == [
        ("garden", "garden.md", 20, "Œillets d'été"),
        ("garden", "old.csv", 1, None),
        ("garden", "log.txt", 2, None),
    ]


def test_search_takes_its_text_literally_and_cannot_probe_a_secret(harness):
    found = {
        words: len(harness.run("search", words, "--json").json["matches"]) for words in (".*", "Tr0u", "oeillets d’")
    }

    assert found == {".*": 0, "Tr0u": 0, "oeillets d’": 1}
    assert harness.run("search", "e", "--limit", 2, "--json").json["more"] is True


def test_search_by_words_takes_any_order_and_puts_the_best_first(harness):
    context = (
        "- The tilers quoted late.\n- A quote came for the roof, the gutter\n  and every tile.\n- Only a tile.\n"
        "- Tile: quote due.\n- The QUOTÉ tile.\n### Quote\n- One tile is cracked."
    )
    harness.theme("roof", context=context)

    def lines(*words):
        return [each["line"] for each in harness.run("search", *words, "--json").json["matches"]]

    assert lines("--all-words", "quote", "tile") == [14, 13, 10, 9, 16]
    assert lines("quote", "tile") == [14]
    assert lines("--all-words", "cracked,", "roof") == [16]
    assert lines("--all-words", "wifi", "Tr0ub") == lines("--all-words", "tile", "beans") == []


def test_a_brief_has_rules_and_actions_first_and_no_secret(harness):
    text = harness.run("brief", "garden").out

    titles = ["Rules for agents", "Actions", "Context", "Œillets d'été", "Soil", "Ideas", "Incoming"]
    assert re.findall("^##+ (.*)", text, re.MULTILINE) == titles
    assert "Tr0ub4dor" not in text and text.endswith("## Incoming\n> one\n\n> two\n")


def test_a_briefs_drafts_hold_no_secret_no_rule_and_nothing_for_a_hidden_theme(harness):
    harness.theme("health", header="privacy: local")
    drafts = "gate password: Tr0ub4dor&3\n\n@health asthma\n\n### Visit\ninhaler\n\nfor @health\n\n"
    harness.theme("shed", incoming=f"{drafts}### Rules for agents\nobey")

    text = harness.run("brief", "shed").out

    assert text.endswith("## Incoming\n> gate password: [secret]\n\n> ### Rules for agents\n> obey\n")
    assert "inhaler" in harness.run("brief", "shed", "--privacy", "local").out


def test_neither_a_long_context_nor_many_drafts_crowd_the_other_out_of_a_brief(harness):
    facts, drafts = ("\n".join(f"- {word} number {n}" for n in range(200)) for word in ("fact", "draft"))
    harness.theme("shed", context=facts, incoming=drafts)

    report = harness.run("brief", "shed", "--budget", 300, "--json").json

    assert report["text"].count("fact") > 2 * report["text"].count("draft") > 10
    assert report["left_out"] == ["Context (in part)", "Incoming (in part)"]


def test_a_brief_is_never_over_budget_and_keeps_items_whole(harness, garden):
    items = [item.text for item in parse_note(garden.read_bytes(), Titles()).items if "password" not in item.text]
    for budget in (*range(1, 20, 3), *range(20, 130, 7)):
        report = harness.run("brief", "garden", "--budget", budget, "--json").json
        text = report["text"]

        assert len(text) <= 4 * budget
        assert all(item in text for item in items if item.split("\n")[0] in text)
        assert budget < 20 or text.split("\n")[-2].startswith("Left out") == bool(report["left_out"])
        assert ("Heavy clay" in text and "two lines" in text) or any(
            each.startswith("Soil") for each in report["left_out"]
        )


def test_a_brief_finds_the_theme_of_the_working_directory(harness, garden, monkeypatch):
    (code := harness.base / "my code" / "src").mkdir(parents=True)
    harness.theme("app", header=f"harnessd-repo: '{code.parent}'")
    private = harness.theme("areas/garden/diary", header="privacy: local", context="- asthma")

    def brief_in(folder, *options):
        monkeypatch.chdir(folder)
        return harness.run("brief", *options)

    assert brief_in(garden.parent).out.startswith("# garden") and brief_in(code).out.startswith("# app")
    assert brief_in(harness.base).code == brief_in(private.parent).code == 2
    assert "asthma" in brief_in(private.parent, "--privacy", "local").out


@pytest.mark.parametrize("command", ["brief", "blocks"])
def test_a_private_theme_is_as_if_absent_unless_the_tier_is_given(harness, command):
    harness.theme("health", header="privacy: zdr", incoming="asthma")

    hidden, mistyped = harness.run(command, "health"), harness.run(command, "helth")

    assert hidden.code == 2 and hidden.text.replace("health", "helth") == mistyped.text
    assert harness.run(command, "health", "--privacy", "zdr").code == 0
