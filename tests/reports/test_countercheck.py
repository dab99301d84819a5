import shutil

import pytest

from tests.kit.harness import ALL_TASKS, note_text

PHOTO = b"\x89PNG\0\0\0\0" + bytes(range(256)) * 40


def absent(harness, path, *options):
    result = harness.run("countercheck", path, "--json", *options)
    assert result.code == bool(result.json["absent"])
    return [(each["path"], each["line"]) for each in result.json["absent"]]


def test_a_copy_of_the_root_is_still_whole_after_a_pass(harness):
    harness.run("init", harness.root)
    harness.theme(incoming="todo: sow\n\nidea: a pond"), harness.write("garden/files/a.png", PHOTO)
    harness.theme("health", header="privacy: local", incoming="todo: rest")
    backup = shutil.copytree(harness.root, harness.base / "copy")
    harness.run("distill")
    (harness.root / "garden/files/a.png").rename(harness.root / "health/b.png")
    before = harness.snapshot()

    assert absent(harness, backup) == []
    assert harness.snapshot() == before


def test_absent_lines_and_files_are_listed_with_secrets_masked(harness):
    harness.theme(context="Déjà vu"), harness.write("garden/files/a.png", PHOTO[:-1] + b"!")
    text = "  De\u0301ja\u0300 vu \r\n\r\n---\r\nonly here\r\npassword: Tr0ub4dor&3\r\n"
    harness.write("9-trash/old/memo.txt", text.encode("utf-16")), harness.write("9-trash/old/a.png", PHOTO)

    assert absent(harness, "9-trash/old") == [("a.png", None), ("memo.txt", 4), ("memo.txt", 5)]
    shown = harness.run("countercheck", "9-trash/old").out
    assert "4: only here" in shown and "Tr0ub4dor" not in shown


@pytest.mark.parametrize(
    "elsewhere",
    [
        "9-trash/other/memo.md",
        "garden/9-trash/memo.md",
        "garden/backup 2025/memo.md",
        "garden/garden.md.bak",
        "Backups/shed/shed.md",
        "harness copy 2025/shed/shed.md",
        "1-inbox/memo.md",
        "garden/.stversions/memo.md",
    ],
)
def test_neither_the_backup_itself_nor_another_counts(harness, elsewhere):
    harness.theme(), harness.write(elsewhere, note_text("shed", context="only here"))
    backup = harness.write("garden/files/old/memo.md", "only here\n")

    assert absent(harness, backup.parent) == absent(harness, backup) == [("memo.md", 1)]


@pytest.mark.parametrize("path", ["absent", "1-inbox/old", "."])
def test_what_is_no_backup_is_refused(harness, path):
    harness.write("1-inbox/old/a.md", "mine")

    assert harness.run("countercheck", harness.root / path).code == 2


def test_the_judge_points_at_the_item_where_a_line_survives(harness):
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"survivors": [{"line": "l1", "item": "i1"}, {"line": "l2", "item": "i9"}]}, task="judge")
    harness.theme(context="- The soil is clay."), harness.theme("shed")
    harness.write("9-trash/old/memo.md", "our soil: clay\nthe pond leaks\npassword: Tr0ub4dor&3\n")

    result = harness.run("countercheck", "9-trash/old", "--judge", "--json")

    places = [each["survives_in"] for each in result.json["absent"]]
    assert (result.code, places) == (1, [{"path": "garden/garden.md", "line": 9}, None, None])
    assert "Tr0ub4dor" not in engine.heard()


@pytest.mark.parametrize(
    "files",
    [
        {"health/memo.md": "asthma is worse"},
        {"diary/diary.md": note_text(header="privacy: local"), "diary/files/memo.md": "asthma is worse"},
        {"memo.md": "---\nprivacy: zdr\n---\nthe soil, and asthma"},
        {"memo.md": "my asthma inhaler"},
        {"9-trash/trash.md": "## garden\n```\nsoil\n```\n## health\n```\n## garden\nthe soil, and asthma\n```"},
        {"Santé/diary.md": note_text(header="privacy: local"), "Santé/results.txt": "the soil, and asthma"},
    ],
)
def test_private_lines_reach_no_cloud_judge(harness, files):
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"survivors": []}, task="judge")
    harness.theme(context="- The soil is clay."), harness.theme("health", header="privacy: local", context="inhaler")
    for path, text in files.items():
        harness.write(f"9-trash/old/{path}", text)

    assert "Not judged" in harness.run("countercheck", "9-trash/old", "--judge").out
    assert "asthma" not in engine.heard()


def test_a_dot_folder_is_checked_and_a_copy_of_the_dashboard_is_not_opened(harness):
    harness.theme()
    for path in (".trash/a.md", "0-dashboard/me.md", ".git/HEAD"):
        harness.write(f"9-trash/old/{path}", "only here")

    assert absent(harness, "9-trash/old") == [(".trash/a.md", 1), ("0-dashboard", None)]


def test_an_engine_that_cannot_judge_still_leaves_the_list(harness):
    harness.theme(), harness.write("9-trash/old/memo.md", "only here")

    shown = harness.run("countercheck", "9-trash/old", "--judge").out

    assert "1: only here" in shown and "builtin engine cannot" in shown
