"""Noticing a stale save: an editor writing an old buffer over what harnessd has added to a note or sent from it.

A line that the person deleted looks just the same, so nothing is ever put back. The person is told where it is.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from harnessd.commit.changeset import Edit
from harnessd.commit.history import trash_digest
from harnessd.errors import StateError
from harnessd.note.model import Note, Passage, digest_of
from harnessd.state.store import Topic
from harnessd.trash.format import Record
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

WATCHED_DAYS = 7
_PER_EDIT, _PER_NOTE = 20, 200
_OPENING_WORDS = 8
# What ticking a line, or filing it by hand, changes.
_LEAD = re.compile(r"[^\w\[@]*+(?:\[.?\]\s*+)?(?:@\S++\s++)?(?:\w++ ?:\s)?")


class _Opening(Struct, frozen=True, array_like=True):
    """The digest of a line's first words, how many they are, and how many lines began so before it came."""

    digest: str
    length: int
    before: int


class Arrival(Struct, frozen=True):
    """A block that harnessd brought to a note. With no cause, an entry that only shows that a save is not stale."""

    cause: str
    at: float
    # Counts harnessd's edits of the note. An editor that has seen one has seen those before it.
    edit: int
    # Its hash as it came, and as it is now that it may have been filed.
    block: str
    hash: str
    openings: tuple[_Opening, ...] = ()
    note_before: str = ""
    # The key of the theme whose trash holds a copy. A secret has none.
    copy_in: str = ""
    state: Literal["new", "seen", "missing"] = "new"


class _Watched(Struct, frozen=True):
    digest: str = ""
    arrivals: tuple[Arrival, ...] = ()
    # The blocks sent away since anyone else last saved the note: the target's key, and when.
    sent: dict[str, tuple[str, float]] = field(default_factory=dict)


def follow_edit(workspace: Workspace, edit: Edit, trashed: Mapping[str, Sequence[Record]]) -> None:
    topic, now = _topic(workspace), workspace.clock.wall()
    known = topic.get(edit.theme.key) or _Watched()
    pieces = [piece for hunk in edit.step.hunks for piece in hunk.pieces if piece.sent_to] if edit.step else []
    if not (known.digest or pieces or edit.cause in ("capture", "transfer")):
        return
    before, after = _passages(edit.before), _passages(edit.after)
    added = [passage for name, passage in after.items() if name not in before]
    arrivals = []
    for arrival in known.arrivals:
        if arrival.hash in after or arrival.hash not in before:
            arrivals.append(arrival)
        elif arrival.cause and (heir := _most_like(before[arrival.hash], added)):
            arrivals.append(replace(arrival, hash=heir.hash, openings=(*arrival.openings[:1], _opening(heir, edit))))
    number = max((arrival.edit for arrival in known.arrivals), default=0) + 1
    if edit.cause in ("capture", "transfer"):
        for block in [each for each in added if _words(each.text)][:_PER_EDIT]:
            line = block.text.partition("\n")[0].encode()
            copy_in = next((key for key, kept in trashed.items() if any(line in each.data for each in kept)), "")
            opening = (_opening(block, edit),)
            arrivals.append(
                Arrival(edit.cause, now, number, block.hash, block.hash, opening, edit.before.digest, copy_in)
            )
    elif arrivals:
        arrivals += [Arrival("", now, number, "", each.hash) for each in added[:3]]
    sent = {name: place for name, place in known.sent.items() if name not in after}
    targets = {piece.digest: piece.sent_to for piece in pieces}
    for block in edit.before.blocks if targets else ():
        if target := targets.get(trash_digest(block.source)):
            sent[block.hash] = (target, now)
    _store(workspace, edit.theme, _Watched(edit.after.digest, tuple(arrivals[-_PER_NOTE:]), sent))


def follow_saves(workspace: Workspace, theme: Theme, note: Note | None = None) -> tuple[Arrival, ...]:
    """Takes account of whatever anyone else has saved since harnessd last looked."""
    topic = _topic(workspace)
    known = topic.get(theme.key)
    if known is None or known.digest == (note.digest if note else theme.facts.digest):
        return known.arrivals if known else ()
    with suppress(HeldError, StateError):
        note = note or workspace.read(theme)
        if note.digest != known.digest and topic.get(theme.key) == known:
            for block in known.sent.keys() & {block.hash for block in note.blocks}:
                target, today = known.sent[block][0], workspace.clock.today()
                workspace.state.edit_blocks(theme.key, [block], today, sent_to=target, came_back=True)
            known = _Watched(note.digest, tuple(_after_save(known.arrivals, note)))
            _store(workspace, theme, known)
    return known.arrivals


def missing_arrivals(workspace: Workspace, tree: Tree) -> Iterator[tuple[Theme, list[Arrival]]]:
    for key, known in _topic(workspace).all().items():
        if known != _recent(workspace, known):
            with suppress(StateError):
                _topic(workspace).update(key, lambda found: _recent(workspace, found or _Watched()))
        theme = tree.by_key.get(key)
        if theme and (missing := [each for each in follow_saves(workspace, theme) if each.state == "missing"]):
            yield theme, missing


def still_standing(workspace: Workspace, theme: Theme, note: Note) -> set[str]:
    """The hashes of the blocks that came lately, and whose entries the note still holds unchanged."""
    present = _passages(note)
    return {arrival.block for arrival in follow_saves(workspace, theme, note) if arrival.hash in present}


def _after_save(arrivals: Sequence[Arrival], note: Note) -> Iterator[Arrival]:
    present = _passages(note)
    here = [arrival for arrival in arrivals if arrival.hash in present or arrival.block in present]
    last_seen = max((arrival.edit for arrival in here), default=0)
    for arrival in (each for each in arrivals if each.cause):
        if arrival in here or any(_count(note, each.digest, each.length) > each.before for each in arrival.openings):
            yield replace(arrival, hash=arrival.block if arrival.block in present else arrival.hash, state="seen")
        elif (
            arrival.state == "missing"
            or note.digest == arrival.note_before
            or (arrival.state == "new" and arrival.edit > last_seen)
        ):
            yield replace(arrival, state="missing")


def _store(workspace: Workspace, theme: Theme, known: _Watched) -> None:
    known = _recent(workspace, known)
    is_empty = not known.digest
    _topic(workspace).change({} if is_empty else {theme.key: known}, [theme.key] if is_empty else [])


def _recent(workspace: Workspace, known: _Watched) -> _Watched:
    oldest = workspace.clock.wall() - WATCHED_DAYS * 86400
    arrivals = tuple(arrival for arrival in known.arrivals if arrival.at > oldest)
    sent = {block: place for block, place in known.sent.items() if place[1] > oldest}
    return _Watched(known.digest, arrivals, sent) if sent or any(each.cause for each in arrivals) else _Watched()


def _topic(workspace: Workspace) -> Topic[_Watched]:
    return Topic(workspace.state.store, "watched", _Watched)


def _passages(note: Note) -> dict[str, Passage]:
    return {passage.hash: passage for passage in (*note.items, *note.blocks)}


def _most_like(passage: Passage, others: Sequence[Passage]) -> Passage | None:
    words = set(_words(passage.text))
    best = max(others, key=lambda other: len(words.intersection(_words(other.text))), default=None)
    return best if best and words.intersection(_words(best.text)) else None


def _opening(passage: Passage, edit: Edit) -> _Opening:
    words = _words(passage.text.partition("\n")[0])[:_OPENING_WORDS]
    digest = digest_of(" ".join(words).encode())
    lines = [line for line in edit.before.text.casefold().split("\n") if words and words[0] in line]
    return _Opening(digest, len(words), sum(_words(line)[: len(words)] == words for line in lines))


def _count(note: Note, digest: str, length: int) -> int:
    lines = note.text.split("\n") if length else ()
    return sum(digest_of(" ".join(_words(line)[:length]).encode()) == digest for line in lines)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _LEAD.sub("", text[:400], count=1).casefold())
