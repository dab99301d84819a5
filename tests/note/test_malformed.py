"""A note that cannot be read is held, with its line and its cause, and stops no other."""

import pytest

from tests.kit.harness import incoming, note_text, read

GOOD = note_text(context="- café", incoming="todo: dig")


def with_header(header):
    return note_text(header=header, incoming="todo: dig")


def nested(depth):
    return note_text(context="".join(f"{'  ' * level}- a\n" for level in range(depth)), incoming="todo: dig")


CASES = {
    "latin-1": (GOOD.encode("latin-1"), "malformed", "Line 9: the text is not valid UTF-8"),
    "utf-16": (GOOD.encode("utf-16"), "malformed", "UTF-16"),
    "utf-16 with no mark": (GOOD.encode("utf-16-le"), "malformed", "UTF-16"),
    "old Mac endings": (GOOD.replace("\n", "\r"), "malformed", "CR alone"),
    "bad YAML": (with_header("title: a: b"), "malformed", "Line 3: the front matter is not valid YAML"),
    "open header": (GOOD.replace("---\n#", "#"), "malformed", "never closed"),
    "no space": (GOOD.replace("status: ", "status:"), "malformed", "space after the colon"),
    "two statuses": (with_header("status: archived"), "malformed", "twice"),
    "unknown mode": (with_header("harnessd: never"), "malformed", "`manual` or `ignore`"),
    "alias": (with_header("a: &x [1]\nb: *x"), "malformed", "aliases"),
    "deep header": (with_header("a: " + "[" * 30000), "malformed", "nests too deeply"),
    "deep header list": (with_header("a:\n" + "- " * 30000), "malformed", "nests too deeply"),
    "deep list": (nested(60), "malformed", "too deeply"),
    "deep quote": (note_text(context=">" * 100000 + " a", incoming="todo: dig"), "malformed", "too deeply"),
    "late section": (GOOD.replace("## Ideas\n", "") + "## Ideas\n", "malformed", "Line 14: the Ideas section comes"),
    "hidden Incoming": (note_text(context="```\ncode", incoming="todo: dig"), "malformed", "Line 9: a code block"),
    "Incoming in HTML": (GOOD.replace("\n\n## Incoming", "\n</details>\n## Incoming"), "malformed", "blank line"),
    "HTML above a draft": (
        note_text(ideas="<details>", incoming="\ntodo: dig").replace(">\n\n", ">\n"),
        "malformed",
        "Line 11",
    ),
    "no-break space": (GOOD.replace("## Incoming", "##\u00a0Incoming"), "malformed", "plain space"),
    "large header": (with_header("a: " + "x" * 66000), "too-large", "64 KiB"),
    "large note": (lambda: GOOD + "x" * (16 << 20), "too-large", "16 MiB"),
    "too many blocks": (lambda: GOOD + "\n" + "- a\n" * 100_000, "too-large", "100,000 drafts"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_held_with_its_cause_and_others_go_ahead(harness, case):
    content, reason, cause = CASES[case]
    bad, good = harness.theme(text=content() if callable(content) else content), harness.theme("shed", text=GOOD)
    before = bad.read_bytes()
    result = harness.run("distill", "--json")
    assert (result.code, result.json["notes"][0]["reason"]) == (75, reason)
    assert cause in result.json["notes"][0]["detail"]
    assert bad.read_bytes() == before
    assert incoming(good) == ""


@pytest.mark.parametrize(
    "text",
    [
        nested(32),
        note_text(context=f"{'- ' * 80}\n\n```\n{'>' * 80}\n```", incoming="todo: dig"),
        with_header("created: 2026-13-45\nx: !custom y\nbanner: '*.png'"),
        with_header("created: {{date}}"),
        "\n" + GOOD,
        GOOD.replace("---\n", "--- \n"),
    ],
    ids=["nested", "long rulers", "odd values", "template", "blank first line", "spaces after the dashes"],
)
def test_an_unusual_note_is_still_read(harness, text):
    file = harness.theme(text=text)
    assert harness.run("distill").code == 0
    assert "- [ ] dig\n" in read(file)
