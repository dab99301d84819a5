"""The adapters of agent programs, on fakes that print what the real ones were seen to print."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from harnessd.engines.adapters import dsh, hermes
from harnessd.engines.contract import Reply, Spent
from tests.engines.asking import MARKER, ask, failure_of, question_about
from tests.engines.fakes import FakeAgent

# Agents print U+2028 unescaped, and `splitlines` would cut the line there.
TEXT = '{"noise": ["Zoë\u2028"]}'
VERSIONS = {"hermes": hermes.TESTED_VERSION, "dsh": dsh.TESTED_VERSION}
needs_hermes = pytest.mark.skipif(sys.platform == "win32", reason="the fake is a batch file, which hermes refuses")
HERMES = pytest.param("hermes", marks=needs_hermes)
KINDS = ["pi", "claude", "codex", "opencode", HERMES, "dsh"]


def pi(stop: str, said: str = "") -> list[object]:
    usage = {"input": 7, "cacheWrite": 3, "cacheRead": 5, "output": 2, "cost": {"total": 0.5}}
    content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": TEXT}]
    answer = {"role": "assistant", "content": content, "usage": usage, "stopReason": stop, "errorMessage": said}
    echo = {"role": "user", "content": [{"type": "text", "text": f"{MARKER}: rate limit"}]}
    return [{"type": "message_end", "message": message} for message in (echo, answer)]


def claude(**result: object) -> list[object]:
    usage = {"input_tokens": 7, "cache_creation_input_tokens": 3, "cache_read_input_tokens": 5, "output_tokens": 2}
    usual = {"type": "result", "subtype": "success", "result": TEXT, "usage": usage, "total_cost_usd": 0.5}
    return [usual | {"is_error": True, "terminal_reason": "api_error"} | result]


def codex(said: str = "") -> list[object]:
    items = [{"type": "error", "message": "a mere warning"}, {"type": "agent_message", "text": TEXT}]
    usage = {"input_tokens": 15, "cached_input_tokens": 5, "output_tokens": 2}
    ending = {"type": "turn.failed", "error": {"message": said}} if said else {"type": "turn.completed", "usage": usage}
    return [*({"type": "item.completed", "item": item} for item in items), ending]


def opencode(reason: str) -> list[object]:
    tokens = {"input": 7, "output": 1, "reasoning": 1, "cache": {"read": 5, "write": 3}}
    return [
        {"type": "text", "part": {"messageID": "m1", "text": "Let me look."}},
        {"type": "step_finish", "part": {"messageID": "m1", "reason": "tool-calls"}},
        {"type": "text", "part": {"messageID": "m2", "text": TEXT}},
        {"type": "step_finish", "part": {"messageID": "m2", "reason": reason, "tokens": tokens, "cost": 0.5}},
    ]


def deepseek(kind: str, code: str = "") -> list[object]:
    usage = {"inputTokens": 7, "cacheWriteTokens": 3, "cacheReadTokens": 5, "outputTokens": 2}
    return [
        {"type": "status", "phase": "step_end", "usage": usage},
        {"type": "status", "phase": "turn_end", "reason": {"kind": kind, "error": {"code": code}}},
        {"type": "final", "text": TEXT},
    ]


def succeeding(folder: Path, kind: str, **overrides: object) -> FakeAgent:
    stdout = {
        "pi": pi("stop"),
        "claude": claude(is_error=False, terminal_reason="completed"),
        "codex": codex(),
        "opencode": opencode("stop"),
        "hermes": TEXT,
        "dsh": deepseek("completed"),
    }[kind]
    usage = {"input_tokens": 7, "cache_write_tokens": 3, "cache_read_tokens": 5, "output_tokens": 2}
    usage |= {"completed": True, "failed": False, "estimated_cost_usd": 0.5}
    return FakeAgent(folder, kind, **{"stdout": stdout, "usage": usage, "version": VERSIONS.get(kind, "")} | overrides)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch) -> Path:
    """Some adapters read the user's own settings."""
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "HERMES_HOME", "DSH_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "users"))
    (tmp_path / "users/opencode").mkdir(parents=True)
    return tmp_path / "users"


@pytest.mark.parametrize("kind", KINDS)
def test_an_answer_and_its_cost_are_read_with_no_exported_key_and_nothing_left(tmp_path, monkeypatch, kind):
    keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY", "DEEPSEEK_API_KEY", "OPENROUTER_API_KEY"]
    for name in keys:
        monkeypatch.setenv(name, "exported")
    agent, question = succeeding(tmp_path, kind), question_about()

    reply = ask(agent.table | {"args": ["--mine"], "model": "chosen"}, question)

    assert reply == Reply(TEXT, Spent(10, 5, 2, None if kind in ("codex", "dsh") else 0.5))
    seen = agent.seen
    assert seen["env"].keys().isdisjoint(keys)
    assert "--mine" in seen["arguments"]
    assert "chosen" in json.dumps([seen["arguments"], seen["files"]])
    assert not Path(seen["scratch"]).exists()
    if kind != "hermes":
        assert seen["stdin"] == question.message
        assert MARKER not in json.dumps([seen["arguments"], seen["env"]]), "other users can read a process list"


@pytest.mark.parametrize("kind", KINDS)
def test_exit_zero_without_a_completion_marker_is_no_answer(tmp_path, kind):
    agent = succeeding(tmp_path, kind, stdout=f'{MARKER}: rate limit\n{{"type": 7}}\n{{"cut', usage={})
    assert failure_of(agent.table).kind == "bad-output"


@pytest.mark.parametrize("kind", KINDS)
def test_a_completion_marker_does_not_excuse_a_crash(tmp_path, kind):
    error = failure_of(succeeding(tmp_path, kind, exit_code=3).table)
    assert (error.kind, error.spent.output_tokens) == ("crashed", 2)


@pytest.mark.parametrize("kind", KINDS)
def test_an_agent_that_is_not_on_the_path_is_not_installed(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert failure_of({"kind": kind}).kind == "not-installed"


@pytest.mark.parametrize(
    ("kind", "events", "expected"),
    [
        ("pi", pi("error", "401: no such credential"), "logged-out"),
        ("pi", pi("error", "429: slow down"), "rate-limited"),
        ("pi", pi("error", "Connection error."), "offline"),
        ("pi", pi("length"), "cut-off"),
        ("claude", claude(result="Not logged in · Please run /login"), "logged-out"),
        ("claude", claude(api_error_status=429), "rate-limited"),
        ("claude", claude(api_error_status=400, result="Prompt is too long"), "prompt-truncated"),
        ("claude", claude(api_error="connection_failed"), "offline"),
        ("claude", claude(api_error="max_output_tokens"), "cut-off"),
        ("claude", claude(api_error_status=400, result="Credit balance is too low"), "out-of-credit"),
        ("claude", claude(api_error_status=403, result="OAuth token revoked · Please run /login"), "logged-out"),
        ("codex", codex("Quota exceeded. Check your plan and billing details."), "out-of-credit"),
        ("codex", codex("Your refresh token has expired. Please log out and sign in again."), "logged-out"),
        ("codex", codex("unexpected status 401 Unauthorized"), "logged-out"),
        ("codex", codex("Incomplete response returned, reason: max_output_tokens"), "cut-off"),
        ("opencode", [{"type": "error", "error": {"data": {"statusCode": 429}}}], "rate-limited"),
        ("opencode", opencode("length"), "cut-off"),
        ("dsh", deepseek("error", "TRANSPORT"), "offline"),
        ("dsh", deepseek("max-tokens"), "cut-off"),
    ],
)
def test_a_failure_is_told_apart_even_behind_exit_zero(tmp_path, kind, events, expected):
    assert failure_of(succeeding(tmp_path, kind, stdout=events).table).kind == expected


@needs_hermes
def test_an_error_that_hermes_prints_as_its_answer_is_not_taken(tmp_path):
    usage = {"completed": False, "failed": True}
    agent = succeeding(tmp_path, "hermes", stdout="HTTP 401: no such credential", usage=usage)
    assert failure_of(agent.table).kind == "logged-out"


@pytest.mark.parametrize("kind", [HERMES, "dsh"])
def test_an_untested_version_gets_no_text_unless_the_user_allows_it(tmp_path, kind):
    agent = succeeding(tmp_path, kind, version=f"{VERSIONS[kind]}1")
    error = failure_of(agent.table)
    assert (error.kind, agent.was_asked) == ("untested-version", False)
    assert f"{VERSIONS[kind]}1, not {VERSIONS[kind]}" in str(error)
    assert ask(agent.table | {"allow_untested_version": True}).text == TEXT


def test_the_version_is_asked_once_and_again_after_an_upgrade(tmp_path):
    agent = succeeding(tmp_path, "dsh")
    ask(agent.table)
    ask(agent.table)
    assert agent.version_checks == 1

    upgraded = succeeding(tmp_path, "dsh", version="9.0.0")
    os.utime(upgraded.table["executable"], (1e9, 1e9))
    assert failure_of(upgraded.table).kind == "untested-version"


def test_env_cannot_send_an_agent_to_keep_the_prompt_in_the_users_folder(tmp_path, home):
    agent = succeeding(tmp_path, "dsh")
    ask(agent.table | {"env": {"DSH_HOME": str(home)}})
    assert Path(agent.seen["env"]["DSH_HOME"]).is_relative_to(agent.seen["scratch"])


def test_claude_is_read_when_it_is_set_to_be_verbose(tmp_path):
    events = [{"type": "system"}, *claude(is_error=False, terminal_reason="completed")]
    assert ask(succeeding(tmp_path, "claude", stdout=[events]).table).text == TEXT


def test_codex_gets_the_schema_and_a_catalog_without_tools(tmp_path):
    agent = succeeding(tmp_path, "codex")
    ask(agent.table)
    [model] = json.loads(agent.seen["files"]["catalog.json"])["models"]
    assert (model["slug"], model["apply_patch_tool_type"], model["tool_mode"]) == ("m", None, None)
    assert json.loads(agent.seen["files"][Path(agent.value_of("--output-schema")).name]) == question_about().schema


def test_codex_is_not_asked_when_its_tools_cannot_be_taken_away(tmp_path):
    agent = succeeding(tmp_path, "codex", models=[])
    assert (failure_of(agent.table).kind, agent.was_asked) == ("crashed", False)


def test_opencode_keeps_the_users_provider_and_nothing_else(tmp_path, home):
    (home / "opencode/opencode.jsonc").write_text(
        '{"provider": {"mine": {"url": "http://a//b,}",},}, // why\n /* and */ "mcp": {"m": {}}, "plugin": ["p"],}'
    )
    agent = succeeding(tmp_path, "opencode")
    ask(agent.table)
    given = json.loads(agent.seen["files"]["config/opencode/opencode.jsonc"])
    assert given == {"provider": {"mine": {"url": "http://a//b,}"}}}


@pytest.mark.parametrize(
    ("kind", "name"),
    [("opencode", "opencode/opencode.json"), pytest.param("hermes", "config.yaml", marks=needs_hermes)],
)
def test_unreadable_settings_stop_the_call_lest_another_provider_get_the_text(tmp_path, home, kind, name):
    (home / name).write_text("{[")
    agent = succeeding(tmp_path, kind)
    assert Path(name).name in str(failure_of(agent.table))
    assert not agent.was_asked


@needs_hermes
def test_hermes_keeps_the_users_provider_and_login_and_nothing_else(tmp_path, home):
    others = "mcp_servers: {m: {}}\nhooks: {h: []}\nfallback_providers: [{provider: far, model: m}]"
    (home / "config.yaml").write_text(f"model: {{provider: mine, default: big}}\n{others}")
    (home / ".env").write_text("KEY=dummy")
    (home / "SOUL.md").write_text("soul")
    agent = succeeding(tmp_path, "hermes")

    ask(agent.table | {"model": "small"})

    files = agent.seen["files"]
    config = yaml.safe_load(files["home/config.yaml"])
    assert config["model"] == {"provider": "mine", "default": "small"}
    assert config.keys().isdisjoint({"mcp_servers", "hooks", "fallback_providers"})
    assert (files["home/.env"], "home/SOUL.md" in files) == ("KEY=dummy", False)
    assert (home / ".env").read_text() == "KEY=dummy"


@needs_hermes
def test_a_prompt_too_long_for_a_command_line_is_told_as_such(tmp_path):
    agent = succeeding(tmp_path, "hermes")
    assert failure_of(agent.table, question_about("x" * 3_000_000)).kind == "prompt-truncated"


def test_hermes_is_never_run_through_a_batch_file(tmp_path):
    batch = tmp_path / "hermes.cmd"
    batch.touch(0o755)
    assert "batch file" in str(failure_of({"kind": "hermes", "executable": str(batch)}))
