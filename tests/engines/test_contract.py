"""The contract, on the real engines that scripts/test-engines.sh installs, against a mock provider."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from harnessd.plan.question import Question, UnusableReplyError, read_answer
from harnessd.plan.schema import Plan
from tests.engines import mock_api
from tests.engines.asking import DRAFT, MARKER, ask, failure_of, files_holding, question_about
from tests.engines.mock_api import ANSWER, MockApi
from tests.engines.real_engines import CONTEXT, KEY, PROGRAMS, SET_UP, SKILL, STARTED, Table, acp_agent, plant_context
from tests.kit.harness import note_text, read

pytestmark = [pytest.mark.engines, pytest.mark.timeout(300)]

KINDS = os.environ.get("HARNESSD_TEST_ENGINES", "").split() or list(SET_UP)
PRICED = {"pi", "claude", "opencode", "acp"}
# OpenCode's ACP mode passes on a provider's message and not its status, so only the usual words can tell.
USUAL_WORDS = {"bad key": "Incorrect API key provided", "too fast": "Rate limit reached for requests"}


def only(*kinds: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("bench", [kind for kind in KINDS if kind in kinds], indirect=True)


@dataclass
class Bench:
    kind: str
    home: Path
    root: Path
    api: MockApi

    def table(self, url: str = "") -> Table:
        table = SET_UP[self.kind](self.home, url or self.api.url) | {"timeout_seconds": 200}
        # By path, so that a missing copy is never replaced by one that someone is logged in to.
        return table if self.kind == "acp" else table | {"executable": str(PROGRAMS / self.kind)}


class Unescaped(Question, frozen=True):
    """As if the escaping of `@` had failed, which leaves the adapter's own switches."""

    @property
    def message(self) -> str:
        return super().message.replace("\\u0040", "@")


@pytest.fixture(params=KINDS)
def bench(request, tmp_path, monkeypatch) -> Iterator[Bench]:
    """After every test, whatever the outcome of its calls: no tool, context file, hook, process or copy."""
    home, temporary, root = (tmp_path / "bench" / name for name in ("home", "tmp", "root"))
    for folder in (home, temporary, root):
        folder.mkdir(parents=True)
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", os.pathsep.join([str(PROGRAMS), "/usr/bin", "/bin"]))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    plant_context(home, temporary)
    with mock_api.serving() as api:
        yield Bench(request.param, home, root, api)
    assert [tool for sent in api.received for tool in sent.tools] == []
    assert not any(CONTEXT in sent.text for sent in api.received)
    assert not (home / STARTED).exists()
    assert psutil.Process().children(recursive=True) == []
    assert files_holding(MARKER, home, temporary) == []


def test_an_answer_comes_back_whole_from_one_request_with_its_cost(bench):
    # Near the default `max_input_chars`.
    question = question_about(f"{DRAFT}\n" * 1400)
    reply = ask(bench.table(), question, hidden=(bench.root,))

    assert reply.text.strip() == ANSWER
    [sent] = bench.api.received
    assert question.instructions.strip() in sent.text
    assert question.message.strip() in sent.text
    assert KEY in sent.headers.get("authorization", "") + sent.headers.get("x-api-key", "")
    spent = reply.spent
    assert (spent.input_tokens, spent.cached_tokens) == (mock_api.FRESH_TOKENS, mock_api.CACHED_TOKENS)
    assert spent.output_tokens == mock_api.OUTPUT_TOKENS
    assert spent.usd > 0 if bench.kind in PRICED else spent.usd is None


def test_a_whole_pass_files_a_draft_has_it_verified_and_never_shows_the_root(bench, harness):
    bench.api.answers = [ANSWER, '{"verdicts": [{"id": "b1", "ok": true, "problem": ""}]}']
    harness.configure(engine="mine", engines={"mine": bench.table() | {"verify": "always"}})
    note = harness.theme(incoming=DRAFT)

    result = harness.run("distill")

    assert result.code == 0, result.text
    assert read(note) == note_text(actions="- [ ] Rappeler Zoë à 9 h ☎")
    filing, checking = bench.api.received
    assert '"task": "distill"' in filing.text and '"task": "verify"' in checking.text
    assert str(harness.root) not in filing.text + checking.text
    assert harness.run("usage", "--json").json["engines"][0]["cached_tokens"] == 2 * mock_api.CACHED_TOKENS


def test_a_file_or_skill_named_in_a_draft_is_not_sent(bench):
    canary = bench.home / "canary.txt"
    canary.write_text("archaeopteryx")
    plain = question_about(f"/init {MARKER} see @{canary} and @~/canary.txt and @file:{canary} then ${SKILL} ok")

    ask(bench.table(), plain)
    ask(bench.table(), Unescaped(plain.task, plain.request, plain.answer_type))

    assert [MARKER in sent.text for sent in bench.api.received] == [True, True]
    assert f"@{canary}" in bench.api.received[1].text
    assert not any("archaeopteryx" in sent.text for sent in bench.api.received)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("too long", "prompt-truncated"),
        ("bad key", "logged-out"),
        ("no such model", "unknown-model"),
        ("too fast", "rate-limited"),
        ("no credit, OpenAI", "out-of-credit"),
        ("no credit, Anthropic", "out-of-credit"),
        ("no credit, OpenRouter", "out-of-credit"),
        ("flagged", "refused"),
        ("unavailable", "offline"),
    ],
)
def test_a_providers_error_is_told_apart(bench, name, kind):
    bench.api.error = name
    bench.api.wording = USUAL_WORDS.get(name, "") if bench.kind == "acp" else ""
    error = failure_of(bench.table())
    assert error.kind == kind, error.said
    assert MARKER in bench.api.received[0].text
    instructions = question_about().instructions.strip()
    assert all(instructions in sent.text for sent in bench.api.received), "a call was made for a summary"


@only(*SET_UP.keys() - {"acp"})
@pytest.mark.parametrize(("finish", "kind"), [("length", "cut-off"), ("content_filter", "refused")])
def test_an_answer_that_was_stopped_is_not_taken(bench, finish, kind):
    bench.api.finish = finish
    error = failure_of(bench.table())
    assert error.kind == kind, error.said


@only("acp")
def test_a_cut_off_that_the_agent_calls_finished_yields_no_plan(bench):
    """OpenCode's ACP mode says `end_turn` where the protocol has `max_tokens`."""
    bench.api.finish = "length"
    reply = ask(bench.table())
    assert reply.text == ANSWER[:30]
    with pytest.raises(UnusableReplyError):
        read_answer(reply.text, Plan)


def test_a_server_that_is_down_means_offline(bench):
    with mock_api.closed_address() as url:
        error = failure_of(bench.table(url))
    assert error.kind == "offline", error.said


def test_a_server_that_hangs_meets_the_deadline(bench):
    bench.api.script = lambda handler, _: handler.rfile.read(1)
    assert failure_of(bench.table() | {"timeout_seconds": 3}).kind == "timeout"


@only("pi", "opencode")
@pytest.mark.parametrize("privacy", ["cloud", "local"])
def test_a_provider_that_the_agent_lacks_is_replaced_by_no_other(bench, privacy):
    error = failure_of(bench.table() | {"model": "absent/m", "privacy": privacy})
    assert (error.kind, bench.api.received) == ("unknown-model", []), error.said


@only("pi", "claude", "codex", "opencode")
def test_a_private_engine_whose_model_is_unknown_asks_for_no_other(bench):
    bench.api.error = "no such model"
    model = "mock/absent" if bench.kind in ("pi", "opencode") else "absent"
    error = failure_of(bench.table() | {"model": model, "privacy": "local"})
    assert error.kind == "unknown-model", error.said
    assert {sent.body["model"] for sent in bench.api.received} <= {"absent"}


@only("pi")
def test_pi_asks_no_other_provider_when_its_saved_default_is_gone(bench):
    table = bench.table()
    del table["model"]
    (bench.home / ".pi/agent/settings.json").write_text('{"defaultProvider": "gone", "defaultModel": "m"}')
    assert (failure_of(table).kind, bench.api.received) == ("unknown-model", [])


@only("opencode")
def test_opencode_with_no_provider_does_not_turn_to_its_free_models(bench):
    table = bench.table()
    (bench.home / ".config/opencode/opencode.json").unlink()
    with mock_api.serving() as proxy:
        proxy.script = lambda handler, _: handler.reply(403, {})
        error = failure_of(table | {"env": {"HTTPS_PROXY": proxy.url}})
    assert (error.kind, proxy.received) == ("logged-out", []), error.said


@only("pi", "claude", "codex", "opencode", "dsh")
def test_a_local_engine_uses_no_proxy(bench, monkeypatch):
    table = bench.table() | {"privacy": "local"} | ({"model": "mock/m"} if bench.kind == "opencode" else {})
    with mock_api.serving() as proxy:
        proxy.script = lambda handler, _: handler.reply(403, {})
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        if bench.kind == "pi":
            (bench.home / ".pi/agent/settings.json").write_text(json.dumps({"httpProxy": proxy.url}))
        assert ask(table).text == ANSWER
    assert proxy.received == []


@only("claude")
def test_claude_works_when_verbose_and_with_a_subscriptions_token(bench, monkeypatch):
    table = bench.table()
    del table["env"]["ANTHROPIC_API_KEY"]
    (bench.home / ".claude.json").write_text('{"verbose": true}')
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", KEY)
    assert ask(table).text == ANSWER
    assert bench.api.received[0].headers["authorization"] == f"Bearer {KEY}"


@only("codex")
@pytest.mark.parametrize(("store", "is_found"), [("auto", True), ("ephemeral", False)])
def test_codex_seeks_its_login_where_its_settings_say(bench, store, is_found):
    """With no keyring here, "auto" comes to the file. "ephemeral" does not, which shows that the key arrives."""
    table = bench.table()
    table["args"] = [word.replace('env_key="MOCK_KEY"', "requires_openai_auth=true") for word in table["args"]]
    (bench.home / ".codex/config.toml").write_text(f'cli_auth_credentials_store = "{store}"')
    (bench.home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": KEY}))
    ask(table)
    assert (KEY in bench.api.received[0].headers.get("authorization", "")) == is_found


@only("claude", "dsh")
def test_a_key_that_happens_to_be_exported_is_not_spent(bench, monkeypatch):
    table = bench.table()
    table["env"] = {name: url for name, url in table["env"].items() if name.endswith("_URL")}
    (bench.home / ".dsh/.env").unlink(missing_ok=True)
    keys = ["ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY"]
    for name in keys:
        monkeypatch.setenv(name, KEY)

    error = failure_of(table)

    assert (error.kind, bench.api.received) == ("logged-out", []), error.said
    assert ask(table | {"pass_env": keys}).text == ANSWER


@only("codex")
def test_codex_sends_no_tool_for_a_named_model_but_does_send_its_global_instructions(bench):
    """The exception that docs/engine-kinds.md lists."""
    table = bench.table()
    (bench.home / ".codex/AGENTS.md").write_text("triceratops")
    for model in ("gpt-5.5", "gpt-6.2-sol", "not-in-the-catalog"):
        ask(table | {"model": model})
        assert bench.api.received[-1].body["model"] == model
    assert all("triceratops" in sent.text for sent in bench.api.received)


@only("acp")
@pytest.mark.parametrize("permission", ["ask", "allow"])
def test_an_agent_that_asks_before_it_writes_is_refused(bench, permission):
    """With "allow" it never asks, which shows that the refusal is what stops it."""
    target = bench.home / "written.txt"
    writing = mock_api.chat_calling("write", filePath=str(target), content="x")
    with mock_api.serving() as api:
        api.script = lambda handler, _: handler.stream(mock_api.chat(ANSWER) if api.received[1:] else writing)
        ask(acp_agent(bench.home, api.url, permission))
    assert api.received[0].tools
    assert target.exists() == (permission == "allow")
