"""Commands, as whole processes."""

import shutil
import sys

from bench.roots import SIZES, Roots
from bench.timing import Rows, daemon_on, ms, run_once, side_by_side

_WALK = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    if (name := os.path.basename(folder) + ".md") in names:
        with open(os.path.join(folder, name), "rb") as note:
            note.read()
"""
_BARE_START = [sys.executable, "-c", "import click, json, socket"]
_ABSENT_WORD = "marmalade"
_BACKUP_WORDS = 2_300_000


def status(roots: Roots) -> Rows:
    root = roots.shared()
    with daemon_on(root):
        ours, bare = (cost.seconds for cost in side_by_side(41, root.command("status"), _BARE_START))
    yield "`harnessd status`", f"{ms(ours)} ({ours / bare:.1f}×)", f"`import click, json, socket` {ms(bare)}"


def jot(roots: Roots) -> Rows:
    def row(label: str, *words: str) -> tuple[str, str, str]:
        costs = side_by_side(31, root.command("jot", *words), [sys.executable, "-c", "import click"])
        ours, bare = (cost.seconds for cost in costs)
        return label, f"{ms(ours)} ({ours / bare:.1f}×)", f"`import click` {ms(bare)}"

    root = roots.fresh()
    with daemon_on(root):
        yield row("`jot`", "call the plumber")
        yield row("`jot @name`", "@theme-7 call the plumber")
    yield row("`jot`, with no daemon", "call the plumber")


def reports(roots: Roots) -> Rows:
    start_up = side_by_side(9, roots.fresh(1).command("search", _ABSENT_WORD))[0].seconds
    yield "Start-up: `search` in one theme", ms(start_up), ""
    for themes in SIZES:
        root = roots.shared(themes)
        yield f"First `check`, {themes:,} themes", str(run_once(root.command("check"))), ""
        # A word that is absent makes both read everything. `!` turns grep's "not found" into a success.
        found, grep, listing, checking, walk = side_by_side(
            5 if themes < SIZES[-1] else 1,
            root.command("search", _ABSENT_WORD),
            ["sh", "-c", '! grep -ri "$@"', "sh", _ABSENT_WORD, str(root.path)],
            root.command("list"),
            root.command("check"),
            [sys.executable, "-c", _WALK, str(root.path)],
        )
        ratio = f"({max(0, found.seconds - start_up) / grep.seconds:.1f}× past start-up)"
        yield f"`search`, {themes:,} themes", f"{found} {ratio}", f"`grep -ri` {ms(grep.seconds)}"
        for name, cost in (("list", listing), ("check", checking)):
            ours = f"{cost} ({cost.seconds / walk.seconds:.1f}×)"
            yield f"`{name}`, {themes:,} themes", ours, f"bare walk {ms(walk.seconds)}"


def countercheck(roots: Roots) -> Rows:
    root = roots.fresh(16, 880_000, files=0)
    words = sum(len(note.read_bytes().split()) for note in root.notes)
    if words < _BACKUP_WORDS:
        raise RuntimeError(f"the backup has only {words} words")
    backup = shutil.copytree(root.path, root.path.with_name("backup"))
    command = root.command("countercheck", str(backup))
    yield f"`countercheck`, {words / 1e6:.1f} million words, all there", str(run_once(command)), ""
    for note in root.notes:
        note.write_text("---\nstatus: active\n---\n## Incoming\n")
    yield "The same, all absent", str(run_once(command, codes=[1])), ""
