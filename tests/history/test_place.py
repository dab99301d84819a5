"""`waiting`, `place` and `tick`: settling by hand, with no engine and no question."""

import sys
import time

import pytest

from tests.engines.simulation import DAY, Simulation
from tests.history.reviewing import change, changes, edit, undo, waiting
from tests.kit.harness import append, incoming, note_text, read
from tests.kit.notes import entry


def left(harness, draft, **parts):
    note = harness.theme(incoming=draft, **parts)
    harness.run("distill")
    return note, waiting(harness)[0]["id"]


def test_a_reason_is_shown_and_the_state_holds_none_of_its_words(harness):
    harness.engine().answers({"stays": [{"block": "b1", "reason": "“quince trellis” fits no theme"}]})
    note, _ = left(harness, "quince trellis\n\nwifi password: Tr0ub4dor&3")
    append(note, "\njust typed\n")

    first, secret = waiting(harness)

    assert (first["line"], first["text"]) == (13, "quince trellis")
    assert first["reason"].startswith("“quince trellis” fits no theme.")
    assert sorted(first["suggestions"]) == ["actions", "context", "ideas"]
    assert (secret["text"], secret["suggestions"]) == ("wifi password: [secret]", []) and "secret" in secret["reason"]
    assert harness.run("place", secret["id"], "noise").code == 1 and "Tr0ub4dor" not in harness.trashed()
    assert waiting(harness, "--all")[2]["text"] == "just typed"
    state = harness.config.places.state_file.read_bytes()
    assert b"quince" not in state and b"quince".hex().encode() not in state


def test_what_a_model_says_of_a_private_theme_is_not_kept(harness):
    harness.engine(privacy="local").answers({"stays": [{"block": "b1", "reason": "a diagnosis"}]})
    harness.configure(privacy={"local": "mine"})
    left(harness, "the mole", header="privacy: local")
    assert waiting(harness)[0]["reason"] == "The engine found no place for it."


def test_suggestions_put_the_likeliest_first(harness):
    harness.theme("kitchen")
    left(harness, "call the plumber about the leak\n\n@kitchn new taps\n\n???")
    assert [block["suggestions"][0] for block in waiting(harness)] == ["actions", "@kitchen", "noise"]


@pytest.mark.parametrize(
    ("draft", "target", "parts"),
    [
        ("the hedge", "actions", {"actions": "- [ ] the hedge"}),
        ("- the hedge\n  - is tall", "Ideas", {"ideas": "- the hedge\n  - is tall"}),
        ("> a quote", "context", {"context": "\n> a quote"}),
        ("the hedge", "noise", {}),
    ],
)
def test_a_waiting_block_is_placed_and_that_can_be_undone(harness, draft, target, parts):
    note, name = left(harness, draft)
    before, engine = read(note), harness.engine()

    assert harness.run("place", name, target, "--dry-run").code == 0 and read(note) == before
    assert harness.run("place", name, target, "--json").json["changed"]

    assert read(note) == note_text(**parts) and waiting(harness) == [] and engine.requests() == []
    assert (change(harness, draft)["engine"], harness.run("place", name, target).code) == (None, 2)
    harness.run("undo", "--yes")
    assert read(note) == before


def test_a_filed_change_keeps_its_id_and_its_wording_as_it_is_moved(harness):
    harness.engine().answers({"entries": [entry("Dig a pond.", section="actions")]})
    note = harness.theme(incoming="dig pond")
    harness.run("distill")
    name = change(harness, "pond")["id"]

    for target in ("context", "ideas", "ideas"):
        assert harness.run("place", name, target).code == 0

    assert read(note) == note_text(ideas="- Dig a pond.")
    assert [(each["id"], each["now"]["section"]) for each in changes(harness)] == [(name, "ideas")]
    assert undo(harness, "pond").code == 0 and read(note) == note_text(incoming="\ndig pond")


def test_one_id_takes_a_draft_to_the_trash_to_another_theme_and_back(harness):
    note, shed = harness.theme(incoming="todo: oil the mower"), harness.theme("shed")
    harness.run("distill")
    name = change(harness, "mower")["id"]

    def placed(target):
        result = harness.run("place", name, target)
        assert result.code == 0, result.text
        harness.run("distill")
        return read(note), read(shed)

    assert placed("noise") == (note_text(), note_text("shed"))
    assert placed("@shed") == (note_text(), note_text("shed", actions="- [ ] oil the mower"))
    assert placed("ideas") == (note_text(), note_text("shed", ideas="- oil the mower"))
    assert placed("@garden") == (note_text(actions="- [ ] oil the mower"), note_text("shed"))


def test_a_mistyped_address_is_dropped_on_the_way(harness):
    kitchen = harness.theme("kitchen")
    _, name = left(harness, "@kitchn todo: new taps")

    harness.run("place", name, "@kitchen"), harness.run("distill")

    assert read(kitchen) == note_text("kitchen", actions="- [ ] new taps")
    assert change(harness, "@kitchn")["now"]["text"] == "- [ ] new taps"


def test_text_goes_to_a_private_theme_with_its_copy_and_never_back(harness):
    health = harness.theme("health", header="privacy: local")
    _, name = left(harness, "the mole")

    assert harness.run("place", name, "@health").code == 0

    assert incoming(health) == "the mole" and "mole" not in harness.trashed()
    refused = harness.run("place", waiting(harness, "--all")[0]["id"], "@garden")
    assert refused.code == 1 and "more private" in refused.err and incoming(health) == "the mole"
    assert [harness.run("place", name, target).code for target in ("@nowhere", "@", "attic")] == [2, 2, 2]


def test_a_tracked_note_is_reviewed_under_its_own_titles(harness):
    text = (
        "---\nharnessd: true\nharnessd-actions: Jobs\n---\n## Jobs\n- [ ] sand 📅 2020-01-01\n\n## Incoming\nvarnish\n"
    )
    note = harness.write("Projects/Old boat.md", text)
    harness.run("distill")

    harness.run("place", waiting(harness)[0]["id"], "actions")

    assert "2020-01-01\n- [ ] varnish\n" in read(note) and change(harness, "varnish")["theme"] == "Old boat"
    assert harness.run("agenda", "--json").json["overdue"][0]["path"] == "Projects/Old boat.md"
    assert undo(harness, "varnish").code == 0 and read(note).split() == text.split()


def test_a_sources_block_gets_three_themes_and_comes_back_to_its_own_incoming(harness):
    harness.configure(routing={"sources": ["Daily/*.md"]})
    for name, context in (
        ("car", "- engine, wheels, brakes"),
        ("garden", "- roses"),
        ("taxes", "- forms"),
        ("shed", ""),
    ):
        harness.theme(name, context=context)
    text = "# Monday\n\n## Incoming\n\nnew tyres\n\n## Diary\nrain all day\n"
    day = harness.write("Daily/2026-04-06.md", text)
    harness.run("distill")
    (block,) = waiting(harness)

    assert len(block["suggestions"]) == 3 and block["suggestions"][0] == "@car"
    assert [harness.run("place", block["id"], target).code for target in ("ideas", "@car")] == [1, 0]
    assert "tyres" not in read(day) and change(harness, "tyres")["now"]["theme"] == "car"
    assert undo(harness, "tyres").code == 0 and read(day) == text and "tyres" not in read(harness.root / "car/car.md")


def test_the_offline_engine_learns_from_a_placing_however_late(harness):
    harness.configure(engines={"builtin": {"guess": True}})
    note, other = harness.theme(incoming="buy a telescope"), harness.theme("shed")
    Simulation(harness, time.time() - 60 * DAY).run(5)
    assert "- [ ] buy a telescope" in read(note)

    harness.run("place", change(harness, "telescope")["id"], "ideas")
    append(other, "buy a telescope\n")
    harness.run("distill")

    assert read(other) == note_text("shed", ideas="- buy a telescope")


def test_tick_changes_one_box_and_can_be_undone(harness):
    actions = "- [ ] sow peas\n  - [ ] buy peas\n- TODO Écrire\n- [ ] water 🔁 every day\n\n```\n- [ ] sample\n```"
    note = harness.theme(text=note_text(actions=actions).replace("\n", "\r\n"))
    before = read(note)

    assert [harness.run("tick", "garden", task).code for task in ("peas", "sample", "4", "water")] == [2, 2, 2, 1]
    assert [harness.run("tick", "garden", task).code for task in ("8", "8", "ecrire")] == [0, 0, 0]

    assert read(note) == before.replace("[ ] buy", "[x] buy").replace("TODO", "DONE")
    assert [each["fate"] for each in changes(harness)] == ["ticked", "ticked"]
    undo(harness, "peas"), harness.run("undo", "--yes")
    assert read(note) == before


def test_a_task_is_ticked_by_its_digest_only_while_it_is_the_same(harness):
    note = harness.theme(actions="- [ ] sow 📅 2020-01-01")
    (task,) = harness.run("agenda", "--json").json["overdue"]
    edit(note, "- [ ] sow", "- [ ] dig\n- [ ] sow")

    assert harness.run("tick", "garden", task["line"], "--digest", task["digest"]).code == 0

    assert "- [ ] dig\n- [x] sow" in read(note)
    assert harness.run("tick", "garden", task["line"], "--digest", task["digest"]).code == 75


@pytest.mark.parametrize("command", ["place", "distill"])
def test_a_transfer_that_is_refused_gives_no_day_to_the_same_words_typed_there(harness, command):
    harness.configure(relative_dates="tasks", routing={"sources": ["Daily/*.md"]})
    shed, draft = harness.theme("shed"), "@shed todo: paint tomorrow"
    harness.write("Daily/2020-03-14.md", f"## Incoming\n{draft}\n")
    words = [waiting(harness, "--all")[0]["id"], "@shed"] if command == "place" else []
    harness.configure(hooks={"before_write": [sys.executable, "-IS", "-c", "1 / 0"]})
    assert harness.run(command, *words).code != 0 and incoming(shed) == ""

    harness.configure(hooks=None)
    append(shed, f"{draft}\n")
    harness.run("distill", "shed")

    assert "- [ ] paint tomorrow 📅" in read(shed) and "2020" not in read(shed)


def test_the_start_of_an_id_and_a_name_of_several_words_need_no_care(harness):
    trip = harness.theme("trip to Peru")
    _, name = left(harness, "the hedge")
    assert harness.run("place", name[:3], "ideas").code == 2
    assert harness.run("place", name[:4], "@trip", "to", "Peru").code == 0 and "the hedge" in incoming(trip)


def test_trash_is_another_word_for_noise_and_undo_takes_an_id(harness):
    note, name = left(harness, "the hedge")
    harness.run("place", name, "trash")
    assert incoming(note) == ""
    assert harness.run("undo", change(harness, "the hedge")["id"], "--yes").code == 0 and incoming(note) == "the hedge"


def test_placing_in_a_private_theme_tells_how_to_delete_a_shared_copy(harness):
    health = harness.theme("health", header="privacy: local")
    harness.run("jot", "the mole again"), harness.run("distill")
    assert "the mole" in harness.trashed()

    assert "`harnessd trash empty jottings`" in harness.run("place", waiting(harness)[0]["id"], "@health").text

    assert harness.run("trash", "empty", "jottings", "--yes").code == 0
    assert "the mole" not in harness.trashed() and "the mole" in incoming(health)
