"""History, waiting and the agenda, with 100,000 changes whose entries are all still in their notes."""

import statistics
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from bench.roots import Root, Roots, append
from bench.timing import Rows, ms, run_once
from harnessd.reports.agenda import agenda
from harnessd.reports.history import history
from harnessd.reports.waiting import waiting
from harnessd.trash.format import PREAMBLE, Link, Record, reference_to
from harnessd.trash.store import ROLL_OVER_BYTES
from harnessd.workspace import Workspace

_CHANGES = 100_000
_RUNS = 7


def with_history(roots: Roots) -> Root:
    root = roots.fresh(files=0)
    for note in root.notes[:200]:
        append(note, f"the thing about {note.stem}\n")
    root.configure(engines={"builtin": {"guess": False}})
    run_once(root.command("distill"))
    workspace = Workspace(root.config)
    notes = [(theme, workspace.read(theme).items) for theme in workspace.surveyor.survey().themes.values()]
    folder, pieces, size = root.path / "9-trash", [PREAMBLE], 0
    for number in range(_CHANGES):
        theme, items = notes[number % len(notes)]
        item, at = items[number // len(notes) % len(items)], datetime(2020, 1, 1) + timedelta(minutes=10 * number)
        link = Link(f"{number:015x}", "filed", "builtin", f"b000{number:014x}", (reference_to(item),))
        record = Record(str(at), "filed", f"jotting {number}: {item.text[2:50]}".encode(), theme.key, theme.place, link)
        pieces.append(f"\n## {theme.name}\n".encode() + record.render())
        if (size := size + len(pieces[-1])) > ROLL_OVER_BYTES:
            (folder / f"trash-{at:%Y%m%d-%H%M%S}.md").write_bytes(b"".join(pieces))
            pieces, size = [PREAMBLE], 0
    (folder / "trash.md").write_bytes(b"".join(pieces))
    return root


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def review(roots: Roots) -> Rows:
    root = with_history(roots)
    workspace = Workspace(root.config)
    tree = workspace.surveyor.survey()
    page = partial(history, workspace, tree)
    reports: dict[str, Callable[[], object]] = {
        "A page of history": page,
        "The oldest page": partial(page, after=page(find="jotting 77:").changes[0].id),
        "A page of one theme": partial(page, theme=tree.one(root.notes[5].stem)),
        "Finding one jotting": partial(page, find="jotting 77:"),
        "Finding a common word": partial(page, find="fenetre"),
        "Finding a word in every note and no change": partial(page, find="actions"),
        "A page of waiting blocks": partial(waiting, workspace, tree, limit=50),
        "The agenda": partial(agenda, workspace, tree),
    }
    for label, report in reports.items():
        first, *later = (_cpu_seconds(report) for _ in range(_RUNS + 1))
        yield f"{label}, CPU time once warm", ms(statistics.median(later)), f"the first time: {ms(first)}"
