"""Passes, with the offline engine's marks, which take no time to speak of."""

import os
import random
import shutil
import statistics
from pathlib import Path

from bench.roots import Roots, append, sentence
from bench.timing import Cost, Rows, ms, run_once, timed
from harnessd.distill.run import distill
from harnessd.trash.format import PREAMBLE, Record, add_records
from harnessd.workspace import RunOptions, Workspace

_TRASH_BYTES = 15_000_000
_RUNS = 15


def _copy_and_sync(file: Path) -> None:
    copy = shutil.copyfile(file, file.with_name("copy"))
    with copy.open("rb") as stream:
        os.fsync(stream.fileno())
    copy.unlink()


def large_trash(roots: Roots) -> Rows:
    root, chance = roots.fresh(), random.Random(0)
    trash, sections = root.path / "9-trash" / "trash.md", [PREAMBLE]
    for note in root.notes:
        records: list[Record] = []
        while sum(len(record.render()) for record in records) < _TRASH_BYTES / len(root.notes):
            text = "\n".join(sentence(chance) for _ in range(chance.randint(1, 5)))
            records.append(Record("2026-01-01 10:00:00", "filed", text.encode()))
        sections.append(add_records(b"\n", note.stem, records))
    trash.write_bytes(b"".join(sections))
    workspace = Workspace(root.config)
    tree = workspace.surveyor.survey()
    passes, copies = [], []
    for note in chance.sample(root.notes, _RUNS):
        append(note, f"todo: a draft for {note.stem}\n")
        theme = tree.one(note.stem)
        passes.append(timed(lambda theme=theme: distill(workspace, tree, theme, RunOptions())))  # type: ignore[misc]
        copies.append(timed(lambda: _copy_and_sync(trash)))
        if "- [ ] a draft" not in note.read_text("utf-8"):
            raise RuntimeError("the draft was not filed")
    ours, theirs = statistics.median(passes), statistics.median(copies)
    yield "A pass with a 15 MB trash", f"{ms(ours)} ({ours / theirs:.1f}×)", f"copy and sync {ms(theirs)}"


def growth(roots: Roots) -> Rows:
    def cost(note_bytes: int, blocks: int) -> Cost:
        root, chance = roots.fresh(1, note_bytes), random.Random(0)
        append(root.notes[0], "".join(f"todo: {sentence(chance)}\n\n" for _ in range(blocks)))
        return run_once(root.command("distill"))

    def row(label: str, small: Cost, large: Cost) -> tuple[str, str, str]:
        return (
            label,
            f"{large} ({large.seconds / small.seconds:.1f}×, {large.mib / small.mib:.1f}×)",
            f"a tenth: {small}",
        )

    yield row("`distill`, a note of 10 MB", cost(1_000_000, 1), cost(10_000_000, 1))
    yield row("`distill`, 5,000 blocks", cost(10_000, 500), cost(10_000, 5000))
