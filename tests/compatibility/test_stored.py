"""What release ec24ebd stored is opened whole. Its own code writes everything here, and today's takes over."""

import json
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.autostart.fakes import use_fake
from tests.compatibility.release import lacks
from tests.kit.harness import ALL_TASKS, append, eventually, incoming, read

# Folder, front matter and drafts. `scans` is private only by where it is. The release's last pass is garden's.
THEMES = {
    "roof": ("", "todo: clear the gutter\n"),
    "home/plans": ("", "idea: a loft bed\n"),
    "work/plans": ("", "idea: a standing desk\n"),
    "health": ("privacy: local", "todo: book the dentist\n"),
    "health/scans": ("", "decided: the knee needs rest\n"),
    "health/plans": ("", "idea: swim on Mondays\n"),
    "Café": ("", "idée : moudre plus fin\n"),
    "garden": ("", "todo: sow the beans\n\n@roof todo: order 40 slates\n\ndecided: a beech hedge\n"),
}
PRIVATE_WORDS = ("dentist", "knee", "swim")


def note(harness, folder):
    return harness.root / folder / f"{Path(folder).name}.md"


def texts(doors, name):
    return [record["text"] for record in doors.run("trash", "show", name, "--json").json["records"]]


def contents(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).decode("utf-8", "replace")


def assert_nothing_private_has_left(harness, home):
    outside = [each for each in (*harness.root.iterdir(), home) if each.name != "health"]
    found = "".join(map(contents, outside))
    assert [word for word in PRIVATE_WORDS if word in found] == []


@pytest.fixture
def before(harness, release):
    """Has the release file every theme. Gives each note as it was before."""
    files = {
        folder: harness.theme(folder, header=header, context="- Already here.", incoming=drafts)
        for folder, (header, drafts) in THEMES.items()
    }
    found = {folder: read(file) for folder, file in files.items()}
    release.does("distill", *list(THEMES)[:-1])
    release.does("distill", "garden")
    return found


def spool(release, folder, text):
    lock = release.write(f"{note(release, folder).relative_to(release.root)}.lock", "")
    assert release.does("capture", folder, text, "--spool", "--json").json["state"] == "spooled"
    lock.unlink()


def tear(release, folder):
    """Leaves the note half-written, with its recovery copy."""
    file = note(release, folder)
    append(file, "\ntodo: outlast a power cut\n")
    whole = read(file)
    release.does("distill", folder, crash_in="write", code=None)
    assert read(file) != whole and read(file).count("outlast a power cut") == 2


def assert_mended(file):
    text = read(file)
    assert text.count("outlast a power cut") == text.count("Already here") == text.count("## Ideas") == 1
    assert "- [ ] outlast a power cut" in text.lower() and incoming(file) == ""


def without_prose(report):
    """The wording of a `detail` may change."""
    return json.loads(json.dumps(report), object_hook=lambda found: {k: v for k, v in found.items() if k != "detail"})


def test_a_root_with_its_trash_state_spool_and_recovery_copy_is_opened_whole(harness, release, before, home):
    harness.write("roof/quote.pdf", "a quote")
    release.does("trash", "put", harness.root / "roof/quote.pdf", "--yes")
    spool(release, "work/plans", "todo: wait in the spool")
    tear(release, "Café")
    questions = [("status",), ("trash", "list"), ("list",), *(("trash", "show", name) for name in THEMES)]
    answers = {words: without_prose(release.run(*words, "--json").json) for words in questions}
    # The release mixed the records of namesakes, so each need only keep its own.
    for folder in ("home/plans", "work/plans"):
        records = answers["trash", "show", folder]["records"]
        records[:] = [record for record in records if record["text"] == THEMES[folder][1]]
        assert records
    listed = answers["trash", "list"]["themes"]
    listed[:] = [theme for theme in listed if theme["name"] != "plans"]

    for words, answer in answers.items():
        assert lacks(harness.run(*words, "--json").json, answer) == [], words
    assert harness.run("undo", "garden", "--yes").code == 0
    assert read(note(harness, "garden")) == before["garden"]
    assert harness.run("distill").code == 0
    assert "- [ ] wait in the spool" in read(note(harness, "work/plans")).lower()
    assert_mended(note(harness, "Café"))
    assert_nothing_private_has_left(harness, home)


def test_the_last_pass_of_the_root_is_undone_and_its_transfer_recalled(harness, release, before):
    assert "40 slates" in read(note(harness, "roof"))
    others = {folder: read(note(harness, folder)) for folder in THEMES if folder not in ("garden", "roof")}

    assert harness.run("undo", "--yes").code == 0

    assert read(note(harness, "garden")) == before["garden"]
    assert "40 slates" not in read(note(harness, "roof"))
    assert {folder: read(note(harness, folder)) for folder in others} == others


def test_the_last_pass_of_each_theme_is_undone_and_no_namesakes(harness, before, home):
    expected = {folder: read(note(harness, folder)) for folder in THEMES if folder not in ("garden", "roof")}

    for folder in expected:
        assert harness.run("undo", folder, "--yes").code == 0
        expected[folder] = before[folder]
        assert {each: read(note(harness, each)) for each in expected} == expected

    assert_nothing_private_has_left(harness, home)


@pytest.mark.parametrize("is_opened_first", [False, True])
def test_a_theme_moved_around_the_upgrade_keeps_its_trash_and_its_last_pass(harness, release, is_opened_first):
    was = read(harness.theme(incoming="todo: sow the beans\n"))
    release.does("distill")
    if is_opened_first:
        harness.run("status")
    (harness.root / "areas").mkdir()
    (harness.root / "garden").rename(harness.root / "areas/garden")

    assert texts(harness, "garden") == ["todo: sow the beans\n"]
    assert harness.run("undo", "garden", "--yes").code == 0
    assert read(note(harness, "areas/garden")) == was


def test_spooled_captures_reach_their_own_theme_once_and_in_order(harness, release, before, home):
    waiting = {"home/plans": "lamp", "work/plans": "chair", "health/plans": "swim", "health/scans": "knee"}
    for number in (1, 2):
        for folder, word in waiting.items():
            spool(release, folder, f"{word} number {number}")

    harness.run("distill"), harness.run("distill")

    for folder, word in waiting.items():
        assert incoming(note(harness, folder)) == f"{word} number 1\n\n{word} number 2"
    assert_nothing_private_has_left(harness, home)


@pytest.mark.parametrize("folder", ["work/plans", "health/scans"])
def test_a_half_written_note_is_completed_from_its_recovery_copy(harness, release, before, home, folder):
    tear(release, folder)

    assert harness.run("distill").code == 0

    assert_mended(note(harness, folder))
    assert harness.run("trash", "list", "--json").json["files"] == []
    assert_nothing_private_has_left(harness, home)


def test_a_large_trash_keeps_every_record_through_todays_passes(harness, release):
    """The release had one file, whatever its size, with its newest records anywhere in it."""
    was = read(harness.theme(incoming="todo: sow the beans\n"))
    release.does("distill")
    roof = harness.theme("roof", incoming="todo: clear the gutter\n")
    old = [
        (f"2020-01-01 10:{n // 60:02}:{n % 60:02}", f"slate {n}\n## garden\n```\n{'grey ' * 8000}\n")
        for n in range(250)
    ]
    release.ask("add_to_trash", file=harness.trash, theme="roof", records=old)

    assert harness.run("distill", "roof").code == 0
    append(roof, "todo: paint the door\n")
    assert harness.run("distill", "roof").code == 0

    is_whole = texts(harness, "roof") == [
        *(text for _, text in old),
        "todo: clear the gutter\n",
        "todo: paint the door\n",
    ]
    assert is_whole and "paint the door" in harness.trashed()
    listed = harness.run("trash", "list", "--json").json
    assert ({each["name"]: each["records"] for each in listed["themes"]}, listed["files"]) == (
        {"garden": 1, "roof": 252},
        [],
    )
    assert harness.run("undo", "garden", "--yes").code == 0
    assert read(note(harness, "garden")) == was
    assert harness.run("trash", "empty", "roof", "--yes").code == 0
    assert contents(harness.root).count("slate") == 0 and "todo: sow the beans\n" in texts(harness, "garden")


def test_the_days_calls_still_count_against_the_budget(harness, release):
    engine, file = harness.engine(), harness.theme(incoming="clay soil\n")
    harness.configure(limits={"calls_per_day": 1})
    release.does("distill", days_ago=3)
    append(file, "south wall\n")
    release.does("distill")
    usage = release.does("usage", "--json").json
    append(file, "one too many\n")

    assert lacks(harness.run("usage", "--json").json, usage) == [] and usage["engines"][0]["calls"] == 2
    assert harness.run("distill").code == 75
    assert (harness.status("garden")["reason"], len(engine.requests())) == ("budget", 2)


def test_blocks_that_stayed_or_were_undone_are_not_asked_about_again(harness, release):
    engine = harness.engine()
    harness.theme("home/plans", incoming="a loft bed\n"), harness.theme("work/plans")
    harness.theme(incoming="what was that about\n")
    release.does("distill", "home/plans"), release.does("undo", "--yes")
    engine.answers({"stays": [{"block": "b1", "reason": "unclear"}]})
    release.does("distill", "garden", days_ago=5)
    files = harness.snapshot()

    assert harness.run("distill").code == 0
    assert (len(engine.requests()), harness.snapshot()) == (2, files)

    # The namesake's same words were never undone, and a block keeps the day on which it was first seen.
    engine.answers()
    append(note(harness, "work/plans"), "a loft bed\n")
    harness.run("distill")
    assert (incoming(note(harness, "work/plans")), incoming(note(harness, "home/plans"))) == ("", "a loft bed")
    harness.run("distill", "garden", "--retry")
    assert engine.requests()[-1]["blocks"][0]["seen"] == str(date.today() - timedelta(5))


def test_a_transfer_that_waited_for_its_target_ends_with_no_new_call(harness, release):
    engine, garden, roof = harness.engine(), harness.theme(incoming="order 40 slates\n"), harness.theme("roof")
    engine.answers({"transfers": [{"block": "b1", "theme": "roof"}]})
    lock = harness.write("roof/roof.md.lock", "")
    release.run("distill", "garden")
    assert (incoming(garden), len(engine.requests())) == ("order 40 slates", 1)
    lock.unlink()
    engine.answers()

    assert harness.run("distill", "garden").code == 0

    assert (incoming(garden), read(roof).count("order 40 slates")) == ("", 1)
    assert [request["theme"] for request in engine.requests()].count("garden") == 1


def test_a_note_that_was_pruned_is_not_paid_for_again(harness, release):
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"retired": [{"item": "i1", "because": None}]}, task="prune")
    harness.theme(actions="- [x] dig\n- [ ] sow")
    release.does("prune", "garden", "--yes")

    assert harness.run("prune", "garden", "--yes").code == 0
    assert len(engine.requests("prune")) == 1


def test_a_title_after_incoming_is_still_a_paste_in_a_note_that_was_filed_by_hand(harness, release):
    files = [harness.theme(name, incoming="todo: measure\n") for name in ("garden", "roof")]
    release.does("distill", "garden")
    for file in files:
        append(file, "\n## Pasted\ntodo: read this\n")

    assert (harness.status("garden")["reason"], harness.status("roof")["reason"]) == (None, "manual")


def test_a_failure_is_still_reported(harness, release):
    harness.engine().answers({"exit": 1, "stderr": "not logged in"})
    harness.theme(incoming="clay soil\n")
    release.does("distill", code=1)

    assert (harness.status("garden")["state"], harness.status("garden")["reason"]) == ("failed", "engine-error")


@pytest.mark.parametrize("answers", [[("assistant", "Noted.")], []])
def test_the_turns_of_a_session_are_captured_once(harness, release, answers):
    file, transcript = harness.theme(), harness.base / "session.jsonl"
    event = json.dumps({"cwd": str(file.parent), "transcript_path": str(transcript)})

    for doors, words in ((release, "decided: beech"), (harness, "idea: an arch")):
        for role, text in (("user", words), *answers):
            append(transcript, json.dumps({"type": role, "message": {"role": role, "content": text}}) + "\n")
        doors.run("hook", "debrief", stdin=event)

    assert incoming(file) == "- decided: beech\n\n- idea: an arch"


def test_an_adoption_that_crashed_is_resumed(harness, release):
    harness.write("bike/tyres.md", "Tyres are 28 mm.\n"), harness.write("boat/sail.md", "The jib is torn.\n")
    proposal = harness.base / "proposal.toml"
    release.does("adopt", harness.root, "--by-folders", "--out", proposal)
    release.does("adopt", "--apply", proposal, "--yes", crash_in="theme-bike", code=None)
    # Only the progress tells that bike was made, and must not be filled again.
    bike = harness.theme("bike", context="- Tyres: 28 mm.")
    edited = read(bike)

    harness.run("adopt", "--apply", proposal, "--yes")

    assert read(bike) == edited and incoming(note(harness, "boat")).count("The jib is torn.") == 1
    assert harness.run("adopt", "--apply", proposal, "--yes", "--json").json["changed"] is False


def test_another_machines_claim_is_respected(harness, release, monkeypatch):
    harness.theme()
    with monkeypatch.context() as elsewhere:
        for name in ("HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            elsewhere.setenv(name, str(harness.base / "elsewhere"))
        writer = release.does("claim", "--json").json["writer"]

    assert f"{writer} files these notes" in harness.run("capture", "garden", "clay soil").err


def test_the_releases_service_starts_todays_daemon_with_its_pause_claim_log_and_variables(
    harness, release, monkeypatch, request
):
    file, seen = harness.theme(), harness.base / "seen"
    record = "import os, sys; open(sys.argv[1], 'w').write(os.environ['ENGINE_KEY'])"
    harness.configure(hooks={"before_write": [sys.executable, "-I", "-S", "-c", record, str(seen)]})
    with monkeypatch.context() as shell:
        shell.setenv("ENGINE_KEY", "kept")
        installed = release.run("service", "install", "--keep-env", "ENGINE_KEY", "--json").json
    daemon = release.daemon()
    release.does("claim"), release.does("pause", "--for", "2h")
    paused_until = daemon.call("status")["daemon"]["paused_until"]
    assert harness.run("stop").code == 0 and daemon.process.wait(30) == 0
    logged = release.does("logs", "--json").out
    append(file, "todo: sow the beans\n")
    scheduler = use_fake("windows", monkeypatch)
    request.addfinalizer(scheduler.close)
    scheduler.tasks[installed["name"]] = Path(installed["file"]).read_bytes()

    started = harness.run("service", "start", "--json")

    assert started.code == 0 and lacks(started.json, installed, values=False) == []
    report = harness.run("status", "--json").json["daemon"]
    assert (report["state"], report["paused_until"], report["writer"]) == ("paused", paused_until, None)
    assert logged and harness.run("logs", "--json").out.startswith(logged)
    harness.run("resume")
    eventually(lambda: incoming(file) == "")
    assert read(seen) == "kept"
    assert harness.run("service", "uninstall", "--json").json["installed"] is False
