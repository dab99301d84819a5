"""Scores the `builtin` engine on labelled blocks: `python -m training.measure [FILE]`.

The file is laid out like the examples, or is a `.jsonl` whose lines hold
`text`, `lang`, and `section`: actions, context, ideas or noise.
"""

import argparse
import statistics
import time
from pathlib import Path

import msgspec

from harnessd.config.schema import EngineSettings
from harnessd.engines.builtin import engine as builtin
from harnessd.engines.builtin.guess.guesser import Guesser
from harnessd.engines.contract import Setup
from harnessd.plan.question import Question
from harnessd.plan.schema import PROTOCOL, Plan, Request, RequestBlock
from training.corpus import HELD_OUT, read_file
from training.scores import Outcome, report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=HELD_OUT / "phone.jsonl")
    parser.add_argument("--marks-only", action="store_true", help="measure with guess = false")
    arguments = parser.parse_args()
    setup = Setup("builtin", EngineSettings(kind="builtin", guess=not arguments.marks_only))
    try:
        rows = read_file(arguments.file)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {arguments.file}: {error!r}")
    if not rows:
        parser.error("the file holds no blocks")

    started = time.perf_counter()
    Guesser.load().section("the word lists are read on first use")
    loading = time.perf_counter() - started
    outcomes, seconds = [], []
    for row in rows:
        started = time.perf_counter()
        filed_in = _filed_in(setup, row.text)
        seconds.append(time.perf_counter() - started)
        outcomes.append(Outcome(row.language, row.label, filed_in))
    print(report(outcomes))
    print(f"per block: median {statistics.median(seconds) * 1000:.2f} ms, most {max(seconds) * 1000:.2f} ms")
    print(f"loading: {loading * 1000:.0f} ms")


def _filed_in(setup: Setup, text: str) -> str | None:
    """A block split over several sections matches no label, and so counts as wrong."""
    blocks = (RequestBlock("b1", "2000-01-01", text),)
    request = Request(protocol=PROTOCOL, task="distill", theme="theme", rules="", themes=(), items=(), blocks=blocks)
    plan = msgspec.json.decode(builtin.ask(setup, Question("distill", request, Plan)).text, type=Plan)
    return "+".join(sorted({entry.section for entry in plan.entries})) or None


if __name__ == "__main__":
    main()
