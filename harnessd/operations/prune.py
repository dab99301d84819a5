"""The prune pass: a denser note, with every passage that leaves it in the trash."""

import secrets
from collections.abc import Sequence

from harnessd.commit.changeset import Change, Diff, open_to_change
from harnessd.commit.commit import at_desk
from harnessd.commit.history import record_step, step_of
from harnessd.commit.revision import revise
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import ANOTHER_PASS
from harnessd.distill.session import EngineSession
from harnessd.engines.routing import fingerprint, route
from harnessd.note.model import Passage
from harnessd.plan.pruning import Cut, Merge, Move, PrunePlan, PruneRequest, Pruning, Retirement, leaving
from harnessd.plan.reply import UnusableReplyError
from harnessd.plan.request import with_problems
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

_UNDONE = "undone/"


def needs_pruning(workspace: Workspace, tree: Tree, theme: Theme, *, is_asked: bool = False) -> bool:
    marks = (_mark(workspace, theme, theme.facts.digest), *(() if is_asked else (_UNDONE + theme.facts.digest,)))
    return workspace.state.pruned.get(theme.key) not in marks


def spare_from_schedule(workspace: Workspace, key: str, digest: str) -> None:
    """A prune that was undone is not done again unasked, until the note changes."""
    workspace.state.pruned.put(key, _UNDONE + digest)


def prune(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Outcome:
    """Asks nobody: for the schedule."""
    outcome = Outcome(theme)
    with outcome.catching(), workspace.note_lock(theme, waits=options.waits_for_lock) as obtained:
        if not obtained:
            outcome.status = ANOTHER_PASS
        elif commit := _prepare(workspace, tree, theme, options, outcome).commit:
            commit()
    return outcome


def prepare_prune(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Change:
    with workspace.note_lock(theme):
        return _prepare(workspace, tree, theme, options, Outcome(theme))


def _prepare(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, outcome: Outcome) -> Change:
    opened = open_to_change(workspace, tree, theme, options)
    theme, note = opened.theme, opened.note
    if not needs_pruning(workspace, opened.tree, theme, is_asked=options.explicitly):
        return Change(f"{theme.name} has not changed since it was pruned.")
    if hold := workspace.trash_hold(theme, ignore_open=options.ignore_open):
        raise HeldError(hold)
    pruning = Pruning(theme.name, note)
    cuts = _choose_cuts(EngineSession(workspace, opened), pruning, outcome)
    removed: dict[Passage, str] = {pruning.items[name]: "replaced" for cut in cuts for name in leaving(cut)}
    revision = revise(note, pruning.splices(cuts), removed, workspace.titles) if cuts else None
    if revision is None:
        if not options.dry_run:
            _remember(workspace, opened, note.digest)
        remarks = [*outcome.remarks, *(["The changes would have altered the note's structure."] if cuts else [])]
        return Change(f"{theme.name} has nothing to prune.", remarks=remarks)
    result = Outcome(theme)
    _count(cuts, result)

    def commit() -> None:
        with at_desk(workspace, opened.tree, options) as desk:
            desk.commit([revision.write(workspace.locate(opened.tree, theme)[1], workspace.stamp())])
        _count(cuts, outcome)
        _remember(workspace, opened, revision.after.digest)
        record_step(
            workspace.state.store, opened.key, secrets.token_hex(8), workspace.clock.wall(), step_of(revision, {})
        )

    diffs = [Diff(theme.path, note.text, revision.after.text)]
    return Change(f"{theme.name}: {result.summary()}.", diffs, remarks=outcome.remarks, commit=commit)


def _choose_cuts(session: EngineSession, pruning: Pruning, outcome: Outcome) -> list[Cut]:
    if session.settings.kind == "builtin":
        return pruning.plain_cuts()
    session.require("prune")
    if session.verifier() is None:
        session.require("verify")
    requests = pruning.requests(session.room("prune"))
    cuts, refusals = pruning.sift([cut for request in requests for cut in _propose(session, pruning, request)])
    outcome.remarks += [f"Left as it is, {refusal.message}." for refusal in refusals]
    named = {f"c{number}": cut for number, cut in enumerate(cuts, 1)}
    if not named:
        return []
    problems, _ = session.verify([pruning.check_of(name, cut) for name, cut in named.items()])
    outcome.verified = not problems
    for problem in problems:
        line = pruning.items[leaving(named.pop(problem.blocks[0]))[0]].line
        outcome.remarks.append(f"Line {line} is left as it is: {problem.message.partition(': ')[2].rstrip('.')}.")
    return list(named.values())


def _propose(session: EngineSession, pruning: Pruning, request: PruneRequest) -> list[Cut]:
    cuts = session.insist("prune", request, PrunePlan).cuts()
    if session.is_verbatim(session.engine):
        cuts = [cut for cut in cuts if not isinstance(cut, Merge)]
    if not (refusals := pruning.sift(cuts)[1]) or session.is_verbatim(session.engine):
        return cuts
    again = with_problems(request, [refusal.message for refusal in refusals], session.room("prune"))
    try:
        return session.ask("prune", again, PrunePlan).cuts()
    except UnusableReplyError:
        return cuts


def _count(cuts: Sequence[Cut], outcome: Outcome) -> None:
    outcome.replaced = sum(len(cut.replaces) for cut in cuts if isinstance(cut, Merge))
    outcome.moved = sum(isinstance(cut, Move) for cut in cuts)
    outcome.retired = sum(isinstance(cut, Retirement) for cut in cuts)


def _remember(workspace: Workspace, opened: ThemeNote, digest: str) -> None:
    workspace.state.pruned.put(opened.key, _mark(workspace, opened.theme, digest))


def _mark(workspace: Workspace, theme: Theme, digest: str) -> str:
    engine = route(workspace.settings, theme.tier, theme.header.engine)
    return f"{digest}/{fingerprint(engine, workspace.settings.engines[engine]) if isinstance(engine, str) else ''}"
