"""`connect obsidian` puts the shipped plugin in the vault, after asking."""

import json
from pathlib import Path

import pytest

import harnessd
from tests.kit.harness import read

PROJECT = Path(__file__).parents[2]
SHIPPED = PROJECT / "harnessd/operations/templates/obsidian"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("vault", ["root", "."], ids=["the root", "around the root"])
def test_it_asks_then_installs_and_turns_nothing_on(harness, vault):
    (settings := harness.base / vault / ".obsidian").mkdir()

    assert harness.run("connect", "obsidian").code == 2
    assert "main.js" in harness.run("connect", "obsidian", "--dry-run").out
    assert "untried in Obsidian" in harness.run("connect", "obsidian", stdin="n\n", terminal=True).out
    assert contents(settings) == {}

    assert "Community plugins" in harness.run("connect", "obsidian", stdin="y\n", terminal=True).out
    assert contents(settings / "plugins/harnessd") == contents(SHIPPED)
    assert [path.name for path in settings.iterdir()] == ["plugins"]
    again = harness.run("connect", "obsidian", "--json").json
    assert not again["changed"] and "up to date" in again["result"]


def test_an_upgrade_replaces_only_the_plugins_own_files(harness):
    kept = {"data.json": b'{"fileOnLeaving": false}', "mine.css": b"p {}"}
    for name, data in (kept | {"main.js": b"old \xff", "manifest.json": b"{}"}).items():
        file = harness.write(f".obsidian/plugins/harnessd/{name}", data)

    assert "Upgraded" in harness.run("connect", "obsidian", "--yes").out

    assert contents(file.parent) == contents(SHIPPED) | kept
    assert harness.trashed() == ""


@pytest.mark.parametrize(("named", "settings"), [("work", "work/.obsidian"), (".desk", ".desk")])
def test_a_vault_in_the_root_or_a_renamed_settings_folder_can_be_named(harness, named, settings):
    folder = harness.write(f"{settings}/app.json", "{}").parent
    refusal = harness.run("connect", "obsidian", "--yes")
    assert refusal.code == 2 and "--vault" in refusal.err

    assert harness.run("connect", "obsidian", "--yes", "--vault", harness.root / named).code == 0
    assert contents(folder / "plugins/harnessd") == contents(SHIPPED)


@pytest.mark.parametrize(("named", "why"), [("other", "is in the notes folder"), ("root", "not an Obsidian vault")])
def test_a_folder_that_is_not_the_roots_vault_is_refused(harness, named, why):
    (harness.base / "other/.obsidian").mkdir(parents=True)

    refusal = harness.run("connect", "obsidian", "--yes", "--vault", harness.base / named)

    assert refusal.code == 2 and why in refusal.err
    assert list(harness.base.rglob("plugins")) == []


def test_the_plugin_has_the_packages_version():
    assert json.loads(read(SHIPPED / "manifest.json"))["version"] == harnessd.__version__


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in read(PROJECT / "editors/obsidian/package-lock.json")
