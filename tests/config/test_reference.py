"""The example file and the manual say what the code does."""

import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from harnessd.config.schema import KIND_KEYS, TASKS, EngineSettings, Settings, keys_of_kind
from harnessd.config.validate import validate
from tests.kit.harness import read, run_cli

PROJECT = Path(__file__).parents[2]
EXAMPLE = PROJECT / "config.example.toml"
AGENTS = {kind for kind, keys in KIND_KEYS.items() if "executable" in keys}


def flat(document):
    keys = {}
    for name, value in document.items():
        keys |= {f"{name}.{key}": value[key] for key in value} if isinstance(value, dict) else {name: value}
    return keys


def plain(struct):
    return msgspec.json.decode(msgspec.json.encode(struct))


def rows_under(heading):
    section = read(PROJECT / "docs/configuration.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| `")]
    return {key.strip("`"): cells for key, *cells in rows}


def value_in(cell):
    return None if cell in ("none", "required") else tomllib.loads(f"value = {cell.strip('`')}")["value"]


def test_the_example_as_it_stands_is_the_defaults():
    assert run_cli("config", "show", "--config", EXAMPLE).code == 0
    assert validate(tomllib.loads(read(EXAMPLE))) == validate({"root": "~/harness"})


def test_the_example_is_valid_with_every_line_turned_on_and_shows_every_general_key():
    document = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", read(EXAMPLE)))
    assert len(validate(document).engines) > 1
    del document["engines"]
    assert flat(document).keys() == flat(plain(Settings())).keys()


def test_the_manual_gives_every_general_key_and_its_default():
    documented = {key: value_in(default) for key, (default, _) in rows_under("Keys").items()}
    assert documented == flat(plain(Settings()))


def test_the_manual_gives_every_key_of_an_engine_its_default_and_its_kinds():
    rows = rows_under("Engines")
    defaults = plain(EngineSettings(kind="pi")) | {"kind": None}
    assert {key: value_in(default) for key, (default, _, _) in rows.items()} == defaults
    groups = {"all": set(KIND_KEYS), "agents": AGENTS}
    for key, (_, kinds, _) in rows.items():
        named = set().union(*(groups.get(word, {word.strip("`")}) for word in kinds.split(", ")))
        assert named == {kind for kind in KIND_KEYS if key in keys_of_kind(kind)}, key


@pytest.mark.parametrize("page", ["configuration", "engine-kinds", "engine-protocol", "filing", "privacy"])
def test_every_sample_in_the_manual_is_valid(page):
    samples = re.findall(r"(?s)```toml\n(.*?)```", read(PROJECT / f"docs/{page}.md"))
    assert samples
    for sample in samples:
        validate(tomllib.loads(sample))


def test_every_task_that_has_a_prompt_may_be_listed():
    assert {prompt.stem for prompt in (PROJECT / "harnessd/plan/prompts").glob("*.txt")} <= set(TASKS)
