"""fold, dedupe, set-status and trash."""

import os
import sys

import pytest

from tests.kit.harness import incoming, note_text, read

posix = pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need rights on Windows")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fold_moves_a_loose_text_and_points_out_resources(harness, encoding):
    file = harness.theme(context="- The lease: [[lease]]")
    harness.write("garden/memo.txt", "Décidé en été.\r\n\r\n- 40 €\r\n".encode(encoding))
    resources = [harness.write(f"garden/{name}", "text\n") for name in ("lease.md", "costs.csv", "files/a.md")]

    result = harness.run("fold", "garden", "--yes")

    assert incoming(file) == "Décidé en été.\n\n- 40 €"
    assert "Décidé en été." in harness.trashed() and not (harness.root / "garden/memo.txt").exists()
    assert all(resource.exists() for resource in resources)
    assert "costs.csv is not prose" in result.out and "lease.md is linked" in result.out


def test_fold_quotes_a_text_that_would_break_the_note(harness):
    file = harness.theme()
    harness.write("garden/memo.md", "```\nnever closed\n")

    harness.run("fold", "garden", "memo.md", "--yes")
    harness.run("capture", "garden", "todo: sow")
    harness.run("distill")

    assert "never closed" in read(file) and "- [ ] sow" in read(file)


def test_fold_does_not_repeat_a_text_that_is_already_there(harness):
    file = harness.theme(incoming="Soil is clay.")
    memo = harness.write("garden/memo.md", "Soil is clay.\n")

    harness.run("fold", "garden", "--yes")

    assert incoming(file) == "Soil is clay." and not memo.exists()


@pytest.mark.parametrize("named", ["../shed/shed.md", "garden.md", "files/a.md", "../1-inbox/a.md", "absent.md"])
def test_fold_takes_only_a_file_beside_the_note(harness, named):
    harness.theme(), harness.theme("shed"), harness.write("garden/files/a.md", "a"), harness.write("1-inbox/a.md", "a")
    before = harness.snapshot()

    assert harness.run("fold", "garden", named, "--yes").code == 2
    assert harness.snapshot() == before


def test_fold_leaves_a_file_that_is_open_or_a_conflict_copy(harness):
    harness.theme()
    harness.write("garden/memo.md", "Soil is clay.\n"), harness.write("garden/memo.md.lock", "")
    harness.theme("shed"), harness.write("shed/shed.sync-conflict-20260101-101010-ABCDEFG.md", "mine")
    before = harness.snapshot()

    assert [harness.run("fold", name, "--yes").code for name in ("garden", "shed")] == [75, 75]
    assert harness.snapshot() == before


def test_dedupe_deletes_only_what_is_a_free_copy_in_the_same_theme(harness):
    harness.theme(context="- [The quote](files/quote%20(2).pdf)"), harness.theme("shed", context="![[wall copy.png]]")
    contents = {
        "garden/files/quote.pdf": b"quote",
        "garden/files/quote (2).pdf": b"quote",
        "garden/quote.pdf": b"quote",
        "garden/files/other.pdf": b"other",
        "garden/files/wall.png": b"wall!",
        "garden/files/wall copy.png": b"wall!",
        "garden/files/a.txt": b"twins",
        "garden/files/a copy.txt": b"twins",
        "garden/files/empty": b"",
        "garden/files/empty too": b"",
        "garden/site/quote.pdf": b"quote",
        "garden/garden copy.txt": (harness.root / "garden/garden.md").read_bytes(),
        "shed/files/quote.pdf": b"quote",
    }
    for path, content in contents.items():
        harness.write(path, content)

    result = harness.run("dedupe", "--yes")

    gone = {"garden/files/quote.pdf", "garden/quote.pdf", "garden/files/wall.png", "garden/files/a copy.txt"}
    assert contents.keys() - harness.snapshot().keys() == gone
    assert "several themes" in result.out and "shed/files/quote.pdf" in result.out


@pytest.mark.parametrize("changed", ["garden/files/a.txt", "garden/files/a copy.txt", "garden/garden.md"])
def test_dedupe_compares_again_just_before_deleting(harness, monkeypatch, changed):
    harness.theme(), harness.write("garden/files/a.txt", "twins")
    copy = harness.write("garden/files/a copy.txt", "twins")
    content = note_text(context="[[a copy.txt]]") if changed.endswith(".md") else "other"
    monkeypatch.setattr("click.confirm", lambda *_, **__: harness.write(changed, content))

    assert harness.run("dedupe", terminal=True).code == 75
    assert copy.exists()


@posix
def test_dedupe_never_takes_a_link_for_a_copy(harness):
    harness.theme()
    file = harness.write("garden/files/long name.txt", "text")
    os.symlink(file, file.with_name("a.txt")), harness.write("garden/files/b.txt", "text")

    harness.run("dedupe", "--yes")

    assert read(file) == "text"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("status: active", "status: area"),
        ('Status:   "Active"  # mine', 'Status:   "area"  # mine'),
        ("status:\r\n  - active", "status:\r\n  - area"),
        ("status:", "status: area"),
    ],
)
def test_set_status_changes_that_one_value(harness, old, new):
    text = "\ufeff---\r\ntitle: 'status: x'\r\n{}\r\ntags: [a]\r\n---\r\nstatus: active\r\n## Incoming"
    file = harness.theme(text=text.format(old))

    assert harness.run("set-status", "garden", "area", "--yes").code == 0

    assert read(file) == text.format(new)


def test_trash_lists_shows_and_empties_one_theme(harness):
    harness.theme(incoming="todo: sow"), harness.theme("shed", incoming="todo: oil")
    harness.theme("health", header="privacy: local", incoming="todo: rest")
    harness.run("distill")
    file = harness.write("9-trash/old.pdf", "x")

    listing = harness.run("trash", "list", "--json").json
    assert [theme["name"] for theme in listing["themes"]] == ["garden", "health", "shed"]
    assert listing["files"] == ["9-trash/old.pdf"]
    assert "todo: rest" in harness.run("trash", "show", "health").out
    assert "Did you mean 'shed'" in harness.run("trash", "show", "shde").err

    harness.run("trash", "empty", "garden", "--yes")

    assert "sow" not in harness.trashed() and "oil" in harness.trashed() and file.exists()


def test_emptying_spares_a_spooled_capture(harness):
    file = harness.theme("health", header="privacy: local", incoming="todo: rest")
    harness.run("distill")
    lock = harness.write("health/health.md.lock", "")
    harness.run("capture", "health", "kept safe", "--spool")
    harness.write("9-trash/backup/deep/a.md", "x")

    harness.run("trash", "empty", "--yes")
    lock.unlink()
    harness.run("distill")

    assert not (harness.root / "9-trash/backup").exists() and "rest" not in read(file.parent / "9-trash/trash.md")
    assert incoming(file) == "kept safe"


def test_emptying_stops_if_the_trash_gained_something_meanwhile(harness, monkeypatch):
    harness.theme(incoming="todo: sow"), harness.run("distill")
    monkeypatch.setattr("click.confirm", lambda *_, **__: harness.run("capture", "garden", "new words"))

    assert harness.run("trash", "empty", terminal=True).code == 75
    assert "sow" in harness.trashed() and "new words" in harness.trashed()


@posix
def test_emptying_does_not_follow_a_link(harness):
    note = harness.theme()
    os.symlink(note.parent, harness.root / "9-trash/link")

    harness.run("trash", "empty", "--yes")

    assert note.exists() and not os.path.lexists(harness.root / "9-trash/link")


def test_files_leave_whole_and_a_private_one_stays_in_its_theme(harness):
    harness.theme(), harness.theme("health", header="privacy: local")
    harness.write("garden/files/a.pdf", "new"), harness.write("9-trash/a.pdf", "old")
    harness.write("health/files/scan.pdf", "scan")

    for path in ("garden/files/a.pdf", harness.root / "health/files/scan.pdf", "garden"):
        assert harness.run("trash", "put", path, "--yes").code == 0

    assert {"9-trash/a.pdf", "9-trash/a 2.pdf", "9-trash/garden/garden.md", "health/9-trash/scan.pdf"} <= (
        harness.snapshot().keys()
    )


@pytest.mark.parametrize("path", ["garden/garden.md", "1-inbox/mine.md", "../settings/config.toml", "9-trash", "."])
def test_put_refuses_a_note_and_what_is_not_its_to_move(harness, path, monkeypatch):
    harness.theme(), harness.write("1-inbox/mine.md", "mine")
    monkeypatch.chdir(harness.root)
    before = harness.snapshot()

    assert harness.run("trash", "put", path, "--yes").code == 2
    assert harness.snapshot() == before


@pytest.mark.parametrize("text", ["---\nprivacy: local\n---\nasthma", "asthma\n## Rules for agents\n- Confidential."])
def test_a_text_more_private_than_a_theme_is_neither_folded_nor_captured_into_it(harness, text):
    harness.theme(), harness.theme("health", header="privacy: zdr")
    files = [harness.write("garden/memo.md", text), harness.write("health/files/scan.txt", "asthma")]
    before = harness.snapshot()

    assert "is more private" in harness.run("fold", "garden", "--yes").out
    assert [harness.run("capture", "garden", "--file", file).code for file in files] == [2, 2]
    assert harness.snapshot() == before


@pytest.mark.parametrize(
    ("name", "holder", "text"),
    [
        ("photo.png", "Journal/day.md", "![[photo.png]]"),
        ("plan (1).pdf", "garden/memo.md", r"[a](files/plan%20\(1\).pdf)"),
        ("my_scan.pdf", "garden/memo.md", r"[a](files/my\_scan.pdf)"),
        ("Q&A.pdf", "garden/memo.md", "[a](files/Q&amp;A.pdf)"),
        ("logo.png", "garden/web/index.html", '<img src="../files/logo.png">'),
    ],
)
def test_dedupe_keeps_a_file_however_and_wherever_it_is_linked(harness, name, holder, text):
    harness.theme(), harness.write(holder, text)
    linked, free = harness.write(f"garden/files/{name}", "same"), harness.write("garden/files/a.x", "same")

    harness.run("dedupe", "--yes")

    assert linked.exists() and not free.exists()


def test_the_trash_of_one_theme_is_not_its_namesakes(harness):
    harness.theme("a/dup", incoming="todo: sow"), harness.theme("b/dup", header="privacy: local", incoming="todo: rest")
    harness.run("distill")

    assert "rest" not in harness.run("trash", "show", "a/dup").out
    assert harness.run("trash", "empty", "dup", "--yes").code == 2
    harness.run("trash", "empty", "a/dup", "--yes")
    assert "rest" in read(harness.root / "b/dup/9-trash/trash.md") and "sow" not in harness.trashed()
