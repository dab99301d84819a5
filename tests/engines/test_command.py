"""The `command` kind, and through it what every engine that is a child process is held to."""

import json
import os
import sys
from pathlib import Path

import pytest

from harnessd.system.process import MAX_OUTPUT_BYTES
from harnessd.system.sandbox import working_bubblewrap
from tests.engines.asking import DRAFT, MARKER, ask, failure_of, question_about
from tests.engines.fakes import command_engine, program

ECHO = "sys.stdout.buffer.write(sys.stdin.buffer.read())"
PRINT_ENVIRONMENT = "print(json.dumps(dict(os.environ)))"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no #! line")


@pytest.fixture
def root(tmp_path) -> Path:
    if working_bubblewrap() is None:
        pytest.skip("bubblewrap is not installed, or may not make namespaces here")
    (tmp_path / "root").mkdir()
    (tmp_path / "root/note.md").write_bytes(b"mine")
    return tmp_path / "root"


def test_the_prompt_arrives_whole_on_stdin_however_long():
    question = question_about(f"{DRAFT}\n" * 30_000)
    assert ask(command_engine(ECHO), question).text == question.prompt


def test_a_json_engine_gets_the_request_alone():
    request = json.loads(ask(command_engine(ECHO, input="json"), question_about("mail @sam $5")).text)
    assert (request["protocol"], request["task"]) == (1, "distill")
    assert request["blocks"] == [{"id": "b1", "seen": "2026-12-25", "text": "mail @sam $5"}]


def test_an_engine_may_answer_without_reading():
    assert ask(command_engine("print(1)"), question_about("x" * 1_000_000)).text.strip() == "1"


def test_it_runs_in_an_empty_folder_that_goes_with_the_call():
    code = "print(json.dumps([os.getcwd(), os.listdir()])); open('kept', 'wb').write(sys.stdin.buffer.read())"
    folder, listing = json.loads(ask(command_engine(code)).text)
    assert listing == []
    assert not Path(folder).exists()


def test_no_shell_reads_the_arguments():
    words = ["$HOME; echo *", "%PATH% & echo", ""]
    assert json.loads(ask(command_engine("print(json.dumps(sys.argv[1:]))", *words)).text) == words


def test_only_allowed_variables_reach_it(monkeypatch):
    withheld = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "HARNESSD_ROOT", "HARNESSD_CONFIG", "SSH_AUTH_SOCK", "OLDPWD"]
    for name in (*withheld, "NO_PROXY", "MY_KEY", "OVERRIDDEN"):
        monkeypatch.setenv(name, "exported")
    env = {"OVERRIDDEN": "configured", "HARNESSD_INSIDE_ENGINE": ""}

    seen = json.loads(ask(command_engine(PRINT_ENVIRONMENT, pass_env=["MY_KEY", "OVERRIDDEN", "UNSET"], env=env)).text)

    assert seen.keys().isdisjoint([*withheld, "UNSET", "PYTEST_CURRENT_TEST"])
    assert (seen["NO_PROXY"], seen["MY_KEY"], seen["OVERRIDDEN"]) == ("exported", "exported", "configured")
    assert seen["PATH"] == os.environ["PATH"]
    assert seen["HARNESSD_INSIDE_ENGINE"] == "1"


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("Not logged in. Please run /login", "logged-out"),
        ("Error 429: this API key is over its rate limit", "rate-limited"),
        ("connect ECONNREFUSED 127.0.0.1:11434", "offline"),
        ("the request exceeds the available context size", "prompt-truncated"),
        ("Error: model 'qwen3:80b' not found", "unknown-model"),
        ("IndexError: list index out of range", "crashed"),
    ],
)
def test_a_failure_is_told_by_its_last_words_which_are_kept_out_of_the_message(said, kind):
    error = failure_of(command_engine("print('{}'); sys.exit(sys.argv[1])", f"{said} {MARKER}"))
    assert error.kind == kind
    assert "exit code 1" in str(error)
    assert error.said == f"{said} {MARKER}"


def test_a_missing_program_is_not_installed(tmp_path):
    assert failure_of({"kind": "command", "command": [str(tmp_path / "absent")]}).kind == "not-installed"


@posix_only
@pytest.mark.parametrize("sandbox", [True, False])
@pytest.mark.parametrize("interpreter", ["/absent/node", "/usr/bin/env absent-node"])
def test_a_program_whose_interpreter_is_missing_is_not_installed(tmp_path, interpreter, sandbox):
    script = tmp_path / "engine"
    script.write_text(f"#!{interpreter}\n")
    script.chmod(0o755)
    assert failure_of({"kind": "command", "command": [str(script)], "sandbox": sandbox}).kind == "not-installed"


def test_output_that_is_not_utf8_is_refused_not_mended():
    error = failure_of(command_engine(r"sys.stdout.buffer.write(b'Zo\xeb')"))
    assert (error.kind, "UTF-8" in str(error)) == ("bad-output", True)


def test_a_byte_order_mark_is_dropped():
    assert ask(command_engine(r"sys.stdout.buffer.write(b'\xef\xbb\xbf{}')")).text == "{}"


def test_endless_output_is_stopped():
    error = failure_of(command_engine("while True: sys.stdout.buffer.write(b'x' * 65536)"))
    assert (error.kind, "8 MiB" in str(error)) == ("bad-output", True)


def test_a_talkative_stderr_does_not_spoil_the_answer():
    code = f"sys.stderr.buffer.write(b'x' * {MAX_OUTPUT_BYTES + 1}); print('fine')"
    assert ask(command_engine(code)).text.strip() == "fine"


def test_an_engine_that_never_answers_meets_its_deadline():
    assert failure_of(command_engine("import time; time.sleep(600)", timeout_seconds=0.05)).kind == "timeout"


MEDDLE = "os.chdir(sys.argv[1]); print(os.listdir()); open('note.md', 'w').write('theirs')"


@pytest.mark.parametrize("through_a_link", [False, True])
def test_the_root_looks_empty_and_cannot_be_changed(root, through_a_link):
    named = root.with_name("link") if through_a_link else root
    if through_a_link:
        named.symlink_to(root)
    assert ask(command_engine(MEDDLE, root), hidden=(named, root / "absent")).text.strip() == "[]"
    assert (root / "note.md").read_bytes() == b"mine"


def test_the_sandbox_can_be_turned_off(root):
    assert ask(command_engine(MEDDLE, root, sandbox=False), hidden=(root,)).text.strip() == "['note.md']"


def test_a_program_kept_in_the_root_is_refused_with_the_way_out(root):
    table = {"kind": "command", "command": [str(program(root, "engine", "print(1)"))]}
    assert "sandbox = false" in str(failure_of(table, hidden=(root,)))
    assert ask(table | {"sandbox": False}, hidden=(root,)).text.strip() == "1"
