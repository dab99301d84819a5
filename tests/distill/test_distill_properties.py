"""The promises, over generated notes and generated plans."""

import re
import tempfile
from collections import Counter

from hypothesis import event, given, settings
from hypothesis import strategies as st

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from tests.kit.harness import Harness, read
from tests.kit.notes import FURNITURE, notes, plans, tracers


def lines_of(text):
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def trash_records(trash):
    """Read without the product's parser."""
    return [(kind, text) for kind, _, text in re.findall(r"### \S+ \S+ (.*)\n\n(`{3,})\n((?s:.*?\n))\2\n", trash)]


def is_subsequence(wanted, lines):
    rest = iter(lines)
    return all(line in rest for line in wanted)


def outline(note):
    return [(title.level, title.text) for title in note.titles]


@settings(max_examples=settings().max_examples // 2)
@given(st.data(), st.booleans())
def test_a_pass_loses_nothing_changes_nothing_else_and_is_not_repeated(data, faulty):
    text = data.draw(notes())
    plan = data.draw(plans(text, themes=["shed"], faulty=faulty))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Harness(base) as harness:
        engine = harness.engine()
        engine.answers(plan)
        file, shed = harness.theme(text=text), harness.theme("shed")

        result = harness.run("distill", "garden")

        assert result.code == 0
        assert "would change the note's structure" not in result.out
        before, after = parse_note(text.encode(), Titles()), parse_note(file.read_bytes(), Titles())
        records = trash_records(harness.trashed())
        event(f"anything filed: {bool(records)}")
        # 1: whatever left is in the trash, byte for byte, and what was sent is in its target too.
        trashed = {source for _, source in records}
        gone = [
            passage
            for passage in (*before.items, *before.blocks)
            if passage.source.removesuffix("\n") + "\n" in trashed
        ]
        assert len(gone) == len(records)
        # It takes the line endings of its target.
        assert all(source.replace("\r", "").rstrip("\n") in read(shed) for kind, source in records if kind == "to shed")
        assert set(tracers(text)) == set(tracers(after.text + harness.trashed()))

        # 3: every other line is still there, with its own ending, in order.
        rest = text
        for passage in reversed(gone):
            rest = rest[: passage.start] + rest[passage.end :]
        assert is_subsequence([line for line in lines_of(rest) if line.strip()], lines_of(after.text))
        assert after.text.startswith(text[: text.index("# garden")])
        if "\n" not in text.replace("\r\n", ""):
            assert "\n" not in after.text.replace("\r\n", "")
        if "\r" not in text:
            assert "\r" not in after.text
        for piece in FURNITURE:
            assert after.text.replace("\r", "").count(f"\n{piece}\n") >= text.replace("\r", "").count(f"\n{piece}\n")

        # 7: no text became a heading or a rule, and no item of the person's took in new text.
        assert after.rules == before.rules
        assert is_subsequence(outline(before), outline(after))
        new_titles = Counter(outline(after)) - Counter(outline(before))
        assert {words for _, words in new_titles} <= {"Actions", "Context", "Contexte", "Ideas", "Idées"} | {
            entry["heading"] for entry in plan["entries"]
        } - {"Rules for agents"}
        standing = {(item.source, item.section, item.heading) for item in after.items}
        assert {(item.source, item.section, item.heading) for item in before.items if item not in gone} <= standing

        # 4
        snapshot, calls = harness.snapshot(), len(engine.requests())
        assert harness.run("distill", "garden").code == 0
        assert (harness.snapshot(), len(engine.requests())) == (snapshot, calls)


@settings(max_examples=settings().max_examples // 2)
@given(st.data())
def test_no_wording_enters_and_no_draft_is_dropped_unless_its_check_passed(data):
    text = data.draw(notes())
    blocks = {f"b{number}": block for number, block in enumerate(parse_note(text.encode(), Titles()).blocks, 1)}
    answers = [data.draw(plans(text, faulty=data.draw(st.booleans()))) for _ in range(2)]
    for entry in (entry for plan in answers for entry in plan["entries"]):
        entry["text"] = " ".join([*(f"from-{chr(96 + int(name[1:]))}" for name in entry["blocks"]), entry["text"]])
    verdicts = {name: data.draw(st.sampled_from([True, False, None])) for name in blocks}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base, Harness(base) as harness:
        engine = harness.engine(tasks=["distill", "verify"])
        engine.answers(*answers)
        engine.answers(
            {"verdicts": [{"id": name, "ok": ok} for name, ok in verdicts.items() if ok is not None]}, task="verify"
        )
        file = harness.theme(text=text)

        assert harness.run("distill").code == 0

        checks = [check for request in engine.requests("verify") for check in request["checks"]]
        passed = [check for check in checks if verdicts[check["id"]]]
        for number, block in enumerate(blocks.values(), 1):
            if not any(block.text in check["source"] for check in passed):
                assert f"from-{chr(96 + number)}" not in read(file)
                assert set(tracers(block.text)) <= set(tracers(read(file)))
