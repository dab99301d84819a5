"""`harnessd run`, as a real process with its real watcher."""

import os
import signal

import psutil
import pytest

from tests.kit.harness import append, eventually, incoming, read
from tests.safety.markers import swap_file


def test_a_draft_is_filed_once_and_nothing_else_causes_a_write_or_a_call(harness):
    engine, note, witness = harness.engine(), harness.theme("garden"), harness.theme("shed")
    filed = {"section": "context", "text": "order bulbs", "blocks": ["b1"]}
    engine.answers({"entries": [filed], "stays": [{"block": "b2", "reason": "fits no theme"}]})
    harness.theme("broken", b"---\nstatus: active\n---\n\xff\n")
    daemon = harness.daemon()
    append(note, "order bulbs\n\nsomething odd\n")
    eventually(lambda: daemon.note("garden").get("reason") == "needs-human")
    assert (incoming(note), "order bulbs" in harness.trashed()) == ("something odd", True)
    assert daemon.note("broken")["reason"] == "malformed"
    assert daemon.stop() == 0

    daemon = harness.daemon()
    note.touch()
    before = (read(note), note.stat().st_mtime_ns)
    daemon.call("distill")
    # Once a later draft is filed, anything that the touch had started would have been too.
    engine.answers()
    append(witness, "oil the mower\n")
    eventually(lambda: incoming(witness) == "")
    assert (read(note), note.stat().st_mtime_ns) == before
    assert [request["theme"] for request in engine.requests()] == ["garden", "shed"]


def test_text_appended_while_the_engine_thinks_survives_and_is_filed(harness):
    engine, note = harness.engine(), harness.theme("garden", incoming="order bulbs")
    engine.gate.touch()
    daemon = harness.daemon()
    eventually(engine.requests)
    assert daemon.note("garden")["state"] == "running"
    append(note, "\nmend the fence\n")
    engine.gate.unlink()
    eventually(lambda: "- order bulbs\n- mend the fence\n" in read(note) and incoming(note) == "")
    assert [len(request["blocks"]) for request in engine.requests()] == [1, 1]


def test_the_watcher_follows_holds_new_themes_moves_and_saves_by_rename(harness):
    note = harness.theme("garden", incoming="todo: order bulbs")
    marker = harness.write("garden/.garden.md.swp", swap_file())
    daemon = harness.daemon()
    assert daemon.note("garden")["reason"] == "open-in-editor"
    marker.unlink()
    eventually(lambda: incoming(note) == "")

    fresh = harness.theme("areas/shed", incoming="todo: oil the mower")
    eventually(lambda: incoming(fresh) == "" and not daemon.note("shed"))

    fresh.parent.rename(harness.root / "shed")
    moved = harness.root / "shed/shed.md"
    harness.write("shed/.tmp1234", read(moved) + "todo: sweep\n").replace(moved)
    eventually(lambda: "- [ ] sweep" in read(moved))
    assert not fresh.parent.exists()

    second = harness.run("run")
    assert (second.code, "already running" in second.err) == (1, True)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_daemon_and_its_engine_and_changes_nothing(harness, stop):
    engine, note = harness.engine(), harness.theme("garden", incoming="order bulbs")
    engine.gate.touch()
    before = read(note)
    daemon = harness.daemon()
    eventually(engine.requests)
    children = psutil.Process(daemon.process.pid).children(recursive=True)
    daemon.process.send_signal(stop)
    assert daemon.process.wait(30) == 0
    assert children
    eventually(lambda: not any(map(is_alive, children)))
    assert (read(note), harness.trashed()) == (before, "")
    assert harness.status("garden")["state"] == "queued"


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
