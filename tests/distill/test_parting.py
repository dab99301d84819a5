"""How much an address takes with it."""

import pytest

from tests.kit.harness import incoming, read


@pytest.mark.parametrize(
    "typed",
    [
        "@health\n\n- zq lump\n- zq scan\n\n- zq pills",
        "@health:\n\nzq lump\n\nzq scan",
        "todo: @health\n\nzq book it",
        "@health todo:\n\nzq book it",
        "- @health\n- zq lump",
        "@health\n\ntodo: zq one\n\ntodo: zq two",
        "@health\n\n### Scan\nzq lump",
        "[[health]]:\n\nzq lump",
        "[[health]]\n\nzq lump",
        "@Mental Care\n\nzq lump",
        "@mental care\n\nzq lump",
        "@health scan\ntodo: zq book it\nzq lump again\n@drsmith zq says wait",
    ],
)
def test_what_follows_a_private_address_goes_there_and_nowhere_else(harness, typed):
    engine = harness.engine()
    health = harness.theme("health", header="privacy: local\naliases: [mental care]")
    garden = harness.theme(incoming=f"{typed}\n\n@garden dig")
    harness.run("distill", "garden")
    assert "dig" in engine.heard() and "zq" not in engine.heard() + harness.trashed() + read(garden)
    assert read(health).count("zq") == typed.count("zq")


@pytest.mark.parametrize("typed", ["[[health]] zq", "- [ ] [[Health|me]] zq", "**@health**\n\nzq", "zq\n@health"])
def test_what_only_names_a_private_theme_stays_with_a_reason(harness, typed):
    engine, _ = harness.engine(), harness.theme("health", header="privacy: local")
    garden = harness.theme(incoming=typed)
    assert "names a private theme" in harness.run("distill").out
    assert incoming(garden) == typed and "zq" not in engine.heard() + harness.trashed()


def test_a_public_theme_takes_the_list_under_its_name_but_not_a_link_or_a_marked_draft(harness):
    car = harness.theme("car")
    garden = harness.theme(incoming="todo: @car\n\n- oil\n- tyres\n\ntodo: dig\n\nnote: [[car]] is red")
    harness.run("distill")
    assert "## Actions\n- [ ] oil\n- [ ] tyres\n" in read(car)
    assert "- [ ] dig\n" in read(garden) and "- [[car]] is red\n" in read(garden)


def test_lines_go_their_own_ways_and_undo_joins_them_again(harness):
    car, health = harness.theme("car"), harness.theme("health", header="privacy: local")
    typed = "todo: nails\n@car todo: oil\nidea: pond\n@health zq rash\nzq on the arm\n@car wash"
    garden = harness.theme(incoming=typed)
    before = read(garden)
    assert "sent to health" in harness.run("distill", "garden", "--dry-run").out and read(garden) == before
    harness.run("distill", "garden")
    assert (incoming(car), incoming(health)) == ("@car todo: oil\n\n@car wash", "@health zq rash\nzq on the arm")
    assert "- [ ] nails\n" in read(garden) and "- pond\n" in read(garden) and "zq" not in harness.trashed()
    harness.run("undo", "garden", "--yes")
    assert read(garden) == before
    harness.run("distill")
    assert read(garden) == before


@pytest.mark.parametrize(
    ("below", "stays"),
    [("ring mum about Sunday", True), ("todo: ring mum", True), ("and some fish", False), ("- dig\n- line", False)],
)
def test_in_a_source_an_address_takes_only_the_lines_that_carry_it_on(harness, below, stays):
    garden = harness.theme()
    jottings = harness.write("jottings.md", f"## Incoming\n@garden idea: pond\n{below}\n")
    harness.run("distill", "jottings")
    assert incoming(jottings) == (below if stays else "")
    assert incoming(garden) == "@garden idea: pond" + ("" if stays else f"\n{below}")
