"""Where settings come from, and `config show`."""

import json

import pytest

from harnessd.config.places import default_config_file
from tests.engines.fakes import program
from tests.kit.harness import incoming, run_cli

TEXT = '# Réglages\nignore = ["été"]\n\n[limits]\ncalls_per_day = 7\n'


def shown(*flags):
    result = run_cli("config", "show", "--json", *flags)
    assert result.code == 0, result.err
    return {key: (setting["value"], setting["origin"]) for key, setting in result.json["settings"].items()}


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path.resolve()


def test_no_file_is_needed(here):
    settings = shown()
    assert (settings["engine"], settings["root"]) == (("builtin", "default"), (None, "not set"))
    assert "(absent)" in run_cli("config", "show").out
    assert (result := run_cli("distill")).code == 78 and "harnessd init" in result.err


def test_the_root_comes_from_the_flag_then_the_environment_the_file_and_the_working_directory(here, monkeypatch):
    (here / "found/.agents/harnessd").mkdir(parents=True)
    (here / "found/deep").mkdir()
    monkeypatch.chdir(here / "found/deep")
    assert shown()["root"] == (str(here / "found"), "the working directory")
    file = write(default_config_file(), f"root = '{here / 'filed'}'")
    assert shown()["root"] == (str(here / "filed"), str(file))
    monkeypatch.setenv("HARNESSD_ROOT", str(here / "exported"))
    assert shown()["root"] == (str(here / "exported"), "HARNESSD_ROOT")
    assert shown("--root", here / "flagged")["root"] == (str(here / "flagged"), "--root")


def test_the_file_comes_from_the_flag_then_the_environment_and_files_are_not_merged(here, monkeypatch):
    usual = write(default_config_file(), 'engine = "pi"\nignore = ["old"]')
    assert shown()["engine"] == ("pi", str(usual))
    monkeypatch.setenv("HARNESSD_CONFIG", str(write(here / "exported.toml", 'engine = "codex"')))
    assert (shown()["engine"][0], shown()["ignore"]) == ("codex", ([], "default"))
    assert shown("--config", write(here / "flagged.toml", 'engine = "claude"'))["engine"][0] == "claude"


@pytest.mark.parametrize("kind", ["pi", "claude", "codex", "opencode", "hermes", "dsh"])
def test_an_agent_needs_no_table_and_counts_as_cloud(here, kind):
    settings = shown("--config", write(here / "c.toml", f'engine = "{kind}"'))
    assert (settings[f"engines.{kind}.kind"][0], settings[f"engines.{kind}.privacy"][0]) == (kind, "cloud")


def test_a_relative_root_starts_at_the_file_and_a_tilde_at_home(here, home):
    assert shown("--config", write(here / "a/c.toml", 'root = "../notes"'))["root"][0] == str(here / "notes")
    assert shown("--config", write(here / "a/c.toml", 'root = "~/notes"'))["root"][0] == str(home / "notes")


def test_a_relative_program_starts_at_the_file_whatever_the_working_directory(harness, here):
    script = program(harness.config_file.parent, "engine", f"print({json.dumps({'noise': ['b1']})!r})")
    harness.engine(command=[f"./{script.name}"])
    note = harness.theme(incoming="ok thanks")
    assert (harness.run("distill").code, incoming(note)) == (0, "")


@pytest.mark.parametrize(
    "saved",
    [TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), TEXT[:-1]],
    ids=["bom", "utf-16", "crlf", "cr", "no-last-newline"],
)
def test_a_file_as_editors_save_it_gives_the_same_settings(here, saved):
    settings = shown("--config", write(here / "c.toml", saved))
    assert (settings["ignore"][0], settings["limits.calls_per_day"][0]) == (["été"], 7)


def test_show_tells_what_was_set_from_a_default(here):
    lines = run_cli("config", "show", "--config", write(here / "c.toml", TEXT)).out.splitlines()
    rows = [line.split() for line in lines]
    assert ["limits.calls_per_day", "file", "7"] in rows
    assert ["limits.usd_per_day", "default", "2.0"] in rows


@pytest.mark.parametrize("flags", [(), ("--json",)], ids=["text", "json"])
def test_show_prints_no_key(harness, flags):
    token = "sk-hunter2" + "A1b2C3d4E5" * 2
    server = {"kind": "openai", "model": "m", "base_url": "https://me:hunter2@example.org/v1?key=hunter2"}
    harness.configure(engines={"pi": {"env": {"KEY": "hunter2"}, "args": ["--api-key", token]}, "server": server})
    harness.configure(hooks={"notify": ["curl", "-H", f"Authorization: Bearer {token}"]})
    shown_text = harness.run("config", "show", *flags).out
    assert "example.org/v1" in shown_text and "--api-key" in shown_text and "hunter2" not in shown_text
