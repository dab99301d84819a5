"""Finding engines, and saying where text would go."""

import pytest

from harnessd.config.schema import EngineSettings
from harnessd.engines.discovery import destination_of, installed_kinds, program_of
from tests.engines.fakes import program


def test_agents_are_found_without_being_run_and_the_experimental_ones_come_last(tmp_path, monkeypatch):
    for name in ("dsh", "pi", "claude", "openai"):
        program(tmp_path, name, f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "codex").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path))

    assert installed_kinds() == ["claude", "pi", "dsh"]
    monkeypatch.setenv("PATH", str(tmp_path / "codex"))
    assert installed_kinds() == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (EngineSettings(kind="claude"), "claude"),
        (EngineSettings(kind="pi", executable="~/bin/pi"), "~/bin/pi"),
        (EngineSettings(kind="acp", command=("goose", "acp")), "goose"),
        (EngineSettings(kind="openai"), None),
        (EngineSettings(kind="builtin"), None),
    ],
)
def test_the_program_is_the_configured_one(settings, expected):
    assert program_of(settings) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"kind": "builtin"}, "no one: it stays on this machine"),
        ({"kind": "claude"}, "Anthropic, through Claude Code"),
        (
            {"kind": "codex", "args": ("--oss",)},
            "OpenAI, through Codex, unless its `args` or environment name another server",
        ),
        ({"kind": "pi", "model": "openrouter/a/b"}, "the provider 'openrouter', through pi"),
        ({"kind": "command", "command": ("mine", "-q")}, "the program 'mine', and wherever it sends it"),
        ({"kind": "openai", "base_url": "http://[::1]:8080/v1"}, "the server on this machine (::1)"),
        ({"kind": "openai", "base_url": "http://localhost:11434"}, "the server on this machine (localhost)"),
        ({"kind": "openai", "base_url": "https://me:pw@localhost.far.test"}, "the server at localhost.far.test"),
    ],
)
def test_the_destination_is_said_in_words(settings, expected):
    assert destination_of(EngineSettings(**settings)) == expected
