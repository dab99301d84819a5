"""Titles, blocks, pastes and items, as the contract reads them."""

import pytest

from harnessd.note.marks import read_mark
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from tests.kit.harness import note_text, read
from tests.kit.notes import FURNITURE

PROSE = "Lime plaster lets an old wall breathe, which cement does not. " * 12


def parsed(**parts):
    return parse_note(note_text(**parts).encode(), Titles())


def blocks(text):
    return [block.text for block in parsed(incoming=text).blocks]


@pytest.mark.parametrize(
    ("actions", "incoming"),
    [
        ("## ACTIONS", "## incoming:"),
        ("## À faire", "## À trier"),
        ("## A\u0300 faire :", "## Entrant"),
        ("## ✅ Actions", "## 📥 Incoming"),
        ("## Actions  next steps", "## Incoming — drafts go here"),
        ("  ## **Actions** ##", "##\tIncoming - drafts"),
        ("## Next", "## Brouillons"),
    ],
)
def test_titles_are_recognised_and_never_renamed(harness, actions, incoming):
    harness.configure(sections={"actions": ["next"], "incoming": ["Brouillons"]})
    file = harness.theme(text=f"---\nstatus: active\n---\n{actions}\n\n{incoming}\ntodo: dig\n")
    harness.run("distill")
    assert read(file) == f"---\nstatus: active\n---\n{actions}\n- [ ] dig\n\n{incoming}\n"


@pytest.mark.parametrize(
    "lookalike",
    ["```\n## Incoming\n```", "Incoming\n---", "### Incoming", "> ## Incoming", "## Incoming calls", "    ## Incoming"],
)
def test_what_only_looks_like_the_incoming_title_is_not(lookalike):
    note = parsed(context=f"{lookalike}\n\ntodo: not a draft", incoming="a draft")
    assert [block.text for block in note.blocks] == ["a draft"]


def test_incoming_runs_to_the_end_and_a_title_there_waits_for_a_command(harness):
    file = harness.theme(incoming="todo: dig\n\n## Ideas\nfrom an article\n\n## Incoming\nmore")
    assert harness.status("garden")["reason"] == "manual"
    engine = harness.engine()
    harness.run("distill")
    assert len(engine.requests()[0]["blocks"]) == 3
    assert "- todo: dig\n" in read(file)


@pytest.mark.parametrize("piece", [*FURNITURE, " \u00a0\t", "[site]: https://example.com", "```tasks\nnot done\n```"])
def test_furniture_is_no_block_and_stays_in_place(harness, piece):
    file = harness.theme(incoming=f"{piece}\n\ntodo: dig\n\n{piece}\n")
    harness.run("distill")
    left = read(file).partition("## Incoming\n")[2]
    assert left.split() == (2 * f"{piece}\n").split()
    assert harness.status("garden") == {}


@pytest.mark.parametrize(
    "expected",
    [
        ["one\nline two", "\n\n", "three"],
        ["- a", "\n", "- b", "\n", "1. c"],
        ["- a\n  - child\n\n  more\n\tand more", "\n", "- b"],
        ["Buy:\n- a\n- b", "\n\n", "after"],
        ["Buy:\n\n- a\n- b", "\n\n", "after"],
        ["Steps:\n\n1. a\n\n2. b", "\n\n", "- other"],
        ["A sentence.", "\n\n", "- a", "\n", "- b"],
        ["```\na\n\n- b\n## c\n---\n```", "\n\n", "after"],
        ["~~~~\n~~~\n\n~~~~", "\n\n", "after"],
        ["| a |\n|---|\n| b |", "\n\n", "after"],
        ["> a\n>\n> - b\n> - c", "\n\n", "after"],
        ["# Title\n\n## Subtitle\n\ntext\n\nmore", "\n\n", "# Next\n- a\n- b", "\n---\n", "after"],
        ["before", "\n", "### Title\ntext"],
        ["text %% an aside\n\nthat goes on %% and ends", "\n\n", "after"],
        ["`%%` and `<!--` in code", "\n\n", "after"],
        ["- a\n  ```\n  x\n\n  ```", "\n", "- b"],
        ["[urgent]: call the bank"],
        ["before", "\n---\n", "after"],
    ],
    ids=lambda pieces: repr(pieces[0][:16]),
)
def test_incoming_is_cut_into_blocks(expected):
    assert blocks("".join(expected)) == expected[::2]


@pytest.mark.parametrize("opening", ["```", "%% aside", "<!-- aside"])
def test_an_unclosed_fence_or_comment_stays_with_all_that_follows(harness, opening):
    file = harness.theme(incoming=f"todo: dig\n\n{opening}\n\ntodo: later\n")
    harness.run("distill")
    assert read(file).endswith(f"## Incoming\n{opening}\n\ntodo: later\n")
    assert "never closed" in harness.status("garden")["detail"]


def test_a_paste_runs_from_a_heading_to_a_ruler():
    note = parsed(incoming=f"mine\n\n# Article\n{PROSE}\n\n{PROSE}\n\n{PROSE}\n\n---\n\n# Short\nmine too")
    assert [block.in_paste for block in note.blocks] == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("person", "other", "expected"),
    [
        ("User: ", "Assistant: ", ("User", "Assistant")),
        ("**You said:**\n", "**ChatGPT said:**\n", ("You", "ChatGPT")),
        ("Vous avez dit :\n", "ChatGPT a dit :\n", ("Vous", "ChatGPT")),
        ("## Human\n", "## Claude\n", ("Human", "Claude")),
        ("[10:02] Ann Lee: ", "[10:03] Bo: ", ("Ann Lee", "Bo")),
    ],
)
def test_a_transcript_is_a_paste_and_its_speakers_are_known(person, other, expected):
    note = parsed(incoming="mine\n\n" + 2 * f"{person}why?\n\n{other}{PROSE}\n\n{PROSE}\n\n")
    assert [block.speaker for block in note.blocks] == [None, *2 * [expected[0], expected[1], expected[1]]]


def test_many_jottings_are_no_paste():
    note = parsed(incoming=60 * "Todo: ring the plumber\n\nIdea: a skylight\n\nBudget: tight\n\n")
    assert not any(block.in_paste for block in note.blocks)


def test_an_item_is_an_entry_with_its_children_or_a_paragraph_a_fence_or_a_table():
    items = ["- a\n  - child", "- b", "Some\nwords", "```\n\n```", "| a |\n|---|\n| b |"]
    note = parsed(context="\n\n".join([*items, "%% aside %%", "### Costs", "- c", "## Journal", "- not an item"]))
    assert [(item.text, item.heading) for item in note.items] == [*((item, None) for item in items), ("- c", "Costs")]


@pytest.mark.parametrize(
    ("text", "section", "rest"),
    [
        ("TODO: x", "actions", "x"),
        ("**TODO:** x", "actions", "x"),
        ("**TODO**: x", "actions", "x"),
        ("***todo:*** x", "actions", "x"),
        ("**TODO: x**", "actions", "**x**"),
        ("- _Idée :_ x", "ideas", "x"),
        ("1. À faire\u00a0: x", "actions", "x"),
        ("**todo:** **x** y", "actions", "**x** y"),
        ("todo: *x*", "actions", "*x*"),
        ("Décidé : x", "context", "x"),
        ("decide: x or y", "actions", "decide: x or y"),
        ("**decide:** x or y", "actions", "**decide:** x or y"),
    ],
)
def test_a_mark_may_be_bold_bulleted_or_french(text, section, rest):
    assert read_mark(text)[:2] == (section, rest)


@pytest.mark.parametrize("text", ["todo:", "todo://x", "no idea: x", "**todo:**", "mastodon: x"])
def test_these_are_no_marks(text):
    assert read_mark(text) is None
