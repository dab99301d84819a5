"""`init` lists the engines it finds and, on a terminal, offers one."""

import sys
import tomllib

import pytest

from harnessd.config.places import default_config_file
from tests.engines.fakes import program
from tests.kit.harness import read, run_cli


@pytest.fixture(autouse=True)
def agents(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    for name in ("claude", "pi"):
        program(folder, name, f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setenv("PATH", str(folder))
    yield
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def init_on_a_terminal(tmp_path, monkeypatch):
    monkeypatch.setattr("harnessd.cli.setup.is_terminal", lambda stream: stream is sys.stdout or stream.isatty())
    return lambda typed: run_cli("init", tmp_path / "root", stdin=typed, terminal=True)


def chosen():
    return tomllib.loads(read(default_config_file()))["engine"]


def test_with_no_terminal_it_lists_them_and_chooses_none(tmp_path):
    result = run_cli("init", tmp_path / "root", stdin="claude\n")
    assert (result.code, chosen()) == (0, "builtin")
    assert "claude, pi" in result.out


@pytest.mark.parametrize(("typed", "engine"), [("claude\n", "claude"), ("\n", "builtin"), ("codex\npi\n", "pi")])
def test_on_a_terminal_it_says_what_will_leave_the_machine_and_asks(init_on_a_terminal, typed, engine):
    result = init_on_a_terminal(typed)
    assert (result.code, chosen()) == (0, engine)
    assert "text goes to Anthropic" in result.out and "the rest of their note" in result.out
    assert run_cli("config", "show", "--json").json["settings"]["engine"]["value"] == engine


def test_with_no_folder_named_it_says_that_it_took_the_current_one(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir(), monkeypatch.chdir(tmp_path / "here")
    said = run_cli("init").out
    assert f"the current one was set up: {tmp_path.resolve() / 'here'}" in said and "If you meant another" in said


def test_an_earlier_choice_is_kept(init_on_a_terminal):
    init_on_a_terminal("pi\n")
    assert "Which engine" not in init_on_a_terminal("claude\n").out
    assert chosen() == "pi"
