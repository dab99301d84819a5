"""Passes, with engines that take no time to speak of."""

import os
import random
import statistics
import sys

from bench.roots import Root, Roots, append, sentence
from bench.timing import Cost, Rows, ms, run_once, timed, typical
from harnessd.distill.run import distill
from harnessd.trash.format import PREAMBLE, Record, add_records
from harnessd.trash.store import ROLL_OVER_BYTES
from harnessd.workspace import RunOptions, Workspace

_TRASH_BYTES = 150_000_000
_RUNS = 15
_FILE_EACH = """
import json, sys
blocks = json.load(sys.stdin)["blocks"]
entries = [{"section": "actions", "text": each["text"][6:], "blocks": [each["id"]]} for each in blocks]
print(json.dumps({"entries": entries}))
"""
_FILING_ENGINE = [sys.executable, "-I", "-S", "-c", _FILE_EACH]


def _with_trash(roots: Roots, *, is_rolled: bool) -> Root:
    """Rolled over, with a trash.md that is almost full; or in one file, as a release before roll-over left it."""
    root, chance = roots.fresh(20), random.Random(0)
    full = PREAMBLE
    while len(full) < ROLL_OVER_BYTES - 10_000:
        texts = ("\n".join(sentence(chance) for _ in range(chance.randint(1, 5))).encode() for _ in range(10))
        records = [Record("2026-01-01 10:00:00", "filed", text, "0123456789ab", "theme") for text in texts]
        full = add_records(full, chance.choice(root.notes).stem, records)
    copies, folder = _TRASH_BYTES // len(full), root.path / "9-trash"
    (folder / "trash.md").write_bytes(full if is_rolled else full * copies)
    for number in range(copies if is_rolled else 0):
        (folder / f"trash-20250101-{number:06}.md").write_bytes(full)
    os.sync()
    return root


def _command_cost(root: Root) -> Cost:
    append(note := root.notes[0], f"todo: {sentence(random.Random())}\n")
    cost = run_once(root.command("distill"))
    if "todo:" in note.read_text("utf-8"):
        raise RuntimeError("the draft was not filed")
    return cost


def _pass_seconds(root: Root, workspace: Workspace) -> float:
    append(root.notes[1], f"todo: {sentence(random.Random())}\n")
    tree = workspace.surveyor.survey()
    return timed(lambda: distill(workspace, tree, tree.one(root.notes[1].stem), RunOptions()))


def large_trash(roots: Roots) -> Rows:
    def row(label: str, ours: Cost, bare: Cost) -> tuple[str, str, str]:
        return label, f"{ours} ({ours.seconds / bare.seconds:.2f}×, {ours.mib / bare.mib:.2f}×)", f"none: {bare}"

    pair = roots.fresh(20), _with_trash(roots, is_rolled=True)
    rounds = [[_command_cost(root) for root in pair] for _ in range(_RUNS + 1)][1:]
    bare, ours = map(typical, zip(*rounds, strict=True))
    yield row("`distill` with 150 MB of trash", ours, bare)
    opened = [(root, Workspace(root.config)) for root in pair]
    passes = [[_pass_seconds(*each) for each in opened] for _ in range(_RUNS + 1)][1:]
    without, within = map(statistics.median, zip(*passes, strict=True))
    yield "The pass alone", f"{ms(within)} ({within / without:.2f}×)", f"none: {ms(without)}"
    whole = _with_trash(roots, is_rolled=False)
    run_once(whole.command("list"))
    yield row("The first `distill`, with all of it in trash.md", _command_cost(whole), bare)


def growth(roots: Roots) -> Rows:
    def cost(note_bytes: int, blocks: int, **settings: object) -> Cost:
        root, chance = roots.fresh(1, note_bytes), random.Random(0)
        root.configure(**settings)
        append(root.notes[0], "".join(f"todo: {sentence(chance)}\n\n" for _ in range(blocks)))
        cost = run_once(root.command("distill"))
        if "todo:" in root.notes[0].read_text("utf-8"):
            raise RuntimeError("the drafts were not filed")
        return cost

    def row(label: str, small: Cost, large: Cost) -> tuple[str, str, str]:
        ratios = f"{large.seconds / small.seconds:.1f}×, {large.mib / small.mib:.1f}×"
        return label, f"{large} ({ratios})", f"a tenth: {small}"

    small, large = (typical([cost(size, 1) for _ in range(3)]) for size in (1_000_000, 10_000_000))
    yield row("`distill`, a note of 10 MB", small, large)
    yield row("`distill`, 10,000 drafts", cost(10_000, 1000), cost(10_000, 10_000))
    for chars in (60_000, 4000):
        engine = {"kind": "command", "command": _FILING_ENGINE, "input": "json", "max_input_chars": chars}
        settings = {"engine": "filing", "engines": {"filing": engine}, "limits": {"calls_per_day": 10_000}}
        label = f"The same, in requests of {chars:,} characters"
        yield row(label, cost(10_000, 1000, **settings), cost(10_000, 10_000, **settings))
