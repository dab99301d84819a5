"""Notifications: which causes earn one, how often, and what they may say."""

import json
import os
import sys
from datetime import datetime

import pytest

from harnessd.daemon.controller import Controller, Surroundings
from harnessd.system.clock import Clock
from harnessd.system.desktop import desktop_command, notify
from harnessd.workspace import Workspace
from tests.kit.harness import append, eventually, incoming, read

HOUR = 3600
DRAFT = "the quetzal nests on friday"
RECORDER = "import json, sys; open(sys.argv[1], 'a').write(json.dumps(sys.argv[2:]) + '\\n')"


class Desk(Clock):
    """A daemon's decisions, on a clock that the test moves, with the notifications that it sent."""

    def __init__(self, harness):
        self.moment = datetime.now().replace(hour=1).timestamp()
        self.shown = []
        self._harness = harness
        self._finished = []
        self.restart()

    def wall(self):
        return self.moment

    monotonic = wall

    def restart(self):
        surroundings = Surroundings(lambda work, done: self._finished.append((done, work())), self._show)
        self.controller = Controller(Workspace(self._harness.config, self), surroundings)

    def wait(self, seconds=1):
        """Returns the titles of the new notifications."""
        before = len(self.shown)
        for step in (0, 1, seconds, 1, 1):
            self.moment += step
            self.controller.tracker.want_survey(is_urgent=True)
            self.controller.step()
            while self._finished:
                done, outcome = self._finished.pop()
                done(outcome)
                self.controller.step()
        return [title for title, _ in self.shown[before:]]

    def _show(self, title, message):
        assert "quetzal" not in title + message
        self.shown.append((title, message))


def hold(harness, name="garden", **parts):
    harness.theme(name, incoming=f"todo: {DRAFT}", **parts)
    return harness.write(f"{name}/{name}.sync-conflict-20260101-120000-ABCDEFG.md", "other")


def test_ordinary_filing_and_blocks_that_stay_are_silent(harness):
    note = harness.theme(incoming=f"todo: dig\n\n{DRAFT}")
    assert Desk(harness).wait(30 * HOUR) == []
    assert incoming(note) == DRAFT


def test_a_hold_is_told_after_hours_and_once_whatever_the_restarts(harness):
    conflict, desk = hold(harness), Desk(harness)
    assert desk.wait(3 * HOUR) == []
    desk.restart()
    assert desk.wait(HOUR) == ["A note is not being filed"]
    assert desk.shown[0][1] == "garden has waited for hours (sync conflict). Run `harnessd status`."
    desk.restart()
    assert desk.wait(9 * HOUR) == []

    conflict.unlink()
    assert desk.wait() == []
    hold(harness)
    assert (desk.wait(HOUR), desk.wait(3 * HOUR)) == ([], ["A note is not being filed"])


def test_notes_held_together_share_one_notification_which_names_no_private_theme(harness):
    for name in ("diagnosis", "divorce", "debts"):
        hold(harness, name, header="privacy: local")
    desk = Desk(harness)
    desk.wait(5 * HOUR)
    message = "A private theme has waited for hours (sync conflict). Run `harnessd status`. It lists 2 others."
    assert desk.shown == [("A note is not being filed", message)]


def test_a_login_is_asked_for_once_through_retries_edits_and_restarts(harness):
    engine, note = harness.engine(), harness.theme(incoming=DRAFT)
    logged_out = {"exit": 1, "stderr": f"Please log in. {DRAFT}"}
    engine.answers(logged_out)
    desk = Desk(harness)
    assert desk.wait() == ["The engine needs a login"]
    append(note, "\nmore\n")
    assert desk.wait(5 * HOUR) == []
    desk.restart()
    assert desk.wait(5 * HOUR) == []

    engine.answers()
    assert (desk.wait(2 * HOUR), incoming(note)) == ([], "")
    engine.answers(logged_out)
    append(note, "again\n")
    assert desk.wait() == ["The engine needs a login"]


def test_a_spent_budget_is_told_once_a_day(harness):
    harness.engine()
    harness.configure(limits={"calls_per_day": 0})
    harness.theme(incoming=DRAFT)
    harness.theme("roof", incoming=DRAFT)
    desk = Desk(harness)
    assert desk.wait() == ["The budget is spent"]
    harness.theme()
    harness.theme("roof")
    assert desk.wait() == []
    harness.theme(incoming=DRAFT)
    desk.restart()
    assert (desk.wait(5 * HOUR), desk.wait(24 * HOUR)) == ([], ["The budget is spent"])


def test_a_machine_on_standby_speaks_only_when_a_draft_has_waited_a_day(harness):
    harness.write(".agents/harnessd/writer", '{"id": "other", "name": "laptop", "format": 1}')
    hold(harness, "roof")
    harness.theme(incoming=f"todo: {DRAFT}")
    desk = Desk(harness)
    assert (desk.wait(23 * HOUR), desk.wait(2 * HOUR)) == ([], ["A draft has waited a day"])
    desk.restart()
    assert desk.wait(25 * HOUR) == []


def test_a_running_daemon_hands_a_decision_to_the_hook(harness):
    heard = harness.base / "heard"
    harness.configure(hooks={"notify": [sys.executable, "-I", "-S", "-c", RECORDER, str(heard)]})
    harness.engine(verify="never").answers(
        {"entries": [{"section": "actions", "text": f"⚠ {DRAFT}", "blocks": ["b1"]}]}
    )
    harness.theme("-a & b's $(x)", incoming=DRAFT)
    harness.daemon()
    eventually(lambda: heard.exists() and read(heard))
    assert json.loads(read(heard)) == ["A decision waits", "-a & b's $(x) has 1 new line marked ⚠, for you to settle."]


@pytest.mark.skipif(sys.platform != "linux", reason="notify-send is Linux's")
def test_notify_send_gets_text_that_is_neither_option_nor_markup(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not notify("title", "message")
    (tmp_path / "notify-send").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/heard\n')
    (tmp_path / "notify-send").chmod(0o755)
    assert notify("-u", "<b>a\\074 & \x1b")
    assert read(tmp_path / "heard").splitlines()[1:] == ["--", "-u", "&lt;b&gt;a\\\\074 &amp; \ufffd"]


def test_no_text_is_written_into_a_script():
    text = '" & do shell script "x"; $(x)'
    *script, title, message = desktop_command("darwin", text, text)
    assert (script[-1], title, message) == ("--", text, text)
    assert text not in " ".join(script + desktop_command("win32", text, text))


@pytest.mark.skipif(os.name != "nt", reason="only Windows has batch files")
def test_a_batch_file_as_the_hook_runs_nothing_from_a_name(tmp_path):
    (tmp_path / "hook.cmd").write_text("@exit 0\n")
    assert notify("title", f"a&echo>{tmp_path}\\ran", [str(tmp_path / "hook.cmd")])
    assert not (tmp_path / "ran").exists()
