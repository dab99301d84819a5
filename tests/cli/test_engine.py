"""`engine` and `engine use`, with programs and servers of the test's own."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

from harnessd.autostart.service import Service
from tests.engines import mock_api
from tests.engines.fakes import FakeAgent, program
from tests.kit.harness import append, eventually, read, run_cli

PLAN = json.dumps({"entries": [{"section": "actions", "text": "water the tomatoes", "blocks": ["b1"]}]})


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def server(monkeypatch):
    def list_models(handler):
        handler.reply(200, api.listing or {"data": [{"id": name} for name in api.models]})

    monkeypatch.setattr(mock_api.Handler, "do_GET", list_models, raising=False)
    with mock_api.serving() as api, mock_api.closed_address() as closed:
        api.answers, api.models, api.listing = [PLAN], ["qwen3:8b", "nomic-embed-text"], None
        monkeypatch.setenv("HARNESSD_SERVERS", f"ollama={api.url}/v1 lm-studio={closed}/v1")
        yield api


def written(harness):
    return tomllib.loads(read(harness.config_file))


def test_the_list_says_where_each_engine_sends_text_and_starts_none(harness, programs, server):
    agent = FakeAgent(programs, "claude")
    harness.configure(engines={"quick": {"kind": "pi", "model": "openrouter/small"}})

    report = harness.run("engine", "--json").json

    assert [(each["name"], each["source"], each["installed"], each["models"]) for each in report["engines"]] == [
        ("builtin", "builtin", True, []),
        ("quick", "configuration", False, []),
        ("claude", "path", True, []),
        ("ollama", "server", True, ["qwen3:8b"]),
    ]
    shown = harness.run("engine").out
    assert all(each["destination"] in shown for each in report["engines"])
    assert all(words in shown for words in ("* builtin", "Anthropic", "'openrouter'", "on this machine (127.0.0.1)"))
    assert not agent.was_asked and server.received == []


@pytest.mark.parametrize("listing", [b"<html>", [1], {"data": [{"id": 1}]}, {"data": "x"}])
def test_a_port_that_serves_something_else_is_no_engine(server, listing):
    server.listing = listing
    assert [each["name"] for each in run_cli("engine", "--json").json["engines"]] == ["builtin"]


def test_an_agent_is_tried_once_with_no_note_and_then_chosen(harness, programs):
    harness.theme(incoming="the melanoma")
    result = {"type": "result", "is_error": False, "terminal_reason": "completed", "num_turns": 1, "result": PLAN}
    agent, before = FakeAgent(programs, "claude", json.dumps(result)), harness.snapshot()

    said = harness.run("engine", "use", "claude", "--model", "haiku")

    assert said.code == 0 and "Anthropic" in said.out and "their drafts wait" in said.out, said.text
    assert written(harness)["engine"] == "claude" and written(harness)["engines"]["claude"] == {"model": "haiku"}
    assert agent.value_of("--model") == "haiku" and "melanoma" not in json.dumps(agent.seen)
    assert harness.run("usage", "--json").json["today"]["calls"] == 1 and harness.snapshot() == before


def test_a_server_is_local_only_on_the_persons_word_which_a_new_model_needs_again(harness, server):
    assert harness.run("engine", "use", "ollama", "--json").json["privacy"] == "cloud"
    assert harness.run("engine", "use", "ollama", "--privacy", "local").code == 0
    assert "Add --privacy local" in harness.run("engine", "use", "ollama", "--model", "other").err
    assert "cloud" in harness.run("engine", "use", "ollama", "--model", "big:120b-cloud", "--privacy", "local").err

    table = {"kind": "openai", "base_url": f"{server.url}/v1", "model": "qwen3:8b", "wording": "verbatim"}
    assert written(harness)["engines"]["ollama"] == table | {"privacy": "local"} and len(server.received) == 2


@pytest.mark.parametrize(
    ("words", "server_has", "cause"),
    [
        ("ollama", {"error": "bad key"}, "refused (HTTP 401). It said: no such credential. Log in"),
        ("ollama", {"answers": ["Hello!"]}, "answered, but"),
        ("ollama", {"answers": ['{"entries": []}']}, "omits the draft"),
        ("ollama", {"models": ["a", "b"]}, "--model: a, b"),
        ("ollama", {"models": ["big:cloud"]}, "--model: big:cloud"),
        ("lm-studio", {}, "Start it"),
        ("codex", {}, "no program 'codex'"),
        ("claud", {}, "Did you mean 'claude'?"),
        ("opencode", {}, "--model PROVIDER/MODEL"),
        ("pi --model qwen --privacy local", {}, "--model PROVIDER/MODEL"),
        ("claude --model haiku --privacy local", {}, "maker's servers"),
        ("builtin --model x", {}, "does not apply"),
        ("ollama --key-env NOT_SET", {}, "lacks NOT_SET"),
    ],
)
def test_what_fails_changes_nothing_and_says_why(harness, programs, server, words, server_has, cause):
    vars(server).update(server_has)
    agents = [FakeAgent(programs, kind) for kind in ("claude", "pi", "opencode")]
    before = harness.config_file.read_bytes()

    result = harness.run("engine", "use", *words.split())

    assert result.code and cause in result.err, result.text
    assert harness.config_file.read_bytes() == before and not any(agent.was_asked for agent in agents)


def test_it_is_tried_as_the_service_would_run_it(harness, programs, monkeypatch):
    program(programs, "claude", "")
    monkeypatch.setattr(
        Service, "environment", lambda _: dict.fromkeys(("PATH", "HOME", "USERPROFILE"), str(harness.base))
    )
    assert "`harnessd service install` again" in harness.run("engine", "use", "claude").err


BEFORE = """\
# My settings
engine = "gone"  # for now

# Be quick
[watch]
quiet_seconds = 5

[engines.mine]
kind = "openai"
base_url = "URL"
model = "old"   # café
"""


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_only_the_values_change(harness, server, ending, encoding):
    def saved(text):
        return text.replace("URL", server.url).replace("\n", ending).replace(f"= 5{ending}", "= 5\n").encode(encoding)

    harness.config_file.write_bytes(saved(BEFORE))
    assert harness.run("engine", "--root", harness.root, "use", "mine", "--model", "new").code == 0
    assert harness.config_file.read_bytes() == saved(BEFORE.replace('"gone"', '"mine"').replace('"old"', '"new"'))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Be quick\n[watch]\nquiet_seconds = 5",
        "engines.builtin.guess = false # marks only\n",
        "engines = { builtin = { guess = false } } # marks only\n",
        "[engines.builtin]\nguess = false\n\n# Be quick\n[watch]\nquiet_seconds = 5\n\n[engines.pi] # mine\n",
        (Path(__file__).parents[2] / "config.example.toml").read_text("utf-8"),
    ],
    ids=["empty", "a table first", "dotted", "inline", "spread", "the example"],
)
def test_an_engine_is_added_to_any_layout(harness, server, text):
    harness.config_file.write_bytes(text.encode())
    result = harness.run("engine", "use", "new", "--url", server.url, "--model", "m", "--root", harness.root)
    assert result.code == 0, result.text
    assert (written(harness)["engine"], written(harness)["engines"]["new"]["model"]) == ("new", "m")
    assert all(line[line.index("#") :] in read(harness.config_file) for line in text.split("\n") if "#" in line)
    assert ("# Be quick\n[watch]" in read(harness.config_file)) == ("# Be quick" in text)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes")
def test_a_linked_file_stays_linked_and_a_read_only_one_is_not_replaced(harness, server):
    real = harness.config_file.rename(harness.base / "dotfile.toml")
    harness.config_file.symlink_to(real), real.chmod(0o444)
    assert 'engine = "ollama"' in harness.run("engine", "use", "ollama").err and server.received == []
    real.chmod(0o640)
    assert harness.run("engine", "use", "ollama").code == 0
    assert harness.config_file.is_symlink() and "ollama" in read(real) and real.stat().st_mode & 0o777 == 0o640


def test_an_edit_made_during_the_probe_is_kept(harness, server):
    def answer(handler, _request):
        append(harness.config_file, "# typed meanwhile\n")
        handler.reply(200, mock_api.completion(PLAN))

    server.script = answer
    assert harness.run("engine", "use", "ollama").code == 1
    assert "meanwhile" in read(harness.config_file) and "engine" not in written(harness)


def test_a_running_daemon_takes_the_new_engine(harness):
    engine, note = harness.engine(default=False), harness.theme()
    harness.daemon()
    assert harness.run("engine", "use", "mine", "--json").json["reloaded"]
    append(note, "the soil is clay\n")
    eventually(lambda: "clay" in engine.heard())
