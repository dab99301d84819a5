"""Roots whose names differ only by case. tests/compatibility/test_ignored_case.py has the disks that ignore it."""

import pytest

from tests.kit.harness import incoming, note_text


def test_two_folders_that_differ_by_case_are_two_roots(harness):
    other = harness.root.with_name("ROOT")
    if other.exists():
        pytest.skip("this disk ignores case")
    (other / "garden").mkdir(parents=True)
    (other / "garden/garden.md").write_text(note_text())
    note = harness.theme(incoming="todo: sow the beans")
    assert harness.run("distill").code == 0
    assert harness.run("list", "--root", other, "--json").json["themes"][0]["actions"] == 0
    harness.run("undo", "garden", "--yes", "--root", other)
    assert incoming(note) == "" and "beans" not in (other / "garden/garden.md").read_text()
