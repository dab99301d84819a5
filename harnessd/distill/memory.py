"""What passes write in the state about a note's blocks and failures."""

from collections.abc import Callable, Iterable

from harnessd.distill.outcome import Outcome
from harnessd.distill.session import UnusableEngineError
from harnessd.engines.routing import fingerprint
from harnessd.note.model import Block, Note
from harnessd.note.pastes import is_assistant
from harnessd.state.records import BlockMemory, Failure, NoteMemory
from harnessd.workspace import Workspace

# These come from the request as much as from the engine, so the same bytes would meet them again.
_FINAL_THE_SECOND_TIME = ("cut-off", "prompt-truncated", "bad-output")


class Memory:
    def __init__(self, workspace: Workspace, key: str) -> None:
        self._workspace = workspace
        self._key = key

    def seen(self, hashes: Iterable[str]) -> None:
        known = self._workspace.state.note(self._key).blocks
        self._edit([block for block in hashes if block not in known], lambda _memory: None)

    def stay(self, hashes: Iterable[str], circumstances: str) -> None:
        def edit(memory: BlockMemory) -> None:
            memory.stays_under, memory.sent_to, memory.sent_at = circumstances, "", ""

        self._edit(hashes, edit)

    def undone(self, hashes: Iterable[str]) -> None:
        def edit(memory: BlockMemory) -> None:
            memory.undone, memory.sent_to, memory.sent_at = True, "", ""

        self._edit(hashes, edit)

    def bound_for(self, hashes: Iterable[str], theme: str) -> None:
        self._edit(hashes, lambda memory: setattr(memory, "sent_to", theme))

    def sent(self, hashes: Iterable[str], stamp: str) -> None:
        self._edit(hashes, lambda memory: setattr(memory, "sent_at", memory.sent_at or stamp))

    def arriving(self, hashes: Iterable[str]) -> None:
        self._edit(hashes, lambda memory: setattr(memory, "came_by_transfer", True))

    def pasted(self, blocks: list[Block]) -> None:
        """A speaker's name is the note's text, so only the role is kept."""
        by_assistant = {block.hash for block in blocks if block.speaker and is_assistant(block.speaker)}
        self._edit(by_assistant, lambda memory: setattr(memory, "paste_role", "assistant"))
        self._edit(
            {block.hash for block in blocks} - by_assistant, lambda memory: setattr(memory, "paste_role", "other")
        )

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

        self._workspace.state.edit_note(self._key, edit)

    def failed(self, outcome: Outcome, digest: str, engine: str) -> None:
        status, error = outcome.status, outcome.error
        if status is None or status.reason not in ("engine-error", "write-error", "hook-failed"):
            return
        if error is not None and error.kind == "cancelled":
            return
        failure = Failure(
            digest, fingerprint(engine, self._workspace.settings.engines[engine]), status.reason, status.detail, False
        )

        def edit(memory: NoteMemory) -> None:
            last = memory.failure
            again = last is not None and (last.digest, last.engine, last.detail) == (
                digest,
                failure.engine,
                failure.detail,
            )
            repeats = error is not None and error.kind in _FINAL_THE_SECOND_TIME and again
            failure.final = repeats or isinstance(error, UnusableEngineError)
            memory.failure = failure

        self._workspace.state.edit_note(self._key, edit)

    def _edit(self, hashes: Iterable[str], change: Callable[[BlockMemory], None]) -> None:
        wanted, today = list(hashes), self._workspace.clock.today()

        def edit(memory: NoteMemory) -> None:
            for block in wanted:
                change(memory.blocks.setdefault(block, BlockMemory(seen=today)))

        if wanted:
            self._workspace.state.edit_note(self._key, edit)
