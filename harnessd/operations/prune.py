"""The prune pass: a denser note, with every passage that leaves it in the trash."""

import secrets
from collections.abc import Sequence

from harnessd.commit.changeset import Change, open_to_change
from harnessd.commit.commit import at_desk
from harnessd.commit.history import record_step, step_of
from harnessd.commit.revision import revise
from harnessd.distill.bench import Bench, Errand, Opened
from harnessd.distill.outcome import Diff, Outcome
from harnessd.distill.run import ANOTHER_PASS
from harnessd.distill.session import Consultation
from harnessd.engines.routing import fingerprint, route
from harnessd.note.model import Passage
from harnessd.plan.pruning import Cut, Merge, Move, PrunePlan, PruneRequest, Pruning, Retirement, leaving
from harnessd.plan.reply import UnusableReplyError
from harnessd.plan.request import with_problems
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree

_UNDONE = "undone/"


def needs_pruning(bench: Bench, tree: Tree, theme: Theme, *, is_asked: bool = False) -> bool:
    marks = (_mark(bench, theme, theme.facts.digest), *(() if is_asked else (_UNDONE + theme.facts.digest,)))
    return bench.state.pruned.get(tree.key_of(theme)) not in marks


def spare_from_schedule(bench: Bench, key: str, digest: str) -> None:
    """A prune that was undone is not done again unasked, until the note changes."""
    bench.state.pruned.put(key, _UNDONE + digest)


def prune(bench: Bench, tree: Tree, theme: Theme, errand: Errand) -> Outcome:
    """Asks nobody: for the schedule."""
    outcome = Outcome(theme)
    with outcome.catching(), bench.note_lock(theme, waits=errand.waits_for_lock) as obtained:
        if not obtained:
            outcome.standing = ANOTHER_PASS
        elif commit := _prepare(bench, tree, theme, errand, outcome).commit:
            commit()
    return outcome


def prepare_prune(bench: Bench, tree: Tree, theme: Theme, errand: Errand) -> Change:
    with bench.note_lock(theme):
        return _prepare(bench, tree, theme, errand, Outcome(theme))


def _prepare(bench: Bench, tree: Tree, theme: Theme, errand: Errand, outcome: Outcome) -> Change:
    opened = open_to_change(bench, tree, theme, errand)
    theme, note = opened.theme, opened.note
    if not needs_pruning(bench, opened.tree, theme, is_asked=errand.ask.explicitly):
        return Change(f"{theme.name} has not changed since it was pruned.")
    if hold := bench.trash_hold(theme, ignore_open=errand.ask.ignore_open):
        raise HeldError(hold)
    pruning = Pruning(theme.name, note)
    cuts = _choose_cuts(Consultation(bench, opened), pruning, outcome)
    removed: dict[Passage, str] = {pruning.items[name]: "replaced" for cut in cuts for name in leaving(cut)}
    revision = revise(note, pruning.splices(cuts), removed, bench.titles) if cuts else None
    if revision is None:
        if not errand.dry_run:
            _remember(bench, opened, note.digest)
        remarks = [*outcome.remarks, *(["The changes would have altered the note's structure."] if cuts else [])]
        return Change(f"{theme.name} has nothing to prune.", remarks=remarks)
    result = Outcome(theme)
    _count(cuts, result)

    def commit() -> None:
        with at_desk(bench, opened.tree, errand) as desk:
            desk.commit([revision.write(bench.locate(opened.tree, theme)[1], bench.stamp())])
        _count(cuts, outcome)
        _remember(bench, opened, revision.after.digest)
        record_step(bench.state.store, opened.key, secrets.token_hex(8), bench.clock.wall(), step_of(revision, {}))

    diffs = [Diff(theme.path, note.text, revision.after.text)]
    return Change(f"{theme.name}: {result.summary()}.", diffs, remarks=outcome.remarks, commit=commit)


def _choose_cuts(consultation: Consultation, pruning: Pruning, outcome: Outcome) -> list[Cut]:
    if consultation.settings.kind == "builtin":
        return pruning.plain_cuts()
    consultation.require("prune")
    if consultation.verifier() is None:
        consultation.require("verify")
    requests = pruning.requests(consultation.room("prune"))
    cuts, refusals = pruning.sift([cut for request in requests for cut in _propose(consultation, pruning, request)])
    outcome.remarks += [f"Left as it is, {refusal.message}." for refusal in refusals]
    named = {f"c{number}": cut for number, cut in enumerate(cuts, 1)}
    if not named:
        return []
    problems, _ = consultation.verify([pruning.check_of(name, cut) for name, cut in named.items()])
    outcome.verified = not problems
    for problem in problems:
        line = pruning.items[leaving(named.pop(problem.blocks[0]))[0]].line
        outcome.remarks.append(f"Line {line} is left as it is: {problem.message.partition(': ')[2].rstrip('.')}.")
    return list(named.values())


def _propose(consultation: Consultation, pruning: Pruning, request: PruneRequest) -> list[Cut]:
    cuts = consultation.insist("prune", request, PrunePlan).cuts()
    if consultation.is_verbatim(consultation.engine):
        cuts = [cut for cut in cuts if not isinstance(cut, Merge)]
    if not (refusals := pruning.sift(cuts)[1]) or consultation.is_verbatim(consultation.engine):
        return cuts
    again = with_problems(request, [refusal.message for refusal in refusals], consultation.room("prune"))
    try:
        return consultation.ask("prune", again, PrunePlan).cuts()
    except UnusableReplyError:
        return cuts


def _count(cuts: Sequence[Cut], outcome: Outcome) -> None:
    outcome.replaced = sum(len(cut.replaces) for cut in cuts if isinstance(cut, Merge))
    outcome.moved = sum(isinstance(cut, Move) for cut in cuts)
    outcome.retired = sum(isinstance(cut, Retirement) for cut in cuts)


def _remember(bench: Bench, opened: Opened, digest: str) -> None:
    bench.state.pruned.put(opened.key, _mark(bench, opened.theme, digest))


def _mark(bench: Bench, theme: Theme, digest: str) -> str:
    engine = route(bench.settings, theme.tier, theme.header.engine)
    return f"{digest}/{fingerprint(engine, bench.settings.engines[engine]) if isinstance(engine, str) else ''}"
