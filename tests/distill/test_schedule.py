"""`[schedule]`: on change, at crontab times, or on request."""

from datetime import datetime, timedelta

import pytest

from tests.engines.simulation import DAY, HOUR, MINUTE, Simulation
from tests.kit.harness import append, incoming

# A Friday. In a year to come, so that no file looks as if written after it.
FRIDAY_NOON = datetime(2038, 1, 8, 12)


def daemon_at(harness, line):
    harness.configure(schedule={"distill": line})
    return Simulation(harness, FRIDAY_NOON.timestamp())


def test_by_default_a_draft_is_filed_once_the_note_is_quiet(harness):
    harness.configure(watch={"quiet_seconds": 120})
    note = harness.theme(incoming="todo: dig")
    daemon = Simulation(harness).run(119)
    assert daemon.note("garden")["state"] == "settling"
    daemon.run(2)
    assert incoming(note) == ""


def test_a_manual_schedule_files_only_on_request(harness):
    note = harness.theme(incoming="todo: dig")
    daemon = daemon_at(harness, "manual").run(2 * HOUR)
    assert (daemon.note("garden")["reason"], daemon.passes) == ("manual", [])
    daemon.controller.request(["garden"], retry=False)
    daemon.run()
    assert incoming(note) == ""


@pytest.mark.parametrize(
    ("line", "moment"),
    [
        ("30 6 * * 0", datetime(2038, 1, 10, 6, 30)),
        ("30 6 * * 7", datetime(2038, 1, 10, 6, 30)),
        ("30 6 * * 1-5", datetime(2038, 1, 11, 6, 30)),
        ("30 6 * * SAT,sun", datetime(2038, 1, 9, 6, 30)),
        ("*/20 13 * * *", datetime(2038, 1, 8, 13, 0)),
        # As in cron, a day or a weekday will do when both are given.
        ("0 8 20 * 2", datetime(2038, 1, 12, 8, 0)),
        ("@monthly", datetime(2038, 2, 1, 0, 0)),
    ],
)
def test_a_crontab_line_files_at_its_time_and_not_before(harness, line, moment):
    note = harness.theme(incoming="todo: dig")
    daemon = daemon_at(harness, line).run()
    daemon.sleep((moment - timedelta(minutes=2)).timestamp() - daemon.clock.wall())

    daemon.run(2 * MINUTE - 1)
    assert (daemon.note("garden")["state"], daemon.passes) == ("queued", [])
    daemon.run(2)
    assert incoming(note) == ""


@pytest.mark.parametrize("was_stopped", [False, True], ids=["asleep", "stopped"])
def test_runs_that_were_missed_happen_once(harness, was_stopped):
    note = harness.theme(incoming="todo: dig")
    daemon = daemon_at(harness, "0 3 * * *").run()
    daemon.sleep(5 * DAY)
    if was_stopped:
        daemon.restart()

    daemon.run(MINUTE)
    assert incoming(note) == ""
    append(note, "todo: sow\n")
    daemon.run(2 * HOUR)
    assert (incoming(note), len(daemon.passes)) == ("todo: sow", 1)


def test_a_note_being_typed_in_at_the_scheduled_time_is_filed_when_quiet(harness):
    harness.configure(watch={"quiet_seconds": 120})
    note = harness.theme()
    daemon = daemon_at(harness, "5 12 * * *").run(4.5 * MINUTE)
    append(note, "todo: dig\n")
    assert daemon.run(MINUTE).passes == []
    daemon.run(2 * MINUTE)
    assert incoming(note) == ""


def test_a_day_that_never_comes_files_nothing_but_a_command_still_does(harness):
    note = harness.theme(incoming="todo: dig")
    daemon = daemon_at(harness, "0 0 30 2 *").run()
    daemon.sleep(400 * DAY)
    assert daemon.run(MINUTE).passes == []
    assert (harness.run("distill").code, incoming(note)) == (0, "")
