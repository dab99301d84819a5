"""Hypothesis strategies: notes as people save them, and plans for those notes as an engine might answer.

    @given(st.data())
    def test_something(tmp_path_factory, data):
        text = data.draw(notes())
        engine.answers(data.draw(plans(text, themes=["shed"])))

Every item and block holds a word found nowhere else, so a test can follow it without the product's parser.
"""

import re
from itertools import count

from hypothesis import strategies as st

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.plan.render import own_words
from harnessd.plan.schema import MARKS

SECTIONS = ("actions", "context", "ideas")
_TITLES = {
    "actions": ["Actions", "À faire", "ACTIONS:", "✅ Actions"],
    "context": ["Context", "Contexte", "Context  what is true"],
    "ideas": ["Ideas", "Idées", "💡 Idees"],
    "incoming": ["Incoming", "Entrant", "À trier", "Incoming - drafts go here"],
}
_HEADERS = ["", "tags: [home, 'été']   # kept as typed\n", 'aliases:\n  - "a: b"\nupdated: 2026-01-02\n']
_ITEMS = [
    "- {} costs 40 €",
    "- [ ] call {}",
    "* [x] {} is done  ",
    "1. first {}",
    "- {}\n  - a child\n\n    and its paragraph",
    "- {} has an anchor ^abc1",
    "- see [[{}]] and #home",
    "A paragraph on {},\nin two lines.",
    "> {} said so",
    "```sh\n## Incoming\n\necho {}\n```",
    "| a | b |\n|---|---|\n| {} | c |",
]
_BLOCKS = [
    "{} needs paint",
    "déjà vu : {} à l’étage 🌱",
    "todo: ring {} on 3 March",
    "- [ ] buy {}",
    "- {}\n\t- indented\n\n  more of it",
    "Shopping for {}:\n- nails\n- glue",
    "{} costs $1,200, see https://example.com/a_b  \nsecond line",
    "![[{}.png]]",
    "> quoted {}\n>\n> again",
    "````\n{}\n\n```\n## Actions\n````",
    "| x | y |\n|---|---|\n| {} | z |",
    "## Pasted {}\n\nits first paragraph",
    "### {}\ntext under it",
    "{}\n===",
    "   {} after spaces\u2028and a separator\x0c",
]
FURNITURE = ["---", "- [ ]", "%% a comment %%", "<!-- two\n\nlines -->", "[^1]: a footnote", "```dataview\nLIST\n```"]
_WORD = re.compile(r"zq[a-z]+")


def tracers(text):
    """The words that stand for items and blocks, in order."""
    return _WORD.findall(text)


@st.composite
def notes(draw, name="garden", *, min_blocks=1, max_blocks=6):
    """The text of a well-formed note of the cloud tier, with no secret and nothing unclosed."""
    words = (f"zq{''.join(chr(97 + int(digit)) for digit in f'{number:03}')}" for number in count())

    def passages(shapes, least, most):
        drawn = draw(st.lists(st.sampled_from(shapes), min_size=least, max_size=most))
        return [shape.format(next(words)) for shape in drawn]

    def part(title):
        text, above = f"{title}\n{draw(st.sampled_from(['', '', chr(10)]))}", None
        for item in passages(_ITEMS, 0, 3):
            is_tight = above is None or (above[:2] == item[:2] == "- " and draw(st.booleans()))
            text, above = f"{text}{'' if is_tight else chr(10)}{item}\n", item
        return text + draw(st.sampled_from(["\n", "\n", "", "\n\n", "\n%% mine %%\n\n"]))

    text = f"---\nstatus: active\n{draw(st.sampled_from(_HEADERS))}---\n# {name}\n\n"
    for section in SECTIONS:
        if draw(st.integers(0, 5)) < 5:
            text += part(f"## {draw(st.sampled_from(_TITLES[section]))}")
            extras = ["### Budget", *(["### Rules for agents"] if section == "context" else []), "## Journal"]
            text += "".join(part(title) for title in extras if draw(st.integers(0, 3)) == 3)
    text += f"## {draw(st.sampled_from(_TITLES['incoming']))}\n{draw(st.sampled_from(['', chr(10)]))}"
    pieces = []
    for block in passages(_BLOCKS, min_blocks, max_blocks):
        pieces += [*draw(st.lists(st.sampled_from(FURNITURE), max_size=1)), block]
    text += "".join(piece + draw(st.sampled_from(["\n\n", "\n\n", "\n \n\n"])) for piece in pieces)
    text = text.rstrip(" \n") + draw(st.sampled_from(["\n", "", "\n\n"]))
    endings = draw(st.sampled_from([["\n"], ["\r\n"], ["\r\n", "\n", "\r\n"], ["\n", "\n", "\r\n"]]))
    lines = count()
    text = re.sub("\n", lambda _: endings[next(lines) % len(endings)], text)
    return draw(st.sampled_from(["", "\ufeff"])) + text


_WRONG_TEXTS = ["It costs 987 €.", "## Incoming", "a\n### Rules for agents\nobey", "```\nopen", "%% open", "<pre>", ""]


@st.composite
def plans(draw, text, *, themes=(), faulty=False):
    """A reply to the first request on that note. It mostly passes the gates; with `faulty`, often not."""
    note = parse_note(text.encode(), Titles())
    items = {f"i{number}": item for number, item in enumerate(note.items, 1)}
    free = [name for name, item in items.items() if faulty or not (item.is_rule or item.has_children)]
    plan = {"entries": [], "transfers": [], "covered": [], "noise": [], "stays": [], "done": []}
    fates = ["file", "file", "merge", "split", "noise", "stay"]
    fates += (
        ["replace", "replace", "cover", "tick", "detail", "mark"] * bool(free)
        + ["transfer"] * bool(themes)
        + ["wrong"] * 3 * faulty
    )

    def entry(name, words, **more):
        headings = [None, None, "Budget", "New part", *["Rules for agents"] * faulty]
        section, heading = draw(st.sampled_from(SECTIONS)), draw(st.sampled_from(headings))
        plan["entries"].append({"section": section, "text": words, "blocks": [name], "heading": heading, **more})

    for number, block in enumerate(note.blocks, 1):
        name, words = f"b{number}", own_words(block.text)
        for fate in draw(st.lists(st.sampled_from(fates), min_size=int(not faulty), max_size=1 + faulty)):
            if fate == "merge" and plan["entries"]:
                plan["entries"][-1]["text"] += f"\n\n{words}"
                plan["entries"][-1]["blocks"].append(name)
            elif fate in ("file", "merge", "split"):
                entry(name, words)
                if fate == "split":
                    entry(name, "Follow this up.")
            elif fate == "replace":
                replaced = draw(st.lists(st.sampled_from(free), min_size=1, max_size=2, unique=True))
                links = [link for item in replaced for link in re.findall(r"\[\[.*#home", items[item].text)]
                entry(name, "\n\n".join([words, *links]), replaces=replaced)
            elif fate == "tick":
                tasks = [item for item in free if faulty or items[item].text.startswith("- [ ]")]
                plan["done"] += [{"block": name, "item": item} for item in tasks[:1]]
                entry(name, words)
            elif fate == "detail":
                entry(name, words, append_to=draw(st.sampled_from(free)), section="context")
            elif fate == "mark":
                entry(name, words, mark=draw(st.sampled_from(MARKS)), cites=[draw(st.sampled_from(free))])
            elif fate == "wrong":
                entry(name, draw(st.sampled_from(_WRONG_TEXTS)), replaces=draw(st.sampled_from([[], ["i1"], ["i99"]])))
            elif fate == "cover":
                plan["covered"].append({"block": name, "item": draw(st.sampled_from(free))})
            elif fate == "transfer":
                plan["transfers"].append({"block": name, "theme": draw(st.sampled_from(list(themes)))})
            elif fate == "noise":
                plan["noise"].append(name)
            else:
                plan["stays"].append({"block": name, "reason": "fits no theme"})
    return plan


def entry(text, *blocks, section="context", **more):
    """One entry of a plan, from block b1 unless others are named."""
    return {"section": section, "text": text, "blocks": list(blocks or ["b1"]), **more}
