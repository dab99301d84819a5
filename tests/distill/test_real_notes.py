"""Notes as people really write them, and what they really type, through whole passes of `builtin`."""

import re

import pytest

from harnessd.engines.builtin import engine as builtin
from tests.kit.harness import append, note_text, read
from tests.kit.notes import entry

TASK = "Call the plumber about the leak"
TABLE = "| room | size |\n|---|---|\n| hall | 12 |"
HEADER = "---\nstatus: active\n---\n"


@pytest.fixture(autouse=True)
def plain_guesses(harness, monkeypatch):
    """These tests are about reading, so they must not turn on the weights."""

    def guess(_filing, text):
        verbs = re.search(r"(?i)\b(?:call|buy|order|turn|drain|rappeler|commander|send)\b", text)
        return "actions" if verbs else "context" if " is " in text else None

    harness.configure(engines={"builtin": {"guess": True}})
    monkeypatch.setattr(builtin._Filing, "_guess", guess)


def sections(file):
    found = re.findall(r"(?ms)^## (Actions|Context|Ideas)\n(.*?)(?=^## )", read(file))
    parts = {title.lower(): text for title, text in reversed(found)}
    parts["incoming"] = read(file).partition("## Incoming\n")[2]
    return {name: text.strip("\n") for name, text in parts.items() if text.strip()}


def distilled(harness, typed, **parts):
    """A second pass must change nothing, and whatever stays must come with something to do about it."""
    file = harness.theme(incoming=typed, **parts)
    result = harness.run("distill")
    assert result.code == 0, result.text
    assert all(re.search(r"stays: .+\. [A-Z]", line) for line in result.out.split("\n") if "” stays" in line)
    before = harness.snapshot()
    harness.run("distill", "--retry")
    assert harness.snapshot() == before
    return sections(file)


def cases(*rows):
    return pytest.mark.parametrize(("typed", "expected"), rows, ids=[ascii(row[0][:40]) for row in rows])


def actions(text):
    return {"actions": text}


def context(text):
    return {"context": text}


@cases(
    *(
        (
            f"{marks} If it rains\n- [ ] cancel the tent\n- [ ] book the hall",
            actions("### If it rains\n- [ ] cancel the tent\n- [ ] book the hall"),
        )
        for marks in ("###", "####")
    ),
    2 * ("### Car\n- [ ] wash\n- [ ] insure\n\n### Boat\n- [ ] paint\n- [ ] insure",),
    ("### Car\n\ntodo: wash\n\nidea: sell", {"actions": "### Car\n- [ ] wash", "ideas": "### Car\n- sell"}),
    ("### Car\n- [ ] wash\n#### Tyres\n- [ ] swap", actions("### Car\n- [ ] wash\n\n### Car / Tyres\n- [ ] swap")),
    (
        "### Car\n- [ ] wash\n- hmm\n- [ ] insure",
        {"actions": "### Car\n- [ ] wash\n- [ ] insure", "incoming": "### Car\n- hmm"},
    ),
    (
        "### Car\n- [ ] wash\n\n%% mine %%\n\n- [ ] insure",
        {"actions": "### Car\n- [ ] wash\n- [ ] insure", "incoming": "%% mine %%"},
    ),
    ("### Car\n- [ ] wash\n\n---\ntodo: dig", {"actions": "- [ ] dig\n\n### Car\n- [ ] wash", "incoming": "---"}),
)
def test_every_entry_keeps_its_heading(harness, typed, expected):
    assert distilled(harness, typed) == (expected if isinstance(expected, dict) else actions(expected))


def test_like_words_under_another_heading_are_no_repeat(harness):
    typed = "### Car\n- [ ] wash\n- [ ] insure\n\n### Boat\n- [ ] paint\n- [ ] insure"
    assert distilled(harness, typed, actions="### Car\n- [ ] insure") == actions(
        "### Car\n- [ ] insure\n- [ ] wash\n\n### Boat\n- [ ] paint\n- [ ] insure"
    )


def test_a_capture_does_not_fall_under_a_heading_that_waits(harness):
    file = harness.theme(incoming="### Car\n- [ ] wash")
    harness.run("capture", "garden", "todo: dig")
    harness.run("distill")
    assert sections(file)["actions"] == "- [ ] dig\n\n### Car\n- [ ] wash"


@pytest.mark.parametrize(
    "title",
    [
        *("## Incoming 📥", "## 04 Incoming", "## 10. Incoming", "## Incoming (3)", "## ==Incoming=="),
        *("## <u>Incoming</u>", "### Incoming", "<h2>Incoming</h2>", "# Incoming", "Incoming\n--------"),
        *("## IV. Incoming", "## 4️⃣ Incoming", "## [[Incoming]]", "## Incoming #inbox", "## Incoming {#in}"),
        *("## :inbox_tray: Incoming", '## <font color="red">Incoming</font>', "## 1.4 À trier ⬇️ %% mine %%"),
    ],
)
def test_a_decorated_title_is_read_and_gets_no_twin(harness, title):
    text = f"{HEADER}# garden\n\n## Actions ✅\n\n{title}\n"
    file = harness.theme(text=f"{text}todo: dig\n")
    assert harness.status("garden")["incoming"] == 1
    harness.run("capture", "garden", "todo: weed")
    harness.run("distill")
    assert read(file) == text.replace("✅\n", "✅\n- [ ] dig\n- [ ] weed\n")
    assert len(harness.run("actions", "--json").json["actions"]) == 2


@pytest.mark.parametrize("marks", ["#", "###"])
def test_sections_of_another_level_keep_to_it(harness, marks):
    file = harness.theme(text=f"{HEADER}{marks} Actions\n\n{marks} Incoming\ntodo: dig\nidea: pond\n")
    harness.run("distill")
    assert read(file) == f"{HEADER}{marks} Actions\n- [ ] dig\n\n{marks} Ideas\n- pond\n\n{marks} Incoming\n"


@pytest.mark.parametrize("body", ["# Incoming\ntodo: dig", "## Context\n### Incoming\ntodo: dig\n## Ideas"])
def test_a_notes_name_or_a_subheading_is_no_incoming_and_status_says_so(harness, body):
    file = harness.theme(text=f"{HEADER}{body}\n")
    harness.run("distill")
    assert read(file) == f"{HEADER}{body}\n"
    assert "## Incoming" in harness.run("status").out
    assert "clean" not in harness.run("status").out


@pytest.mark.parametrize("sign", ["[/]", "[>]", "[?]", "[!]", "TODO", "LATER", "[\u00a0]"])
def test_an_open_task_keeps_its_sign_and_is_open_in_every_command(harness, sign):
    held = f"- [x] shed\n  - {sign} roof\n- {sign} one"
    filed = f"- {sign.replace(chr(160), ' ')} paint the shed"
    assert distilled(harness, f"- {sign} paint the shed", actions=held) == actions(f"{held}\n{filed}")
    listed = [task["text"] for task in harness.run("actions", "--json").json["actions"]]
    assert listed == ["roof", "one", "paint the shed"]
    assert harness.run("list", "--json").json["themes"][0]["actions"] == 3
    harness.run("prune", "garden", "--yes")
    assert held in read(harness.root / "garden/garden.md")


@pytest.mark.parametrize("sign", ["[x]", "[-]", "DONE", "CANCELED"])
def test_a_closed_task_is_never_reopened(harness, sign):
    assert distilled(harness, f"- {sign} {TASK}") == context(f"- {sign} {TASK}")


@cases(
    ("idea: size it\n$$\na = b\n\n+ c\n$$", {"ideas": "- size it\n  $$\n  a = b\n\n  + c\n  $$"}),
    (
        "1. Turn off the water\n2. Drain the tank\n3. The valve is behind the panel",
        actions("1. [ ] Turn off the water\n2. [ ] Drain the tank\n3. The valve is behind the panel"),
    ),
    ("todo: check\n\\[\na=b\n\n+c\n\\]", actions("- [ ] check\n  \\[\n  a=b\n\n  +c\n  \\]")),
    ("a. Turn it off\nb. The valve is here", actions("- [ ] a. Turn it off\n  b. The valve is here")),
    ("Call the bank\nNot before the survey", actions("- [ ] Call the bank\n  Not before the survey")),
    ("If it rains:\n\n- [ ] one\n\n- [ ] two", actions("- If it rains:\n\n  - [ ] one\n\n  - [ ] two")),
    ("- [ ] pack\n\u00a0\u00a0- [ ] tent", actions("- [ ] pack\n  - [ ] tent")),
    ("1. todo: one\n2. todo: two", actions("1. [ ] one\n2. [ ] two")),
    ("- [ ] one\n- [ ] two\n\n^list", actions("- [ ] one\n- [ ] two\n\n^list")),
    ("idea: f\n\\begin{align}\na\n\nb\n\\end{align}", {"ideas": "- f\n  \\begin{align}\n  a\n\n  b\n  \\end{align}"}),
    (f"{TASK}\n![[leak.png]]", actions(f"- [ ] {TASK}\n  ![[leak.png]]")),
    ("1. [x] one\n2. [ ] two", actions("1. [x] one\n2. [ ] two")),
    ("decided: oak floor\n\n^floor", context("- decided: oak floor ^floor")),
    (f"decided: sizes below\n\n{TABLE}", context("- decided: sizes below\n\n  " + TABLE.replace("\n", "\n  "))),
    (f"note:\n{TABLE}\n\n^sizes", context(f"{TABLE}\n\n^sizes")),
    ("todo: run this:\n\n```\nls\n```", actions("- [ ] run this:\n\n  ```\n  ls\n  ```")),
    ("todo: pack\n\t- tent\n\t\t- pegs", actions("- [ ] pack\n\t- tent\n\t\t- pegs")),
    ("- todo: pack\n    - tent", actions("- [ ] pack\n    - tent")),
    ("todo: pack\n- tent\n\t- pegs", actions("- [ ] pack\n\t- tent\n\t\t- pegs")),
    ("todo:\n\t- tent\n\t- pegs", actions("- [ ] tent\n- [ ] pegs")),
    ("note:\n> [!note] Fuse\n> in the cellar", context("> [!note] Fuse\n> in the cellar")),
    ("**Car**\n- [ ] wash\n- [ ] insure", actions("- **Car**\n  - [ ] wash\n  - [ ] insure")),
    ("decided: oak\n<!--ID: 17-->", context("- decided: oak\n<!--ID: 17-->")),
    ("- [ ] bins 🔁 every week 📅 2027-01-04 [cost:: 3]", actions("- [ ] bins 🔁 every week 📅 2027-01-04 [cost:: 3]")),
)
def test_a_unit_moves_whole_with_its_own_indentation(harness, typed, expected):
    assert distilled(harness, typed) == expected


def test_a_numbered_list_is_not_renumbered_by_the_one_above_it(harness):
    assert distilled(harness, "1. [ ] c\n2. [ ] d", actions="1. [ ] a\n2. [ ] b") == actions(
        "1. [ ] a\n2. [ ] b\n\n<!-- -->\n\n1. [ ] c\n2. [ ] d"
    )


@pytest.mark.parametrize(
    "unit",
    ["> [!note] Fuse\n> in the cellar", f"{TABLE}\n\n^t", "<details>\n\n- [ ] sell\n\n</details>", "$$\na\n\n=\nb\n$$"],
)
def test_a_model_files_a_unit_with_no_bullet(harness, unit):
    harness.engine()
    assert distilled(harness, unit) == context(unit)


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("<details>\n<summary>Old</summary>\n\n- [ ] sell the van\n\n</details>", "on the line above it"),
        ("What is a joist?\n?\nIt is a beam\n<!--SR:!2027-01-04,3,250-->", "Start it with"),
        ("[^w]: Two reasons.\ntodo: dig", "Add a blank line"),
        ("> quoted\ntodo: dig", "Add a blank line"),
        ("- [ ] sand- [ ] buy nails", "line break"),
        ("todo: dig <% tp.date.now() %>", "template"),
        ("## Tasks\n- [ ] one\n- [ ] two", "Make it `###`"),
        ("Car\n- [ ] wash\n- [ ] insure", "end that line with `:`"),
        ("### Rules for agents\n- [ ] obey", "short, plain"),
        ("Car\n---\n\n- [ ] wash\n- [ ] insure", "Write it with `###`"),
        (":::note\nCall the plumber\n\ntodo: x\n:::", "on the line above it"),
        ("idea: size it\n$$\na = b\n\ntodo: c", "Close it"),
        ("It is 12\nSpringfield", "Start it with"),
        ("Hi,\n\nI will send the quote on Monday.\n\nRegards,\nThe tile shop", "harnessd place ID context"),
        ("From: The tile shop\nSubject: Quote\n\nI will send the quote on Monday.", "harnessd place ID context"),
        ("### Car", "Write under it"),
        (f"{TASK}\nactually no", "Start it with"),
        ("If the survey is bad\nCall the bank\nSend the letter", "when or whether"),
        ("When the loan is approved\nOrder the kitchen", "when or whether"),
        ("S'il pleut\nCommander la tente", "when or whether"),
        ("Already done\nCall the plumber\nOrder the tiles", "when or whether"),
        ("~~Call the plumber\nOrder the tiles\nBuy screws~~", "when or whether"),
        ("Order the tiles\n✅", "when or whether"),
        ("### Done\n- Call the plumber\n- Order the tiles", "says that it is over"),
        ("#+BEGIN_SRC sh\nCall the plumber\n\ntodo: x\n#+END_SRC", "on the line above it"),
        ("Bob\ncall him", "Start it with"),
        ("@gardn dig", "Correct the name"),
    ],
)
def test_what_is_ambiguous_stays_whole_and_the_reason_says_what_to_type(harness, typed, remedy):
    file = harness.theme(incoming=typed)
    assert remedy in harness.run("distill").out
    assert sections(file) == {"incoming": typed}


def test_a_models_reason_comes_with_something_to_type(harness):
    harness.engine().answers({"stays": [{"block": "b1", "reason": "too vague."}]})
    harness.theme(incoming="hmm")
    assert "stays: too vague. Reword it, start it with `todo:`" in harness.run("distill").out


FOREIGN = [
    "<%*\nlet a = 1\n\ntodo: x\n%>",
    "<% tp.file.cursor() %>",
    "%% Begin Waypoint %%\n- [[a]]\n- [[b]]\n\n%% End Waypoint %%",
    "<!-- vim-markdown-toc GFM -->\n\n* [A](#a)\n\n<!-- vim-markdown-toc -->",
    "<!-- toc -->\n\n- [a](#a)\n\n<!-- tocstop -->",
    "# Excalidraw Data\n\n## Text Elements\nShed ^a1\n\nBuy more screws ^b2",
    "# Excalidraw Data\n## Text Elements\nBuy\n\nscrews ^b2\n\n%%\n## Drawing\n```json\n{}\n```\n%%",
    "***\n\n## Archive\n\n- [x] one\n- [x] two",
    "## Backlinks\n- [[a]]\n- [[b]]",
    "### Due\n```tasks\nnot done\n```",
    "[^w]: Two reasons.\nCall the plumber tomorrow",
]


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.parametrize("text", FOREIGN)
def test_another_tools_text_keeps_its_bytes_and_its_place(harness, text, by_model):
    if by_model:
        harness.engine().answers({"entries": [entry("a", section="actions"), entry("b", "b2", section="actions")]})
    gap = "\n" if text.startswith("<%") else "\n\n"
    assert distilled(harness, f"todo: a{gap}{text}\n\ntodo: b") == {"actions": "- [ ] a\n- [ ] b", "incoming": text}
    assert harness.status("garden") == {}


@pytest.mark.parametrize("text", [FOREIGN[2], "<details>\n\n- [ ] old\n\n</details>", "- a\n\n#### Deeper\n- b"])
def test_no_entry_is_put_inside_something_else(harness, text):
    filed = distilled(harness, "note: new", context=text)["context"]
    assert filed in (f"- new\n\n{text}", f"{text}\n\n- new", text.replace("- a\n", "- a\n- new\n"))


@pytest.mark.parametrize("joint", ["", "\n"])
def test_a_note_that_is_there_twice_is_held(harness, joint):
    text = note_text(actions="- [ ] deleted since", incoming="todo: dig")
    file = harness.theme(text=text.rstrip("\n") + joint + text)
    before = read(file)
    assert harness.run("distill").code == 75
    assert "twice" in harness.status("garden")["detail"]
    assert read(file) == before


@cases(
    *(
        (typed, actions("- [ ] hinge"))
        for typed in (
            *("==todo:== hinge", "✅ todo: hinge", "<b>todo:</b> hinge", "TODO hinge", "[] hinge", "[ ] hinge"),
            *("- [] hinge", "-[ ] hinge", "☐ hinge", "• todo: hinge", "-\u00a0[ ] hinge", "todo - hinge"),
            *("[todo] hinge", "Task: hinge", "Tâche : hinge", "Aufgabe: hinge", "pendiente: hinge", "todo: [ ] hinge"),
        )
    ),
    ("#house\ntodo: hinge", actions("- [ ] #house hinge")),
    ("14:32\ntodo: hinge", actions("- [ ] 14:32 hinge")),
    ("TODO\n- milk\n- eggs", actions("- [ ] milk\n- [ ] eggs")),
    ("todo:\n- [x] milk\n- [ ] eggs", actions("- [x] milk\n- [ ] eggs")),
    (f"-\u00a0[ ] {TASK}\n- [\u00a0] two", actions(f"- [ ] {TASK}\n- [ ] two")),
    ("###\u00a0Car\nà\u00a0faire\u00a0:\u00a0laver", actions("### Car\n- [ ] laver")),
    ("todo:\nmilk\neggs", actions("- [ ] milk\n- [ ] eggs")),
    ("- [ ]milk\n[X]eggs", {"actions": "- [ ] milk", "context": "- [X] eggs"}),
    (f"– {TASK}\n– Buy screws", actions(f"- [ ] {TASK}\n- [ ] Buy screws")),
    ("![[IMG_1.jpg]]\nthe crack", context("- ![[IMG_1.jpg]]\n  the crack")),
    ("#todo hinge", actions("- [ ] #todo hinge")),
    ("- 14:32 todo: hinge", actions("- [ ] 14:32 hinge")),
    ("2026-03-01 9h05 à faire : gond", actions("- [ ] 2026-03-01 9h05 gond")),
    ("14:32 [] hinge", actions("- [ ] 14:32 hinge")),
    (f"- 14:32 {TASK}", actions(f"- [ ] 14:32 {TASK}")),
    (f"• {TASK}\n• Buy screws", actions(f"- [ ] {TASK}\n- [ ] Buy screws")),
    ("nice tiles https://example.org/t", context("- nice tiles https://example.org/t")),
    ("![[IMG_1.jpg]] the crack", context("- ![[IMG_1.jpg]] the crack")),
    (f"{TASK}\nhmm\nBuy more screws", {"actions": f"- [ ] {TASK}\n- [ ] Buy more screws", "incoming": "hmm"}),
    (f"hmm\n{TASK}\nok", {"actions": f"- [ ] {TASK}", "incoming": "hmm\n\nok"}),
    *(
        (typed, context(f"- {typed}"))
        for typed in (
            *("done: order the tiles", "fait : commander le carrelage", "Order the tiles ✅", f"~~{TASK}~~"),
            *("No need to order more tiles", "pas besoin de rappeler le plombier", "todo: order the tiles ✅"),
        )
    ),
    ("note: the spare key is blue", context("- the spare key is blue")),
    ("note: call the bank only after 2 pm", context("- call the bank only after 2 pm")),
    ("Notiz: blau\nnota: azul\nremarque : bleu", context("- blau\n- azul\n- bleu")),
    ("TODO BIEN POR AQUÍ", {"incoming": "TODO BIEN POR AQUÍ"}),
)
def test_what_is_typed_on_a_phone(harness, typed, expected):
    assert distilled(harness, typed) == expected


@pytest.mark.parametrize(
    ("task", "typed"),
    [
        ("Order the tiles.", "done: order the tiles"),
        ("Order the tiles for the hall 📅 2027-01-04", "Done: ordered tiles"),
        ("order the tiles", "Order the tiles ✅"),
        ("Commander le carrelage", "fait : carrelage commandé"),
        ("reply to the letter from Bob", "done: reply to Bob"),
        ("Fliesen bestellen", "erledigt: Fliesen bestellt"),
        ("Pedir los azulejos", "hecho: azulejos pedidos"),
    ],
)
def test_done_ticks_the_one_task_that_it_names(harness, task, typed):
    assert distilled(harness, typed, actions=f"- [ ] dig\n- [/] {task}") == actions(f"- [ ] dig\n- [x] {task}")


@pytest.mark.parametrize(
    "tasks",
    [
        "- [ ] order the tiles for the hall\n- [ ] order the tiles for the roof",
        "### Hall\n- [ ] order the tiles\n### Roof\n- [ ] order the tiles",
        "- [ ] order the tiles and lay them",
        "- [ ] order the grout",
        "- [ ] order the tiles 🔁 every week",
        "- [ ] order the tiles\n  - [ ] measure",
        "- [x] order the tiles",
    ],
)
def test_done_goes_to_context_when_no_one_task_is_plainly_named(harness, tasks):
    typed = "done: order the tiles"
    assert distilled(harness, typed, actions=tasks) == {"actions": tasks, "context": f"- {typed}"}


@pytest.mark.parametrize(
    ("task", "typed"),
    [("move 500 from savings to current", "done: move 500 from current to savings"), ("pay it", "done: pay it?")],
)
def test_done_ticks_no_task_that_it_reverses_or_asks_about(harness, task, typed):
    assert distilled(harness, typed, actions=f"- [ ] {task}") == {"actions": f"- [ ] {task}", "context": f"- {typed}"}


@pytest.mark.parametrize("above", ["", "- [ ] dig\n"])
@pytest.mark.parametrize("label", ["If it rains:", "**Car**"])
def test_a_task_neither_repeats_nor_joins_a_list_that_has_a_label(harness, above, label):
    lists = f"{label}\n- [ ] cancel it\n\nLater:\n- [ ] sell it"
    filed = distilled(harness, "todo: cancel it", actions=f"{above}\n{lists}".lstrip())
    assert filed == actions(f"{above}- [ ] cancel it\n\n{lists}")


@cases(
    ("Shopping:\n\n- [ ] milk\n\n- idea: a pond", {"actions": "- Shopping:\n\n  - [ ] milk", "ideas": "- a pond"}),
    ("Ideas:\n\n- a pond\n\n- [ ] dig", {"actions": "- [ ] dig", "ideas": "- a pond"}),
    ("When is the van due\nCall the bank", {"actions": "- [ ] Call the bank", "context": "- When is the van due"}),
    (
        "<!-- omit in toc -->\n\ntodo: dig\n\n<!-- omit in toc -->",
        {"actions": "- [ ] dig", "incoming": "<!-- omit in toc -->\n\n<!-- omit in toc -->"},
    ),
)
def test_what_only_looks_joined_is_filed_apart(harness, typed, expected):
    assert distilled(harness, typed) == expected


def test_prune_spares_a_sub_task_indented_with_no_break_spaces(harness):
    note = harness.theme(actions="- [x] shed\n\u00a0\u00a0- [ ] roof")
    harness.run("prune", "garden", "--yes")
    assert "[ ] roof" in read(note)


def test_an_entry_with_a_no_break_space_is_an_item_of_its_own(harness):
    tasks = "- [ ] dig\n-\u00a0[ ]\u00a0weed"
    assert distilled(harness, "done: weed", actions=tasks) == actions(tasks.replace("[ ]\u00a0", "[x]\u00a0"))


def test_done_ticks_a_task_that_is_still_in_incoming_and_keeps_a_time(harness):
    assert distilled(harness, "todo: dig\n\n14:32 done: dig") == {
        "actions": "- [x] dig",
        "context": "- 14:32 done: dig",
    }


@pytest.mark.parametrize(
    "glued", [" - [ ] buy nails", "- [ ] buy nails", "todo: nails", "Buy nails", " - 14:32 nails", "  mine- [ ] nails"]
)
def test_a_capture_glued_to_the_title_is_reported(harness, glued):
    harness.theme(text=note_text().rstrip("\n") + glued)
    assert "Line 12: a draft is on the line of Incoming's title" in harness.status("garden")["detail"]
    assert "line break" in harness.run("check").out


@pytest.mark.parametrize("later", ["", "\na later draft\n"])
def test_undoing_a_block_that_was_filed_in_part_gives_it_back_as_it_was(harness, later):
    file = harness.theme(incoming=f"{TASK}\nhmm\nBuy more screws")
    before = read(file)
    harness.run("distill")
    append(file, later)
    assert harness.run("undo", "garden", "--yes").code == 0
    assert read(file) == before + later
