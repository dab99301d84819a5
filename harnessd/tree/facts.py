"""What a survey keeps of a note's content: hashes, counts and verdicts, and none of its text."""

import re
from pathlib import Path

from msgspec import Struct

from harnessd.config.schema import Tier
from harnessd.note.confidentiality import reads_as_confidential
from harnessd.note.header import UNREADABLE, decode, may_be_note, read_header, read_privacy
from harnessd.note.model import MAX_NOTE_BYTES, Header, MalformedError, digest_of
from harnessd.note.parse import conflict_line, is_plainly_clean, parse_note
from harnessd.note.titles import Titles, is_rules_title
from harnessd.tree.hold import HeldError, Hold, malformed_hold
from harnessd.tree.privacy import TIERS
from harnessd.tree.reading import read_file

_PART = re.compile(r"^#{1,6}[ \t]([^\n]*+)((?>\n(?!#{1,3} )[^\n]*+)*+)", re.MULTILINE)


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
    # Its `privacy` key, whether or not it is a note.
    privacy: str | None = None
    # Its rules ask for confidentiality, or could not be read.
    seems_private: bool = False
    has_incoming: bool = False
    late_title_line: int | None = None
    blocks: tuple[BlockFacts, ...] = ()

    @property
    def tier(self) -> Tier:
        """What the file says of itself. A key that is not understood is the strictest: a typo must not leak."""
        if self.privacy is None:
            return "local" if self.seems_private else "cloud"
        return next((tier for tier in TIERS if tier == self.privacy), "local")

    @property
    def names_its_tier(self) -> bool:
        return self.privacy not in (None, UNREADABLE)

    @property
    def is_note(self) -> bool:
        return self.header is not None or self.hold is not None


def unread(hold: Hold) -> Facts:
    return Facts(hold=hold, seems_private=True)


def read_facts(file: Path, titles: Titles) -> Facts | None:
    """None when the file is gone or empty."""
    try:
        data = read_file(file, MAX_NOTE_BYTES + 1)
    except FileNotFoundError:
        return None
    except HeldError as error:
        return unread(error.hold)
    return facts_of(data, titles) if data.strip() else None


def facts_of(data: bytes, titles: Titles) -> Facts:
    digest = digest_of(data)
    header = None
    conflict = _conflict_hold(data)
    try:
        text = decode(data)
        header, start = read_header(text)
        if header is None:
            return _of_other_text(data, digest)
        if header.mode not in ("", "manual", "ignore"):
            raise MalformedError(None, "The front matter's `harnessd` must be `manual` or `ignore`. Fix or remove it.")
        if is_plainly_clean(text, start, titles):
            return Facts(digest, header, conflict, header.privacy, has_incoming=True)
        note = parse_note(data, titles)
    except MalformedError as error:
        if header is None and not may_be_note(data):
            return _of_other_text(data, digest)
        hold = conflict or malformed_hold(error)
        return Facts(digest, header, hold, header.privacy if header else None, seems_private=True)
    blocks = tuple(
        BlockFacts(block.hash, block.line, found[0].kind if found else "", block.unclosed)
        for block in note.blocks
        for found in [note.secrets.within(block.start, block.end)]
    )
    has_incoming, seems_private = note.incoming_start is not None, reads_as_confidential(note.rules)
    return Facts(digest, header, conflict, header.privacy, seems_private, has_incoming, note.late_title_line, blocks)


def _of_other_text(data: bytes, digest: str) -> Facts:
    parts = _PART.findall(data.decode("utf-8", "replace")) if b"agent" in data.lower() else ()
    seems_private = any(is_rules_title(title) and reads_as_confidential(rules) for title, rules in parts)
    return Facts(digest, privacy=read_privacy(data), seems_private=seems_private)


def _conflict_hold(data: bytes) -> Hold | None:
    if (line := conflict_line(data)) is None:
        return None
    return Hold("sync-conflict", f"Line {line}: git conflict markers. Resolve the conflict and the pass will run.")
