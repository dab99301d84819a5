"""Which files are notes, and where they are sought."""

import json
import os
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from tests.kit.harness import incoming, note_text, read

DRAFT = "todo: water it"
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="a symbolic link needs a privilege on Windows")


def found(harness):
    return [note["path"] for note in harness.run("status", "--json").json["notes"]]


@pytest.mark.parametrize(
    "path",
    [
        "garden/garden.md",
        "3-areas/home/outside/garden/garden.md",
        "Garden/garden.MD",
        f"été/{unicodedata.normalize('NFD', 'Été')}.md",
        "my plot/my plot.md",
        "v1.2/v1.2.md",
        "work/inbox/inbox.md",
        "files/files.md",
    ],
)
def test_a_note_is_named_after_its_folder_at_any_depth(harness, path):
    file = harness.write(path, note_text(incoming=DRAFT))
    assert harness.run("distill").code == 0
    assert "## Actions\n- [ ] water it\n" in read(file)


@pytest.mark.parametrize(
    "key", ["Status: Active", '"status": area', "status:\n  - paused", "status: whatever", "status:"]
)
def test_status_is_read_however_it_is_typed(harness, key):
    harness.theme(text=note_text(incoming=DRAFT).replace("status: active", key))
    assert found(harness) == ["garden/garden.md"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("garden/plan.md", note_text(incoming=DRAFT)),
        ("root.md", note_text(incoming=DRAFT)),
        ("garden/garden.md", f"# garden\n\n## Incoming\n{DRAFT}\n"),
        ("garden/garden.md", f"---\ntags: [a]\n---\nstatus: active\n## Incoming\n{DRAFT}\n"),
        ("garden/garden.md", f"---\nmeta:\n  status: active\n---\n## Incoming\n{DRAFT}\n"),
        ("garden/garden.md", b"\x89PNG\x00\xff"),
    ],
)
def test_any_other_file_is_left_alone(harness, path, text):
    harness.write(path, text)
    before = harness.snapshot()
    assert harness.run("distill").out == "Nothing to file.\n"
    assert harness.snapshot() == before


def test_inside_a_theme_only_direct_subfolders_are_searched(harness):
    for folder in ("house", "house/roof", "house/roof/gutter", "house/site/docs", "house/files", "house/Files/a"):
        harness.theme(folder, incoming=DRAFT)
    assert found(harness) == ["house/house.md", "house/roof/gutter/gutter.md", "house/roof/roof.md"]


@pytest.mark.parametrize(
    "place",
    [".obsidian", "a/.hidden", "a/node_modules", "9-trash", "Trash", "a/9-trash", "0-dashboard", "Inbox", "10 inbox"],
)
def test_no_note_is_sought_in(harness, place):
    harness.theme(f"{place}/garden", incoming=DRAFT)
    harness.theme(place, incoming=DRAFT)
    assert found(harness) == []


@pytest.mark.parametrize("glob", ["old", "work/old", "work/old/", "work/**", "**/old/**", "*.md", "WORK/O*", "/work"])
def test_an_ignore_glob_hides_what_it_matches(harness, glob):
    harness.configure(ignore=[glob])
    harness.theme("work/old/garden", incoming=DRAFT)
    assert found(harness) == []


def test_a_git_repository_is_searched_only_if_it_is_the_root_or_a_theme(harness):
    for folder in ("", "clone/", "app/"):
        harness.write(f"{folder}.git/HEAD", "ref: refs/heads/main\n")
    harness.write("worktree/.git", "gitdir: elsewhere\n")
    for folder in ("clone/docs", "worktree/docs", "app", "app/api"):
        harness.theme(folder, incoming=DRAFT)
    assert found(harness) == ["app/api/api.md", "app/app.md"]


@needs_links
def test_no_link_is_followed(harness):
    outside = harness.base / "outside" / "garden"
    outside.mkdir(parents=True)
    (outside / "garden.md").write_text(note_text(incoming=DRAFT))
    (harness.root / "garden").symlink_to(outside)
    (harness.root / "loop").symlink_to(harness.root)
    (harness.root / "shed").mkdir()
    (harness.root / "shed" / "shed.md").symlink_to(outside / "garden.md")
    assert "symbolic link" in harness.run("distill").out
    assert found(harness) == ["shed/shed.md"]
    assert incoming(outside / "garden.md") == DRAFT


@pytest.mark.parametrize("name", ["trash", "99-Trash", "5_trash"])
def test_the_trash_folder_is_recognised_under_any_number_or_case(harness, name):
    harness.trash.parent.rename(harness.root / name)
    harness.theme(incoming=DRAFT)
    harness.run("distill")
    assert DRAFT in read(harness.root / name / "trash.md")
    assert not harness.trash.parent.exists()


def test_configured_folders_are_fixed_too(harness):
    harness.configure(folders={"inbox": "1-boîte", "trash": "corbeille"})
    harness.trash.parent.rmdir()
    harness.theme("Boîte/shed", incoming=DRAFT)
    harness.theme(incoming=DRAFT)
    harness.run("distill")
    assert found(harness) == []
    assert read(harness.root / "corbeille" / "trash.md").count(DRAFT) == 1


WATCHED = """
import json, sys
from tests.kit.harness import run_cli
touched = []
sys.addaudithook(lambda event, arguments: event.startswith(("open", "os.")) and touched.append(str(arguments)))
said = "".join(run_cli(*line.split(), "--config", sys.argv[1]).text for line in sys.argv[2:])
print(json.dumps([said, touched]))
"""


def test_the_dashboard_and_the_inbox_are_never_opened_named_or_written(harness):
    engine = harness.engine()
    harness.theme(incoming="something\n\n@hush more")
    harness.theme("0-dashboard/hush", incoming=DRAFT, context="- murmur")
    harness.theme("1-inbox", incoming=DRAFT)
    harness.write("1-inbox/whisper/whisper.md", b"---\nstatus: active\n---\n\xff")
    harness.write("1-inbox/whisper.sync-conflict-20260101-101010-ABCDEFG.md", "murmur")
    before = {path: state for path, state in harness.snapshot().items() if path[0] in "01"}
    commands = (["status"], ["distill", "--dry-run"], ["distill"], ["status", "--json"], ["distill", "whispe"])
    # In another process, as an audit hook cannot be removed, and would slow every later test.
    watched = [sys.executable, "-c", WATCHED, str(harness.config_file), *map(" ".join, commands)]
    said, touched = json.loads(subprocess.check_output(watched, cwd=Path(__file__).parents[2]))
    assert any("garden.md" in event for event in touched)
    assert not [event for event in touched if "0-dashboard" in event or "1-inbox" in event]
    assert not [word for word in ("hush.md", "whisper", "murmur", "1-inbox") if word in said + engine.heard()]
    assert before.items() <= harness.snapshot().items()
    assert harness.run("distill", "1-inbox/whisper").code == 2


def test_an_archived_theme_is_distilled_only_when_named(harness):
    file = harness.theme(status="archived", incoming=DRAFT)
    harness.run("distill")
    assert (incoming(file), found(harness)) == (DRAFT, [])
    harness.run("distill", "garden")
    assert incoming(file) == ""


def test_manual_stops_only_the_daemon_and_ignore_stops_everything(harness):
    manual = harness.theme(header="harnessd: manual", incoming=DRAFT)
    ignored = harness.theme("shed", header="harnessd: ignore", incoming=DRAFT)
    assert harness.status("garden")["reason"] == "manual"
    assert "harnessd: ignore" in harness.run("distill", "garden", "shed").out
    assert (incoming(manual), incoming(ignored)) == ("", DRAFT)


def test_two_themes_of_one_name_are_both_distilled_and_a_path_names_either(harness):
    first, second = (harness.theme(f"{area}/garden", incoming=DRAFT) for area in "ab")
    harness.run("distill", "b/garden")
    assert (incoming(first), incoming(second)) == (DRAFT, "")
    second.write_bytes(first.read_bytes())
    said = harness.run("distill").out
    assert (incoming(first), incoming(second)) == ("", "")
    assert "a/garden: 1 to Actions" in said
    assert "b/garden: 1 to Actions" in said


def test_a_theme_may_be_named_by_any_path(harness, monkeypatch):
    file = harness.theme("areas/garden")
    monkeypatch.chdir(file.parent)
    for word in ("GARDEN", "garden.md", "areas/garden/", os.path.join("areas", "garden", "garden.md"), file, "."):
        assert harness.run("distill", word).out == "garden: nothing to file.\n"


def test_an_unknown_theme_suggests_the_nearest_name(harness):
    harness.theme()
    result = harness.run("distill", "gardne")
    assert (result.code, result.out) == (2, "")
    assert "Did you mean 'garden'?" in result.err


def test_a_missing_root_is_said_and_never_recreated(harness):
    shutil.rmtree(harness.root)
    result = harness.run("distill")
    assert result.code == 78
    assert str(harness.root) in result.err
    assert not harness.root.exists()
