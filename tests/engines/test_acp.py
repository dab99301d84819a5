"""The `acp` kind, against a scripted agent."""

import json
import sys
import threading
from importlib.util import find_spec

import pytest

from harnessd.engines.contract import Spent
from tests.engines.asking import MARKER, ask, failure_of, question_about
from tests.engines.fakes import python

pytestmark = pytest.mark.skipif(not find_spec("acp"), reason="the `acp` extra is not installed")

AGENT = """
heard = {}
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def request(method, **params):
    send(id="mine", method=method, params={"sessionId": "s", **params})
    return json.loads(sys.stdin.buffer.readline())
def update(kind, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})
def say(text, kind="agent_message_chunk"):
    update(kind, content={"type": "text", "text": text})
print("a banner", flush=True)
while line := sys.stdin.buffer.readline():
    message = json.loads(line)
    method = message["method"]
    heard[method] = message["params"]
    answer = {"result": {}}
    if method == "initialize":
        answer["result"] = {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"delete": {}}}}
    elif method == "session/new":
        answer["result"] = {"sessionId": "s"}
    elif method == "session/prompt":
        answer["result"] = {"stopReason": "end_turn"}
        exec(sys.argv[1])
    elif method == "session/delete" and "history" in heard:
        os.remove(heard["history"])
    send(id=message["id"], **answer)
"""


def agent(turn: str, **settings: object) -> dict[str, object]:
    return {"kind": "acp", "command": python(AGENT, turn), **settings}


def test_the_answer_is_its_message_without_its_thoughts():
    reply = ask(
        agent(
            "say('hm', 'agent_thought_chunk'); say('Zo'); say(chr(235));"
            "update('usage_update', used=1, size=9, cost={'amount': 0.5, 'currency': 'USD'});"
            "answer['result']['usage'] = dict(inputTokens=10, cachedReadTokens=5, outputTokens=2, totalTokens=17)"
        )
    )
    assert (reply.text, reply.spent) == ("Zoë", Spent(10, 5, 2, 0.5))


def test_it_is_offered_text_and_no_file_terminal_or_server():
    question = question_about()
    heard = json.loads(ask(agent("say(json.dumps(heard))"), question).text)
    offered = heard["initialize"].get("clientCapabilities", {})
    assert not offered.get("terminal")
    assert not any(offered.get("fs", {}).values())
    assert heard["session/new"]["mcpServers"] == []
    assert heard["session/prompt"]["prompt"] == [{"type": "text", "text": question.prompt}]


@pytest.mark.parametrize(
    ("kinds", "outcome"),
    [
        (["allow_once", "reject_always", "reject_once"], {"outcome": "selected", "optionId": "reject_once"}),
        (["allow_once", "allow_always"], {"outcome": "cancelled"}),
    ],
)
def test_every_permission_is_denied(kinds, outcome):
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
    turn = f"say(json.dumps(request('session/request_permission', toolCall={{'toolCallId': 't'}}, options={options})))"
    assert json.loads(ask(agent(turn)).text)["result"]["outcome"] == outcome


def test_files_and_terminals_are_refused_when_asked_for_all_the_same(tmp_path):
    note = tmp_path / "note.md"
    note.write_bytes(b"mine")
    methods = ["fs/read_text_file", "fs/write_text_file", "terminal/create"]
    turn = f"say(json.dumps([request(m, path={str(note)!r}, content='theirs', command='true') for m in {methods}]))"
    assert ["error" in answer for answer in json.loads(ask(agent(turn)).text)] == [True] * 3
    assert note.read_bytes() == b"mine"


@pytest.mark.parametrize("stop", ["end_turn", "max_tokens"])
def test_the_session_is_deleted_where_the_agent_can(tmp_path, stop):
    history = tmp_path / "kept/history"
    turn = (
        f"heard['history'] = {str(history)!r}; os.mkdir({str(history.parent)!r}); open(heard['history'], 'w').close();"
        f"answer['result']['stopReason'] = {stop!r}"
    )
    (ask if stop == "end_turn" else failure_of)(agent(turn))
    assert list(history.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("turn", "kind"),
    [
        ("answer['result']['stopReason'] = 'max_tokens'", "cut-off"),
        ("answer['result']['stopReason'] = 'refusal'", "refused"),
        (f"answer['result']['stopReason'] = '{MARKER}'", "bad-output"),
        ("answer = {'error': {'code': -32000, 'message': 'Who are you?'}}", "logged-out"),
        (f"answer = {{'error': {{'code': 429, 'message': '{MARKER}'}}}}", "rate-limited"),
        ("sys.exit('connection refused')", "offline"),
        ("sys.exit()", "crashed"),
        (r"os.write(1, b'\xeb\n')", "bad-output"),
        ("while True: say('x' * 1000000)", "bad-output"),
    ],
)
def test_failures_are_told_apart_and_log_no_text(turn, kind, caplog):
    assert failure_of(agent(turn)).kind == kind
    assert MARKER not in caplog.text


def test_a_silent_agent_meets_its_deadline():
    assert failure_of(agent("sys.stdin.read()", timeout_seconds=0.15)).kind == "timeout"


def test_a_call_can_be_cancelled():
    cancel = threading.Event()
    cancel.set()
    assert failure_of(agent("sys.stdin.read()"), cancel=cancel).kind == "cancelled"


def test_a_missing_agent_is_not_installed(tmp_path):
    assert failure_of({"kind": "acp", "command": [str(tmp_path / "absent")]}).kind == "not-installed"


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "acp", None)
    monkeypatch.delitem(sys.modules, "harnessd.engines.adapters._acp_session", raising=False)
    error = failure_of(agent(""))
    assert (error.kind, "harnessd-notes[acp]" in str(error)) == ("not-installed", True)
