"""The prune pass: a denser note, with every passage that leaves it in the trash."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from harnessd.commit.changeset import Changeset
from harnessd.commit.checks import open_to_change
from harnessd.commit.commit import commit
from harnessd.commit.revision import Product, Revision, links_of, revise
from harnessd.distill.drafts import withheld_items
from harnessd.distill.outcome import Outcome
from harnessd.distill.run import ANOTHER_PASS
from harnessd.distill.session import EngineSession
from harnessd.engines.contract import EngineError, UnusableEngineError
from harnessd.engines.routing import fingerprint, route
from harnessd.note.model import Note, Passage, digest_of
from harnessd.plan.pruning import Cut, Merge, Move, PrunePlan, PruneRequest, Pruning, Retirement, leaving
from harnessd.plan.question import UnusableReplyError
from harnessd.plan.render import render_entry
from harnessd.plan.request import with_problems
from harnessd.trash.format import Link, new_commit_id
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, ThemeNote, Workspace

# How a prune may have ended, besides as its engine's fingerprint. Unasked, these two last until the items change.
_UNDONE, _FAILED = "undone", "failed "


def undone_mark(note: Note) -> str:
    return _Mark.of(note, _UNDONE).text


class _Mark(NamedTuple):
    """The note's digest spares reading it. That of its items tells whether the question would be the same."""

    digest: str = ""
    ending: str = ""
    items: str = ""

    @staticmethod
    def of(note: Note, ending: str) -> "_Mark":
        items = "".join(f"{item.section}\n{item.heading}\n{item.hash}" for item in note.items)
        return _Mark(note.digest, ending, digest_of(items.encode()))

    @property
    def text(self) -> str:
        return "/".join(self)


def needs_pruning(workspace: Workspace, theme: Theme) -> bool:
    """It may turn out that nothing has changed but Incoming."""
    return _standing_mark(workspace, theme, is_asked=False).digest != theme.facts.digest


def _last_mark(workspace: Workspace, theme: Theme) -> _Mark:
    parts = (workspace.state.pruned.get(theme.key) or "").split("/")
    # Release 0.1 wrote this ending first.
    return _Mark(*(reversed(parts) if parts[0] == _UNDONE else parts[:3]))


def _standing_mark(workspace: Workspace, theme: Theme, *, is_asked: bool) -> _Mark:
    """The last one, if it stands in the way of another prune."""
    last, engine = _last_mark(workspace, theme), _engine_of(workspace, theme)
    return last if last.ending in (engine, *(() if is_asked else (_UNDONE, _FAILED + engine))) else _Mark()


def prune(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Outcome:
    """Asks nobody: for the schedule."""
    outcome = Outcome(theme)
    with outcome.catching(), workspace.note_lock(theme, waits=options.waits_for_lock) as obtained:
        if not obtained:
            outcome.status = ANOTHER_PASS
            return outcome
        done = Outcome(theme)
        with _prepared(workspace, tree, theme, options, done) as changeset:
            commit(workspace, tree, changeset, options)
        return done
    return outcome


def prepare_prune(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions) -> Changeset:
    with workspace.note_lock(theme), _prepared(workspace, tree, theme, options, Outcome(theme)) as changeset:
        return changeset


@contextmanager
def _prepared(
    workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, outcome: Outcome
) -> Iterator[Changeset]:
    """If a hold stops what is done with the changeset, the engine's answers are kept for the next attempt."""
    opened = open_to_change(workspace, tree, theme, options)
    theme, last = opened.theme, _standing_mark(workspace, opened.theme, is_asked=options.explicitly)
    now = _Mark.of(opened.note, last.ending)
    if last.digest == now.digest or last.items == now.items:
        if not options.dry_run:
            workspace.state.pruned.put(theme.key, now.text)
        yield Changeset((), f"{theme.name} has not changed since it was pruned.")
        return
    if hold := workspace.trash_hold(theme, ignore_open=options.ignore_open):
        raise HeldError(hold)
    session = EngineSession(workspace, opened)
    try:
        with session.resumable("prune"):
            yield _changeset(workspace, opened, session, options, outcome)
    except EngineError as error:
        if not (error.is_outage or error.kind == "cancelled" or options.dry_run):
            _remember_failure(workspace, opened, error)
        raise


def _remember_failure(workspace: Workspace, opened: ThemeNote, error: EngineError) -> None:
    """The second failure on the same items is the last. An answer that cannot be read has been asked for twice."""
    engine, last = _engine_of(workspace, opened.theme), _last_mark(workspace, opened.theme)
    first = _Mark.of(opened.note, f"failed once {engine}")
    is_second = isinstance(error, UnusableEngineError) or (last.ending, last.items) == (first.ending, first.items)
    workspace.state.pruned.put(opened.key, (first._replace(ending=_FAILED + engine) if is_second else first).text)


def _changeset(
    workspace: Workspace, opened: ThemeNote, session: EngineSession, options: RunOptions, outcome: Outcome
) -> Changeset:
    _, theme, note = opened
    pruning = Pruning(theme.name, note)
    cuts = _choose_cuts(session, pruning, outcome)
    withheld = withheld_items(opened, pruning.items)
    cuts = [cut for cut in cuts if withheld.isdisjoint(leaving(cut))]
    removed: dict[Passage, str] = {pruning.items[name]: "replaced" for cut in cuts for name in leaving(cut)}
    revision = revise(note, pruning.splices(cuts), removed, workspace.titles) if cuts else None
    if revision is None:
        if not options.dry_run:
            workspace.state.pruned.put(opened.key, _Mark.of(note, _engine_of(workspace, theme)).text)
        remarks = [*outcome.remarks, *(["The changes would have altered the note's structure."] if cuts else [])]
        return Changeset((), f"{theme.name} has nothing to prune.", remarks=tuple(remarks))
    _count(cuts, outcome)
    edit = revision._replace(links=_links(revision, pruning, cuts, session.engine)).edit(
        theme, "prune", workspace.stamp()
    )
    edit = replace(edit, prune_mark=_Mark.of(edit.after, _engine_of(workspace, theme)).text)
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
    outcome.remarks += [f"Left as it is, {refusal}." for refusal in refusals]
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
        return [cut for cut in cuts if not isinstance(cut, Merge)]
    if not (refusals := pruning.sift(cuts)[1]):
        return cuts
    again = with_problems(request, refusals, session.room("prune"))
    try:
        return session.ask("prune", again, PrunePlan).cuts()
    except UnusableReplyError:
        return cuts


def _count(cuts: Sequence[Cut], outcome: Outcome) -> None:
    outcome.replaced = sum(len(cut.replaces) for cut in cuts if isinstance(cut, Merge))
    outcome.moved = sum(isinstance(cut, Move) for cut in cuts)
    outcome.retired = sum(isinstance(cut, Retirement) for cut in cuts)


def _engine_of(workspace: Workspace, theme: Theme) -> str:
    engine = route(workspace.settings, theme.tier, theme.header.engine)
    return fingerprint(engine, workspace.settings.engines[engine]) if isinstance(engine, str) else ""
