"""Buffer in, edits out."""

import os
import time

import pytest

from harnessd.errors import HarnessError, UsageError
from tests.editors.editing import PATH, applied, ask
from tests.engines.simulation import DAY, MINUTE, Simulation
from tests.kit.harness import eventually, incoming, note_text, read

SECRET = "the wifi password: Tr0ub4dor&3x"


def drafts(text):
    return text.partition("## Incoming")[2].split()


def hold_open(note):
    note.with_name(f".~lock.{note.name}#").write_text("")


def test_every_method_for_editors_works_on_a_real_socket(harness):
    note, plain = harness.theme(), harness.write("plain.md", "# Plain\n")
    hold_open(note)
    daemon, saved = harness.daemon(), read(note)
    text = note_text(context="- a long line of 🌱 context\n" * 5000, incoming="todo: dig 🥕").replace("\n", "\r\n")

    result = daemon.call("propose", path=PATH, text=text)

    assert (result["summary"], result["state"]) == ("1 to Actions", "clean")
    assert [edit["text"] for edit in result["edits"]] == ["- [ ] dig 🥕\r\n", ""]
    assert read(note) == saved
    assert "todo: dig 🥕" in harness.trashed()
    assert eventually(lambda: daemon.call("status")["daemon"]["passes"])[0]["summary"] == "1 to Actions"
    filed = applied(text, result)
    assert applied(filed, daemon.call("undo", path=PATH, text=filed)) == text

    assert daemon.call("jot", text="@garden idea: a pond")["spooled"]
    waits = daemon.call("propose", path=PATH, text=saved)
    assert (waits["edits"], "1 jotting will be added once" in waits["summary"]) == ([], True)
    assert daemon.call("jot", text="call Ann")["path"] == "jottings.md"
    assert daemon.call("note", path="plain.md")["kind"] == "other"
    plain.write_bytes(applied(read(plain), daemon.call("track", path="plain.md", text=read(plain))).encode())
    eventually(lambda: daemon.call("note", path="plain.md")["kind"] == "theme")
    assert daemon.call("track", path="plain.md", text=read(plain))["summary"] == "plain is a theme already."
    for method, path in (("propose", "other.md"), ("propose", "../root/" + PATH), ("track", "../out.md")):
        with pytest.raises(UsageError):
            daemon.call(method, path=path, text=text)
    with pytest.raises(UsageError):
        daemon.call("propose", path=PATH, text="\ud83c")


def test_a_long_draft_moves_and_the_lines_that_it_passes_stay(harness):
    harness.theme()
    draft = "todo: plant\n" + "".join(f"  - row {number}\n" for number in range(30))
    text = note_text(ideas="- a pond", incoming=draft)
    insertion, cut = ask(Simulation(harness), "propose", text)["edits"]
    assert (insertion["start"], cut["text"]) == (insertion["end"], "")


@pytest.mark.parametrize("header", ["", "privacy: local"])
def test_edits_that_were_dropped_cost_no_second_call_record_or_delivery(harness, header):
    engine, rig = harness.engine(privacy="local"), Simulation(harness)
    harness.theme(header=header)
    roof = harness.theme("roof", header="harnessd: manual")
    text = note_text(header=header, incoming="beans need poles\n\npeas too" + ("" if header else "\n\n@roof leaks"))
    if not header:
        entries = [{"section": "context", "text": text, "blocks": [name]} for name, text in BEANS]
        engine.answers({"entries": entries, "transfers": [{"block": "b3", "theme": "roof"}]})
    first = ask(rig, "propose", text)
    calls, before = len(engine.requests()), harness.snapshot()
    if not header:
        rig.restart()

    assert ask(rig, "propose", text)["edits"] == first["edits"] != []
    assert (len(engine.requests()), harness.snapshot()) == (calls, before)
    assert incoming(roof) == ("" if header else "@roof leaks")
    assert b"poles" not in harness.config.places.state_file.read_bytes()


BEANS = [("b1", "beans need poles"), ("b2", "peas too")]


def test_after_typing_the_plan_is_applied_to_the_blocks_that_are_unchanged(harness):
    engine, rig = harness.engine(), Simulation(harness)
    harness.theme()
    ask(rig, "propose", note_text(incoming="beans need poles\n\npeas too"))
    calls = len(engine.requests())

    newer = note_text(ideas="- typed above", incoming="beans need poles\n\npeas too, and leeks\n\nhalf a th")
    result = ask(rig, "propose", newer, again=True)

    assert result["text"] == note_text(
        context="- beans need poles", ideas="- typed above", incoming="peas too, and leeks\n\nhalf a th"
    )
    assert len(engine.requests()) == calls


@pytest.mark.parametrize("saves_between", [False, True])
def test_what_the_editor_undid_is_refiled_only_when_asked(harness, saves_between):
    engine, rig = harness.engine(), Simulation(harness)
    note, text = harness.theme(), note_text(incoming="beans need poles")
    filed = ask(rig, "propose", text)["text"]
    for saved in [filed, text] if saves_between else [text]:
        note.write_bytes(saved.encode())
        rig.run(MINUTE)
    rig.sleep(3 * DAY)
    rig.restart()

    assert rig.run(MINUTE).note("garden")["reason"] == "needs-human"
    assert read(note) == text
    assert "undone or not saved" in harness.run("waiting").out
    assert harness.run("history", "--json").json["changes"][0]["undone"]
    assert ask(rig, "propose", text, unasked=True)["edits"] == []
    assert ask(rig, "propose", text, unasked=True, again=True)["edits"] == []
    assert ask(rig, "propose", text)["text"] == filed
    assert len(engine.requests("distill")) == 1


def test_the_same_words_typed_again_are_a_new_draft(harness):
    rig, note = Simulation(harness), harness.theme()
    note.write_bytes((ask(rig, "propose", note_text(incoming="todo: dig"))["text"] + "todo: dig\n").encode())
    rig.run(MINUTE)
    assert not incoming(note)


def test_a_saved_filing_is_in_history_and_can_be_undone_from_the_command_line(harness):
    rig, note, text = Simulation(harness), harness.theme(), note_text(incoming="todo: dig")
    filed = ask(rig, "propose", text)["text"]
    note.write_bytes(text.encode())
    assert "Nothing is left to undo" in harness.run("undo").out
    note.write_bytes(filed.encode())

    (change,) = harness.run("history", "--json").json["changes"]
    assert (change["original"], change["now"]["text"], change["undoable"]) == ("todo: dig", "- [ ] dig", True)
    assert harness.run("undo", "--yes").code == 0
    assert read(note) == text


def test_undo_in_a_buffer_may_be_dropped_and_asked_again(harness):
    text = note_text(incoming="todo: dig\n\n@roof leaks")
    note, roof = harness.theme(text=text), harness.theme("roof", header="harnessd: manual")
    rig = Simulation(harness).run(MINUTE)
    filed = read(note)

    assert ask(rig, "undo", filed)["remarks"] == ("What was sent to roof stays there too.",)
    assert ask(rig, "undo", filed)["text"] == text
    assert ask(rig, "undo", text)["edits"] == []
    note.write_bytes(text.encode())
    rig.run(MINUTE)
    assert (read(note), incoming(roof)) == (text, "@roof leaks")


def test_a_privacy_key_counts_whether_it_is_only_typed_or_only_saved(harness):
    harness.configure(privacy={"local": "builtin"})
    engine, rig = harness.engine(), Simulation(harness)
    for saved, typed in (("", "privacy: local"), ("privacy: local", "")):
        harness.theme(header=saved)
        ask(rig, "propose", note_text(header=typed, incoming=f"todo: book the scan {len(saved)}"))
    assert not engine.requests()
    assert "scan" not in harness.trashed()
    assert read(harness.root / "garden/9-trash/trash.md").count("book the scan") == 2


def test_a_secret_that_is_only_in_the_buffer_is_neither_sent_nor_trashed(harness):
    engine = harness.engine()
    harness.theme()
    result = ask(Simulation(harness), "propose", note_text(context=f"- {SECRET}", incoming=f"beans\n\n{SECRET}"))
    assert (result["reason"], drafts(result["text"])) == ("secret", SECRET.split())
    assert "beans" in engine.heard()
    assert "Tr0ub4dor" not in engine.heard() + harness.trashed()


def test_the_hook_and_the_verifier_stand_in_the_way_as_in_any_pass(harness):
    engine = harness.engine(tasks=["distill", "verify"])
    engine.answers({"entries": [{"section": "context", "text": "Beans want stakes.", "blocks": ["b1"]}]})
    harness.configure(hooks={"before_write": ["no-such-program"]})
    harness.theme()
    rig, text = Simulation(harness), note_text(incoming="beans need poles")
    result = ask(rig, "propose", text)
    assert (result["reason"], result["edits"], harness.trashed()) == ("hook-failed", [], "")

    calls = len(engine.requests())
    harness.configure(hooks=None)
    rig.restart()
    assert "stakes" in ask(rig, "propose", text)["text"]
    assert len(engine.requests()) == calls

    engine.answers({"verdicts": []}, task="verify")
    assert "stakes" not in ask(rig, "propose", note_text(incoming="beans need canes"))["text"]


def test_tracked_notes_and_sources_are_filed_too(harness):
    harness.configure(routing={"sources": ["Daily/*.md"]})
    garden, tracked = harness.theme(header="harnessd: manual"), "---\nharnessd: true\n---\n## Actions\n\n## Incoming\n"
    daily = "## Incoming\n{}\n## Diary\nA fine day.\n"
    harness.write("Trip.md", tracked)
    harness.write("Daily/today.md", daily.format(""))
    rig = Simulation(harness)

    assert "- [ ] pack\n" in ask(rig, "propose", tracked + "todo: pack", "Trip.md")["text"]
    result = ask(rig, "propose", daily.format("@garden dig\n"), "Daily/today.md")
    assert (result["text"].split(), incoming(garden)) == (daily.format("").split(), "@garden dig")


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "changed"), ("## Incoming\ntodo: dig\n", "changed"), (note_text(incoming="a\rb"), "malformed")],
)
def test_a_buffer_that_is_no_note_is_left_alone(harness, text, reason):
    harness.theme()
    rig = Simulation(harness)
    result = ask(rig, "propose", text)
    assert (result["state"], result["reason"], result["edits"]) == ("held", reason, [])
    assert "Nothing is left" in ask(rig, "undo", text)["summary"]
    with pytest.raises(HarnessError):
        ask(rig, "track", "a\rb", "plain.md")


def test_filing_unasked_obeys_a_pause_and_a_manual_note(harness):
    harness.theme()
    rig, text = Simulation(harness), note_text(incoming="todo: dig")
    manual = note_text(header="harnessd: manual", incoming="todo: dig")
    assert ask(rig, "propose", manual, unasked=True)["reason"] == "manual"
    rig.controller.permission.pause(None)
    assert "paused" in ask(rig, "propose", text, unasked=True)["detail"]
    assert not harness.trashed()
    assert ask(rig, "propose", text)["edits"]


@pytest.mark.parametrize("is_applied", [False, True])
def test_a_capture_that_the_editor_files_has_not_vanished(harness, is_applied):
    engine, note = harness.engine(tasks=["distill", "verify"]), harness.theme()
    engine.answers({"entries": [{"section": "context", "text": "Runner beans want stakes.", "blocks": ["b1"]}]})
    harness.run("capture", "garden", "so um those beans will be needing some poles")
    rig = Simulation(harness)
    result = ask(rig, "propose", read(note))
    assert "stakes" in result["text"]
    note.write_bytes(((result["text"] if is_applied else read(note)) + "\n").encode())
    assert rig.run(MINUTE).controller.report["warnings"] == []


def test_an_unsaved_draft_is_of_today_however_old_the_file(harness):
    engine, note = harness.engine(), harness.theme()
    os.utime(note, (time.time() - 30 * DAY,) * 2)
    rig = Simulation(harness)
    ask(rig, "propose", note_text(incoming="dig tomorrow"))
    assert engine.requests()[0]["blocks"][0]["seen"] == rig.clock.today()
