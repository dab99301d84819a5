"""What a survey keeps of a note's content: hashes, counts and verdicts, and none of its text."""

from msgspec import Struct

from harnessd.note.confidentiality import reads_as_confidential
from harnessd.note.header import decode, may_be_note, read_header
from harnessd.note.model import Header, MalformedError, digest_of
from harnessd.note.parse import conflict_line, is_plainly_clean, parse_note
from harnessd.note.titles import Titles
from harnessd.tree.hold import Hold, malformed_hold


class BlockFacts(Struct, frozen=True, array_like=True):
    hash: str
    line: int
    # The kind of secret it holds, if any.
    secret: str = ""
    unclosed: bool = False


class Facts(Struct, frozen=True, omit_defaults=True):
    digest: str = ""
    # None when the file is not a note, or when its header could not be read.
    header: Header | None = None
    # What stops any pass, whatever Incoming holds.
    hold: Hold | None = None
    # Its rules ask for confidentiality, or could not be read.
    seems_private: bool = False
    has_incoming: bool = False
    late_title_line: int | None = None
    blocks: tuple[BlockFacts, ...] = ()

    @property
    def barred(self) -> set[str]:
        """The hashes of the blocks that no engine or agent gets."""
        return {block.hash for block in self.blocks if block.secret or block.unclosed}

    @property
    def is_note(self) -> bool:
        return self.header is not None or self.hold is not None


def unread(hold: Hold) -> Facts:
    return Facts(hold=hold, seems_private=True)


def facts_of(data: bytes, titles: Titles) -> Facts:
    digest = digest_of(data)
    header = None
    conflict = _conflict_hold(data)
    try:
        text = decode(data)
        header, start = read_header(text)
        if header is None:
            return Facts(digest)
        if header.mode not in ("", "manual", "ignore"):
            raise MalformedError(None, "The front matter's `harnessd` must be `manual` or `ignore`. Fix or remove it.")
        if is_plainly_clean(text, start, titles):
            return Facts(digest, header, conflict, has_incoming=True)
        note = parse_note(data, titles)
    except MalformedError as error:
        if header is None and not may_be_note(data):
            return Facts(digest)
        hold = conflict or malformed_hold(error)
        return Facts(digest, header, hold, seems_private=True)
    blocks = tuple(
        BlockFacts(block.hash, block.line, found[0].kind if found else "", block.unclosed)
        for block in note.blocks
        for found in [note.secrets.within(block.start, block.end)]
    )
    has_incoming = note.incoming_start is not None
    return Facts(
        digest, header, conflict, reads_as_confidential(note.rules), has_incoming, note.late_title_line, blocks
    )


def _conflict_hold(data: bytes) -> Hold | None:
    if (line := conflict_line(data)) is None:
        return None
    return Hold("sync-conflict", f"Line {line}: git conflict markers. Resolve the conflict and the pass will run.")
