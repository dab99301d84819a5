"""History is read from the trash, and joined to the notes as they are."""

import shutil
import time

import pytest

from harnessd.reports.history import history
from harnessd.trash import index
from harnessd.workspace import Workspace
from tests.engines.simulation import DAY, Simulation
from tests.history.reviewing import change, changes, edit, undo
from tests.kit.harness import Harness, append, incoming, read
from tests.kit.notes import entry

OLD_TRASH = """<!-- harnessd trash, format 1 -->
# Trash

## garden

### 2020-01-02 03:04:05 filed

```
todo: mend the gate
```

### 2020-01-02 03:04:05 filed

```
wifi password: Tr0ub4dor&3
```

## attic

### 2020-01-03 03:04:05 noise

```
asdf
```
"""


def originals(harness, *words):
    return [each["original"] for each in changes(harness, *words)]


def test_each_draft_is_shown_with_its_fate_and_its_place(harness):
    plan = {
        "entries": [entry("The hose is 25 m long.", "b1", replaces=["i1"])],
        "covered": [{"block": "b2", "item": "i2"}],
        "noise": ["b3"],
        "transfers": [{"block": "b4", "theme": "shed"}],
    }
    harness.engine().answers(plan, {"entries": [entry("Oil the mower.", section="actions")]})
    harness.theme(
        context="- The hose is 20 m.\n- Clay soil.", incoming="hose 25 m\n\nsoil is clay\n\nasdf\n\noil mower"
    )
    harness.theme("shed")
    harness.run("distill")

    found = [
        (each["theme"], each["fate"], each["original"], (each["now"] or {}).get("text")) for each in changes(harness)
    ]

    assert found == [
        ("shed", "filed", "oil mower", "- [ ] Oil the mower."),
        ("garden", "transferred", "oil mower", "- [ ] Oil the mower."),
        ("garden", "noise", "asdf", None),
        ("garden", "covered", "soil is clay", "- Clay soil."),
        ("garden", "filed", "hose 25 m", "- The hose is 25 m long."),
    ]
    hose = change(harness, "hose")
    assert (hose["engine"], hose["undoable"], hose["replaced"]) == ("mine", True, ["- The hose is 20 m."])
    assert (hose["now"]["section"], hose["now"]["line"]) == ("context", 9)
    assert originals(harness, "shed") == ["oil mower"]
    assert "now  - The hose is 25 m long.\n       Context, garden/garden.md:9" in harness.run("history").out
    assert originals(harness, "--find", "20 M") == originals(harness, "--find", "m long") == ["hose 25 m"]
    assert originals(harness, "--find", "the mower") == ["oil mower", "oil mower"]
    assert originals(harness, "--find", "SOIL IS") == ["soil is clay"] and originals(harness, "--find", "Actions") == []
    assert "long" not in harness.trashed()


@pytest.mark.parametrize(
    ("old", "new", "now"),
    [
        ("[ ] ring the plumber", "[x] ring the plumber ✅ 2026-01-02", "- [x] ring the plumber ✅ 2026-01-02"),
        ("ring the plumber", "ring the plumber Zoë", "- [ ] ring the plumber Zoë"),
        ("ring the plumber", "ring the dentist", None),
    ],
)
def test_an_entry_is_followed_through_the_persons_edits_and_never_undone_over_them(harness, old, new, now):
    note = harness.theme(incoming="todo: ring the plumber")
    harness.run("distill")
    edit(note, old, new)
    before = harness.snapshot()

    found, refused = change(harness, "plumber"), undo(harness, "plumber")

    assert ((found["now"] or {}).get("text"), found["undoable"]) == (now, False)
    assert refused.code == 1 and "edited" in refused.err and harness.snapshot() == before
    assert len(changes(harness, "--find", "zoe")) == ("Zoë" in new)


def test_ids_and_undo_survive_a_roll_over_a_lost_state_and_another_machine(harness, tmp_path, monkeypatch):
    note = harness.theme(incoming="todo: dig\n\ntodo: dig\n\nidea: a pond")
    harness.run("distill")
    ids = [each["id"] for each in changes(harness)]
    monkeypatch.setattr("harnessd.trash.store.ROLL_OVER_BYTES", 10)
    append(note, "note: clay\n")
    harness.run("distill")
    harness.delete_state()
    other = Harness(tmp_path / "other")
    shutil.copytree(harness.root, other.root, dirs_exist_ok=True)

    assert len(set(ids)) == 3 and len(list(harness.trash.parent.glob("trash-*.md"))) == 1
    assert [each["id"] for each in changes(harness)][1:] == ids and changes(other) == changes(harness)
    assert undo(other, "pond").code == 0 and incoming(other.root / "garden/garden.md") == "idea: a pond"


def test_since_takes_a_span_or_a_day(harness):
    note = harness.theme(incoming="todo: dig")
    Simulation(harness, time.time() - 10 * DAY).run(5)
    append(note, "todo: sow\n")
    harness.run("distill")

    assert originals(harness, "--since", "7d") == ["todo: sow"] and len(changes(harness, "--since", "2w")) == 2
    assert len(changes(harness, "--since", "2001-01-01")) == 2
    assert [harness.run("history", "--since", word).code for word in ("soon", "999999y", "-1d")] == [2, 2, 2]


def test_records_of_the_first_release_are_listed_and_a_secret_cannot_be_searched_for(harness):
    note = harness.theme(actions="- [ ] mend the gate")
    harness.write("9-trash/trash.md", OLD_TRASH.replace("\n", "\r\n"))
    harness.write("9-trash/trash-20190101-000000.md", "<!-- harnessd trash, format 9 -->\n")

    assert originals(harness) == ["asdf", "wifi password: [secret]", "todo: mend the gate"]
    assert "trash-20190101-000000.md is left out" in harness.run("history").err
    assert originals(harness, "--find", "Tr0ub") == [] and change(harness, "asdf")["path"] is None
    assert undo(harness, "asdf").code == undo(harness, "wifi").code == 1
    assert undo(harness, "gate").code == 0 and read(note).count("mend the gate") == 1 and "todo:" in incoming(note)


def test_a_draft_for_a_private_theme_is_listed_from_that_themes_trash(harness):
    note, health = (
        harness.theme(incoming="@health todo: book the scan"),
        harness.theme("health", header="privacy: local"),
    )
    harness.run("distill"), harness.run("distill")

    sent = change(harness, "scan", "garden")

    assert (sent["to"], sent["now"]["text"]) == ("health", "- [ ] book the scan")
    assert undo(harness, "scan", "garden").code == 0
    assert incoming(note) == "@health todo: book the scan" and "scan" not in read(health) + harness.trashed()


def test_pages_join_up_and_an_unchanged_file_is_not_read_again(harness, monkeypatch):
    monkeypatch.setattr("harnessd.trash.store.ROLL_OVER_BYTES", 10)
    note = harness.theme()
    for batch in range(3):
        append(note, "".join(f"todo: job {batch}{number}\n\n" for number in range(3)))
        harness.run("distill")
    workspace, read_files, read_trash = Workspace(harness.config), [], index.read_trash
    monkeypatch.setattr(index, "read_trash", lambda file: read_files.append(file) or read_trash(file))
    seen, after, page = [], "", None

    while page is None or page.more:
        page = history(workspace, workspace.surveyor.survey(), after=after, limit=2)
        seen, after = seen + [each.original[-2:] for each in page.changes], page.changes[-1].id

    assert seen == ["22", "21", "20", "12", "11", "10", "02", "01", "00"] and len(read_files) == 3
    harness.run("trash", "empty", "--yes")
    assert history(workspace, workspace.surveyor.survey()).changes == ()
