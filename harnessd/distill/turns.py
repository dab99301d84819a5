"""Distilling many notes: their order, and the turns that keep one backlog from delaying the others."""

from collections import deque
from collections.abc import Iterator, Sequence

from harnessd.distill.outcome import Outcome
from harnessd.distill.run import Pass, Review, take_turn
from harnessd.engines.builtin.lessons import remember_moves
from harnessd.note.titles import name_key
from harnessd.reports.note_status import NoteStatus, assess
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace


def distill_all(
    workspace: Workspace, tree: Tree, themes: Sequence[Theme], options: RunOptions, review: Review | None = None
) -> Iterator[Outcome]:
    """Notes take turns, a commit each. Unless the themes were named, those that get a transfer are distilled too."""
    if not (options.dry_run or themes):
        remember_moves(workspace, tree)
    # Those that failed go last, and in turn, so that a note which only looks like an outage cannot keep the others out.
    ordered = sorted(themes, key=lambda theme: last.at if (last := workspace.state.note(theme.key).failure) else 0)
    queue: deque[Theme | Pass] = deque(ordered)
    # An engine that is down would fail for every note, and each call counts against the day's cap.
    down: dict[str, NoteStatus] = {}
    while queue:
        turn = queue.popleft()
        found = assess(workspace, tree, turn, options) if down and isinstance(turn, Theme) else None
        if isinstance(turn, Theme) and found and found.is_ready and found.fresh and found.engine in down:
            yield Outcome(turn, down[found.engine])
            continue
        # A review is of one note at a time.
        done = take_turn(workspace, tree, turn, options, review, gives_way=bool(queue) and not review)
        if isinstance(done, Pass):
            queue.append(done)
            continue
        if done.error and done.error.is_outage and done.status:
            down[done.error.engine] = done.status
        yield done
        if not (options.by_name or options.dry_run):
            waiting = {each.place for each in queue if isinstance(each, Theme)}
            targets = (tree.targets.get(name_key(name)) for name in done.transfers)
            queue += [theme for theme in targets if theme and theme.place not in waiting]
