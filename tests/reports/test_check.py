import os
import sys

import pytest

from tests.kit.harness import append, note_text


@pytest.fixture(autouse=True)
def laid_out(harness):
    harness.run("init", harness.root)


def findings(harness):
    return harness.run("check", "--json").json["findings"]


def found(harness):
    return {(each["code"], each["path"], each["line"]) for each in findings(harness)}


def test_a_new_root_is_in_order(harness):
    harness.run("new", "garden", "--in", "3-areas")
    harness.theme(
        "shed",
        context="- Quote: files/quote-2026.pdf.\n- ![[wall é.png|200]], [plan](<files/a plan.pdf>),"
        " [b](files/b%20(1).pdf#p2)"
        "\n- [[A note to write]], [site](https://example.com/files/a.pdf), `[a](b.c)`, [mine](../1-inbox/x.md)"
        "\n\n```\n[a](gone.pdf)\n```",
    )
    for name in ("quote-2026.pdf", "wall é.png", "a plan.pdf", "b (1).pdf", ".DS_Store"):
        harness.write(f"shed/files/{name}", "x")
    harness.write("shed/site/anything.md", "x")

    result = harness.run("check")

    assert (result.code, result.out) == (0, "2 themes checked: all is in order.\n")


def test_each_departure_has_a_code_a_path_a_line_and_a_remedy(harness):
    harness.theme("Bad Name", status="someday")
    harness.theme("order", text="---\nstatus: active\n---\n## Context\n## Actions\n## Log\n## Actions\n## Incoming\n")
    harness.theme("broken", text=b"---\nstatus: active\n---\n\xff\n")
    harness.theme(context="- See files/gone.pdf\n- ![[lost.png]]\n- wifi password: Tr0ub4dor&3")
    for path in ("memo.md", "AGENTS.md", "files/orphan.pdf", "garden.sync-conflict-20260101-101010-ABCDEFG.md"):
        harness.write(f"garden/{path}", "x")
    harness.write("garden/tasks.md", note_text()), harness.write("renamed/old.md", note_text())
    harness.write("plain/plain.md", "no header"), harness.theme("a/twin"), harness.theme("b/twin")
    harness.write("1-inbox/secret-name.md", "password: Tr0ub4dor&3")
    before = harness.snapshot()

    result = harness.run("check")

    assert found(harness) >= {
        ("name-form", "Bad Name/Bad Name.md", 1),
        ("unknown-status", "Bad Name/Bad Name.md", 2),
        ("missing-section", "order/order.md", 1),
        ("section-order", "order/order.md", 5),
        ("extra-section", "order/order.md", 6),
        ("repeated-section", "order/order.md", 7),
        ("malformed", "broken/broken.md", 4),
        ("missing-file", "garden/garden.md", 9),
        ("missing-file", "garden/garden.md", 10),
        ("secret", "garden/garden.md", 11),
        ("loose-file", "garden/memo.md", 1),
        ("theme-agents-file", "garden/AGENTS.md", 1),
        ("unlinked-file", "garden/files/orphan.pdf", 1),
        ("conflict-copy", "garden/garden.sync-conflict-20260101-101010-ABCDEFG.md", 1),
        ("second-note", "garden/tasks.md", 1),
        ("folder-renamed", "renamed/old.md", 1),
        ("no-status", "plain/plain.md", 1),
        ("duplicate-name", "a/twin/twin.md", 1),
    }
    assert all(each["problem"] and each["remedy"] for each in findings(harness))
    assert result.code == 1 and "Tr0ub4dor" not in result.text and "secret-name" not in result.text
    assert harness.snapshot() == before


def test_sections_are_named_in_the_notes_own_language(harness):
    harness.theme(text="---\nstatus: active\n---\n## Ideen\n## Aktionen\n## Eingehend\n")
    said = harness.run("check").out
    assert "Add `## Kontext`" in said and "The order is Aktionen, Kontext, Ideen, Eingehend." in said


def test_warnings_alone_exit_0_and_show_in_status(harness):
    harness.theme(), harness.write("garden/memo.md", "x")

    assert harness.run("check").code == 0
    assert [each["code"] for each in harness.run("status", "--json").json["warnings"]] == ["loose-file"]


def test_a_secret_is_reported_until_it_is_released(harness):
    file = harness.theme(incoming="door code: 4821B")
    assert found(harness) == found(harness) == {("secret", "garden/garden.md", 13)}

    append(file, "%% not-secret %%\n")

    assert found(harness) == set()


def test_paths_that_the_tree_has_outgrown_get_a_new_wording(harness):
    harness.theme("3-areas/garden"), harness.write("3-areas/garden/plan.csv", "x")
    (harness.root / "9-trash").rename(harness.root / "99-trash")
    append(harness.root / "AGENTS.md", "\nProjects are in 2-projects/, and/or `<name>/files/`.\n")
    harness.write(".agents/skills/plant/SKILL.md", "Run `scripts/sow.py`.\nRead `2-projects/garden/plan.csv`.\n")
    harness.write(".agents/skills/plant/scripts/sow.py", "")

    remedies = {(each["code"], each["path"], each["remedy"]) for each in findings(harness)}

    assert {(code, path, remedy[:31]) for code, path, remedy in remedies} == {
        ("stale-path", "AGENTS.md", "Write `99-trash/`."),
        ("stale-path", "AGENTS.md", 'Remove it, or write: "Find a th'),
        ("stale-path", ".agents/skills/plant/SKILL.md", "Write `3-areas/garden/plan.csv`"),
        ("undescribed-folder", "AGENTS.md", 'Add: "- `3-areas/` groups theme'),
    }


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need rights on Windows")
def test_symbolic_links_are_reported(harness):
    note = harness.theme()
    os.symlink(note.parent, harness.root / "shortcut")
    os.symlink(harness.config_file, note.with_name("link.toml"))

    assert found(harness) == {("symlink", "shortcut", 1), ("symlink", "garden/link.toml", 1)}


def test_text_filed_before_a_theme_was_made_private_is_reported(harness):
    harness.theme(incoming="todo: rest"), harness.run("distill")

    harness.theme(header="privacy: local")

    assert found(harness) == {("private-in-trash", "garden/garden.md", 1)}
