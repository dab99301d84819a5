"""A change that is ready, for a person to look at before it is made."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harnessd.errors import HarnessError
from harnessd.passes.bench import Bench, Errand, Opened
from harnessd.passes.outcome import Diff
from harnessd.passes.recover import recover
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree


@dataclass
class Change:
    # What it comes to, in a sentence: said once it is made, or when there is nothing to do.
    result: str
    diffs: list[Diff] = field(default_factory=list)
    # What it does besides, one line each.
    steps: list[str] = field(default_factory=list)
    # What it leaves alone, and why.
    remarks: list[str] = field(default_factory=list)
    # None when there is nothing to do. Raises HeldError if anything it rests on has changed since.
    commit: Callable[[], None] | None = None


def open_to_change(bench: Bench, tree: Tree, theme: Theme, errand: Errand) -> Opened:
    """Raises HeldError now, rather than after an engine has been paid or a person asked."""
    refuse_ignored(theme)
    if not errand.dry_run:
        recover(bench, tree)
    opened = bench.open(tree, theme)
    if hold := bench.note_hold(opened.theme, ignore_open=errand.ask.ignore_open):
        raise HeldError(hold)
    return opened


def refuse_ignored(theme: Theme) -> None:
    if theme.is_ignored:
        raise HarnessError(f"{theme.path} says `harnessd: ignore`.", "Remove that line to let harnessd write to it.")
