"""A theme keeps its spool, its undo and its trash wherever it goes, and never gets its namesake's."""

import shutil

import pytest

from tests.kit.harness import incoming, read


def renamed(note, folder):
    folder.parent.mkdir(exist_ok=True)
    note.parent.rename(folder)
    return (folder / note.name).rename(folder / f"{folder.name}.md")


def synced(note, folder):
    """A sync client makes the new folder, and then removes the old one."""
    shutil.copytree(note.parent, folder), shutil.rmtree(note.parent)
    return (folder / note.name).rename(folder / f"{folder.name}.md")


def spool(harness, note, text="call Sam"):
    (lock := note.with_suffix(".md.lock")).touch()
    assert harness.run("capture", note.parent, "--spool", text).code == 0
    lock.unlink()


def test_a_held_capture_says_that_nothing_was_kept(harness):
    harness.theme("reno"), harness.write("reno/reno.md.lock", "")
    result = harness.run("capture", "reno", "--wait", "0", "call Sam")
    assert result.code == 75 and "Nothing was kept" in result.err and "--spool" in result.err


@pytest.mark.parametrize("move", [renamed, synced])
def test_the_spool_the_undo_and_the_trash_follow_a_renamed_theme(harness, move):
    note = harness.theme("reno", incoming="todo: buy nails")
    harness.run("distill"), spool(harness, note), harness.run("status")

    note = move(note, harness.root / "house/kitchen")
    newcomer = harness.theme("reno") if move is renamed else None

    assert "todo: buy nails" in harness.run("trash", "show", "kitchen").out
    assert harness.run("undo", "kitchen", "--yes").code == 0
    harness.run("distill")
    assert incoming(note).split("\n\n") == ["todo: buy nails", "call Sam"]
    if newcomer:
        assert incoming(newcomer) == "" and harness.run("trash", "show", "reno", "--json").json["records"] == []


def test_a_new_theme_does_not_get_what_waited_for_a_deleted_one(harness):
    spool(harness, note := harness.theme("reno"))
    shutil.rmtree(note.parent)
    other = harness.theme("kitchen")

    harness.run("distill")

    assert incoming(other) == "" and "no longer where it was" in harness.run("status").out


@pytest.mark.parametrize("is_copied", [False, True], ids=["moved", "copied to another drive"])
def test_a_capture_arrives_in_a_moved_root_or_its_place_is_told(harness, is_copied):
    spool(harness, harness.theme("reno"))
    new = harness.base / "elsewhere"
    (shutil.copytree(harness.root, new), shutil.rmtree(harness.root)) if is_copied else harness.root.rename(new)
    harness.configure(root=str(new))

    harness.run("distill")

    warnings = harness.run("status", "--json").json["warnings"]
    if is_copied:
        assert read(warnings[0]["path"]).endswith("\ncall Sam")
    else:
        assert (incoming(new / "reno/reno.md"), warnings) == ("call Sam", [])


def test_another_root_does_not_get_the_capture(harness):
    spool(harness, harness.theme("reno"))
    shutil.copytree(harness.root, other := harness.base / "other")

    harness.run("distill", "--root", other)

    assert incoming(other / "reno/reno.md") == ""
    assert harness.run("status", "--root", other, "--json").json["warnings"] == []


@pytest.mark.parametrize("then", ["nothing", "the state is deleted", "they swap places"])
def test_emptying_a_themes_trash_spares_its_namesakes(harness, then):
    places = ["2-projects/reno", "3-areas/reno"]
    harness.theme(places[0], incoming="todo: buy nails"), harness.theme(places[1], incoming="todo: oil the door")
    harness.run("distill")
    if then == "they swap places":
        first, second = (harness.root / place for place in places)
        first.rename(harness.base / "aside"), second.rename(first), (harness.base / "aside").rename(second)
        places.reverse()
    elif then == "the state is deleted":
        harness.delete_state()

    assert harness.run("trash", "empty", places[0], "--yes").code == 0

    assert "buy nails" not in harness.trashed()
    assert [each["text"] for each in harness.run("trash", "show", places[1], "--json").json["records"]] == [
        "todo: oil the door\n"
    ]


@pytest.mark.parametrize("old", ["3-areas/reno", "reno"])
def test_in_a_restored_root_records_from_another_folder_go_only_when_it_is_named(harness, old):
    harness.theme("2-projects/reno", incoming="todo: buy nails")
    note = harness.theme(old, incoming="todo: oil the door")
    harness.run("distill")
    renamed(note, harness.root / "kitchen")
    shutil.copytree(harness.root, copy := harness.base / "restored")
    harness.configure(root=str(copy))

    said = harness.run("trash", "empty", "reno", "--yes").text

    assert f"The records from {old} stay" in said
    assert "nails" not in read(trash := copy / "9-trash/trash.md") and "oil the door" in read(trash)
    assert harness.run("trash", "empty", f"./{old}", "--yes").code == 0 and "oil the door" not in read(trash)


def test_the_paths_offered_for_namesakes_each_name_one(harness):
    harness.theme("reno"), harness.theme("work/reno")
    assert "one: ./reno, work/reno." in harness.run("show", "reno").err and harness.run("show", "./reno").code == 0


def test_records_that_do_not_say_which_namesake_they_are_from_are_not_emptied(harness):
    harness.theme("2-projects/reno"), harness.theme("3-areas/reno")
    harness.write("9-trash/trash.md", "## reno\n\n### 2026-01-01 10:00:00 filed\n\n```\nbuy nails\n```\n")

    result = harness.run("trash", "empty", "2-projects/reno", "--yes")

    assert result.code == 1 and "do not say which theme" in result.err and "buy nails" in harness.trashed()


def test_old_records_are_not_given_to_the_namesake_that_keeps_the_name(harness):
    note = harness.theme("2-projects/reno")
    harness.theme("3-areas/reno"), harness.run("status")
    harness.write("9-trash/trash.md", "## reno\n\n### 2026-01-01 10:00:00 filed\n\n```\nbuy nails\n```\n")
    renamed(note, harness.root / "2-projects/kitchen")
    assert harness.run("trash", "empty", "reno", "--yes").code == 1


def test_a_deleted_themes_records_are_its_own(harness):
    gone, note = harness.theme("a/reno", incoming="todo: buy nails"), harness.theme("b/reno", incoming="todo: oil")
    harness.run("distill")
    shutil.rmtree(gone.parent), renamed(note, harness.root / "b/house"), harness.run("status")

    newcomer = harness.theme("c/reno")
    assert "Nothing is left to undo" in harness.run("undo", "reno", "--yes").out
    shutil.rmtree(newcomer.parent)
    harness.run("trash", "empty", "reno", "--yes")

    assert "nails" not in harness.trashed() and "oil" in harness.trashed()


def test_a_capture_follows_a_root_that_left_an_empty_folder_behind(harness):
    spool(harness, harness.theme("reno"))
    harness.root.rename(new := harness.base / "elsewhere"), harness.root.mkdir()
    harness.run("distill", "--root", new)
    assert incoming(new / "reno/reno.md") == "call Sam"
