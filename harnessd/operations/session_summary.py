"""Capturing what a session with an agent decided, learnt and left open."""

import json
from itertools import groupby, takewhile
from operator import eq
from pathlib import Path

from harnessd.config.schema import Tier
from harnessd.distill.session import EngineSession
from harnessd.languages import fold
from harnessd.note.model import digest_of
from harnessd.note.transcripts import Turn, joined, read_conversations
from harnessd.operations.capture import capture
from harnessd.operations.capture_file import read_source
from harnessd.plan.summary import Summary, marked_lines, summary_lines, summary_request
from harnessd.state.store import Topic
from harnessd.system.locks import locked
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.privacy import is_at_least
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_SESSIONS_REMEMBERED = 200


def debrief(workspace: Workspace, tree: Tree, theme: Theme, transcript: Path, agent: Tier) -> int:
    """Returns how many points were captured. Of a resumed session, only the new turns are read."""
    # When each transcript was last read, and how many turns it had.
    sessions = Topic(workspace.state.store, "session", tuple[float, int])
    # Their digests, since a rewind replaces the last ones.
    turns_read = Topic(workspace.state.store, "session-turns", list[str])
    key = digest_of(bytes(transcript))
    with locked(workspace.places.locks, "debrief"):
        source = read_source(transcript)
        _refuse_if_more_private(tree.seen_from(agent), theme, source)
        turns = [turn for each in read_conversations(source) or () for turn in each.turns]
        digests = [digest_of(f"{key}{turn.speaker}{turn.text}".encode())[:8] for turn in turns]
        read = turns_read.get(key) or digests[: _surely_read(turns, (sessions.get(key) or (0, 0))[1])]
        unchanged = sum(takewhile(bool, map(eq, read, digests)))
        # A request cuts each turn short, so the person's stay apart.
        fresh = list(joined(turns[unchanged:], "Assistant"))
        if not fresh:
            return 0
        lines = marked_lines(fresh)
        try:
            opened = workspace.open(tree, theme)
            session = EngineSession(workspace, opened)
            if session.takes("summary", session.engine):
                request = summary_request(theme.name, opened.note, fresh, session.room("summary"))
                lines = summary_lines(session.insist("summary", request, Summary), request)
        except HeldError:
            # No engine may be called, for privacy or the budget. What the person marked needs none.
            if not lines:
                raise
        if lines:
            capture(workspace, tree, theme, "\n".join(lines), spools=True)
        known = sessions.all()
        oldest = sorted(known.keys() - {key}, key=known.__getitem__)[:-_SESSIONS_REMEMBERED]
        sessions.change({key: (workspace.clock.wall(), len(turns))}, oldest)
        turns_read.change({key: digests}, oldest)
    return len(lines)


def _surely_read(turns: list[Turn], runs_read: int) -> int:
    """An earlier release kept no digests, and counted one speaker's turns in a row as one."""
    runs = [list(run) for _, run in groupby(turns, lambda turn: turn.speaker)][:runs_read]
    if runs and runs[-1][0].speaker == "User":
        # The others may have been typed since.
        del runs[-1][1:]
    return sum(map(len, runs))


def _refuse_if_more_private(seen: Tree, theme: Theme, transcript: str) -> None:
    """An agent cannot read a theme without its name being in some call or result."""
    names = [other.name for other in seen.themes.values() if not is_at_least(theme.tier, other.tier)]
    spellings = {fold(spelling) for name in names for spelling in (name, json.dumps(name)[1:-1])}
    words = fold(transcript) if spellings else ""
    if any(spelling in words for spelling in spellings):
        raise HeldError(Hold("privacy", "The session names a more private theme, so nothing of it is captured."))
