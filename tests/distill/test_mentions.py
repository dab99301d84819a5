"""However a private theme is named, the text reaches no engine and no shared trash."""

import pytest

from tests.kit.harness import append, incoming, note_text, read
from tests.kit.mcp import drive


@pytest.fixture
def health(harness):
    return harness.theme("mental-health", header="privacy: local\naliases: [health]")


@pytest.mark.parametrize(
    "typed",
    [
        "@ health zq",
        "＠health zq",
        "- [ ] ＠\u3000Health zq",
        "@ mental health\nzq one\nzq two",
        "todo: @mental health\n\nzq one",
        "[[mental-health]]\n\nzq one\n\nzq two",
        "[[mental-health]]\nzq one\n\nzq two",
        "@health\n\nzq one\n\ntodo: zq two\n\n### zq three\n\nzq four",
        "[[health]]\n\nzq one\n\ntodo: zq two",
    ],
)
def test_a_plain_address_reaches_it_and_can_be_undone(harness, health, typed):
    engine = harness.engine()
    garden = harness.theme(text=note_text(incoming=f"another draft\n\n{typed}").replace("\n", "\r\n"))
    before = garden.read_bytes()
    harness.run("distill", "garden")
    assert incoming(health).count("zq") == typed.count("zq") and "zq" not in read(garden)
    harness.run("undo", "garden", "--yes")
    assert garden.read_bytes() == before
    assert "another draft" in engine.heard() and "zq" not in engine.heard() + harness.trashed()


@pytest.mark.parametrize(
    "typed",
    [
        "zq for @ health",
        "zq for ＠hea",
        "zq 予約＠health",
        "@ hea zq",
        "@health/sleep zq",
        "@health/shed zq",
        "@health.zq",
        "@bob @hea zq",
        "@shed zq for @hea",
        "[[hea]]: zq",
        "[[health/sleep]] zq",
        "## [[health]]\n\nzq one\n\nzq two",
        "@ hea\n\nzq one\n\nzq two",
        "@ health\n\nzq one\n\nzq two",
        "＠mental health:\nzq one\n\nzq two",
    ],
)
def test_any_other_mention_waits_with_a_reason(harness, health, typed):
    engine, shed = harness.engine(), harness.theme("shed")
    garden = harness.theme(incoming=f"another draft\n\n{typed}")
    assert "private theme" in harness.run("distill", "garden").out
    assert incoming(garden) == typed and "zq" not in read(shed)
    assert "another draft" in engine.heard() and "zq" not in engine.heard() + harness.trashed()


@pytest.mark.parametrize(
    "name",
    [
        *("[[mental-health]]", "**[[health]]**", "[[hea]]", "[[health]]:", "@bob @hea", "@ hea"),
        *("@health", "@hea", "@ health", "＠health", "@mental health", "@health on sleep:"),
    ],
)
def test_what_is_typed_later_under_a_name_that_waits_is_private_too(harness, health, name):
    engine, garden = harness.engine(), harness.theme(incoming=name)
    harness.run("distill", "garden")
    append(garden, "\nzq one\n\nzq two\n\n@garden dig\n")
    harness.run("distill", "garden")
    assert (read(garden) + read(health)).count("zq") == 2
    assert "dig" in engine.heard() and "zq" not in engine.heard() + harness.trashed()


def test_a_name_waits_for_its_text_and_an_emoji_is_text(harness, health):
    garden = harness.theme(incoming="@health")
    assert "nothing is written under" in harness.run("distill", "garden").out and incoming(garden) == "@health"
    garden.write_bytes(read(garden).replace("@health", "@health 🙂").encode())
    harness.run("distill", "garden")
    assert incoming(garden) == "" and "🙂" in incoming(health)


@pytest.mark.parametrize("target", ["@mental-health", "noise", "context"])
def test_a_name_is_not_placed_away_from_the_drafts_that_wait_under_it(harness, health, target):
    garden = harness.theme(incoming=(typed := "@ hea\n\nzq one"))
    harness.run("distill", "garden")
    name, text = (block["id"] for block in harness.run("waiting", "--json").json["blocks"])

    assert "keeps the drafts under it private" in harness.run("place", name, target).err and incoming(garden) == typed
    assert harness.run("place", text, "@mental-health").code == harness.run("place", name, "noise").code == 0
    assert incoming(health) == "zq one" and "zq" not in harness.trashed()


@pytest.mark.parametrize("name", ["@mental-health", "@health", "@mind"])
def test_every_name_stays_private_when_only_the_folder_is_renamed(harness, health, name):
    engine, garden = harness.engine(), harness.theme(incoming=f"another draft\n\n{name} zq one")
    health.parent.rename(harness.root / "mind")
    harness.run("jot", f"{name} zq two"), harness.run("distill")
    assert "zq one" in incoming(garden) and "another draft" in engine.heard()
    assert "zq" not in engine.heard() + harness.trashed()


@pytest.mark.parametrize("lead", ["@shed for Saturday:", "@shed 🙂", "@bob said:"])
def test_only_a_bare_name_takes_the_marked_drafts_further_down(harness, lead):
    garden, _ = harness.theme(incoming=f"{lead}\n\n- nails\n\ntodo: prune"), harness.theme("shed")
    harness.run("distill", "garden")
    assert "- [ ] prune" in read(garden)


def test_ordinary_text_is_sent_as_it_was_typed(harness, health):
    engine = harness.engine()
    for name in ("homework", "therapy", "career"):
        harness.theme(name, header="privacy: local")
    harness.theme("car")
    drafts = [
        "write to ann@health.org or bob＠health.org",
        "meet @ home",
        "@ the shop at five",
        "@ car park at noon",
        "read example.org/@health",
        "wash it, says @car",
        "a book on [[health]] for Bob",
    ]
    garden = harness.theme(incoming="\n\n".join(drafts))
    harness.run("distill", "garden")
    assert incoming(garden) == "" and all(draft in read(garden) for draft in drafts) and "meet" in engine.heard()


def test_a_path_still_reaches_a_theme_inside_a_private_one(harness, health):
    sleep = harness.write("mental-health/sleep/sleep.md", note_text())
    harness.theme(incoming="@mental-health/sleep todo: zq")
    harness.run("distill", "garden")
    harness.run("distill", "sleep")
    assert "- [ ] zq\n" in read(sleep)


@pytest.mark.parametrize("name", ["@ health", "＠mental-health"])
def test_it_is_filed_there_without_its_address(harness, health, name):
    harness.theme(incoming=f"todo: dig\n{name} todo: zq")
    harness.run("distill", "garden")
    harness.run("distill", "mental-health")
    assert "## Actions\n- [ ] zq\n" in read(health) and "zq" not in harness.trashed()


@pytest.mark.parametrize("name", ["@ health", "＠health"])
def test_jot_takes_every_paragraph_straight_there(harness, health, name):
    harness.run("jot", f"{name} zq one\n\nzq two")
    assert incoming(health) == "zq one\n\nzq two"


def test_a_private_namesake_hides_nothing_of_a_themes_own_drafts(harness):
    harness.theme("old/health", header="privacy: local")
    harness.theme("health", context="- @health vitamins")

    async def script(call, _client):
        assert "vitamins" in await call("show", name="health")

    drive(harness, script)
    assert "vitamins" in harness.run("show", "./health", "--privacy", "cloud").out


def test_filed_items_and_agents_follow_the_same_rule(harness, health):
    engine = harness.engine()
    items = "- zq @ health\n- zq ＠health\n- zq @health/sleep\n- @bob @hea zq\n- [[hea]] zq\n- seen"
    harness.theme(context=items, incoming="another draft\n\n@ hea\n\nzq below")

    async def script(call, _client):
        shown = await call("show", name="garden")
        assert "seen" in shown and "zq" not in shown + await call("blocks", name="garden")

    drive(harness, script)
    harness.run("distill", "garden")
    assert "seen" in engine.heard() and "zq" not in engine.heard()
