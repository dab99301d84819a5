"""A filed block renders as it did in Incoming, but for its bullet and its mark. GitHub's own parser is the judge."""

import re
import tempfile
from textwrap import indent

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from tests.kit.harness import Harness, read

WORDS = ["oak", "**bold** and `code`", "a [link](https://example.org/a_b)", "déjà vu 🌱", "12 € \\* 3", "ends hard  "]
# What may follow a line, and whether it can do so with no blank line between them.
PIECES = [
    ("- tent\n- pegs", True),
    ("* tent\n  * pegs\n\n    and more\n* rope", True),
    ("- tent\n\t- pegs\n\t\t- steel", True),
    ("1. first\n2. second\n   - inner", True),
    ("> quoted\n>\n> - again", True),
    ("> [!note] Fuse\n> in the cellar", True),
    ("```sh\n## Incoming\n\n\ttabbed\n  todo: x\n```", True),
    ("~~~\n```\n- [] x\n~~~", True),
    ("| a | b |\n|:--|--:|\n| c | d \\| e |", False),
    ("$$\na = b\n\nc^2\n$$", False),
    ("<details>\n<summary>Old</summary>\n\n- [ ] sell\n\n</details>", False),
]
NEIGHBOURS = [
    "",
    "- old",
    "* old\n  - child",
    "1. old",
    "Old words.",
    "> old",
    "| old |\n|---|\n| x |",
    "```\nold\n```",
]
SECTIONS = {"todo: ": "Actions", "**idea:** ": "Ideas", "note: ": "Context"}


@st.composite
def blocks(draw):
    """Its mark, and its text with and without that mark."""
    mark, words = draw(st.sampled_from(list(SECTIONS))), draw(st.sampled_from(WORDS))
    bullet = draw(st.sampled_from(["", "", "- ", "* ", "1. ", "10) "]))
    margin = draw(st.sampled_from([" " * len(bullet), "\t"])) if bullet else ""
    below = "".join(f"\n{draw(st.sampled_from(['', margin]))}more {words}" for _ in range(draw(st.integers(0, 2))))
    for piece, is_tight in draw(st.lists(st.sampled_from(PIECES), max_size=3 if bullet else 1)):
        # At the margin, only a colon ties a piece to the line above it.
        gap = "\n" if is_tight and ">" not in below and "|" not in below and draw(st.booleans()) else "\n\n"
        below += ("" if bullet else ":") + gap + indent(piece, margin)
    return mark, bullet + mark + words + below, bullet + words + below, bool(bullet)


def html(text):
    """Whether a list is tight is no part of any one entry."""
    page = cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)
    parts = re.split(r"(?s)(<pre.*?</pre>)", page.replace("</p>\n<p>", "¶"))
    return "".join(part if part.startswith("<pre") else re.sub(r"</?p>|\n|<!-- -->", "", part) for part in parts)


def inside(page):
    return re.sub(r"(?s)^<[uo]l[^>]*><li>(?:<input[^>]*> )?(.*)</li></[uo]l>$", r"\1", page)


@given(blocks(), st.sampled_from(NEIGHBOURS), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_a_filed_block_renders_as_it_did(block, neighbour, newline, has_heading):
    mark, typed, unmarked, is_entry = block
    title, heading = SECTIONS[mark], "### Car\n" * has_heading
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Harness(base) as harness:
        text = f"---\nstatus: active\n---\n## {title}\n{neighbour}\n\n## Incoming\n{heading}{typed}\n"
        file = harness.theme(text=text.replace("\n", newline))

        assert "stays" not in harness.run("distill").out

        assert read(file).endswith(f"## Incoming{newline}")
        section = read(file).replace(newline, "\n").partition(f"## {title}\n")[2].rpartition("## Incoming")[0]
        filed = section.removeprefix(neighbour).lstrip("\n").removeprefix("<!-- -->\n\n")
        assert filed.startswith(heading)
        expected = inside(html(unmarked)) if is_entry else html(unmarked)
        assert inside(html(filed.removeprefix(heading))) == expected
        # Nor does its neighbour change it, or take it in.
        assert inside(html(neighbour)) in html(section)
        assert re.search(rf"<li>(?:<input[^>]*> )?{re.escape(expected)}</li></[uo]l>$", html(section))


@pytest.mark.parametrize("bullet", "*+")
def test_an_entry_takes_the_bullet_of_the_list_that_it_joins(harness, bullet):
    note = harness.theme(actions=f"{bullet} [ ] dig", incoming="todo: rake\n\nidea: a pond")
    before = read(note)

    harness.run("distill")

    assert f"{bullet} [ ] dig\n{bullet} [ ] rake\n" in read(note) and "\n- a pond\n" in read(note)
    assert all(change["now"] for change in harness.run("history", "--json").json["changes"])
    harness.run("undo", "--yes")
    assert read(note) == before
