"""What the commit keeps for itself, whatever a caller asks of it."""

import pytest

from harnessd.commit.changeset import Changeset, Create, Delete, Edit, Move, fingerprint_of
from harnessd.commit.commit import commit
from harnessd.errors import HarnessError
from harnessd.note.parse import parse_note
from harnessd.workspace import RunOptions, Workspace
from tests.kit.harness import append, incoming, read

WIFI = "wifi password: Tr0ub4dor&3"


def make(harness, *changes):
    workspace = Workspace(harness.config)
    return commit(workspace, workspace.surveyor.survey(), Changeset(changes), RunOptions())


def test_a_line_that_a_caller_forgot_to_trash_is_trashed(harness):
    note, workspace = harness.theme(context="- The soil is clay.\n- It floods."), Workspace(harness.config)
    tree = workspace.surveyor.survey()
    _, theme, before = workspace.open(tree, tree.one("garden"))
    after = parse_note(before.data.replace(b"- It floods.\n", b""), workspace.titles)

    make(harness, Edit(theme, "header", before, after))

    assert "floods" not in read(note) and "- It floods." in harness.trashed() and "clay" not in harness.trashed()


def test_nothing_is_overwritten_or_deleted_outside_a_trash_or_made_in_the_inbox(harness):
    harness.theme(), harness.write("1-inbox/mine.md", "mine")
    one, other = harness.write("garden/a.txt", "a"), harness.write("garden/b.txt", "b")
    before = harness.snapshot()
    for change in (
        Create(one, b"new"),
        Move(one, other),
        Delete(one, fingerprint_of(one)),
        Create(harness.root / "1-inbox/new.md", b"new"),
    ):
        with pytest.raises((HarnessError, FileExistsError)):
            make(harness, change)
    assert harness.snapshot() == before


def test_a_file_that_changed_since_the_changeset_stops_all_of_it(harness):
    file = harness.write("9-trash/old.txt", "old")
    changes = Create(harness.root / "new.txt", b"new"), Delete(file, fingerprint_of(file))
    append(file, " and more")
    before = harness.snapshot()

    with pytest.raises(HarnessError, match="changed meanwhile"):
        make(harness, *changes)
    assert harness.snapshot() == before


def test_fold_leaves_a_file_with_a_secret_and_says_why(harness):
    note, file = harness.theme("reno"), harness.write("reno/wifi.txt", f"the router is white\n\n{WIFI}\n")

    result = harness.run("fold", "reno", "--yes")

    assert "wifi.txt stays, as line 3 seems to hold a secret" in result.out
    assert WIFI in read(file) and "Tr0ub" not in read(note) + harness.trashed() + result.text


@pytest.mark.parametrize("link", ["[list](../reno/list.md)", "[[list]]"])
def test_fold_leaves_a_file_that_another_note_links_to(harness, link):
    note, file = harness.theme("reno"), harness.write("reno/list.md", "buy nails")
    harness.theme("garden", context=f"- see {link}")
    assert "linked from another note" in harness.run("fold", "reno", "--yes").text and file.exists()
    assert harness.run("fold", "reno", "list.md", "--yes").code == 0 and "buy nails" in read(note)


def test_fold_runs_the_hook_and_fills_the_trash_even_when_the_note_has_the_text(harness):
    harness.theme("reno", incoming="buy nails")
    file = harness.write("reno/list.txt", "buy nails\n")
    harness.configure(hooks={"before_write": ["harnessd-no-such-program"]})
    assert harness.run("fold", "reno", "--yes").code == 75 and file.exists()

    harness.configure(hooks={"before_write": []})
    assert harness.run("fold", "reno", "--yes").code == 0
    assert not file.exists() and "buy nails" in harness.trashed()


NOT_UTF8 = {"Windows-1251": "Привет, мир".encode("cp1251"), "a stray byte": "café crème".encode() + b"\xef"}


@pytest.mark.parametrize("data", NOT_UTF8.values(), ids=NOT_UTF8)
def test_no_command_guesses_an_encoding(harness, data):
    note, file = harness.theme("reno"), harness.write("reno/a.txt", data)
    (backup := harness.base / "backup").mkdir()
    (backup / "a.txt").write_bytes(data)
    harness.write("old/a.txt", data), harness.write("old/b.txt", "fine")

    for words in (
        ("fold", "reno", "--yes"),
        ("capture", "reno", "--file", file),
        ("adopt", "--dry-run", harness.root / "old"),
    ):
        assert "not UTF-8" in harness.run(*words).text
    assert "not UTF-8" in harness.run("capture", "reno", "-", stdin=data).err
    assert incoming(note) == "" and file.read_bytes() == data

    assert harness.run("countercheck", backup).code == 0
    file.unlink()
    for guess in ("cp1252", "utf-8"):
        append(note, data.decode(guess, "replace") + "\n")
    result = harness.run("countercheck", backup)
    assert result.code == 1 and "not UTF-8" in result.out


def test_capture_reads_the_encoding_that_it_is_told(harness):
    note, file = harness.theme(), harness.write("a.txt", NOT_UTF8["Windows-1251"])
    assert "There is no encoding" in harness.run("capture", "garden", "--file", file, "--encoding", "rot13").err
    harness.run("capture", "garden", "--file", file, "--encoding", "cp1251")
    assert incoming(note) == "Привет, мир"
