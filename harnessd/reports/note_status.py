"""Where a note stands: the one judgement that `status`, the daemon and a pass all go by."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harnessd.commit.offers import follow_offers
from harnessd.commit.stale import follow_saves
from harnessd.engines.budget import note_budget_hold
from harnessd.engines.routing import engine_for, failure_fingerprint, fingerprint
from harnessd.state.records import BlockMemory, NoteMemory
from harnessd.tree.hold import Hold
from harnessd.tree.privacy import is_at_least
from harnessd.tree.sync import conflict_hold, modified_at
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

NoteState = Literal["settling", "queued", "running", "held", "waiting", "failed"]
_UNKNOWN = BlockMemory()
_FOR_A_SOURCE = "`harnessd waiting` suggests a theme for each, and says how to send it there."
# For a block that stays, by whether it was undone.
_ADVICE = {
    False: "`harnessd waiting` says why, and how to place it. Often todo:, idea: or note: in front is enough.",
    True: "What was undone stays until you edit it or run `harnessd distill --retry`.",
}


class NoteStatus(Struct, frozen=True):
    state: NoteState
    reason: str | None = None
    detail: str = ""
    since: float | None = None

    @staticmethod
    def held(hold: Hold) -> "NoteStatus":
        return NoteStatus("held", hold.reason, hold.detail, hold.since)


class Assessment(Struct, frozen=True):
    # None for a clean note.
    status: NoteStatus | None
    # Whether a pass may start. A note that failed may be tried again.
    is_ready: bool = False
    engine: str = ""
    # Hashes of the blocks to ask an engine about, and of those already on their way to another theme.
    fresh: frozenset[str] = frozenset()
    in_transit: frozenset[str] = frozenset()


def assess(
    workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, *, has_plan: bool = False
) -> Assessment:
    found = _assess(workspace, tree, theme, options, has_plan)
    if found.status is None or found.status.state != "held" or found.status.since is not None:
        return found
    # With no marker to tell, the note has waited since it last changed.
    since = modified_at(theme.file) or modified_at(theme.folder)
    return replace(found, status=replace(found.status, since=since))


def _assess(workspace: Workspace, tree: Tree, theme: Theme, options: RunOptions, has_plan: bool) -> Assessment:
    if theme.is_ignored or (theme.is_archived and not options.by_name):
        return Assessment(None)
    if theme.conflicts:
        since = modified_at(theme.folder / theme.conflicts[0])
        return Assessment(NoteStatus.held(conflict_hold(theme.conflicts, since)))
    if theme.facts.hold:
        return Assessment(NoteStatus.held(theme.facts.hold))
    offered = follow_offers(workspace, theme)
    if not theme.facts.blocks:
        return Assessment(None)

    follow_saves(workspace, theme)
    memory = workspace.state.note(theme.key)
    memory.blocks |= dict.fromkeys(offered, BlockMemory(undone=not options.refiles))
    routed = engine_for(workspace.settings, theme)
    engine = routed if isinstance(routed, str) else ""
    circumstances = circumstances_of(workspace, tree, engine) if engine else None
    failing = failure_fingerprint(engine, workspace.settings.engines[engine]) if engine else None
    fresh, in_transit, failed = set(), set(), []
    for block in theme.facts.blocks:
        known = memory.blocks.get(block.hash, _UNKNOWN)
        if block.secret or block.unclosed:
            continue
        if awaited_target(tree, theme, known.sent_to) if known.sent_to else known.came_back:
            in_transit.add(block.hash)
        elif known.failed_under == failing and not options.retry:
            failed.append((block.line, known.failure))
        elif options.retry or not (known.undone or (known.stays_under == circumstances and not known.failed_under)):
            fresh.add(block.hash)
    if not (fresh or in_transit):
        return Assessment(failed_alone(failed) if failed else _left_to_the_person(theme, memory, offered))
    if not options.explicitly and (why := _why_manual(workspace, theme)):
        return Assessment(NoteStatus("waiting", "manual", f"{why} Run `harnessd distill {theme.name}`."))
    if isinstance(routed, Hold):
        return Assessment(NoteStatus.held(routed))

    status = _last_failure(workspace, theme, memory, engine) or NoteStatus("queued")
    if status.state == "failed" and memory.failure and memory.failure.final and not options.retry:
        return Assessment(status)
    hold = workspace.note_hold(theme, ignore_open=options.ignore_open) or workspace.trash_hold(
        theme, ignore_open=options.ignore_open
    )
    if hold is None and not fresh:
        hold = _hold_on_every_target(workspace, tree, {memory.blocks[block].sent_to for block in in_transit}, options)
    elif hold is None and not (has_plan or in_transit) and workspace.settings.engines[engine].kind != "builtin":
        hold = note_budget_hold(workspace, tree, theme, engine)
    return Assessment(
        NoteStatus.held(hold) if hold else status, hold is None, engine, frozenset(fresh), frozenset(in_transit)
    )


def circumstances_of(workspace: Workspace, tree: Tree, engine: str) -> str:
    """Changes when a block that stayed deserves another try: a new engine, or a theme never seen before."""
    return f"{fingerprint(engine, workspace.settings.engines[engine])}/{len(workspace.themes_ever_seen(tree))}"


def awaited_target(tree: Tree, source: Theme, key: str) -> Theme | None:
    """The theme of that key, if it may get the source's text, or may once its note can be read."""
    target = tree.find(key)
    if target is None or not is_at_least(target.tier, source.tier):
        return None
    return target if target.takes_blocks or target.facts.hold else None


def waiting_for_target(target: str, hold: Hold) -> Hold:
    return Hold(
        hold.reason, f"A draft waits to go to {target}, and it is that note which is held. {hold.detail}", hold.since
    )


def _hold_on_every_target(workspace: Workspace, tree: Tree, keys: set[str], options: RunOptions) -> Hold | None:
    found = None
    for target in map(tree.find, sorted(keys)):
        if target is None or (hold := workspace.note_hold(target, ignore_open=options.ignore_open)) is None:
            return None
        found = waiting_for_target(target.name, hold)
    return found


def _why_manual(workspace: Workspace, theme: Theme) -> str | None:
    if theme.header.mode == "manual":
        return "The note says `harnessd: manual`, so it is filed only when you ask."
    if workspace.settings.schedule.distill == "manual":
        return "The schedule is manual, so notes are filed only when you ask."
    if theme.facts.late_title_line and not workspace.state.is_trusted(theme.key):
        return (
            f"Line {theme.facts.late_title_line} is a title after Incoming, so it counts as a draft. "
            "If it is a section of yours, move it above Incoming."
        )
    return None


def _last_failure(workspace: Workspace, theme: Theme, memory: NoteMemory, engine: str) -> NoteStatus | None:
    failure = memory.failure
    same = (theme.facts.digest, fingerprint(engine, workspace.settings.engines[engine]))
    if failure is None or (failure.digest, failure.engine) != same:
        return None
    if failure.final:
        return NoteStatus(
            "failed", failure.reason, f"{failure.detail} Edit the note, or run `harnessd distill --retry`."
        )
    return NoteStatus("held" if failure.reason == "hook-failed" else "failed", failure.reason, failure.detail)


def failed_alone(drafts: Sequence[tuple[int, str]]) -> NoteStatus:
    """From the line and the failure of each draft that the engine fails on."""
    advice = "Edit or file it yourself, or run `harnessd distill --retry`."
    detail = f"{drafts[0][1]} {_staying([line for line, _ in drafts])}. {advice}"
    return NoteStatus("failed", "engine-error", detail)


def _staying(numbers: Sequence[int]) -> str:
    lines = ", ".join(map(str, numbers[:5])) + (", …" if len(numbers) > 5 else "")
    if len(numbers) == 1:
        return f"1 draft stays in Incoming (line {lines})"
    return f"{len(numbers)} drafts stay in Incoming (lines {lines})"


def _left_to_the_person(theme: Theme, memory: NoteMemory, offered: set[str]) -> NoteStatus:
    blocks = theme.facts.blocks
    if secret := next((block for block in blocks if block.secret), None):
        return NoteStatus(
            "waiting",
            "secret",
            f"Line {secret.line} seems to hold a secret ({secret.secret}), so it is left where it is. "
            "Move it to a password manager, or add %% not-secret %% to it if it is none.",
        )
    if blocks[-1].unclosed:
        detail = f"Line {blocks[-1].line} opens a code block, a comment or a formula that is never closed. Close it."
        return NoteStatus("waiting", "needs-human", detail)
    count = _staying([block.line for block in theme.facts.drafts])
    has_paste = any(block.continues for block in blocks)
    undone = {memory.blocks.get(block.hash, _UNKNOWN).undone for block in blocks}
    advice = [
        _FOR_A_SOURCE if theme.is_source and not has_paste and not is_undone else _ADVICE[is_undone]
        for is_undone in sorted(undone)
    ]
    advice += ["If you filed it in an editor, save the note."] if offered else []
    return NoteStatus("waiting", "needs-human", " ".join([f"{count}.", *advice]))
