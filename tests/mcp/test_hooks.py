import json
import subprocess
from pathlib import Path

import pytest

from harnessd.engines.nesting import INSIDE_ENGINE
from tests.kit.harness import ALL_TASKS, append, eventually, incoming

SUMMARY = {"decisions": ["The hedge will be beech."], "lessons": ["Beech costs 99 €."], "open": ["Order 12 plants."]}


def said(role, text):
    return json.dumps({"type": role, "message": {"role": role, "content": text}}) + "\n"


@pytest.fixture
def event(harness):
    transcript = harness.base / "session.jsonl"
    turns = said("user", "Which hedge?\ndecided: beech\npassword: Tr0ub4dor&3") + said("assistant", "todo: 12 plants")
    transcript.write_text(turns)
    return {"cwd": str(harness.root / "garden"), "transcript_path": str(transcript)}


def hook(harness, name, event):
    result = harness.run("hook", name, stdin=json.dumps(event))
    assert (result.code, result.err) == (0, "")
    return result.out


def test_the_plugin_is_made_outside_the_root_and_its_hooks_do_not_wait_for_the_engine(harness, event):
    harness.run("init", harness.root)
    engine, file = harness.engine(tasks=ALL_TASKS), harness.theme(context="- Clay soil.")
    engine.answers(SUMMARY, task="summary"), engine.gate.touch()
    before = harness.snapshot()
    plugin = Path(harness.run("connect", "claude", "--json").json["plugin"])
    assert harness.snapshot() == before and (plugin / "skills/declutter/SKILL.md").exists()
    hooks = json.loads((plugin / "hooks/hooks.json").read_bytes())["hooks"]

    def fire(name):
        entry = hooks[name][0]["hooks"][0]
        words = [entry["command"], *entry["args"]]
        return subprocess.run(words, input=json.dumps(event).encode(), capture_output=True, check=True).stdout

    assert b"- Clay soil." in fire("SessionStart")
    assert fire("SessionEnd") == b""
    eventually(engine.requests), engine.gate.unlink()

    assert eventually(lambda: incoming(file)) == (
        "- decided: The hedge will be beech. (summary of an agent session)\n"
        "- todo: Order 12 plants. (summary of an agent session)"
    )
    assert "Tr0ub4dor" not in engine.heard()


@pytest.mark.parametrize("limits", [None, {"calls_per_day": 0}])
def test_with_no_engine_to_call_the_persons_marked_lines_are_captured_once(harness, event, limits):
    file = harness.theme()
    if limits:
        harness.engine(tasks=ALL_TASKS), harness.configure(limits=limits)

    hook(harness, "debrief", event), hook(harness, "debrief", event)
    with open(event["transcript_path"], "a") as transcript:
        transcript.write(said("user", "idea: an arch"))
    hook(harness, "debrief", event)

    assert incoming(file) == "- decided: beech\n\n- idea: an arch"


@pytest.mark.parametrize("cause", ["private", "inside an engine", "elsewhere", "no transcript", "bad config"])
def test_the_hooks_stay_silent_and_never_fail(harness, event, cause, monkeypatch):
    engine = harness.engine(tasks=ALL_TASKS)
    harness.theme(header="privacy: local" * (cause == "private"))
    if cause == "inside an engine":
        monkeypatch.setenv(INSIDE_ENGINE, "1")
    if cause == "bad config":
        harness.config_file.write_text("not toml")
    event |= {"elsewhere": {"cwd": str(harness.base)}, "no transcript": {"transcript_path": "absent"}}.get(cause, {})
    before = harness.snapshot()

    assert hook(harness, "session-start", event) == "" or cause == "no transcript"
    assert hook(harness, "debrief", event) == hook(harness, "session-end", "nonsense") == ""
    assert (harness.snapshot(), engine.requests()) == (before, [])


@pytest.mark.parametrize("agent", ["codex", "opencode", "pi"])
def test_connect_only_prints_for_the_other_agents(harness, home, agent):
    harness.run("init", harness.root)
    before = sorted(home.rglob("*"))

    text = harness.run("connect", agent).out

    assert "mcp" in text and "skills" in text and sorted(home.rglob("*")) == before


def test_a_session_that_saw_a_more_private_theme_leaves_nothing(harness, event):
    engine, file = harness.engine(tasks=ALL_TASKS), harness.theme()
    harness.theme("santé", header="privacy: local")
    with open(event["transcript_path"], "a") as transcript:
        transcript.write(said("assistant", [{"type": "tool_use", "input": {"name": "santé"}}]))

    harness.run("hook", "debrief", "--privacy", "local", stdin=json.dumps(event))

    assert (incoming(file), engine.requests()) == ("", [])
    assert "session not captured" in harness.run("logs").out


def test_each_of_the_persons_turns_in_a_row_is_read_once(harness, event):
    file = harness.theme()
    for words in ("idea: an arch", "todo: dig"):
        append(event["transcript_path"], said("user", words))
        hook(harness, "debrief", event)
    assert incoming(file) == "- decided: beech\n- idea: an arch\n\n- todo: dig"


def test_a_long_paste_does_not_hide_the_persons_next_turn_from_the_engine(harness, event):
    engine, _ = harness.engine(tasks=ALL_TASKS), harness.theme()
    append(event["transcript_path"], said("user", "a line of a log\n" * 2000) + said("user", "So we take yew."))
    hook(harness, "debrief", event)
    assert "So we take yew." in engine.heard()
