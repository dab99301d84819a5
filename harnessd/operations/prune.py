"""The prune pass: a denser note, with every passage that leaves it in the trash."""

from collections.abc import Sequence

from msgspec.structs import replace

from harnessd.commit.changeset import Changeset
from harnessd.commit.checks import open_to_change
from harnessd.commit.commit import commit
from harnessd.commit.links import Product, links_of
from harnessd.commit.revision import Revision, revise
from harnessd.distill.drafts import withheld_items
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import ANOTHER_PASS
from harnessd.distill.session import EngineSession
from harnessd.engines.routing import fingerprint, route
from harnessd.note.model import Passage
from harnessd.plan.pruning import Cut, Merge, Move, PrunePlan, PruneRequest, Pruning, Retirement, leaving
from harnessd.plan.render import render_entry
from harnessd.plan.reply import UnusableReplyError
from harnessd.plan.request import with_problems
from harnessd.trash.link import Link, new_commit_id
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

# A prune that was undone is not done again unasked, until the note changes.
UNDONE = "undone/"


def needs_pruning(workspace: Workspace, theme: Theme, *, is_asked: bool = False) -> bool:
    marks = (_mark(workspace, theme, theme.facts.digest), *(() if is_asked else (UNDONE + theme.facts.digest,)))
    return workspace.state.pruned.get(theme.key) not in marks


def prune(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Outcome:
    """Asks nobody: for the schedule."""
    outcome = Outcome(theme)
    with outcome.catching(), workspace.note_lock(theme, waits=options.waits_for_lock) as obtained:
        if not obtained:
            outcome.status = ANOTHER_PASS
            return outcome
        done = Outcome(theme)
        commit(workspace, tree, _prepare(workspace, tree, theme, options, done), options)
        return done
    return outcome


def prepare_prune(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Changeset:
    with workspace.note_lock(theme):
        return _prepare(workspace, tree, theme, options, Outcome(theme))


def _prepare(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, outcome: Outcome) -> Changeset:
    opened = open_to_change(workspace, tree, theme, options)
    theme, note = opened.theme, opened.note
    if not needs_pruning(workspace, theme, is_asked=options.explicitly):
        return Changeset((), f"{theme.name} has not changed since it was pruned.")
    if hold := workspace.trash_hold(theme, ignore_open=options.ignore_open):
        raise HeldError(hold)
    pruning = Pruning(theme.name, note)
    session = EngineSession(workspace, opened)
    cuts = _choose_cuts(session, pruning, outcome)
    withheld = withheld_items(opened, pruning.items)
    cuts = [cut for cut in cuts if withheld.isdisjoint(leaving(cut))]
    removed: dict[Passage, str] = {pruning.items[name]: "replaced" for cut in cuts for name in leaving(cut)}
    revision = revise(note, pruning.splices(cuts), removed, workspace.titles) if cuts else None
    if revision is None:
        if not options.dry_run:
            workspace.state.pruned.put(opened.key, _mark(workspace, theme, note.digest))
        remarks = [*outcome.remarks, *(["The changes would have altered the note's structure."] if cuts else [])]
        return Changeset((), f"{theme.name} has nothing to prune.", remarks=tuple(remarks))
    _count(cuts, outcome)
    edit = revision._replace(links=_links(revision, pruning, cuts, session.engine)).edit(
        theme, "prune", workspace.stamp()
    )
    edit = replace(edit, prune_mark=_mark(workspace, theme, edit.after.digest))
    return Changeset((edit,), f"{theme.name}: {outcome.summary()}.", remarks=tuple(outcome.remarks))


def _links(revision: Revision, pruning: Pruning, cuts: Sequence[Cut], engine: str) -> dict[Passage, Link]:
    fates, commit_id = {Merge: "replaced", Move: "moved", Retirement: "retired"}, new_commit_id()
    known: dict[Passage, Link] = {}
    products = []
    for cut in cuts:
        items = [pruning.items[name] for name in leaving(cut)]
        known |= dict.fromkeys(items, Link(commit_id, fates[type(cut)], engine))
        if not isinstance(cut, Retirement):
            products.append(
                Product(render_entry(cut.section, cut.text) if isinstance(cut, Merge) else items[0].text, items)
            )
    return links_of(revision, products, known)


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
    problems = session.verify([pruning.check_of(name, cut) for name, cut in named.items()])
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


def _mark(workspace: Workspace, theme: Theme, digest: str) -> str:
    engine = route(workspace.settings, theme.tier, theme.header.engine)
    return f"{digest}/{fingerprint(engine, workspace.settings.engines[engine]) if isinstance(engine, str) else ''}"
