"""A real model behind a real Ollama, which scripts/test-local-model.sh installs."""

import http.client
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from harnessd.system.process import started
from tests.engines.asking import failure_of, question_about
from tests.engines.mock_api import closed_address

pytestmark = [pytest.mark.engines, pytest.mark.timeout(900)]

TOOLS = Path(__file__).parents[2] / ".tools" / "local-model"
CONTEXT_TOKENS = 2048
MODELFILE = f'''FROM {TOOLS / "weights"}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx {CONTEXT_TOKENS}
PARAMETER num_predict 600
PARAMETER num_thread 2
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
    def engine(self) -> dict[str, str]:
        return {"kind": "openai", "base_url": f"{self.url}/v1", "model": "smol", "privacy": "local"}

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


def harnessd(*arguments: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([sys.executable, "-m", "harnessd", *map(str, arguments)], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done


def test_a_poor_model_completes_a_pass_and_loses_nothing(ollama, tmp_path):
    root, config = tmp_path / "root", tmp_path / "config.toml"
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in ollama.engine.items())
    config.write_text(f'engine = "smol"\n[engines.smol]\n{table}', "utf-8")
    assert harnessd("init", root).returncode == 0
    assert harnessd("new", "garden", "--root", root).returncode == 0
    [note] = root.rglob("garden.md")
    note.write_text(NOTE + "\n\n".join(DRAFTS) + "\n", "utf-8")

    def texts() -> list[str]:
        return [path.read_text("utf-8") for path in (note, *root.glob("9-trash/trash.md"))]

    calls_before = ollama.calls
    first = harnessd("distill", "--config", config, "--root", root)

    after, calls = texts(), ollama.calls
    print(*after, f"{calls - calls_before} calls", sep="\n")
    assert [draft for draft in DRAFTS if draft not in "\n".join(after)] == []
    assert set(NOTE.splitlines()) <= set("\n".join(after).splitlines())
    assert first.returncode == 0
    assert calls > calls_before

    assert harnessd("distill", "--config", config, "--root", root).returncode == 0
    assert (texts(), ollama.calls) == (after, calls)


def test_a_prompt_that_ollama_shortens_a_little_is_noticed(ollama):
    error = failure_of(ollama.engine, question_about("call the dentist on 3 March\n" * 135))
    assert (error.kind, error.spent.input_tokens) == ("prompt-truncated", CONTEXT_TOKENS)
    assert "truncating input prompt" in ollama.log.read_text("utf-8")
