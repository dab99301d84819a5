import pytest

from harnessd.trash.store import ROLL_OVER_BYTES
from tests.kit.harness import append, incoming

FILLER = b"\n## shed\n\n### 2026-01-01 10:00:00 filed\n\n```\n" + b"rake\n" * (ROLL_OVER_BYTES // 5) + b"```\n"


@pytest.fixture
def rolled(harness):
    """garden's last pass is in a file that has rolled over."""
    harness.theme(incoming="todo: order bulbs")
    shed = harness.theme("shed")
    harness.run("distill")
    harness.trash.write_bytes(old := harness.trash.read_bytes() + FILLER)
    append(shed, "todo: oil the mower\n")
    harness.run("distill")
    (file,) = harness.trash.parent.glob("trash-*.md")
    assert file.read_bytes() == old
    return file


def test_the_newest_records_stay_in_trash_md_and_every_command_reads_the_rest(harness, rolled):
    assert "oil the mower" in harness.trashed() and len(harness.trashed()) < 1000
    listed = harness.run("trash", "list", "--json").json
    assert [(each["name"], each["records"]) for each in listed["themes"]] == [("garden", 1), ("shed", 2)]
    assert listed["files"] == [] and harness.run("status", "--json").json["warnings"] == []
    assert "todo: order bulbs" in harness.run("trash", "show", "garden").out
    (backup := harness.base / "backup.md").write_text("todo: order bulbs\nrake\n")
    assert harness.run("countercheck", backup).code == 0
    harness.run("undo", "garden", "--yes")
    assert incoming(harness.root / "garden/garden.md") == "todo: order bulbs"


def test_emptying_reaches_the_older_files_and_removes_one_with_nothing_left(harness, rolled):
    harness.run("trash", "empty", "garden", "--yes")
    assert b"bulbs" not in rolled.read_bytes() and rolled.read_bytes().endswith(FILLER)
    harness.run("trash", "empty", "shed", "--yes")
    assert not rolled.exists() and "mower" not in harness.trashed()


def test_a_file_of_the_persons_is_never_taken_for_one_of_them(harness, rolled):
    file = harness.write("garden/trash-20200101-000000.md", "mine")
    harness.run("trash", "put", file, "--yes")
    assert harness.run("trash", "list", "--json").json["files"] == ["9-trash/trash-20200101-000000 2.md"]


def test_a_large_trash_of_a_later_format_is_left_alone(harness):
    note = harness.theme(incoming="todo: order bulbs")
    harness.trash.write_bytes(old := b"<!-- harnessd trash, format 2 -->\n" + FILLER * 2)
    assert harness.run("distill").code == 75
    assert (harness.trash.read_bytes(), incoming(note)) == (old, "todo: order bulbs")
