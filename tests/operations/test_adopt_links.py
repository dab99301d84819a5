"""`adopt` breaks no link."""

import json
import re
import shutil
import subprocess
import tomllib

import pytest
import tomlkit

from harnessd.commit import commit
from harnessd.disk import files
from tests.kit.harness import eventually, incoming, read
from tests.kit.linked_vault import make_linked_vault
from tests.kit.links import follow_links


def propose(harness, folder=""):
    result = harness.run("adopt", harness.root / folder, "--out", file := harness.base / "proposal.toml", "--json")
    assert result.code == 0, result.text
    return file, result.json


def apply(harness, file):
    result = harness.run("adopt", "--apply", file, "--yes", "--json")
    assert result.code == 0, result.text
    assert result.json["countercheck"]["absent"] == []
    return result.json


def by_hand(harness, *themes):
    """A proposal as the last release wrote them."""
    file = harness.base / "proposal.toml"
    document = {"format": 1, "root": str(harness.root), "id": "old", "leave": [], "theme": list(themes)}
    file.write_bytes(tomlkit.dumps(document).encode())
    return file


def merging_most(harness, paths):
    """Every attachment moves, and all but a few notes. Canvases stay."""
    attached = [path for path in harness.snapshot() if path.endswith((".png", ".pdf"))]
    themes = ({"name": f"pile-{n}", "in": "piles", "text": paths[n::4], "files": attached[n::3]} for n in range(3))
    return by_hand(harness, *themes)


@pytest.mark.parametrize("size", [40, pytest.param(2000, marks=[pytest.mark.heavy, pytest.mark.timeout(600)])])
def test_every_link_of_a_vault_works_after_adopt_and_after_filing(harness, size):
    make_linked_vault(harness.root, size)
    links, before = follow_links(harness.root), harness.snapshot()

    file, proposed = propose(harness)
    assert harness.snapshot() == before
    report = apply(harness, file)

    assert len(links) > 4 * size and all(links.values()) and follow_links(harness.root) == links
    assert proposed["vault"] and f"Rewrite {proposed['links']} links." in report["steps"]
    assert f"# {proposed['links']} links will be rewritten" in read(file) and "`harnessd track NOTE`" in read(file)
    themes = {theme["path"]: theme for theme in harness.run("list", "--json").json["themes"]}
    merged = [path for theme in tomllib.loads(read(file))["theme"] for path in theme["text"]]
    assert len(merged) > size / 10 and len(proposed["track"]) > size / 2
    assert all(themes[path]["incoming"] == 0 for path in proposed["track"])
    assert not any(re.search("tags:|aliases:", incoming(harness.root / path)) for path in themes)
    harness.run("distill"), harness.run("trash", "empty", "--yes")
    assert follow_links(harness.root) == links


@pytest.mark.parametrize(("size", "seed"), [(40, 2), pytest.param(400, 3, marks=pytest.mark.heavy)])
def test_links_lead_to_the_headings_of_merged_texts_with_a_proposal_of_the_last_release(harness, size, seed):
    file = merging_most(harness, make_linked_vault(harness.root, size, seed))
    links = follow_links(harness.root)

    apply(harness, file)

    assert all(links.values()) and follow_links(harness.root) == links
    shutil.rmtree(harness.root / "9-trash")
    assert follow_links(harness.root) == links


def test_a_failure_after_any_write_is_resumed_with_every_link_rewritten_once(harness, monkeypatch):
    harness.theme(context="- L1 [[Shed#Door]]")
    harness.write("Shed/Shed.md", "T1 L2 [[Tools]] L3 ![](../site/a.png)\n## Door\nT2 oak\n")
    harness.write("old/Tools.md", "T3 L4 [[Shed/Shed#Door]] L5 [[garden]]"), harness.write("Index.md", "L6 [[Shed]] T4")
    harness.write("site/index.html", "<p>"), harness.write("site/a.png", "\0\0\0\0T5")
    harness.write("site/README.md", "L7 [up](../Index.md)")
    themes = {"name": "shed", "text": ["Shed/Shed.md"]}, {"name": "site", "whole": ["site"]}
    file = by_hand(harness, *themes, {"name": "garden", "text": ["old/Tools.md"]})
    links = follow_links(harness.root) | {"L5": "T3"}

    def then_fail(write):
        def failing(*arguments, **options):
            write(*arguments, **options)
            raise OSError(5, "Input/output error")

        return failing

    with monkeypatch.context() as patch:
        patch.setattr(files, "move", then_fail(files.move))
        patch.setattr(commit, "write_note", then_fail(commit.write_note))
        failures = next(n for n in range(60) if harness.run("adopt", "--apply", file, "--yes").code == 0)

    assert failures > 20 and follow_links(harness.root) == links
    assert read(harness.root / "Index.md") == "L6 [[shed#Shed (2)|Shed]] T4"
    assert read(harness.root / "garden/garden.md").count("T3") == 1


@pytest.mark.heavy
@pytest.mark.parametrize("sign", ["decisions.json", "edited", "theme-pile-0"])
def test_an_adoption_that_is_killed_is_resumed_with_every_link_working(harness, sign):
    file = merging_most(harness, make_linked_vault(harness.root, 150))
    links = follow_links(harness.root)
    with subprocess.Popen(harness.command("adopt", "--apply", file, "--yes"), stdout=subprocess.DEVNULL) as process:
        eventually(lambda: any(harness.root.glob(f"9-trash/backup-old/.harnessd-*/{sign}")))
        process.kill()

    apply(harness, file)

    assert follow_links(harness.root) == links


def test_a_rewritten_link_reads_as_it_did_and_only_its_own_bytes_change(harness):
    harness.write("a/Plan.md", "# Plan\n\nWhy.\n\nWhat next?\n===\nPaint. ^p\n")
    lines = [
        ('---\nup: "[[Plan]]"\n---', '---\nup: "[[house#Plan|Plan]]"\n---'),
        ("| [[plan#^p]] | ![[Plan#What next]] |", "| [[house#^p\\|plan > ^p]] | ![[house#Plan#What next?]] |"),
        ('[a](a/Plan.md#what-next "t")', '[a](house/house.md#Plan#What%20next? "t")'),
        ("[b]: a/Plan.md", "[b]: house/house.md#Plan"),
        ("[[/a/Plan#Gone|c]] password: Tr0ub4dor&3", "[[house#Plan|c]] password: Tr0ub4dor&3"),
        ("`[[Plan]]` [[Unwritten]]",) * 2,
    ]
    old, new = ("\ufeff" + "\n\n".join(side).replace("\n", "\r\n") for side in zip(*lines, strict=True))
    index = harness.write("Index.md", old)
    board = harness.write("b.canvas", '{"nodes": [{"subpath": "#^p", "file": "a\\/Plan.md"}, {"file": "a/Plan.md"}]}')

    apply(harness, by_hand(harness, {"name": "house", "text": ["a/Plan.md"]}))

    assert read(index) == new and "Tr0ub4dor" not in harness.trashed() and "[b]: a/Plan.md" in harness.trashed()
    assert json.loads(read(board))["nodes"] == [
        {"file": "house/house.md", "subpath": each} for each in ("#^p", "#Plan")
    ]
    assert incoming(harness.root / "house/house.md") == "### Plan\n\nWhy.\n\n#### What next?\nPaint. ^p"


def test_front_matter_goes_to_context_and_is_never_a_draft(harness):
    note = harness.theme("shed", context="- Oak.\n### Rules for agents\n- Be brief.")
    harness.write("old/Shed/door.md", "---\ntodo: no\ntags:\n- wood\nnote: 5 %% off\n---\ntodo: oil it\n")
    harness.write("old/Shed/roof.md", "---\nIt leaks.\n---\n")

    apply(harness, propose(harness, "old")[0]), harness.run("distill")

    properties = "### Properties\n- door\n  - todo: no\n  - tags:\n    - wood\n  - note: 5 %\\% off\n"
    assert properties in read(note).partition("### Rules")[0] and read(note).count("- [ ]") == 1
    assert "It leaks." in read(note)


def test_a_tracked_note_stays_private_when_the_note_that_made_it_so_is_merged(harness):
    harness.write("Health/Health.md", "---\nprivacy: local\n---\nSee [[Asthma]].\n")
    harness.write("Health/Asthma.md", "inhaler\n")

    apply(harness, propose(harness)[0])

    themes = {theme["path"]: theme["privacy"] for theme in harness.run("list", "--json").json["themes"]}
    assert themes == {"Health/Asthma.md": "local", "health-notes/health-notes.md": "local"}


def test_links_from_the_rest_of_the_vault_count_when_the_root_is_a_folder_of_it(harness):
    (harness.base / ".obsidian").mkdir()
    outside = harness.base / "Home.md"
    outside.write_bytes(b"T1 L1 [[root/a/Plan]]")
    harness.write("a/Plan.md", "T2"), harness.write("a/b/Loose.md", "L2 [home](../../../Home.md) L3 [[root/a/Plan]]")

    file, proposed = propose(harness)
    apply(harness, file)

    assert proposed["track"] == ["a/Plan.md"] and follow_links(harness.base) == {"L1": "T2", "L2": "T1", "L3": "T2"}
