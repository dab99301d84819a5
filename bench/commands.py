"""Commands, as whole processes."""

import shutil
import sys

from bench.roots import SIZES, Roots
from bench.timing import Rows, daemon_on, median_cost, ms, run_once

_WALK = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    if (name := os.path.basename(folder) + ".md") in names:
        with open(os.path.join(folder, name), "rb") as note:
            note.read()
"""
_ABSENT_WORD = "marmalade"
_BACKUP_WORDS = 2_300_000


def status(roots: Roots) -> Rows:
    root = roots.shared()
    with daemon_on(root):
        ours = median_cost(root.command("status"), 21).seconds
        bare = median_cost([sys.executable, "-c", "import click, json, socket"], 21).seconds
    yield "`harnessd status`", f"{ms(ours)} ({ours / bare:.1f}×)", f"`import click, json, socket` {ms(bare)}"


def reports(roots: Roots) -> Rows:
    start_up = median_cost(roots.fresh(1).command("search", _ABSENT_WORD)).seconds
    yield "Start-up: `search` in one theme", ms(start_up), ""
    for themes in SIZES:
        root = roots.shared(themes)
        walk = median_cost([sys.executable, "-c", _WALK, str(root.path)]).seconds
        # With no output, grep would stop at its first match; a word that is absent makes both read everything.
        grep = median_cost(["grep", "-ri", _ABSENT_WORD, str(root.path)], codes=[1]).seconds
        found = median_cost(root.command("search", _ABSENT_WORD), 3)
        ratio = f"({(found.seconds - start_up) / grep:.1f}× past start-up)"
        yield f"`search`, {themes:,} themes", f"{found} {ratio}", f"`grep -ri` {ms(grep)}"
        yield f"First `check`, {themes:,} themes", str(run_once(root.command("check"))), ""
        for name in ("list", "check"):
            cost = median_cost(root.command(name), 3)
            yield f"`{name}`, {themes:,} themes", f"{cost} ({cost.seconds / walk:.1f}×)", f"bare walk {ms(walk)}"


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
