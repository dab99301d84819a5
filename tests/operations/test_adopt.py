import os
import re
import subprocess
import tomllib
from urllib.parse import unquote

import pytest

from tests.kit.harness import ALL_TASKS, eventually, incoming, note_text, read
from tests.kit.vault import make_vault


def propose(harness, *options, folder=""):
    file = harness.base / "proposal.toml"
    result = harness.run("adopt", harness.root / folder, "--out", file, *options)
    assert result.code == 0, result.text
    return file


def themes_of(file):
    return {theme["name"]: theme for theme in tomllib.loads(read(file))["theme"]}


def apply(harness, file):
    result = harness.run("adopt", "--apply", file, "--yes", "--json")
    assert result.code == 0, result.text
    assert result.json["countercheck"]["absent"] == []
    return result.json


def assert_adopted(harness, embeds):
    notes = [harness.root / theme["path"] for theme in harness.run("list", "--json").json["themes"]]
    shown = {}
    for note in notes:
        for mark, wikilink, path in re.findall(r"(picture\d+) !\[(?:\[([^\]|]+)|\]\(([^)]+))", read(note)):
            target = wikilink or unquote(path)
            assert mark not in shown
            shown[mark] = (note.parent / (target if "/" in target else f"files/{target}")).read_bytes()
    assert shown == embeds
    assert read(harness.root / "website/website/css/site.css") == "part of a site: css/site.css\n"
    assert harness.run("check", "--json").json["errors"] == 0


def test_an_untidy_vault_of_500_files_ends_with_a_clean_countercheck(harness):
    embeds = make_vault(harness.root)
    before = harness.snapshot()

    file = propose(harness)
    assert harness.snapshot() == before
    report = apply(harness, file)

    assert_adopted(harness, embeds)
    assert {name: (theme["in"], theme["status"]) for name, theme in themes_of(file).items()}.items() >= {
        "renovation-cuisine": ("1 Projects", "active"),
        "money": ("2 Areas", "area"),
        "garden-archive": ("4 Archive", "archived"),
        "daily": ("", "active"),
    }.items()
    (backup,) = (harness.root / "9-trash").glob("backup-*")
    moved = {path: data for path, (data, _) in before.items() if not path.startswith((".obsidian", "website"))}
    assert {path: (backup / path).read_bytes() for path in moved} == moved
    assert report["countercheck"]["files"] == len(moved)
    after = harness.snapshot()
    assert apply(harness, file)["changed"] is False and harness.snapshot() == after


@pytest.mark.heavy
@pytest.mark.parametrize("sign", ["9-trash/backup-*/Daily", "9-trash/backup-*/.harnessd-*/theme-money"])
def test_an_adoption_killed_half_way_is_resumed(harness, sign):
    embeds = make_vault(harness.root)
    file = propose(harness)
    with subprocess.Popen(harness.command("adopt", "--apply", file, "--yes"), stdout=subprocess.DEVNULL) as process:
        eventually(lambda: any(harness.root.glob(sign)))
        process.kill()

    assert "not finished" in harness.run("trash", "empty", "--dry-run").out
    apply(harness, file)

    assert_adopted(harness, embeds)


def test_a_failure_at_any_move_is_resumed(harness, monkeypatch):
    harness.write("Shed/Shed.md", "the door ![](a.png)\n"), harness.write("Shed/a.png", b"\0\0\0\0a")
    (
        harness.write("health/health.md", "---\nprivacy: local\n---\nrest\n"),
        harness.write("health/scan.png", b"\0\0\0\0b"),
    )
    harness.write("site/index.html", "<p>")
    file, rename = propose(harness), os.rename

    def rename_then_fail(*paths):
        rename(*paths)
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", rename_then_fail)
        # A retry in a later second adds to the trash, which takes a rename that could never succeed here.
        patch.setattr("harnessd.workspace.Workspace.stamp", lambda self: "2026-04-02 10:00:00")
        codes = [harness.run("adopt", "--apply", file, "--yes").code for _ in range(30)]

    assert codes.count(1) > 10 and codes[-1] == 0
    assert incoming(harness.root / "shed/shed.md") == "### Shed\n\nthe door ![](files/a.png)"
    assert (harness.root / "health/files/scan.png").exists() and (harness.root / "site/site/index.html").exists()


def test_nothing_moves_until_a_snapshot_is_confirmed(harness):
    harness.write("shed/a.md", "the door\n")
    file, before = propose(harness), harness.snapshot()

    unasked = harness.run("adopt", "--apply", file)
    refused = harness.run("adopt", "--apply", file, stdin="n\n", terminal=True)

    assert unasked.code == 2 and "have a backup" in refused.err
    assert harness.snapshot() == before


def test_secrets_conflicts_and_the_persons_folders_stay_where_they_are(harness):
    (
        harness.write("bank/login.md", "![](card.png)\npassword: Tr0ub4dor&3\n"),
        harness.write("bank/card.png", b"\0\0\0\0"),
    )
    harness.write("bank/a.md", "mine"), harness.write("bank/a (conflicted copy).md", "theirs")
    harness.write("bank/fees.md", "fees\n"), harness.write("Inbox/private-name.md", "x"), harness.theme()
    staying = {path: value for path, value in harness.snapshot().items() if path != "bank/fees.md"}

    file = propose(harness)
    apply(harness, file)

    assert "SECRET on line 2" in read(file) and not re.search("Tr0ub4dor|private-name", read(file))
    assert harness.snapshot().items() >= staying.items()


def test_a_private_theme_keeps_its_backup_and_its_copies_in_its_own_folder(harness):
    harness.write("health/asthma.md", "inhaler twice a day\n")
    file = propose(harness)
    file.write_text(read(file).replace('status = "active"', 'status = "area"\nprivacy = "local"'), encoding="utf-8")

    apply(harness, file)

    holders = [path for path, (data, _) in harness.snapshot().items() if b"inhaler" in data or "asthma" in path]
    assert len(holders) == 3 and all(path.startswith("health/") for path in holders)


def test_an_engine_sorts_the_texts_but_sees_no_private_one(harness):
    engine = harness.engine(tasks=ALL_TASKS)
    piles = [{"name": "Garden", "texts": ["t1"]}, {"name": "../Big Trip", "status": "?", "texts": ["t2", "t9"]}]
    engine.answers({"themes": piles}, task="adopt")
    garden = harness.theme(incoming="mine")
    harness.write("old/a.md", "sow beans ![[beans.png]]"), harness.write("old/pics/beans.png", b"\0\0\0\0")
    harness.write("old/b.md", "book a train"), harness.write("old/c.md", "unplaced")
    harness.write("old/me/d.md", "---\nprivacy: local\n---\nasthma")

    file = propose(harness, folder="old")
    apply(harness, file)

    assert list(themes_of(file)) == ["big-trip", "garden", "me", "old"] and themes_of(file)["me"]["privacy"] == "local"
    assert incoming(garden) == "mine\n\n### a\n\nsow beans ![[beans.png]]"
    assert (harness.root / "garden/files/beans.png").exists() and "asthma" not in engine.heard()


def test_an_engine_that_sorts_gets_no_secret_from_a_text_or_its_name(harness):
    engine, token = harness.engine(tasks=ALL_TASKS), "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    engine.answers({"themes": []}, task="adopt")
    harness.theme()
    harness.write(f"old/key {token}.md", "sow beans"), harness.write("old/b.md", f"the key is {token}")

    propose(harness, folder="old")

    assert "sow beans" in engine.heard() and token[4:] not in engine.heard()


@pytest.mark.parametrize("path", ["padlock 8086.md", "door code 8086/a.md", "8086 is the PIN.txt"])
def test_nor_a_secret_that_only_its_label_tells_in_a_name(harness, path):
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"themes": []}, task="adopt")
    harness.theme(), harness.write(f"old/{path}", "sow beans")

    propose(harness, folder="old")

    assert "sow beans" in engine.heard() and "8086" not in engine.heard()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(('"shed/a.md"', f'"{path}"') for path in ("../settings/config.toml", "/etc/hosts", "1-inbox/a.md")),
        *(('"shed/a.md"', f'"{path}"') for path in ("garden/garden.md", "shed/gone.md", "shed/b.png")),
        ('name = "shed"', 'name = "../out"'),
        ('in = ""', 'in = "1-inbox"'),
        ("format = 2", "format = 3"),
        *(("track = []", f'track = ["{path}"]') for path in ("1-inbox/a.md", "shed/gone.md", "shed/b.png")),
        ("status =", "state ="),
    ],
)
def test_a_wrong_proposal_is_refused_before_anything_moves(harness, old, new):
    (
        harness.write("shed/a.md", "the door\n"),
        harness.write("shed/b.png", b"\0\0\0\0"),
        harness.write("1-inbox/a.md", "x"),
    )
    harness.theme()
    file, before = propose(harness), harness.snapshot()
    file.write_text(read(file).replace(old, new), encoding="utf-8")

    assert harness.run("adopt", "--apply", file, "--yes").code == 2
    assert harness.snapshot() == before


@pytest.mark.parametrize(
    "private",
    [
        "---\nprivacy: local\n---\nx",
        note_text(header="privacy: zdr"),
        "## Rules for agents\n- Never send to the cloud.",
    ],
)
def test_no_text_of_a_folder_that_would_make_a_private_theme_is_sent(harness, private):
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"themes": []}, task="adopt")
    (
        harness.write("Santé/bilan.md", private),
        harness.write("Santé/2025/rdv.md", "asthma"),
        harness.write("a/b.md", "sow"),
    )

    assert "privacy" in themes_of(propose(harness))["sante"]
    assert "sow" in engine.heard() and "asthma" not in engine.heard()


def test_what_stays_in_place_keeps_its_attachments(harness):
    harness.theme("recipes", context="![](../Attachments/tart.png)")
    (
        harness.write("board.canvas", '{"nodes": [{"file": "Attachments/map.png"}]}'),
        harness.write("a/b.md", "![[map.png]]"),
    )
    pictures = [harness.write(f"Attachments/{name}.png", b"\0\0\0\0") for name in ("tart", "map")]

    apply(harness, propose(harness))

    assert all(picture.exists() for picture in (*pictures, harness.root / "a/files/map.png"))


def test_texts_and_folders_that_meet_in_a_theme_stay_apart(harness):
    note = harness.theme("site")
    harness.write("site/web/index.html", "mine"), harness.write("old/Site/web/index.html", "theirs")
    harness.write("old/Site/web/.env", "password=Tr0ub4dor&3"), harness.write("old/Site/0 plumber.md", "todo: call him")
    for name in "ab":
        harness.write(f"old/Site/{name}.md", f"see [it][1][^n]\n\n[1]: https://{name}.example\n[^n]: of {name}\n")
    report = harness.run("adopt", harness.root / "old", "--out", file := harness.base / "p.toml", "--json").json

    apply(harness, file), harness.run("distill")

    assert [secret["path"] for secret in report["secrets"]] == ["old/Site/web/.env"]
    assert read(harness.root / "site/web-2/index.html") == "theirs"
    assert "see [it][1-2][^n-2]\n\n[1-2]: https://b.example\n[^n-2]: of b" in read(note)
    assert "### 0 plumber\n- [ ] call him\n" in read(note)
