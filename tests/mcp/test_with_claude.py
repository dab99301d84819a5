"""The real Claude Code, installed by scripts/test-engines.sh, against the loopback mock."""

import json
import os
import subprocess

import pytest

from tests.engines import mock_api
from tests.engines.real_engines import KEY, PROGRAMS
from tests.kit.harness import ALL_TASKS, eventually, incoming

pytestmark = [pytest.mark.engines, pytest.mark.timeout(300)]


@pytest.mark.parametrize("step", ["To try it for one session", "To keep it"])
def test_claude_code_receives_the_brief_and_leaves_a_capture(harness, home, step):
    (code := harness.base / "it's my code").mkdir()
    # As the person answers when they first start it in a folder.
    (home / ".claude.json").write_text(json.dumps({"projects": {str(code): {"hasTrustDialogAccepted": True}}}))
    harness.run("init", harness.root)
    file = harness.theme(header=f'harnessd-repo: "{code}"', context="- The soil is heavy clay.")
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"decisions": ["The hedge will be beech."]}, task="summary")
    printed = {each["purpose"]: each["text"] for each in harness.run("connect", "claude", "--json").json["steps"]}[step]
    setup, start = ("", printed) if "--plugin-dir" in printed else (printed, "claude")
    session = f"{setup}\n{start} -p 'We take beech.'\n{start} mcp list"

    with mock_api.serving() as api:
        api.answers = ["Beech it is."]
        env = {"PATH": os.pathsep.join([str(PROGRAMS), "/usr/bin", "/bin"]), "HOME": str(home), "TMPDIR": str(home)}
        env |= {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": KEY}
        env |= dict.fromkeys(
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"), "1"
        )
        # By path, so that a missing copy is never replaced by one that someone is logged in to.
        script = f'claude() {{ "{PROGRAMS}/claude" "$@"; }}\n{session}'
        done = subprocess.run(["sh", "-ec", script], cwd=code, env=env, stdin=subprocess.DEVNULL, capture_output=True)

    assert done.returncode == 0, done.stdout + done.stderr
    sent = "\n".join(request.text for request in api.received)
    assert "The soil is heavy clay." in sent and "declutter" in sent
    assert "Connected" in done.stdout.decode()
    assert "The hedge will be beech." in eventually(lambda: incoming(file))
    assert [turn["text"] for turn in engine.requests()[0]["turns"]] == ["We take beech.", "Beech it is."]
