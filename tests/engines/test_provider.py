"""No text goes to an engine that may ask another provider than the one chosen."""

import json

import pytest

from harnessd.engines.gateway import Subject, ask_engine
from harnessd.tree.hold import HeldError
from harnessd.workspace import Workspace
from tests.engines.asking import ask, question_about
from tests.engines.fakes import FakeAgent, command_engine
from tests.engines.test_agents import succeeding
from tests.kit.harness import incoming

LOCAL = {"privacy": "local"}
CLAUDE_GATEWAY = (".claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}')
CODEX_OLLAMA = (".codex/config.toml", 'model_provider = "ollama"')


@pytest.fixture(autouse=True)
def no_agents_folder(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(name, raising=False)


def write(home, name, text):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(text)


def use(harness, table, file=None, home=None):
    if file:
        write(home, *file)
    program = {} if table["kind"] in ("acp", "openai") else {"executable": str(harness.base / "absent")}
    harness.configure(engine="mine", engines={"mine": table | program})
    harness.theme(incoming="clay soil")


@pytest.mark.parametrize(
    ("table", "file", "remedy"),
    [
        ({"kind": "pi", **LOCAL}, None, "provider/model"),
        ({"kind": "pi", "model": "qwen", "privacy": "zdr"}, None, "provider/model"),
        ({"kind": "pi", "model": "/qwen", **LOCAL}, None, "provider/model"),
        ({"kind": "pi", "model": "a/b", "args": ["--provider", "c"], **LOCAL}, None, "only with `model`"),
        ({"kind": "opencode", **LOCAL}, None, "provider/model"),
        ({"kind": "opencode", "model": "opencode/free", **LOCAL}, None, "server of your own"),
        ({"kind": "claude", "privacy": "zdr"}, None, "Set `model`"),
        ({"kind": "claude", "model": "m", "pass_env": ["UNSET"], **LOCAL}, None, "ANTHROPIC_BASE_URL"),
        ({"kind": "codex", "model": "m", **LOCAL}, None, "--oss"),
        ({"kind": "dsh", **LOCAL}, None, "DEEPSEEK_BASE_URL"),
        ({"kind": "openai", "base_url": "http://127.0.0.1:1", "model": "m:9b-cloud", **LOCAL}, None, "runs here"),
        ({"kind": "acp", "command": ["/absent/opencode", "acp"], **LOCAL}, None, 'kind = "opencode"'),
        ({"kind": "acp", "command": ["/absent/opencode", "acp"]}, None, 'Set "model"'),
        ({"kind": "claude"}, CLAUDE_GATEWAY, "Copy ANTHROPIC_BASE_URL"),
        ({"kind": "codex"}, CODEX_OLLAMA, "model_provider=openai"),
        ({"kind": "codex"}, (".codex/config.toml", "[["), "Correct that file"),
    ],
)
def test_a_note_is_held_with_the_remedy(harness, home, table, file, remedy):
    use(harness, table, file, home)
    result = harness.run("distill", "--json")
    [note] = result.json["notes"]
    assert (result.code, note["state"], note["reason"]) == (75, "held", "privacy")
    assert remedy in note["detail"]


@pytest.mark.parametrize(
    ("table", "file"),
    [
        ({"kind": "pi", "model": "ollama/qwen3:8b", **LOCAL}, None),
        ({"kind": "pi", "model": "qwen"}, None),
        ({"kind": "claude", "model": "m", "privacy": "zdr"}, None),
        ({"kind": "claude", "model": "m", "env": {"ANTHROPIC_BASE_URL": "http://[::1]"}, **LOCAL}, CLAUDE_GATEWAY),
        ({"kind": "codex", "model": "m", "args": ["--oss"], **LOCAL}, CODEX_OLLAMA),
        ({"kind": "codex", "args": ["-c", "model_provider=openai"]}, CODEX_OLLAMA),
    ],
)
def test_an_engine_that_is_named_in_full_is_not_held(harness, home, table, file):
    use(harness, table, file, home)
    assert harness.status("garden")["state"] == "queued"


def test_no_caller_gets_round_it_and_the_doctor_says_so(harness):
    agent = FakeAgent(harness.base, "pi")
    harness.engine(escalate_to="unsure").answers({"entries": []})
    harness.configure(engines={"unsure": agent.table | LOCAL}, privacy={"local": "unsure"})
    harness.theme(incoming="clay soil")
    private = harness.theme("diary", header="privacy: local", incoming="sleep more")
    workspace = Workspace(harness.config)

    harness.run("distill")
    with pytest.raises(HeldError):
        ask_engine(workspace, "unsure", Subject(workspace.surveyor.survey()), question_about())

    assert (agent.was_asked, incoming(private)) == (False, "sleep more")
    doctor = harness.run("doctor")
    assert doctor.code == 1 and "'unsure' is `local`, but may pick a provider" in doctor.out


@pytest.mark.parametrize(
    ("table", "file", "providers"),
    [
        ({}, None, {"disabled_providers": ["opencode"]}),
        ({}, (".opencode/config.json", '{"disabled_providers": ["a"]}'), {"disabled_providers": ["opencode", "a"]}),
        ({}, (".opencode/config.json", '{"model": "opencode/free"}'), {}),
        ({"model": "a/b", **LOCAL}, None, {"enabled_providers": ["a"]}),
    ],
)
def test_opencode_has_its_free_models_only_if_they_were_chosen(tmp_path, home, table, file, providers):
    if file:
        write(home, *file)
    agent = succeeding(tmp_path, "opencode")
    ask(agent.table | table)
    config = json.loads(agent.seen["env"]["OPENCODE_CONFIG_CONTENT"])
    assert {key: value for key, value in config.items() if key.endswith("_providers")} == providers


def test_a_local_program_gets_no_proxy_and_no_other_agents_login(monkeypatch):
    for name in ("HTTPS_PROXY", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, "exported")
    seen = json.loads(ask(command_engine("print(json.dumps(dict(os.environ)))", **LOCAL)).text)
    assert ("exported" in seen.values(), seen["NO_PROXY"]) == (False, "*")
