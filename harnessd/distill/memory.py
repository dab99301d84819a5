"""What passes write in the state about a note's blocks and failures."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from harnessd.commit.changeset import Edit
from harnessd.distill.outcome import Outcome
from harnessd.engines.contract import EngineError, UnusableEngineError
from harnessd.engines.routing import failure_fingerprint, fingerprint
from harnessd.languages import fold, words
from harnessd.note.model import Block, Note
from harnessd.state.records import BlockMemory, Failure, NoteMemory
from harnessd.state.sealing import sealed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

# Archives and some sync tools give files a time of 1970 or 1980.
_EARLIEST_SAVE = "2000"
_REASON_CHARS = 400


class Memory:
    """Of one note. In a dry run it is only read."""

    def __init__(self, workspace: Workspace, key: str, *, dry_run: bool = False) -> None:
        self._workspace = workspace
        self._key = key
        self._dry_run = dry_run

    @property
    def blocks(self) -> Mapping[str, BlockMemory]:
        return self._workspace.state.note(self._key).blocks

    def seen(self, hashes: Iterable[str], file: Path | None) -> None:
        """A draft is at least as old as its note's last save. One that is not saved has no file."""
        known = self.blocks
        if new := [block for block in hashes if block not in known]:
            saved = today = self._workspace.clock.today()
            with suppress(OSError, OverflowError, ValueError):
                saved = date.fromtimestamp(file.stat().st_mtime).isoformat() if file else today
            self._edit(new, written=saved if _EARLIEST_SAVE < saved < today else "")

    def parted(self, before: Note, after: Note) -> None:
        """The parts of a block keep its day of writing."""
        known = self.blocks
        gone = {block.hash: block for block in before.blocks if block.hash in known}
        new = [block for block in after.blocks if gone.pop(block.hash, None) is None]
        for hashed, whole in gone.items():
            parts = (block.hash for block in new if block.text in whole.text)
            self._edit(parts, written=known[hashed].written or known[hashed].seen)

    def dated(self, arrival: Edit, arriving: Mapping[str, str], source: Theme) -> Edit:
        """A block keeps its day of writing in the theme that it is about to be sent to. A daily note names that day.

        `arriving` has the hash of each block as it arrives, with the one that it has here.
        """
        from harnessd.note.daily import day_in_name

        known, today = self.blocks, self._workspace.clock.today()
        named = day_in_name(source.file.stem) if source.is_source else ""
        days = []
        for block in arriving.keys() & {block.hash for block in arrival.after.blocks}:
            memory = known.get(arriving[block])
            if (written := named or (memory.written or memory.seen if memory else today)) != today:
                days.append((block, written))
        return replace(arrival, written=tuple(days))

    def stay(self, hashes: Iterable[str], circumstances: str) -> None:
        known, hashes = self.blocks, list(hashes)
        again = (block for block in hashes if block in known and _themes_when_left(known[block], circumstances))
        self._edit(again, was_asked_again=True)
        self._edit(hashes, stays_under=circumstances, sent_to="", sent_at="", came_back=False, failed_under="")

    def unconcerned(self, blocks: Iterable[Block], tree: Tree, circumstances: str) -> list[Block]:
        """Those that are up again only for new themes which they do not name. Each has one such try in all."""
        known, names = self.blocks, self._workspace.themes_ever_seen(tree)
        new_stems = cache(lambda count: _stems(" ".join(names[int(count) :])))
        return [
            block
            for block in blocks
            if (memory := known.get(block.hash)) and memory.was_asked_again and not memory.failed_under
            if (count := _themes_when_left(memory, circumstances)) and new_stems(count).isdisjoint(_stems(block.text))
        ]

    def failed_alone(self, block: Block, error: EngineError, engine: str) -> None:
        settings = self._workspace.settings.engines[engine]
        self._edit([block.hash], failed_under=failure_fingerprint(engine, settings), failure=str(error))

    def explain(self, reasons: Mapping[Block, str]) -> None:
        """Why each stays."""

        def edit(memory: NoteMemory) -> None:
            for block in (block for block in reasons if block.hash in memory.blocks):
                why = " ".join(reasons[block].split())[:_REASON_CHARS].rstrip(".")
                memory.blocks[block.hash].sealed_reason = why and sealed(why, block.text)

        if reasons:
            self._edit_note(edit)

    def bound_for(self, hashes: Iterable[str], key: str) -> None:
        self._edit(hashes, sent_to=key)

    def sent(self, hashes: Iterable[str], stamp: str) -> None:
        """The first attempt's stamp stands."""
        known = self.blocks
        self._edit((block for block in hashes if not (block in known and known[block].sent_at)), sent_at=stamp)

    def pasted(self, blocks: list[Block]) -> None:
        """A speaker's name is the note's text, so only the role is kept."""
        from harnessd.note.pastes import is_assistant

        by_assistant = {block.hash for block in blocks if block.speaker and is_assistant(block.speaker)}
        self._edit(by_assistant, paste_role="assistant")
        self._edit({block.hash for block in blocks} - by_assistant, paste_role="other")

    def keep_only(self, note: Note, left: Iterable[str] = ()) -> None:
        """Forgets the blocks that are not in the note, except those that another pass is about to bring."""
        present, gone, today = {block.hash for block in note.blocks}, set(left), self._workspace.clock.today()

        def edit(memory: NoteMemory) -> None:
            memory.failure = None
            memory.blocks = {
                block: known
                for block, known in memory.blocks.items()
                if block in present or (known.came_by_transfer and known.seen == today and block not in gone)
            }

        self._edit_note(edit)

    def failed(self, outcome: Outcome, digest: str, engine: str) -> None:
        status, error = outcome.status, outcome.error
        if status is None or (reason := status.reason) not in ("engine-error", "write-error", "hook-failed"):
            return
        # With no error, the status is that of a draft which failed alone, and is remembered with the draft.
        if error.kind == "cancelled" if error else status.reason == "engine-error":
            return
        under = fingerprint(engine, self._workspace.settings.engines[engine])

        def edit(memory: NoteMemory) -> None:
            last = memory.failure
            again = last is not None and (last.digest, last.engine, last.detail) == (digest, under, status.detail)
            is_final = isinstance(error, UnusableEngineError) or (error is not None and error.is_repeatable and again)
            memory.failure = Failure(digest, under, reason, status.detail, is_final, self._workspace.clock.wall())

        self._edit_note(edit)

    def _edit(self, hashes: Iterable[str], **changes: str | bool) -> None:
        if not self._dry_run:
            self._workspace.state.edit_blocks(self._key, hashes, self._workspace.clock.today(), **changes)

    def _edit_note(self, edit: Callable[[NoteMemory], None]) -> None:
        if not self._dry_run:
            self._workspace.state.edit_note(self._key, edit)


def _themes_when_left(memory: BlockMemory, circumstances: str) -> str:
    """How many had been seen, if new themes are all that has changed since the block was left."""
    engine, _, count = memory.stays_under.partition("/")
    return count if memory.stays_under != circumstances and circumstances.startswith(f"{engine}/") else ""


def _stems(text: str) -> set[str]:
    """So that "boats" names `boat`, and "gardening" `garden`."""
    return {word.removesuffix("s")[:5] for word in re.findall(r"[^\W\d_]{2,}", fold(text))} - words("common")
