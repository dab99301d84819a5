import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harnessd.note.model import MalformedError
from harnessd.note.titles import Titles
from harnessd.note.tracking import tracked, untracked
from tests.engines.simulation import DAY, Simulation
from tests.kit.harness import append, eventually, incoming, read
from tests.kit.linked_vault import make_linked_vault
from tests.kit.links import follow_links

OWN = (
    "---\ntags: [home]\nstatus: in progress\n---\n# The Garden\n\nSee [[Shed]].\n\n"
    "## Tasks\n- [ ] rake\n\n## Log\n- dug\n\n## Notes\n- Clay.\n"
)
HEADS = [
    "",
    "---\n---\n",
    "---\ntags: [a]\n---\n",
    "\n---\n  a: 1\n  b: 2\n...\n",
    "---\nharnessd: false\n---\n",
    "---\na: 1\nharnessd:\n# harnessd: false\nb: 2\n---\n",
    "---\naliases:\n- x\n# note\n---\n\n",
]
LINES = [
    "# T",
    "## Tasks",
    "## Notes",
    "## Ideas",
    "## Incoming",
    "- [ ] a",
    "words",
    "",
    " ",
    "```",
    "<div>",
    "| a |",
    "---",
]


@pytest.fixture
def note(harness):
    (harness.root / ".obsidian").mkdir()
    harness.write("Home/Shed.md", "planks\n"), harness.write("Home/Home.md", "# Home\n")
    file = harness.write("Home/My Garden.md", OWN)
    assert harness.run("track", file, "--yes").code == 0
    return file


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["", "\ufeff"]), st.sampled_from(HEADS), st.lists(st.sampled_from(LINES), max_size=6), st.booleans()
)
def test_track_then_untrack_gives_back_the_bytes(mark, head, lines, is_crlf):
    text = (mark + head + "\n".join(lines)).replace("\n", "\r\n" if is_crlf else "\n")
    try:
        opted_in = tracked(text, Titles())
    except MalformedError:
        assert {"```", "---", "<div>", "## Incoming"} & set(lines)
    else:
        assert untracked(opted_in, Titles()) == text


@pytest.mark.parametrize(
    "text",
    [OWN, "", "no header and no last line", "---\nprivacy: local\n---\nmine\n", "---\r\nharnessd: false\r\n---\r\n"],
)
def test_the_commands_leave_no_trace(harness, text):
    harness.trash.parent.rmdir()
    file = harness.write("Home/My Garden.md", text)

    assert harness.run("track", "Home/My Garden", "--yes", "--json").json["changed"]
    assert harness.run("untrack", "my garden", "--yes").code == 0

    assert read(file) == text and sorted(harness.root.rglob("*")) == [file.parent, file]


def test_drafts_go_to_the_notes_own_sections_and_nothing_else_changes(harness, note):
    append(note, "todo: sow\n\ndecided: no lawn\n\nidea: a pond\n")
    others = {path: found for path, found in harness.snapshot().items() if path != "Home/My Garden.md"}

    assert harness.run("distill").code == 0
    harness.run("untrack", "My Garden", "--yes")

    expected = OWN.replace("rake\n", "rake\n- [ ] sow\n").replace("Clay.\n", "Clay.\n- Decided: no lawn\n")
    assert read(note).lower() == f"{expected}\n## Ideas\n- a pond\n".lower()
    assert others.items() <= harness.snapshot().items()


def test_every_command_takes_it_as_a_theme_and_none_scolds(harness, note):
    assert harness.run("check", "--json").json["findings"] == harness.run("status", "--json").json["warnings"] == []
    assert [each["path"] for each in harness.run("list", "--json").json["themes"]] == ["Home/My Garden.md"]
    assert "rake" in harness.run("actions").out and "Clay" in harness.run("brief", "my garden").out
    assert "rake" in harness.run("show", "my garden", "--section", "Tasks").out
    assert harness.run("search", "rake", "--json").json["matches"][0]["path"] == "Home/My Garden.md"
    assert "planks" not in harness.run("search", "planks").out
    assert "no loose text" in harness.run("fold", "my garden", "--yes").out
    harness.theme("reno", incoming="@My Garden todo: mow")
    harness.run("distill")
    assert "- [ ] mow" in read(note)
    harness.run("undo", "my garden", "--yes")
    assert "mow" in incoming(note)


def test_set_status_adds_the_key(harness):
    file = harness.write("a.md", "---\nharnessd: true\n---\n## Incoming\n")
    harness.run("set-status", "a", "paused", "--yes")
    assert read(file) == "---\nharnessd: true\nstatus: paused\n---\n## Incoming\n"


def test_an_incoming_title_alone_is_not_consent(harness):
    file = harness.write("Home/a.md", text := "---\nharnessd: false\nstatus: x\n---\n## Incoming\ntodo: mine\n")
    harness.run("distill")
    assert read(file) == text
    harness.run("track", file, "--yes"), harness.run("distill")
    assert "- [ ] mine" in read(file)


def test_a_folder_is_tracked_without_what_is_not_the_persons_notes(harness):
    harness.theme("Home/reno"), harness.write("Home/a.md", "a"), harness.write("Home/deep/b.md", "b")
    harness.write("Home/board.md", "---\nkanban-plugin: board\n---\n"), harness.write("Home/bad.md", "---\na: [\n---\n")
    harness.write("Home/a.sync-conflict-20260101-101010-ABCDEFG.md", "a"), harness.write("Home/.trash/c.md", "c")
    harness.write("Home/e.md", "e")

    result = harness.run("track", "Home/deep", "Home/e.md", "Home/board.md", "Home/reno", "--yes")

    assert "2 notes are now themes" in result.out and "another program" in result.out and "already" in result.out
    assert "not valid YAML" in harness.run("track", "Home/bad.md", "--yes").err
    assert harness.run("track", "Home/a.md", "--yes").code == 75
    assert harness.run("track", "1-inbox/a.md", "--yes").code == 2


def test_a_private_one_has_a_trash_of_its_own_that_follows_it_and_its_neighbours_stay_as_they_were(harness, note):
    engine = harness.engine()
    harness.configure(privacy={"local": "builtin"})
    diary = harness.write("Home/Diary.md", "---\nharnessd: true\nprivacy: local\n---\n## Incoming\ntodo: MRI\n")
    append(note, "the soil is clay\n\n@diary todo: biopsy\n")

    harness.run("distill")

    assert "clay" in engine.heard() and not [
        word for word in ("MRI", "biopsy", "Diary") if word in engine.heard() + harness.trashed()
    ]
    assert "todo: MRI" in read(harness.root / "Home/Diary.harnessd-trash/trash.md")
    harness.run("distill"), harness.run("status")
    diary.rename(harness.root / "Journal.md")
    assert "todo: MRI" in harness.run("trash", "show", "journal").out
    assert harness.run("undo", "journal", "--yes").code == 0


def test_it_is_held_as_any_note_is_and_its_conflict_copy_is_no_theme(harness, note):
    append(note, "todo: sow\n")
    copy = harness.write("Home/My Garden.sync-conflict-20260101-101010-ABCDEFG.md", read(note))
    assert [(each["name"], each["reason"]) for each in harness.run("status", "--json").json["notes"]] == [
        ("My Garden", "sync-conflict")
    ]
    copy.rename(note.with_suffix(".md.lock"))
    assert harness.run("distill").code == 75


def test_beside_a_themes_note_it_is_no_loose_file(harness):
    harness.theme("reno", header="privacy: local")
    file = harness.write("reno/Quotes.md", "---\nharnessd: true\n---\n## Incoming\n")
    harness.run("fold", "reno", "--yes")
    assert file.exists() and harness.run("status", "--json").json["warnings"] == []
    assert {each["privacy"] for each in harness.run("list", "--json").json["themes"]} == {"local"}


def test_a_section_that_the_person_adds_at_the_end_is_not_taken_for_a_draft(harness, note):
    daemon = Simulation(harness).run(5)
    append(note, "\n## Harvest\ntodo: keep this here\n")
    assert "move it above Incoming" in daemon.run(5).note("My Garden")["detail"]
    assert read(note).endswith("## Harvest\ntodo: keep this here\n")


def test_the_daemon_sees_a_note_opt_in_be_saved_by_renaming_and_move(harness):
    harness.theme()
    harness.daemon()
    file = harness.write("a.md", "---\nharnessd: true\n---\n## Incoming\ntodo: one\n")
    eventually(lambda: "- [ ] one" in read(file))
    harness.write("a.tmp", read(file) + "todo: two\n").replace(file)
    eventually(lambda: "- [ ] two" in read(file))
    append(file := file.rename(harness.root / "garden/b.md"), "todo: three\n")
    eventually(lambda: "- [ ] three" in read(file))


def test_init_adds_nothing_to_a_vault_and_says_what_to_do(harness):
    harness.write("Home/Shed.md", "planks\n")
    before = sorted(harness.root.rglob("*"))
    assert "harnessd track" in harness.run("init", harness.root).out and sorted(harness.root.rglob("*")) == before
    assert "AGENTS.md" in harness.run("init", harness.root, "--full").out


@pytest.mark.parametrize("notes", [100, pytest.param(2000, marks=pytest.mark.heavy)])
def test_a_week_of_jottings_in_a_vault_changes_no_other_file_and_breaks_no_link(harness, notes):
    make_linked_vault(harness.root, notes=notes, seed=1)
    harness.configure(routing={"sources": ["Daily/*.md"]})
    links, before = follow_links(harness.root), harness.snapshot()
    names = Counter(Path(path).stem.lower() for path in before)
    own = [
        path
        for path in sorted(before)
        if path.endswith(".md") and path[:5] != "Daily" and names[Path(path).stem.lower()] == 1
    ]
    chosen = random.Random(1).sample(own, 10)
    assert harness.run("track", *chosen, "--yes").code == 0
    daemon, days = Simulation(harness), []

    for day, (first, second, third) in enumerate(zip(chosen, chosen[1:], chosen[3:], strict=False)):
        append(harness.root / first, f"\ntodo: typed {day}\n")
        harness.run("jot", f"[[{Path(second).stem}]]: todo: jotted {day}"), harness.run("jot", f"hmm {day}")
        days.append(f"Daily/2027-01-0{day + 1}.md")
        harness.write(days[-1], f"## Incoming\n[[{Path(third).stem}]]: todo: daily {day}\n\n## Log\nmine\n")
        daemon.run(30).sleep(DAY)
        for path, words in ((first, "typed"), (second, "jotted"), (third, "daily")):
            assert f"- [ ] {words} {day}" in read(harness.root / path)

    after = harness.snapshot()
    assert {path for path in after if after[path] != before.get(path)} == {
        *chosen,
        *days,
        "jottings.md",
        "9-trash/trash.md",
    }
    assert all(links.values()) and follow_links(harness.root) == links
    assert harness.run("check", "--json").json["findings"] == []


def test_a_note_is_tracked_by_its_name_alone_unless_it_has_a_namesake(harness):
    shed = harness.write("Home/Outside/The Shed.md", "- [ ] paint\n\n## Tasks\n- [ ] oil\n")
    harness.write("a/Plan.md", "one\n"), harness.write("b/Plan.md", "two\n")

    assert "1 open task outside" in harness.run("track", "the shed", "--yes").text and "harnessd: true" in read(shed)
    assert "a/Plan.md, b/Plan.md" in (refused := harness.run("track", "plan", "--yes")).err and refused.code == 2


def test_untrack_names_the_private_trash_that_stays(harness):
    note = harness.write("Home/Health.md", "---\nprivacy: local\n---\n# Health\n")
    harness.run("track", note, "--yes"), append(note, "todo: rest\n"), harness.run("distill")
    assert "Home/Health.harnessd-trash" in harness.run("untrack", "Health", "--yes").text
