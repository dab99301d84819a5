"""Each target takes any bytes, and raises only when harnessd has a fault."""

from collections import Counter
from itertools import pairwise

from harnessd.note.header import read_header
from harnessd.note.model import SECTIONS, MalformedError, Note, Passage
from harnessd.note.opening import SUMMARY_CHARS, summary_of
from harnessd.note.parse import is_plainly_clean, parse_note
from harnessd.note.secrets import mask
from harnessd.note.splice import apply_splices, remove_blocks
from harnessd.note.titles import Titles
from harnessd.plan.edits import splices_for
from harnessd.plan.gates import check_plan
from harnessd.plan.question import UnusableReplyError, read_answer
from harnessd.plan.render import own_words
from harnessd.plan.request import Draft, Items, Neighbours, build_batch
from harnessd.plan.schema import Entry, Plan
from harnessd.plan.settle import settle, tidied
from harnessd.plan.values.compare import Values, missing
from harnessd.trash.format import Record, add_records, read_records, without_records
from harnessd.tree.editors.markers import read_swap_header
from harnessd.tree.facts import facts_of

_TITLES = Titles()
_HEADER = b"---\nstatus: active\n---\n"
_ASKED_ABOUT = _HEADER + (
    b"## Context\n- Budget is 40k.\n- Plan: [[layout]]\n  - child\n\nWords.\n\n### Rules for agents\n- Be brief.\n\n"
    b"## Incoming\nnow 45k\n\n- [ ] dig\n\n### Pasted\ntext\n"
)


def note(data: bytes) -> None:
    """A note is read or refused, its shortcuts agree with the parser, and its drafts can be filed."""
    data = data if data.startswith(b"---") else _HEADER + data
    facts_of(data, _TITLES)
    try:
        read = parse_note(data, _TITLES)
    except MalformedError:
        return
    passages: list[Passage] = [*read.items, *read.blocks]
    assert all(passage.source == read.text[passage.start : passage.end] for passage in passages)
    assert all(above.end <= below.start for above, below in pairwise(passages))
    if is_plainly_clean(read.text, read_header(read.text)[1], _TITLES):
        assert read.incoming_start is not None
        assert not (read.blocks or read.rules)
    summary = summary_of(read.text, _TITLES)
    first = next((item.text for item in read.items if item.section == "context" and not item.is_rule), "")
    if len(read.text) < 2000 and mask(read.text) == read.text:
        assert summary in ("", " ".join(first.split()).removeprefix("- ")[:SUMMARY_CHARS])
    entries = (
        Entry(SECTIONS[block.line % 3], own_words(block.text), (f"b{number}",), [None, "New"][len(block.text) % 2])
        for number, block in enumerate(read.blocks, 1)
    )
    carry_out(read, Plan(tuple(entries)))


def reply(data: bytes) -> None:
    try:
        plan = read_answer(data.decode("utf-8", "replace"), Plan)
    except UnusableReplyError:
        return
    carry_out(parse_note(_ASKED_ABOUT, _TITLES), plan)


def carry_out(before: Note, proposed: Plan) -> None:
    """What is left of any plan passes the gates, and harms neither the note's shape nor the person's items."""
    drafts = [Draft(block, "2026-12-25") for block in before.blocks if not block.unclosed]
    batch = build_batch("garden", Items(before), drafts, Neighbours(["shed"]), 1 << 30)
    if batch is None:
        return
    proposed = tidied(proposed)
    plan = settle(proposed, batch, check_plan(proposed, batch, lambda *_: True))
    assert check_plan(plan, batch, lambda *_: True) == []
    leaving = [batch.blocks[block] for block in plan.leaving()]
    splices = [*splices_for(plan, batch), *remove_blocks(before, leaving)]
    after = parse_note(apply_splices(before.text, splices).encode(), _TITLES)
    assert (after.header, after.rules) == (before.header, before.rules)
    titles = Counter((title.level, title.text) for title in after.titles)
    titles.subtract((title.level, title.text) for title in before.titles)
    assert min(titles.values()) >= 0
    assert titles.total() <= 2 * len(plan.entries)
    replaced = {batch.items[item] for item in plan.changed()}
    standing = {(item.text, item.section) for item in after.items}
    assert {(item.text, item.section) for item in before.items if item not in replaced} <= standing
    lines = Counter(after.text.split("\n"))
    for passage in (*replaced, *leaving):
        lines.update(passage.source.split("\n"))
    assert not [line for line in Counter(before.text.split("\n")) - lines if line.strip()]


def trash(data: bytes) -> None:
    """Whatever the file and the text hold, a record reads back, and no byte that was there changes."""
    old, _, text = data.partition(b"\0")
    record = Record("2026-12-25 10:00:00", "filed", text + b"\n")
    try:
        new = add_records(old, "garden", [record])
    except MalformedError:
        return
    assert record in [each for _, each in read_records(new)]
    above, _, below = new.partition(record.render())
    assert (above + below).startswith(old) or new.count(record.render()) > 1
    assert list(read_records(without_records(new, lambda _name, _record: True))) == []


def swap(data: bytes) -> None:
    header = read_swap_header(data)
    assert header is None or (0 <= header.pid < 1 << 32 and "\0" not in header.host)


def values(data: bytes) -> None:
    """A text has all its own values."""
    found = Values(data.decode("utf-8", "replace"))
    assert missing([value for value in found.all if value.readings], [found]) == []


TARGETS = {target.__name__: target for target in (note, reply, trash, swap, values)}
