"""A theme is addressed by its name as people say it, and a transfer breaks no reference."""

import pytest

from tests.kit.harness import incoming, note_text, read
from tests.kit.mcp import drive


@pytest.mark.parametrize(("said", "name"), [("Santé", "sante"), ("Job Search", "job-search"), ("日本語", "日本語")])
def test_new_commands_and_addresses_take_a_name_as_it_is_said(harness, said, name):
    assert harness.run("new", said).code == 0
    assert "already" in harness.run("new", said.upper()).err
    assert harness.run("capture", said, "todo: one").code == 0
    harness.theme(incoming=f"@{said} todo: two\n\n@{name} todo: three\n\n[[{said}]]: todo: four")
    harness.run("distill")
    tasks = "- [ ] one\n- [ ] two\n- [ ] three\n- [ ] four\n"
    assert f"# {said}\n\n## Actions\n{tasks}" in read(harness.root / name / f"{name}.md")


@pytest.mark.parametrize(
    ("typed", "name"),
    [("@job search for flats", "job"), ("@Job Search flats", "job-search"), ("@job search: flats", "job-search")],
)
def test_a_longer_name_must_be_plainly_meant(harness, typed, name):
    themes = {each: harness.theme(each) for each in ("job", "job-search")}
    harness.theme(incoming=typed)
    harness.run("distill", "garden")
    assert [each for each, file in themes.items() if incoming(file)] == [name]


def test_no_word_of_a_name_in_small_letters_is_left_in_the_entry(harness):
    theme = harness.theme("job-search", incoming="@job search todo: one")
    harness.run("jot", "@job search todo: two")
    harness.run("distill")
    assert "## Actions\n- [ ] one\n- [ ] two\n" in read(theme)


@pytest.mark.parametrize("privacy", ["cloud", "local"])
@pytest.mark.parametrize("typed", ["todo: @shed oil it", "- [ ] @Shed oil it", "• @shed todo: oil it"])
def test_an_address_counts_behind_a_mark_or_a_checkbox(harness, typed, privacy):
    garden, shed = harness.theme(incoming=typed), harness.theme("shed", header=f"privacy: {privacy}")
    harness.run("distill", "garden")
    harness.run("distill", "shed")
    assert "## Actions\n- [ ] oil it\n" in read(shed)
    assert "oil" not in read(garden)


def test_a_line_for_another_theme_leaves_its_block_and_a_person_is_no_theme(harness):
    garden, shed = harness.theme(incoming="todo: @bob dig\n@shed todo: oil it"), harness.theme("shed")
    harness.run("distill")
    assert ("- [ ] @bob dig\n" in read(garden), "- [ ] oil it\n" in read(shed), incoming(garden)) == (True, True, "")


@pytest.mark.parametrize("typed", ["@Santé Mentale zqscan", "see @SanteMentale zqscan", "[[Santé mentale]]: zqscan"])
def test_a_private_theme_is_as_private_by_its_spoken_name(harness, typed):
    engine = harness.engine()
    harness.theme("sante-mentale", header="privacy: local")
    harness.theme(context=f"- {typed}", incoming=f"{typed}\n\nanother draft")
    harness.run("distill", "garden")
    assert "another draft" in engine.heard()
    assert "zqscan" not in engine.heard()


@pytest.mark.parametrize(
    ("typed", "below", "mended"),
    [
        ("![](files/p.png)", "", "../house/files/p.png"),
        ("[quote](files/q%202.pdf)", "", "../house/files/q%202.pdf"),
        ("![[files/p.png]]", "", "house/files/p.png"),
        ("![[twin.png]]", "", "house/files/twin.png"),
        ("clay soil[^1]", "\n\n[^1]: tested in May", "^[its text]"),
        ("see [shop][s]", "\n\n[s]: https://example.org/s", "[words](address)"),
        ("see [S]", "\n\n[s]: https://example.org/s", "[words](address)"),
        ("see [[#^bud]]", "", "[[house#^bud]]"),
        ("gate width ^gate", "", "delete ^gate"),
    ],
)
def test_a_block_whose_reference_would_break_stays_and_is_told_what_to_type(harness, typed, below, mended):
    for path in ("house/files/p.png", "house/files/twin.png", "garden/files/twin.png"):
        harness.write(path, path)
    garden, house = harness.theme(context="[^1]: another"), harness.theme("house", incoming=f"@garden {typed}{below}")
    assert mended in harness.run("distill").out
    assert (incoming(house), incoming(garden)) == (f"@garden {typed}{below}", "")
    assert harness.status("house")["reason"] == "needs-human"


@pytest.mark.parametrize(
    "typed",
    ["![](../house/files/p.png)", "![[p.png]] ![[house/files/p.png]]", "[[house#^bud]] soil^[in May] `a[^1]` [sic]"],
)
def test_a_reference_that_holds_from_anywhere_goes(harness, typed):
    harness.write("house/files/p.png", "p")
    garden, _ = harness.theme(), harness.theme("house", incoming=f"@garden {typed}\n\n[^1]: unused")
    harness.run("distill", "house")
    assert incoming(garden) == f"@garden {typed}"


@pytest.mark.parametrize("typed", ["buy milk\n@hea zqscan", "- buy milk\n- @hea zqscan", "- buy milk\n  - @hea zqscan"])
def test_a_short_private_name_on_a_later_line_keeps_it_out_of_the_shared_trash(harness, typed):
    harness.engine()
    notes = [harness.theme(), harness.theme("health", header="privacy: local")]
    harness.run("capture", "garden", stdin=typed)
    harness.run("distill", "garden")
    assert "zqscan" in "".join(map(read, notes))
    assert "zqscan" not in harness.trashed()


@pytest.mark.parametrize(
    "typed", ["@hea. zqscan", "@hea—zqscan", "**@hea:** zqscan", "- *@hea* zqscan", "> @hea zqscan", "## @hea\nzqscan"]
)
def test_a_short_private_name_is_as_private_in_markup_or_before_punctuation(harness, typed):
    engine = harness.engine()
    harness.theme("health", header="privacy: local")
    harness.theme(incoming=f"another draft\n\n{typed}")
    harness.run("distill", "garden")
    assert "another draft" in engine.heard()
    assert "zqscan" not in engine.heard() + harness.trashed()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_private_name_of_two_words_alone_on_a_line_takes_every_paragraph_below(harness, newline):
    engine = harness.engine()
    private = harness.theme("mental-health", header="privacy: local")
    harness.theme(text=note_text(incoming="@mental health\nzqone\n\nzqtwo").replace("\n", newline))
    harness.run("distill", "garden")
    assert "zqone\n\nzqtwo" in incoming(private)
    assert "zq" not in engine.heard() + harness.trashed()


@pytest.mark.parametrize("name", ["@mental health", "[[mental-health]]"])
def test_an_agent_sees_nothing_under_a_private_name_even_before_a_pass(harness, name):
    harness.theme("mental-health", header="privacy: local")
    harness.theme(incoming=f"seen above\n\n{name}\n\nzq one\n\nzq two\n\n@garden seen below")

    async def script(call, _client):
        for tool in ("show", "brief", "blocks"):
            assert "zq" not in await call(tool, name="garden")
        assert "zq" not in await call("search", text="two") and "seen below" in await call("blocks", name="garden")

    drive(harness, script)
