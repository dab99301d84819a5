"""Noticing a stale save: an editor writing an old buffer over what harnessd has added to a note or taken from it.

A line that the person deleted looks just the same, so nothing is ever put back. The person is told where it is.
Lines are known by checksums, and their words by ten bits each, which is too little to read them by.
"""

import re
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO

from msgspec import Struct, field
from msgspec.structs import replace

from harnessd.commit.changeset import Edit
from harnessd.commit.history import trash_digest
from harnessd.errors import StateError
from harnessd.note.model import Block, Note, digest_of
from harnessd.state.records import BlockMemory
from harnessd.state.store import Topic
from harnessd.trash.format import Record
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_WATCHED_SECONDS = 7 * 86400
# Later, the same words typed again may mean another day.
SAME_DAY_SECONDS = 6 * 3600
_PER_EDIT, _PER_NOTE, _NEW_LINES = 20, 200, 2000
# The share of its words that a line keeps when the person ticks, corrects or files it.
_SAME_WORDS = 0.6
_CLOSED = re.compile(r"\[[xX-]\]|\b(?:DONE|CANCELL?ED)\b|~~|[✅✔✓☑❌]")
_BRINGS_TEXT = ("capture", "transfer")


class Arrival(Struct, frozen=True):
    """A line that came to a note. Only a capture or a transfer is ever missed: the others tell a stale save."""

    cause: str
    at: float
    # Counts the changes to the note. An editor that has seen one has seen those before it.
    change: int
    # The hash of the block that it was; and its first line and words as they are now, filed or edited.
    block: str
    line: int
    words: frozenset[int] = frozenset()
    # The key of the theme whose trash holds a copy, with any secret masked.
    copy_in: str = ""
    # It has been ticked, or has lost a word.
    is_edited: bool = False
    is_missing: bool = False
    # The person deleted it, and left a later line standing.
    is_deleted: bool = False


class _Watched(Struct, frozen=True):
    digest: str = ""
    lines: bytes = b""
    arrivals: tuple[Arrival, ...] = ()
    # The blocks that left since anyone else last saved the note: when, and the key of their target if they had one.
    left: dict[str, tuple[float, str]] = field(default_factory=dict)


def follow_edit(workspace: Workspace, edit: Edit, trashed: Mapping[str, Sequence[Record]]) -> None:
    from harnessd.note.secrets import mask

    known, now = _topic(workspace).get(edit.theme.key) or _Watched(), workspace.clock.wall()
    lines, old_lines = _lines(edit.after), _lines(edit.before)
    new = _new_lines(edit.after, lines - old_lines)
    before, after = ({block.hash: block for block in note.blocks} for note in (edit.before, edit.after))
    change = max((arrival.change for arrival in known.arrivals), default=0) + 1
    arrivals = []
    for arrival in known.arrivals:
        # A `status` that came just after the write may have missed what this very edit took out.
        is_missing = arrival.is_missing and arrival.line not in old_lines
        # An engine may have reworded it, so any word in common will do.
        if found := _found(arrival, lines, new, 1 if is_missing else 0):
            arrivals.append(found)
        elif is_missing or arrival.is_deleted:
            arrivals.append(arrival)
    for block in [after[name] for name in after if name not in before and edit.cause in _BRINGS_TEXT][:_PER_EDIT]:
        first = mask(block.text).partition("\n")[0].encode()
        copy_in = next((key for key, kept in trashed.items() if any(first in each.data for each in kept)), "")
        arrivals.append(replace(_arrival(edit.cause, now, change, block), copy_in=copy_in))
    left = {name: when for name, when in known.left.items() if name not in after}
    targets = {piece.digest: piece.sent_to for hunk in edit.step.hunks for piece in hunk.pieces} if edit.step else {}
    for number, block in enumerate(block for name, block in before.items() if name not in after and targets):
        left[block.hash] = (now, target := targets.get(trash_digest(block.source), ""))
        if number < _PER_EDIT and not target and (entry := _found(_arrival("", now, change, block), set(), new, 0)):
            arrivals.append(entry)
    _store(workspace, edit.theme.key, _Watched(edit.after.digest, array("I", lines).tobytes(), tuple(arrivals), left))


def follow_offer(workspace: Workspace, edit: Edit) -> None:
    """What an editor is asked to take out or bring back is no sign of a stale save, whether it does so or not."""
    if (known := _topic(workspace).get(edit.theme.key)) is None:
        return
    in_buffer, remaining = _after_save(known, edit.before, workspace.clock.wall()), _lines(edit.after)
    taken = {(each.change, each.block) for each in in_buffer if not (each.is_missing or each.line in remaining)}
    arrivals = tuple(each for each in known.arrivals if (each.change, each.block) not in taken)
    drafts = {block.hash for block in (*edit.before.blocks, *edit.after.blocks)}
    left = {block: when for block, when in known.left.items() if block not in drafts}
    _store(workspace, edit.theme.key, replace(known, arrivals=arrivals, left=left))


def follow_saves(workspace: Workspace, theme: Theme, note: Note | None = None) -> tuple[Arrival, ...]:
    """Takes account of whatever anyone else has saved since harnessd last looked."""
    known = _topic(workspace).get(theme.key)
    if known is None or workspace.buffer_of(theme) or known.digest == (note.digest if note else theme.facts.digest):
        return known.arrivals if known else ()
    with suppress(HeldError, StateError, FileNotFoundError):
        # After a pass the survey is out of date, and parsing is dear.
        if note is None and digest_of(workspace.bytes_of(theme)) == known.digest:
            return known.arrivals
        note = note or workspace.read(theme)
        if note.digest != known.digest and _topic(workspace).get(theme.key) == known:
            now = workspace.clock.wall()
            arrivals = tuple(_after_save(known, note, now))
            filed = {each.block for each in arrivals if not each.cause and now - each.at < SAME_DAY_SECONDS}
            back = known.left.keys() & {block.hash for block in note.blocks}
            # One line may have been typed again on purpose. Several at once, so soon, have not.
            is_stale = sum(now - known.left[block][0] < SAME_DAY_SECONDS for block in back) > 1
            for block in back:
                if (target := known.left[block][1]) or block in filed:
                    today = workspace.clock.today()
                    workspace.state.edit_blocks(
                        theme.key, [block], today, sent_to=target, came_back=True, with_others=is_stale
                    )
            known = _Watched(note.digest, array("I", _lines(note)).tobytes(), arrivals)
            _store(workspace, theme.key, known)
    return known.arrivals


def missing_arrivals(workspace: Workspace, tree: Tree) -> Iterator[tuple[Theme, list[Arrival]]]:
    for key, known in _topic(workspace).all().items():
        if known != _recent(workspace, known):
            with suppress(StateError):
                _store(workspace, key, known)
        theme = tree.by_key.get(key)
        if theme and (missing := [each for each in follow_saves(workspace, theme) if each.is_missing]):
            yield theme, missing


def dismiss_missing(workspace: Workspace, tree: Tree) -> None:
    for theme, missing in list(missing_arrivals(workspace, tree)):
        known = _topic(workspace).get(theme.key) or _Watched()
        _store(workspace, theme.key, replace(known, arrivals=tuple(set(known.arrivals) - set(missing))))


def not_needed_again(workspace: Workspace, theme: Theme, note: Note, back: Mapping[str, BlockMemory]) -> set[str]:
    """Of the blocks that were sent to this note and are back in their source, the hashes of those it has no use for."""
    came = (each for each in follow_saves(workspace, theme, note) if each.cause and each.block in back)
    return {each.block for each in came if not each.is_missing and (back[each.block].with_others or not each.is_edited)}


def _after_save(known: _Watched, note: Note, now: float) -> Iterator[Arrival]:
    lines = _lines(note)
    new = _new_lines(note, lines.difference(array("I", known.lines)))
    last_seen = max((each.change for each in known.arrivals if each.line in lines), default=0)
    # A draft that only resembles it may have been typed into an old buffer: "pay the gas bill" for the water bill.
    drafts = {_checksum(line) for block in note.blocks for line in block.source.split("\n")}
    entries = {line: words for line, words in new.items() if line not in drafts}
    closed = {_checksum(line) for line in _filled_lines(note) if _CLOSED.search(line)} if new else set()
    for arrival in known.arrivals:
        if arrival.line in lines:
            yield replace(arrival, is_missing=False, is_deleted=False)
        elif arrival.cause and (found := _found(arrival, lines, new, 1)):
            yield replace(found, is_edited=arrival.is_edited or found.line in closed)
        elif arrival.cause and not arrival.is_missing and (found := _found(arrival, lines, entries, _SAME_WORDS)):
            yield replace(found, is_edited=True)
        elif arrival.cause and not arrival.is_deleted and (arrival.is_missing or arrival.change > last_seen):
            yield replace(arrival, is_missing=True)
        elif arrival.cause:
            yield replace(arrival, is_edited=True, is_deleted=True, words=frozenset())
    # What the person has just typed. If that goes along with what came before it, an older buffer was saved.
    change = max((arrival.change for arrival in known.arrivals), default=0) + 1
    yield from (Arrival("", now, change, "", line) for line in list(new)[:1])


def _found(arrival: Arrival, lines: set[int], new: Mapping[int, frozenset[int]], share: float) -> Arrival | None:
    """Where it was, or else as the new line that has most of its words."""
    if arrival.line in lines:
        return replace(arrival, is_missing=False)
    line = max(new, key=lambda line: len(arrival.words & new[line]), default=0)
    common = len(arrival.words & new.get(line, frozenset()))
    is_same = common and common >= share * len(arrival.words)
    return replace(arrival, line=line, words=new[line], is_missing=False) if is_same else None


def _arrival(cause: str, now: float, change: int, block: Block) -> Arrival:
    first = max(block.text.split("\n", 3)[:3], key=len)
    return Arrival(cause, now, change, block.hash, _checksum(first), _words(first))


def _store(workspace: Workspace, key: str, known: _Watched) -> None:
    known = _recent(workspace, known)
    _topic(workspace).change({key: known} if known.digest else {}, [] if known.digest else [key])


def _recent(workspace: Workspace, known: _Watched) -> _Watched:
    oldest = workspace.clock.wall() - _WATCHED_SECONDS
    arrivals = [arrival for arrival in known.arrivals if arrival.at > oldest]
    brought = [each for each in arrivals if each.cause][-_PER_NOTE:]
    others = [each for each in arrivals if not each.cause][-_PER_NOTE // 4 :]
    left = {block: when for block, when in list(known.left.items())[-_PER_NOTE:] if when[0] > oldest}
    return replace(known, arrivals=(*brought, *others), left=left) if left or brought else _Watched()


def _topic(workspace: Workspace) -> Topic[_Watched]:
    return Topic(workspace.state.store, "watched", _Watched)


def _lines(note: Note) -> set[int]:
    return set(map(zlib.crc32, map(str.encode, _filled_lines(note))))


def _filled_lines(note: Note) -> Iterator[str]:
    return filter(None, map(str.rstrip, map(bytes.decode, BytesIO(note.data))))


def _new_lines(note: Note, checksums: set[int]) -> dict[int, frozenset[int]]:
    """The words of the last lines that have those checksums."""
    lines = {checksum: line for line in _filled_lines(note) if (checksum := zlib.crc32(line.encode())) in checksums}
    return {checksum: _words(lines[checksum]) for checksum in list(lines)[-_NEW_LINES:]}


def _checksum(line: str) -> int:
    return zlib.crc32(line.rstrip().encode())


def _words(line: str) -> frozenset[int]:
    """Without an address or a mark."""
    words = re.findall(r"\w\w+|\d", re.sub(r"^\W*?(?:@\S+\s+)?\w+ ?:\s|^\W*@\S+", "", line[:400]).casefold())
    return frozenset(zlib.crc32(word.encode()) & 1023 for word in words)
