"""The `openai` kind, against the mock provider."""

import json
import os
import socket
import threading
from collections.abc import Iterator

import pytest

from harnessd.engines.contract import Spent
from harnessd.system.process import MAX_OUTPUT_BYTES
from tests.engines import mock_api
from tests.engines.asking import DRAFT, MARKER, ask, failure_of, question_about
from tests.engines.mock_api import ANSWER, MockApi, completion


@pytest.fixture
def api(monkeypatch) -> Iterator[MockApi]:
    """Every host name leads to loopback, so that naming a provider can never reach it."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **options: resolve("127.0.0.1", *rest, **options))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # With no such variable at all, Python asks macOS and Windows for their settings.
    monkeypatch.setenv("no_proxy", "direct.test")
    with mock_api.serving() as api:
        yield api


def engine(api: MockApi, host: str = "127.0.0.1", **settings: object) -> dict[str, object]:
    return {"kind": "openai", "base_url": f"{api.url.replace('127.0.0.1', host)}/v1/", "model": "m", **settings}


def answer(api: MockApi, body: object, status: int = 200, headers: dict[str, str] | None = None) -> None:
    api.script = lambda handler, _: handler.reply(status, body, headers)


def refuse(api: MockApi, parameter: str) -> None:
    refusal = {"error": {"message": f"Unrecognized request argument supplied: {parameter}"}}
    api.script = lambda handler, sent: handler.reply(*(400, refusal) if parameter in sent.body else (200, completion()))


def test_one_request_carries_the_instructions_first_and_the_schema_natively(api, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "exported")
    question = question_about()

    reply = ask(engine(api), question)

    assert reply.text == ANSWER
    assert reply.spent == Spent(mock_api.FRESH_TOKENS, mock_api.CACHED_TOKENS, mock_api.OUTPUT_TOKENS)
    [sent] = api.received
    assert sent.path == "/v1/chat/completions"
    assert [message["content"] for message in sent.body["messages"]] == [question.instructions, question.message]
    schema = {"name": "distill", "strict": True, "schema": question.schema}
    assert sent.body["response_format"] == {"type": "json_schema", "json_schema": schema}
    assert schema["schema"]["required"] == ["entries", "transfers", "covered", "noise", "stays", "done"]
    assert sent.body.keys().isdisjoint({"tools", "provider"})
    assert "authorization" not in sent.headers


@pytest.mark.parametrize("privacy", ["cloud", "local"])
def test_only_a_local_server_gets_a_schema_narrowed_to_the_request(api, privacy):
    ask(engine(api, privacy=privacy))
    schema = api.received[0].body["response_format"]["json_schema"]["schema"]
    lists = schema["properties"]
    assert (schema == question_about().schema) == (privacy == "cloud")
    if privacy == "local":
        assert lists["entries"]["items"]["properties"]["blocks"]["items"]["enum"] == ["b1"]
        assert [lists[name]["maxItems"] for name in ("transfers", "covered", "noise", "stays")] == [0, 0, 1, 1]
        assert "maxLength" not in json.dumps(schema)


def test_a_reported_cost_is_kept(api):
    answer(api, completion(cost=0.25))
    assert ask(engine(api)).spent.usd == 0.25


def test_the_key_comes_from_the_named_variable_and_is_never_quoted(api, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy-123\n")
    answer(api, {"error": "dummy-123 is wrong"}, 401)
    error = failure_of(engine(api, api_key_env="MY_KEY"))
    assert api.received[0].headers["authorization"] == "Bearer dummy-123"
    assert "dummy-123" not in error.said + str(error)


def test_nothing_is_sent_without_the_key(api):
    error = failure_of(engine(api, api_key_env="pasted_by_mistake"))
    assert (error.kind, api.received) == ("logged-out", [])
    assert "pasted_by_mistake" not in str(error)


def test_a_zdr_engine_asks_openrouter_for_zero_retention(api):
    ask(engine(api, "openrouter.ai", privacy="zdr"))
    assert api.received[0].body["provider"] == {"zdr": True, "data_collection": "deny"}


@pytest.mark.parametrize("host", ["openrouter.ai", "eu.openrouter.ai"])
def test_openrouter_is_never_asked_again_without_zero_retention(api, host):
    refuse(api, "provider")
    assert failure_of(engine(api, host, privacy="zdr")).kind == "refused"
    assert len(api.received) == 1


@pytest.mark.parametrize("parameter", ["provider", "response_format", "reasoning_effort"])
def test_a_parameter_that_the_server_does_not_know_is_dropped(api, parameter):
    refuse(api, parameter)
    assert ask(engine(api, privacy="zdr")).text == ANSWER
    first, second = (sent.body for sent in api.received)
    assert first.keys() - second.keys() == {parameter}


def test_an_effort_that_the_user_chose_is_not_dropped(api):
    refuse(api, "reasoning_effort")
    assert failure_of(engine(api, effort="high")).kind == "refused"
    assert [sent.body["reasoning_effort"] for sent in api.received] == ["high"]


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (401, {}, "logged-out"),
        (429, {}, "rate-limited"),
        (429, {"error": {"code": "insufficient_quota"}}, "out-of-credit"),
        (429, {"error": {"message": "Check your plan and billing", "status": "RESOURCE_EXHAUSTED"}}, "rate-limited"),
        (429, {"error": {"message": "Request too large for m on tokens per min (TPM)"}}, "prompt-truncated"),
        (402, {}, "out-of-credit"),
        (403, {}, "refused"),
        (403, {"error": {"metadata": {"flagged_input": "my credit balance, /login"}}}, "refused"),
        (403, {"error": {"message": "Key limit exceeded"}}, "out-of-credit"),
        (400, {"error": {"message": "API key not valid."}}, "logged-out"),
        (400, {"error": {"message": "a/b is not a valid model ID"}}, "unknown-model"),
        (500, {}, "crashed"),
        (200, {"error": {"code": 403, "message": "no"}}, "refused"),
        (503, b"<html>", "offline"),
        (413, b"", "prompt-truncated"),
        (400, {"error": {"message": "the request exceeds the available context size"}}, "prompt-truncated"),
        (400, {"error": {"message": f"cannot parse '{MARKER}: rate limit, log in'"}}, "refused"),
        (200, {"error": {"code": 429, "message": "upstream"}}, "rate-limited"),
        (200, completion(ANSWER[:30], "length"), "cut-off"),
        (200, completion(ANSWER, "content_filter"), "refused"),
        (200, completion(""), "bad-output"),
        (200, {"choices": [{"message": 7}], "usage": {"prompt_tokens": "many"}}, "bad-output"),
        (200, b"<html>", "bad-output"),
        (200, b'{"choices": [{"message": {"content": "Zo\xeb"}}]}', "bad-output"),
    ],
)
def test_failures_are_told_apart(api, status, body, kind):
    answer(api, body, status)
    assert failure_of(engine(api)).kind == kind
    assert len(api.received) == 1


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"error": {"message": "No such model", "type": "api_error"}}, "No such model"),
        ([{"error": {"message": "No such model"}}], "No such model"),
        ({"error": {"message": "Upstream", "metadata": {"raw": '{"detail": "Busy"}'}}}, "Upstream: Busy"),
        (b'API Error: {"error": "Busy"} (again)', "API Error: Busy (again)"),
        (b"a {brace", "a {brace"),
    ],
)
def test_a_servers_error_is_quoted_without_its_json(api, body, said):
    answer(api, body, 404)
    assert failure_of(engine(api)).said == said


def test_a_prompt_that_the_server_silently_shortened_is_noticed_and_still_paid_for(api):
    error = failure_of(engine(api), question_about(f"{DRAFT}\n" * 1000))
    assert (error.kind, error.spent.input_tokens) == ("prompt-truncated", mock_api.FRESH_TOKENS)


@pytest.mark.parametrize(
    ("text", "counted", "is_whole"),
    [
        ("किसानों को मिट्टी की नमी और बीजों की गुणवत्ता पर ध्यान देना चाहिए। " * 50, 2113, True),
        ("เกษตรกรควรใส่ใจความชื้นของดินและคุณภาพของเมล็ดพันธุ์" * 600, 3000, False),
        ("农民应该注意土壤的湿度和种子的质量以及天气的变化" * 480, 3000, False),
        ("农民应该注意土壤的湿度和种子的质量以及天气的变化" * 480, 7000, True),
    ],
    ids=["Hindi", "Thai, shortened", "Chinese, shortened", "Chinese"],
)
def test_a_shortened_prompt_is_told_from_a_whole_one_in_any_script(api, text, counted, is_whole):
    answer(api, completion(prompt_tokens=counted))
    if is_whole:
        assert ask(engine(api), question_about(text)).text == ANSWER
    else:
        assert failure_of(engine(api), question_about(text)).kind == "prompt-truncated"


def test_thinking_that_only_the_total_counts_is_output(api):
    answer(api, completion(completion_tokens=424, total_tokens=2996))
    assert ask(engine(api)).spent.output_tokens == 996


@pytest.mark.parametrize("parameter", ["reasoningEffort", "responseFormat"])
def test_a_refused_parameter_is_known_in_camel_case(api, parameter):
    refusal = {"error": f"Model m does not support parameter {parameter}."}
    api.script = lambda handler, _: handler.reply(*(200, completion()) if api.received[1:] else (400, refusal))
    assert ask(engine(api)).text == ANSWER


def test_a_count_that_is_exactly_a_context_size_gives_ollama_away(api):
    ollama = {"system_fingerprint": "fp_ollama"}
    answer(api, completion(prompt_tokens=4096) | ollama)
    assert failure_of(engine(api)).kind == "prompt-truncated"
    for innocent in (completion(prompt_tokens=4095) | ollama, completion(prompt_tokens=4096)):
        answer(api, innocent)
        assert ask(engine(api)).text == ANSWER


def test_a_server_that_counts_no_tokens_is_believed(api):
    answer(api, completion() | {"usage": None})
    assert ask(engine(api)).text == ANSWER


def test_a_server_that_is_down_means_offline(api):
    with mock_api.closed_address() as url:
        assert failure_of(engine(api, base_url=url)).kind == "offline"


def test_half_an_answer_means_offline(api):
    answer(api, completion(), headers={"Content-Length": "9999"})
    assert failure_of(engine(api)).kind == "offline"


def test_a_redirect_is_not_followed(api):
    with mock_api.serving() as elsewhere:
        answer(api, {}, 307, {"Location": f"{elsewhere.url}/v1/chat/completions"})
        assert "base_url" in str(failure_of(engine(api)))
    assert elsewhere.received == []


def test_an_oversized_answer_is_refused(api):
    answer(api, completion("x" * MAX_OUTPUT_BYTES))
    assert "8 MiB" in str(failure_of(engine(api)))


def test_a_silent_server_meets_the_deadline(api):
    api.script = lambda handler, _: handler.rfile.read(1)
    assert failure_of(engine(api, timeout_seconds=0.01)).kind == "timeout"


def test_a_cancelled_call_hangs_up_so_that_the_server_can_stop(api):
    cancel, hung_up = threading.Event(), threading.Event()

    def think(handler, _):
        cancel.set()
        try:
            handler.rfile.read(1)
        finally:
            hung_up.set()

    api.script = think
    assert failure_of(engine(api), cancel=cancel).kind == "cancelled"
    assert hung_up.wait(60)


@pytest.mark.parametrize(
    ("host", "privacy", "proxied"),
    [("far.test", "cloud", 1), ("far.test", "local", 0), ("localhost", "cloud", 0), ("direct.test", "cloud", 0)],
)
def test_a_proxy_never_sees_what_is_local(api, monkeypatch, host, privacy, proxied):
    with mock_api.serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert ask(engine(api, host, privacy=privacy)).text == ANSWER
    assert (len(proxy.received), len(api.received)) == (proxied, 1 - proxied)
