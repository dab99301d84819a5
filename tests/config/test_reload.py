"""A running daemon takes up new settings, and keeps the old ones when the file is bad."""

import signal

import pytest

from tests.engines.simulation import Simulation
from tests.kit.harness import append, eventually, incoming, read


def calls_limit(daemon):
    return daemon.call("status")["today"]["calls_limit"]


def warnings(daemon):
    return {warning["code"]: warning["detail"] for warning in daemon.call("status")["warnings"]}


def test_a_change_is_taken_up_and_a_bad_file_keeps_the_old_settings(harness):
    first = harness.engine("first")
    note = harness.theme()
    daemon = harness.daemon()

    second = harness.engine("second")
    harness.configure(limits={"calls_per_day": 7})
    eventually(lambda: calls_limit(daemon) == 7)
    good = read(harness.config_file)

    elsewhere = good.replace('root"', 'other"', 1)
    for bad, cause in ((f"engin = 1\n{good}", "'engin'"), ("", "empty"), (elsewhere, "another notes folder")):
        harness.config_file.write_bytes(bad.encode())
        eventually(lambda cause=cause: cause in warnings(daemon).get("bad-config", ""))
    append(note, "clay soil\n")
    eventually(lambda: not incoming(note))
    assert (first.requests(), len(second.requests()), calls_limit(daemon)) == ([], 1, 7)

    # As editors save: another file takes its name.
    (saved := harness.config_file.with_suffix(".new")).write_bytes(good.replace("day = 7", "day = 8").encode())
    saved.replace(harness.config_file)
    eventually(lambda: calls_limit(daemon) == 8)
    assert "bad-config" not in warnings(daemon)


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP, and reports writes through a link")
def test_the_socket_and_sighup_reload_a_change_that_no_event_told_of(harness):
    daemon = harness.daemon()
    good = read(harness.config_file)
    # A write through a hard link raises no event in the watched folder.
    (unwatched := harness.base / "unwatched.toml").hardlink_to(harness.config_file)

    unwatched.write_text(f"{good}\n[limits]\ncalls_per_day = 7\n")
    assert (harness.run("reload").code, calls_limit(daemon)) == (0, 7)

    unwatched.write_text(f"{good}\n[limits]\ncalls_per_day = 8\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: calls_limit(daemon) == 8)

    unwatched.write_text(f"{good}\n[limits]\ncalls_per_dya = 9\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "bad-config" in warnings(daemon))
    assert (harness.run("reload").code, calls_limit(daemon)) == (78, 8)


def test_a_call_to_an_engine_that_was_just_replaced_is_stopped_and_the_new_one_asked(harness):
    slow = harness.engine("slow")
    slow.gate.touch()
    note = harness.theme(incoming="clay soil")
    harness.daemon()
    eventually(slow.requests)

    quick = harness.engine("quick")

    eventually(lambda: not incoming(note))
    assert (len(slow.requests()), len(quick.requests())) == (1, 1)


def test_a_block_that_stayed_is_asked_again_for_a_new_engine_but_not_for_other_settings(harness):
    engine = harness.engine()
    engine.answers({"stays": [{"block": "b1"}]})
    note = harness.theme(incoming="clay soil")
    daemon = Simulation(harness).run()

    harness.configure(limits={"calls_per_day": 7})
    daemon.controller.reconfigure(harness.config)
    assert len(daemon.run().passes) == 1

    harness.engine("other")
    daemon.controller.reconfigure(harness.config)
    assert (len(daemon.run().passes), incoming(note)) == (2, "")


def test_a_daemon_can_be_read_paused_and_stopped_while_a_key_is_wrong(harness):
    daemon = harness.daemon()
    harness.configure(egnine="builtin")

    assert "still running" in harness.run("status").err
    assert "egnine" in (logs := harness.run("logs")).err and logs.code == 0 and logs.out
    assert (harness.run("pause").code, daemon.state()) == (0, "paused")
    assert (harness.run("stop").code, daemon.process.wait(30)) == (0, 0)
