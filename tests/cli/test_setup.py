"""init and new."""

import pytest

from tests.kit.harness import read, run_cli


def test_init_makes_the_root_layer_and_overwrites_nothing(harness):
    mine = harness.write("AGENTS.md", "my own rules")
    (harness.root / "9-trash").rename(harness.root / "Trash")
    settings = read(harness.config_file)

    harness.run("init", harness.root)
    after = harness.snapshot()

    assert set(after) == {"AGENTS.md", "CLAUDE.md", "USER.md", ".agents/skills/declutter/SKILL.md"}
    assert (read(mine), read(harness.config_file)) == ("my own rules", settings)
    assert not (harness.root / "9-trash").exists()
    assert "Nothing was missing" in harness.run("init", harness.root).out and harness.snapshot() == after


def test_the_skill_names_only_commands_that_exist(harness):
    harness.run("init", harness.root)
    skill = read(harness.root / ".agents/skills/declutter/SKILL.md")
    commands = {piece.split()[0].rstrip("`.") for piece in skill.split("`harnessd ")[1:]}

    assert skill.startswith("---\nname: declutter\ndescription: ")
    assert {"blocks", "apply"} < commands and all(run_cli(name, "--help").code == 0 for name in commands)


def test_a_new_theme_is_found_and_is_never_made_twice(harness):
    assert harness.run("new", "health", "--in", "3 Areas", "--privacy", "local").code == 0
    before = harness.snapshot()

    assert harness.run("new", "health").code == 1

    (theme,) = harness.run("list", "--json").json["themes"]
    assert (theme["path"], theme["privacy"]) == ("3 Areas/health/health.md", "local")
    assert harness.snapshot() == before


@pytest.mark.parametrize("words", [["🌱"], ["../out"], ["inbox"], ["a", "--in", ".."], ["a", "--in", "1-inbox"]])
def test_a_theme_is_not_made_where_it_would_not_be_found(harness, words):
    assert harness.run("new", *words).code == 2
    assert harness.snapshot() == {}


def test_a_mistyped_command_or_theme_gets_the_nearest_name(harness):
    harness.theme()

    assert "Did you mean 'distill'" in run_cli("distil").err
    assert "Did you mean 'garden'" in harness.run("show", "gardn").err


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Été 57℃ ❤️", "ete-57-c"), ("Мой Дом", "мой-дом"), ("ガーデン!", "ガーデン"), ("मेरा बगीचा", "मेरा-बगीचा")],
)
def test_a_name_is_taken_as_it_is_said_and_keeps_its_script(harness, typed, name):
    assert harness.run("new", typed, "--json").json["path"] == f"{name}/{name}.md"
    assert harness.run("show", typed).out == harness.run("show", name).out != ""
