"""When the daemon starts a pass, on a fake clock."""

import json
import os
import shutil

import pytest

from harnessd.daemon import queue
from tests.kit.harness import append, incoming, read
from tests.safety.markers import swap_file
from tests.safety.rig import QUIET_SECONDS, RESCAN_SECONDS, Rig

HOUR = 3600


@pytest.fixture
def rig(harness):
    with Rig(harness) as made:
        yield made


@pytest.fixture
def note(harness):
    return harness.theme("garden", incoming="order bulbs")


def assert_filed_after(rig, note, seconds):
    rig.wait(seconds - 1)
    assert incoming(note) != ""
    rig.wait(2)
    assert incoming(note) == ""


def once(rig, action):
    actions = [action]
    rig.while_thinking = lambda: actions and actions.pop()()


def test_quiet_is_counted_from_when_the_content_was_seen(rig, note):
    rig.start().wait(QUIET_SECONDS - 10)
    assert rig.note("garden")["state"] == "settling"
    append(note, "\nfrom the phone, sent yesterday\n")
    os.utime(note, (1_700_000_000, 1_700_000_000))
    rig.notice("garden")
    assert_filed_after(rig, note, QUIET_SECONDS)
    assert len(rig.requests) == 1


def test_a_touch_does_not_start_the_quiet_period_again(rig, note):
    rig.start().wait(100)
    note.touch()
    rig.notice("garden")
    assert_filed_after(rig, note, QUIET_SECONDS - 100)


def test_a_second_pass_a_restart_a_touch_and_a_staying_block_cost_nothing(harness, rig, note):
    append(note, "\nstay here\n")
    rig.start().wait(QUIET_SECONDS + 1)
    assert (incoming(note), len(rig.requests)) == ("stay here", 1)
    note.touch()
    before = harness.snapshot()
    rig.notice("garden")
    rig.controller.request([], retry=False)
    rig.wait(HOUR)
    rig.start().wait(HOUR)
    assert harness.run("distill").code == 0
    assert (harness.snapshot(), len(rig.requests)) == (before, 1)
    assert rig.note("garden")["reason"] == "needs-human"


def test_its_own_write_needs_no_quiet_period(harness, rig):
    source, target = harness.theme("garden", incoming="@kitchen descale"), harness.theme("kitchen")
    rig.start().wait(QUIET_SECONDS + 1)
    assert (incoming(source), incoming(target)) == ("", "")
    assert read(target).count("descale") == 1


def test_a_transfer_waits_for_its_target_to_be_quiet(harness, rig):
    source, target = harness.theme("garden", incoming="@kitchen descale"), harness.theme("kitchen")
    rig.start().wait(100)
    harness.theme("kitchen", context="- being typed")
    rig.notice("kitchen")
    rig.wait(QUIET_SECONDS - 1)
    assert "descale" not in read(target)
    rig.wait(20)
    assert (incoming(source), "descale" in read(target)) == ("", True)
    assert [request["theme"] for request in rig.requests] == ["garden", "kitchen"]


def test_text_added_while_the_engine_thinks_waits_for_quiet_and_the_plan_is_kept(rig, note):
    once(rig, lambda: append(note, "\nmend the fence\n"))
    rig.start().wait(QUIET_SECONDS)
    assert_filed_after(rig, note, QUIET_SECONDS)
    assert [[block["text"] for block in request["blocks"]] for request in rig.requests] == [
        ["order bulbs"],
        ["mend the fence"],
    ]


def test_one_note_has_one_pass_at_a_time_and_no_event_is_lost(rig, note):
    rig.start().wait(QUIET_SECONDS, runs_passes=False)
    append(note, "\nmend the fence\n")
    rig.notice("garden")
    rig.wait(QUIET_SECONDS + 1, runs_passes=False)
    assert (len(rig.passes), rig.note("garden")["state"]) == (1, "running")
    rig.wait(1)
    assert incoming(note) == ""


def test_an_editor_opened_while_the_engine_thinks_costs_no_second_call(harness, rig, note):
    once(rig, lambda: harness.write("garden/.garden.md.swp", swap_file()))
    rig.start().wait(HOUR)
    assert (rig.note("garden")["reason"], incoming(note)) == ("open-in-editor", "order bulbs")
    note.with_name(".garden.md.swp").unlink()
    rig.wait(16)
    assert (incoming(note), len(rig.requests)) == ("", 1)


def test_a_hold_keeps_the_time_it_began(harness, rig, note):
    marker = harness.write("garden/.garden.md.swp", swap_file())
    rig.start().wait(600)
    since = rig.note("garden")["since"]
    os.utime(marker, (rig.clock.wall(),) * 2)
    rig.wait(60)
    assert rig.note("garden")["since"] == since


def test_a_block_goes_as_soon_as_its_targets_conflict_is_resolved(harness, rig):
    source, _ = harness.theme("garden", incoming="@kitchen descale"), harness.theme("kitchen")
    copy = harness.write("kitchen/kitchen.sync-conflict-20260301-101500-ABCDEFG.md", "text")
    rig.start().wait(RESCAN_SECONDS + 1)
    assert rig.note("garden")["reason"] == "sync-conflict"
    copy.unlink()
    rig.notice("kitchen")
    rig.wait(16)
    assert incoming(source) == ""


def test_one_bad_note_never_stops_the_others(harness, rig, note, monkeypatch):
    real = queue.assess
    monkeypatch.setattr(queue, "assess", lambda *parts, **more: 1 / (parts[2].name != "a") and real(*parts, **more))
    harness.theme("a", incoming="meets a defect")
    harness.theme("b", b"---\nstatus: active\n---\n\xff\xfe\n")
    harness.theme("c", incoming="cannot be written").chmod(0o444)
    rig.start().wait(QUIET_SECONDS + 1)
    assert incoming(note) == ""
    assert [rig.note(name)["reason"] for name in "abc"] == ["write-error", "malformed", "read-only"]


def test_an_engine_that_is_down_is_tried_ever_more_rarely(rig, note):
    rig.engine_mood = "down"
    rig.start().wait(HOUR)
    assert (rig.note("garden")["reason"], incoming(note)) == ("engine-error", "order bulbs")
    assert 3 <= len(rig.requests) <= 10
    rig.engine_mood = "well"
    rig.wait(2 * HOUR)
    assert incoming(note) == ""


def test_with_every_event_lost_the_survey_finds_the_draft_and_mends_the_watcher(harness, rig):
    note = harness.theme("garden")
    rig.start().wait(2 * RESCAN_SECONDS)
    rig.mendings.clear()
    append(note, "order bulbs\n")
    assert_filed_after(rig, note, RESCAN_SECONDS + QUIET_SECONDS)
    rig.wait(2 * RESCAN_SECONDS)
    assert rig.mendings.count(True) == 1


@pytest.mark.parametrize("path", ["areas/garden/garden.md", "yard/yard.md"], ids=["regrouped", "renamed"])
def test_a_theme_moved_while_the_engine_thinks_is_followed(harness, rig, note, path):
    moved = harness.root / path

    def move():
        note.rename(note.with_name(moved.name))
        moved.parent.parent.mkdir(exist_ok=True)
        note.parent.rename(moved.parent)
        rig.notice()

    once(rig, move)
    rig.start().wait(3 * QUIET_SECONDS)
    assert (incoming(moved), note.parent.exists()) == ("", False)
    assert read(moved).count("order bulbs") == 1


@pytest.mark.parametrize("deleted", ["garden", "kitchen"])
def test_a_theme_deleted_while_the_engine_thinks_is_not_brought_back(harness, rig, deleted):
    source, _ = harness.theme("garden", incoming="@kitchen descale"), harness.theme("kitchen")
    once(rig, lambda: shutil.rmtree(harness.root / deleted))
    rig.start().wait(HOUR)
    assert not (harness.root / deleted).exists()
    assert deleted == "garden" or "descale" in read(source)


def test_after_a_burst_of_moves_every_note_waits_for_quiet(harness, rig, note):
    others = [harness.theme(name).parent for name in "abc"]
    (harness.root / "areas").mkdir()
    rig.start().wait(80)
    for folder in others:
        rig.wait(10)
        folder.rename(harness.root / "areas" / folder.name)
        rig.notice()
    assert_filed_after(rig, note, QUIET_SECONDS)


@pytest.mark.parametrize(
    ("field", "seconds"),
    [("offset", 8 * HOUR), ("elapsed", 8 * HOUR), ("offset", -8 * HOUR)],
    ids=["sleep that stops the monotonic clock", "sleep that does not", "the clock set back"],
)
def test_after_sleep_or_a_clock_jump_every_note_waits_for_quiet(rig, note, field, seconds):
    rig.start().wait(QUIET_SECONDS - 5)
    setattr(rig.clock, field, getattr(rig.clock, field) + seconds)
    assert_filed_after(rig, note, QUIET_SECONDS)


@pytest.mark.skipif(os.name == "nt", reason="Windows may refuse to rename a folder in use")
@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_root_that_goes_mid_pass_is_awaited_and_never_made_again(harness, rig, note, leaves_mount_point):
    def unmount():
        harness.root.rename(harness.base / "drive")
        if leaves_mount_point:
            harness.root.mkdir()

    once(rig, unmount)
    rig.start().wait(HOUR)
    assert rig.controller.state == "root-missing"
    assert list(harness.root.glob("*")) == []
    (harness.base / "drive").replace(harness.root)
    rig.wait(QUIET_SECONDS + 3)
    assert (rig.controller.state, incoming(note)) == ("watching", "")


def test_a_pause_during_a_pass_stops_its_write(rig, note):
    once(rig, lambda: rig.controller.permission.pause(HOUR))
    rig.start().wait(QUIET_SECONDS)
    assert_filed_after(rig, note, HOUR)
    assert len(rig.requests) == 1


def test_a_scheduled_run_missed_in_sleep_happens_once(harness, rig, note):
    harness.configure(schedule={"distill": f"0 {(rig.clock.now().hour + 3) % 24} * * *"})
    rig.start().wait(HOUR)
    assert (rig.note("garden")["state"], rig.requests) == ("queued", [])
    rig.clock.offset += 72 * HOUR
    assert_filed_after(rig, note, QUIET_SECONDS)


@pytest.fixture
def writer(harness):
    return harness.root / ".agents/harnessd/writer"


def claim_for(harness, **fields):
    harness.write(".agents/harnessd/writer", json.dumps({"id": "5e" * 16, "name": "laptop", "format": 1} | fields))


def test_the_first_daemon_claims_the_root_in_format_1(rig, note, writer):
    rig.start()
    claim = json.loads(read(writer))
    assert (sorted(claim), claim["format"], rig.controller.state) == (["format", "id", "name"], 1, "watching")


def test_another_machines_root_is_left_alone_until_it_is_claimed(harness, rig, note):
    claim_for(harness)
    rig.start().wait(60)
    rig.clock.offset += 25 * HOUR
    rig.wait(HOUR)
    assert (rig.controller.state, rig.requests) == ("standby", [])
    assert "laptop files these notes" in rig.note("garden")["detail"]
    assert [warning["code"] for warning in rig.controller.report["warnings"]] == ["standby"]
    assert harness.run("claim").code == 0
    rig.controller.check_writer()
    assert_filed_after(rig, note, QUIET_SECONDS)


def test_a_persons_command_works_on_standby_with_a_warning(harness, rig, note):
    claim_for(harness)
    result = harness.run("distill")
    assert (result.code, incoming(note), "laptop files these notes" in result.err) == (0, "", True)


def test_a_claim_that_arrives_during_a_pass_stops_its_write(harness, rig, note):
    once(rig, lambda: claim_for(harness))
    rig.start().wait(HOUR)
    assert (rig.controller.state, incoming(note), harness.trashed()) == ("standby", "order bulbs", "")


@pytest.mark.parametrize(
    "spoil",
    [lambda text: text.replace('"format":1', '"format":2'), lambda text: text[:20], lambda text: ""],
    ids=["a later format", "cut short", "empty"],
)
def test_a_writer_file_that_is_not_understood_means_standby(harness, rig, note, writer, spoil):
    harness.run("claim")
    writer.write_text(spoilt := spoil(read(writer).strip()))
    rig.start().wait(HOUR)
    assert (rig.controller.state, read(writer)) == ("standby", spoilt)
    harness.run("claim")
    rig.wait(HOUR)
    assert incoming(note) == ""


def test_a_writer_file_is_claimed_only_once_it_has_been_gone_for_a_minute(harness, rig, note, writer):
    claim_for(harness)
    rig.start().wait(HOUR)
    writer.unlink()
    for _ in range(5):
        rig.controller.check_writer()
        rig.wait(10)
    assert (rig.controller.state, writer.exists()) == ("standby", False)
    rig.wait(70)
    assert (rig.controller.state, writer.exists()) == ("watching", True)


def test_an_undone_block_is_not_filed_again_and_status_says_why(harness, rig, note):
    rig.start().wait(QUIET_SECONDS + 1)
    assert harness.run("undo", "garden", "--yes").code == 0
    rig.wait(HOUR)
    assert (incoming(note), len(rig.requests)) == ("order bulbs", 1)
    assert "What was undone stays" in rig.note("garden")["detail"]
