"""`jot`, jottings.md and daily notes."""

import os
import shutil
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from harnessd.system.locks import locked
from tests.engines.simulation import Simulation
from tests.kit.harness import incoming, read
from tests.kit.mcp import drive

ROWS = tomllib.loads(Path(__file__).with_name("routing.toml").read_text("utf-8"))
DAY = "---\nmood: ok\n---\n# Monday\n\nMy diary.\n\n## Incoming\n{}\n\n## Actions\n- [ ] mine\n\n@garden also mine\n"


@pytest.fixture
def jottings(harness):
    harness.theme(
        context="- Hassan sells the manure.\n\n### Beds\n- Clay.", header="aliases: [allotment]\ntags: [soil]"
    )
    harness.theme("car", context="- It is a Skoda.")
    return harness.root / "jottings.md"


@pytest.mark.parametrize("address", ["@garden", "@Allotment", "@gar", "todo: @garden"])
def test_an_opening_name_alias_or_start_sends_it_straight_there(harness, jottings, address):
    report = harness.run("jot", "--json", address, "todo: rake" if address[0] == "@" else "rake").json
    harness.run("distill")
    assert (report["name"], report["state"]) == ("garden", "captured")
    assert "- [ ] rake\n" in read(harness.root / "garden/garden.md") and not jottings.exists()


@pytest.mark.parametrize("address", ["@allotment", "@gar"])
def test_an_alias_or_a_start_works_from_any_note_and_is_not_filed_with_the_draft(harness, jottings, address):
    harness.theme("reno", incoming=f"{address} todo: rake")
    harness.run("distill")
    assert "- [ ] rake\n" in read(harness.root / "garden/garden.md")


@pytest.mark.parametrize("before", [None, "", "# Mine\n\nwords"])
@pytest.mark.parametrize("text", ["call mum", "@nobody hello", "@ga two fit", "## Actions\n```"])
def test_anything_else_goes_to_jottings_md(harness, jottings, before, text):
    harness.theme("garage")
    if before is not None:
        jottings.write_bytes(before.encode())

    assert harness.run("jot", "-", stdin=text).code == 0

    assert read(jottings).startswith(before or "# Jottings") and text.split("\n")[0] in incoming(jottings)
    assert [each["name"] for each in harness.run("list", "--json").json["themes"]] == ["car", "garage", "garden"]


def test_a_word_of_a_name_is_enough_when_one_theme_has_it(harness, jottings):
    harness.theme("trip to Japan"), harness.theme("trip to Peru")
    names = [harness.run("jot", "--json", f"@{word} pack").json["name"] for word in ("japan", "apan", "trip")]
    assert names == ["trip to Japan", "jottings", "jottings"]


@pytest.mark.parametrize("address", ["@health", "@ment", "- [ ] @Mental"])
def test_a_short_form_of_a_private_name_keeps_a_draft_from_engines_and_agents(harness, jottings, address):
    engine = harness.engine()
    health, _ = (harness.theme(name, header="privacy: local") for name in ("mental health", "career"))
    harness.theme("reno", incoming=f"{address} ask about lithium\n\n@car ask about tyres")

    async def script(call, _client):
        for seen in (
            await call("show", name="reno"),
            await call("search", text="ask"),
            await call("blocks", name="reno"),
        ):
            assert "lithium" not in seen and "tyres" in seen

    drive(harness, script)
    harness.run("distill", "reno")

    assert "lithium" in incoming(health) and "lithium" not in engine.heard() + harness.trashed()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("@gadren rake", "no theme is named 'gadren'. Did you mean 'garden'?"),
        ("@gar rake", "several themes fit 'gar'"),
        ("@attic sweep", "is archived"),
        ("@garden wifi password: Tr0ub4dor&3", "seems to hold a secret"),
    ],
)
def test_it_says_at_once_what_will_keep_a_jotting_waiting(harness, jottings, text, words):
    harness.theme("garage"), harness.theme("attic", status="archived")
    result = harness.run("jot", text)
    assert result.code == 0 and words in result.out and "Tr0ub4dor" not in result.text


def test_a_name_with_no_text_is_refused_alike_whether_or_not_a_theme_has_it(harness, jottings):
    before = harness.snapshot()
    known, unknown = (harness.run("jot", name) for name in ("@garden", "@nobody"))
    assert (known.code, known.err.replace("garden", "nobody"), harness.snapshot()) == (2, unknown.err, before)


def test_a_jotting_outlives_a_mistake_in_the_settings(harness, jottings):
    harness.configure(egnine="builtin")
    result = harness.run("jot", "@garden todo: rake")
    assert result.code == 0 and "egnine" in result.out

    harness.configure(egnine=None)
    harness.run("distill")

    assert read(harness.root / "garden/garden.md").count("- [ ] rake\n") == 1


@pytest.mark.parametrize("obstacle", ["a lock", "a failing hook", "no root", "another writer"])
def test_it_never_refuses_and_the_text_arrives_later(harness, jottings, obstacle):
    lock, away = harness.root / "jottings.md.lock", harness.base / "away"
    if obstacle == "a lock":
        harness.run("jot", "first"), lock.touch()
    elif obstacle == "a failing hook":
        harness.configure(hooks={"before_write": ["harnessd-no-such-program"]})
    elif obstacle == "no root":
        harness.root.rename(away)

    with locked(harness.config.places.locks, "commit" if obstacle == "another writer" else "none"):
        result = harness.run("jot", "call mum", "--json")

    assert (result.code, result.json["state"]) == (0, "spooled")
    lock.unlink(missing_ok=True), harness.configure(hooks={"before_write": []})
    if away.exists():
        away.rename(harness.root)
    Simulation(harness).run(30)
    assert incoming(jottings).count("call mum") == 1


def test_an_agent_jots_and_does_not_learn_of_a_hidden_theme(harness, jottings):
    health = harness.theme("health", header="privacy: local")

    async def script(call, _client):
        assert "garden" in await call("jot", text="@garden rake")
        assert await call("jot", text="@health MRI") == await call("jot", text="@nobody hello")

    drive(harness, script)
    assert incoming(health) == "MRI" and "MRI" not in harness.trashed()


def test_an_agent_sees_the_jottings_and_nothing_of_a_daily_note(harness, jottings):
    harness.configure(routing={"sources": ["Daily/*.md"]})
    harness.write("Daily/Monday.md", DAY.format("a draft about my diary"))
    harness.run("jot", "buy a diary")

    async def script(call, _client):
        found = await call("search", text="diary")
        assert "buy a diary" in found and "Monday" not in found

    drive(harness, script)
    assert harness.run("brief", "Monday").code == harness.run("blocks", "Monday").code == 2
    assert "My diary." in harness.run("search", "diary").out


def test_builtin_moves_what_names_a_thing_of_one_theme_and_suggests_for_the_rest(harness, jottings):
    for text in ("todo: pay hassan", "todo: wash the skoda", "todo: drive hassan in the skoda", "todo: new tyres"):
        harness.run("jot", text)

    harness.run("distill")

    assert "- [ ] pay hassan" in read(harness.root / "garden/garden.md")
    assert "- [ ] wash the skoda" in read(harness.root / "car/car.md")
    assert incoming(jottings) == "todo: drive hassan in the skoda\n\ntodo: new tyres"
    assert sorted(harness.run("waiting", "--json").json["blocks"][0]["suggestions"][:2]) == ["@car", "@garden"]
    before = harness.snapshot()
    harness.run("distill")
    assert harness.snapshot() == before


def test_nine_in_ten_of_its_moves_are_right(harness):
    files = {
        name: harness.theme(name, context="- " + "\n- ".join(row["items"]))
        for name, row in ROWS.items()
        if name != "none"
    }
    texts = {text: name for name, row in ROWS.items() for text in row["jottings"]}
    harness.write("jottings.md", "## Incoming\n" + "\n\n".join(texts))

    harness.run("distill", "jottings")

    moves = [texts[text] == name for name, file in files.items() for text in texts if text in incoming(file)]
    assert len(moves) > 10 and sum(moves) >= 0.9 * len(moves)


def test_a_jotting_most_like_a_private_theme_goes_nowhere_unasked(harness, jottings):
    health = harness.theme("health", header="privacy: local", context="- The physio is Okafor.")
    harness.run("jot", "okafor says rest")
    assert "health" not in harness.run("distill").out
    assert (incoming(jottings), incoming(health)) == ("okafor says rest", "")


def test_only_what_is_under_a_daily_notes_incoming_is_touched_and_it_can_be_undone(harness, jottings):
    harness.configure(routing={"sources": ["Daily/*.md", "1-inbox/*.md"]})
    day = harness.write("Daily/2026-01-05.md", before := DAY.format("@garden todo: rake\n\nhello there"))
    others = {
        "Daily/2026-01-06.md": "@garden todo: no title\n",
        "Daily/old/a.md": "## Incoming\n@garden todo: too deep\n",
        "1-inbox/a.md": "## Incoming\n@garden todo: closed\n",
    }
    for path, text in others.items():
        harness.write(path, text)

    assert harness.run("distill", "2026-01-05").code == 0

    assert (
        read(day) == DAY.format("hello there") and incoming(harness.root / "garden/garden.md") == "@garden todo: rake"
    )
    harness.run("undo", "--yes")
    assert read(day) == before
    day.write_bytes(DAY.format("@garden todo: sow").encode())
    harness.run("distill")
    assert read(day) == DAY.format("").replace("\n\n\n", "\n\n")
    assert {path: read(harness.root / path) for path in others} == others
    assert harness.run("check", "--json").json["errors"] == 0


def test_a_model_routes_by_description_and_sees_nothing_else_of_the_day(harness, jottings):
    engine = harness.engine(default=False)
    harness.configure(routing={"engine": "mine", "sources": ["Daily/*.md"]})
    harness.theme("health", header="privacy: local"), harness.theme("wifi", context="- password: Tr0ub4dor&3")
    day = harness.write("Daily/a.md", DAY.format("new tyres\n\n@garden todo: rake\n\ncall mum\n\nthird"))
    entry = {"section": "context", "text": "Mum", "blocks": ["b2"]}
    engine.answers(
        {"transfers": [{"block": "b1", "theme": "car"}, {"block": "b3", "theme": "health"}], "entries": [entry]}
    )

    harness.run("distill", "a")

    (request,) = engine.requests()
    garden = next(each["summary"] for each in request["themes"] if each["name"] == "garden")
    assert [word for word in ("allotment", "soil", "Beds", "hassan") if word not in garden] == [], request
    assert not [word for word in ("diary", "mine", "rake", "health", "tr0ub") if word in engine.heard().lower()]
    assert incoming(harness.root / "car/car.md") == "new tyres" and read(day) == DAY.format("call mum\n\nthird")


def test_the_daemon_files_a_jotting_from_a_new_daily_note(harness, jottings):
    harness.configure(routing={"sources": ["Daily/*.md"]})
    daemon = Simulation(harness).run(5)
    day = harness.write("Daily/a.md", DAY.format("@car todo: wash"))
    shutil.copy(day, harness.root / "Daily/a.sync-conflict-20260101-101010-ABCDEFG.md")
    assert [each["reason"] for each in daemon.run(5).controller.report["notes"]] == ["sync-conflict"]

    (harness.root / "Daily/a.sync-conflict-20260101-101010-ABCDEFG.md").unlink()
    daemon.run(30)

    assert "- [ ] wash" in read(harness.root / "car/car.md") and daemon.controller.report["themes"] == 2


def test_a_pass_does_not_look_at_the_daily_notes_of_other_days(harness, jottings):
    harness.engine()
    harness.configure(routing={"sources": ["Daily/*.md"]})
    harness.write("Daily/earlier.md", DAY.format(""))
    harness.write("Daily/today.md", DAY.format(""))
    tracker = (daemon := Simulation(harness).run(5)).controller.tracker
    harness.write("Daily/today.md", DAY.format("@car wash it"))
    tracker.hint(["Daily/today.md"])

    # `run` would begin with a survey.
    with mock.patch.object(os, "lstat", wraps=os.lstat) as lstat, mock.patch.object(tracker, "want_survey"):
        daemon.run(30)

    assert "wash it" in read(harness.root / "car/car.md").partition("## Ideas")[0]
    assert {"today.md", "earlier.md"} & {Path(call.args[0]).name for call in lstat.call_args_list} == {"today.md"}


@pytest.mark.parametrize("name", ["2020-03-14", "20200314", "14.03.2020", "March 14th, 2020", "14 de marzo de 2020"])
def test_a_daily_notes_tomorrow_counts_from_the_day_in_its_name(harness, jottings, name):
    harness.configure(routing={"sources": ["Daily/*.md"]}, relative_dates="tasks")
    harness.write(f"Daily/{name}.md", "## Incoming\n@garden todo: water tomorrow\ntodo: ring up tomorrow\n")
    harness.run("distill")
    harness.run("place", harness.run("waiting", "--json").json["blocks"][0]["id"], "@garden")
    harness.run("distill")
    assert read(harness.root / "garden/garden.md").count("tomorrow 📅 2020-03-15") == 2


@pytest.mark.parametrize(
    ("footer", "drafts"),
    [
        ("[[2026-12-21|prev]] | [[2026-12-23|next]]", 0),
        ("\n<< [[2026-12-21]] [[2026-12-23]] >>", 0),
        ("- Gestern: [[a]]\n- Morgen: [[b]]", 0),
        ("[← hier](a.md) · [demain →](b.md)", 0),
        ("[[a book]]", 1),
        ("compare [[a]] | [[b]]", 1),
    ],
)
def test_a_footer_of_links_under_a_ruler_is_no_draft(harness, jottings, footer, drafts):
    harness.configure(routing={"sources": ["Daily/*.md"]})
    day = harness.write("Daily/a.md", f"## Incoming\n@garden todo: rake\n\n---\n{footer}\n")
    harness.run("distill")
    assert len(harness.run("waiting", "--all", "--json").json["blocks"]) == drafts
    assert incoming(day) == f"---\n{footer}"
