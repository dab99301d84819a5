"""A real model behind a real Ollama, which scripts/test-local-model.sh installs."""

import http.client
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from harnessd.system.process import started
from tests.engines.asking import failure_of, question_about
from tests.engines.mock_api import closed_address
from tests.kit.harness import read

pytestmark = [pytest.mark.engines, pytest.mark.timeout(1800)]

TOOLS = Path(__file__).parents[2] / ".tools" / "local-model"
CONTEXT_TOKENS = 2048
# One thread: two wait for each other on a busy machine.
MODELFILE = f'''FROM {TOOLS / "weights"}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx {CONTEXT_TOKENS}
PARAMETER num_predict 600
PARAMETER num_thread 1
PARAMETER seed 1
'''
NOTE = (
    "---\nstatus: active\n---\n# Garden\n\n## Actions\n- [ ] Oil the shears.\n\n"
    "## Context\n- The plot is 40 square metres.\n\n## Ideas\n\n## Incoming\n"
)
DRAFTS = ["order 12 tomato plants before 3 March", "the water butt holds 200 litres", "maybe a pond, one day"]


@dataclass
class Ollama:
    url: str
    log: Path

    @property
    def engine(self) -> dict[str, object]:
        server = {"kind": "openai", "base_url": f"{self.url}/v1", "model": "smol"}
        return server | {"privacy": "local", "timeout_seconds": 800}

    @property
    def calls(self) -> int:
        return self.log.read_bytes().count(b"/v1/chat/completions")


@pytest.fixture(scope="module")
def ollama(tmp_path_factory) -> Iterator[Ollama]:
    home, program = tmp_path_factory.mktemp("ollama"), str(TOOLS / "ollama/bin/ollama")
    with closed_address() as url:
        server = Ollama(url, home / "log")
    env = {"HOME": str(home), "PATH": os.defpath, "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    (home / "Modelfile").write_text(MODELFILE, "utf-8")
    with started(["sh", "-c", 'exec "$0" serve >log 2>&1', program], cwd=home, env=env) as child:
        while not is_up(url):
            assert child.poll() is None, server.log.read_text("utf-8")
            time.sleep(0.1)
        subprocess.run([program, "create", "smol"], cwd=home, env=env, check=True)
        yield server


def is_up(url: str) -> bool:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    try:
        connection.request("GET", "/api/version")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@pytest.mark.parametrize("wording", ["free", "verbatim"])
def test_a_poor_model_completes_a_pass_and_loses_nothing(ollama, harness, wording):
    harness.configure(engine="smol", engines={"smol": ollama.engine | {"wording": wording}})
    note = harness.theme(text=NOTE + "\n\n".join(DRAFTS) + "\n")

    first = harness.run("distill")

    [usage] = harness.run("usage", "--json").json["engines"]
    print(first.text, read(note), usage, sep="\n")
    assert first.code == 0
    assert usage["output_tokens"] > 0
    kept = read(note) + harness.trashed()
    assert [words for words in (*DRAFTS, *NOTE.splitlines()) if words not in kept] == []
    if wording == "verbatim":
        added = set(read(note).splitlines()) - set(NOTE.splitlines())
        assert {line.removeprefix("- ").removeprefix("[ ] ") for line in added} <= set(DRAFTS)

    before = (harness.snapshot(), ollama.calls)
    assert harness.run("distill").code == 0
    assert (harness.snapshot(), ollama.calls) == before


def test_a_prompt_that_ollama_shortens_a_little_is_noticed(ollama):
    error = failure_of(ollama.engine, question_about("call the dentist on 3 March\n" * 135))
    assert (error.kind, error.spent.input_tokens) == ("prompt-truncated", CONTEXT_TOKENS)
    assert "truncating input prompt" in ollama.log.read_text("utf-8")
