"""`status`: its public JSON, its words, and the live view."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harnessd import __version__
from tests.kit.harness import append, eventually

MANUAL = (Path(__file__).parents[2] / "docs" / "socket.md").read_text("utf-8")
EXAMPLE = json.loads(MANUAL.rpartition("```json")[2].partition("```")[0])
KEYS, NOTE_KEYS, DAEMON_KEYS = set(EXAMPLE), set(EXAMPLE["notes"][0]), set(EXAMPLE["daemon"])


def test_the_report_has_the_manuals_shape_with_and_without_a_daemon(harness):
    harness.theme("clean")
    harness.theme("3-areas/garden", incoming="todo: dig\n\ntodo: sow", header="harnessd: manual")
    harness.write("clean/loose.md", "text")
    without = harness.run("status", "--json")
    daemon = harness.daemon()
    served = harness.run("status", "--json")

    assert (without.code, without.json["daemon"], served.code) == (3, None, 0)
    for report in (without.json, served.json):
        assert (set(report), report["protocol"], report["root"], report["themes"]) == (KEYS, 1, str(harness.root), 2)
        ((note,), (warning,)) = report["notes"], report["warnings"]
        assert set(note) == NOTE_KEYS
        assert [note[key] for key in ("path", "incoming", "reason")] == ["3-areas/garden/garden.md", 2, "manual"]
        assert (set(warning), warning["code"]) == ({"code", "path", "detail"}, "loose-file")
        assert report["today"] == {"calls": 0, "calls_limit": 200, "usd": 0, "usd_limit": 2.0}
    found = served.json["daemon"]
    assert (set(found), found["version"], found["service"]) == (DAEMON_KEYS, __version__, None)
    assert served.json == daemon.call("status")
    assert "garden: filed when you ask" in harness.run("status").out


def test_a_pause_is_shown_and_outlasts_the_daemon(harness):
    harness.theme()
    assert [harness.run("pause", "--for", span).code for span in ("soon", "0", "1h30m")] == [2, 2, 0]
    daemon = harness.daemon()
    assert harness.run("status").out.startswith("Paused until 20")
    assert harness.run("resume", "--json").json == {"protocol": 1, "state": "watching"}
    assert "Every draft is filed." in harness.run("status").out
    assert [harness.run("stop").out for _ in range(2)] == ["Stopped.\n", "No daemon is running.\n"]
    assert daemon.process.wait(30) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="it takes SIGSTOP")
def test_a_frozen_daemon_is_not_called_absent(harness, monkeypatch):
    harness.theme()
    harness.daemon().process.send_signal(signal.SIGSTOP)
    monkeypatch.setattr("harnessd.cli.status_text.ANSWER_SECONDS", 0.2)
    done = harness.run("status")
    assert (done.code, "does not answer" in done.out, "No daemon is running" in done.out) == (3, True, False)


def test_watching_into_a_pipe_prints_each_change_and_ends_with_its_reader(harness):
    harness.engine()
    note, daemon = harness.theme(), harness.daemon()
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(harness.command("status", "--watch", "--json"), **pipes) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["daemon"]["passes"] == []
            append(note, "the fence is oak\n")
            reports = map(json.loads, watcher.stdout)
            report = next(report for report in reports if report["daemon"]["passes"])
            assert (report["daemon"]["passes"][0]["name"], report["today"]["calls"] > 0) == ("garden", True)
            watcher.stdout.close()
            daemon.call("pause")
            eventually(lambda: watcher.poll() is not None)
            assert watcher.stderr.read() == b""
        finally:
            watcher.kill()


def test_settings_that_go_bad_are_refused_even_while_the_daemon_answers(harness):
    harness.daemon()
    assert [harness.run("status").code for _ in range(2)] == [0, 0]

    harness.configure(egnine="builtin")

    assert harness.run("status").code == 78
