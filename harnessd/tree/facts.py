"""What a survey keeps of a note's content: hashes, counts and verdicts, and none of its text."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harnessd.config.schema import Tier
from harnessd.note.confidentiality import reads_as_confidential
from harnessd.note.header import (
    UNREADABLE,
    decode,
    is_damaged,
    may_be_note,
    read_any_header,
    read_header,
    read_privacy,
    seems_tracked,
)
from harnessd.note.model import MAX_NOTE_BYTES, Header, MalformedError, Note, digest_of
from harnessd.note.titles import Titles, is_rules_title, name_key
from harnessd.tree.hold import HeldError, Hold, malformed_hold
from harnessd.tree.layout import JOTTINGS_FILE
from harnessd.tree.privacy import TIERS
from harnessd.tree.reading import read_file

_PART = re.compile(r"^#{1,6}[ \t]([^\n]*+)((?>\n(?!#{1,3} )[^\n]*+)*+)", re.MULTILINE)


class BlockFacts(Struct, frozen=True, array_like=True):
    hash: str
    line: int
    # The kind of secret it holds, if any.
    secret: str = ""
    unclosed: bool = False
    # It is of the same paste as the block above.
    continues: bool = False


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
    # It opts in, and so is a theme wherever it stands; or its drafts belong elsewhere.
    is_tracked: bool = False
    is_source: bool = False
    # It is no note, but may have been one: it is not text, or ends inside its front matter.
    is_damaged: bool = False

    @property
    def tier(self) -> Tier:
        """What the file says of itself. A key that is not understood is the strictest: a typo must not leak."""
        if self.privacy is None:
            return "local" if self.seems_private else "cloud"
        return next((tier for tier in TIERS if tier == self.privacy), "local")

    @property
    def drafts(self) -> list[BlockFacts]:
        """The first block of each draft, as a person counts them: a paste is one."""
        return [block for block in self.blocks if not block.continues]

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


def source_titles(titles: Titles, path: str) -> Titles:
    """All that follows Incoming is drafts only in harnessd's own jottings.md."""
    return titles if name_key(path) == JOTTINGS_FILE else titles.for_source()


def facts_of(data: bytes, titles: Titles, source: str | None = None) -> Facts:
    """Given the path of a `source`, it is read as a source, unless it opts in to be a theme."""
    # A start that finds every note unchanged does without the parser.
    from harnessd.note.parse import first_title_line, is_plainly_clean, parse_note

    digest, header = digest_of(data), None
    try:
        text = decode(data)
        header, start = read_header(text)
        if source and not (header and header.is_tracked):
            (header, start), titles = read_any_header(text), source_titles(titles, source)
        elif header is None:
            return _of_other_text(data, digest, titles)
        if header.mode not in ("", "manual", "ignore"):
            raise MalformedError(None, "The front matter's `harnessd` must be `true`, `manual` or `ignore`. Fix it.")
        facts = Facts(digest, header, _conflict_hold(data), read_privacy(data), has_incoming=True)
        if not is_plainly_clean(text, start, titles.with_own(header.titles)):
            facts = _of_note(facts, parse_note(data, titles))
    except MalformedError as error:
        is_wanted = source and first_title_line("incoming", data.decode("utf-8", "replace"), 0, titles)
        if not (is_wanted or seems_tracked(data) or (not source and (header or may_be_note(data)))):
            return replace(_of_other_text(data, digest, titles), is_damaged=is_damaged(data))
        hold = _conflict_hold(data) or malformed_hold(error)
        facts = Facts(digest, header, hold, read_privacy(data), seems_private=True)
    is_tracked = header.is_tracked if header else seems_tracked(data)
    return replace(facts, is_tracked=is_tracked, is_source=bool(source) and not is_tracked)


def _of_note(facts: Facts, note: Note) -> Facts:
    from harnessd.note.pastes import as_drafts

    blocks = tuple(
        BlockFacts(block.hash, block.line, found[0].kind if found else "", block.unclosed, block is not draft[0])
        for draft in as_drafts(note.blocks)
        for block in draft
        for found in [note.secrets.within(block.start, block.end)]
    )
    return replace(
        facts,
        seems_private=reads_as_confidential(note.rules),
        has_incoming=note.incoming_start is not None,
        late_title_line=note.late_title_line,
        blocks=blocks,
    )


def _of_other_text(data: bytes, digest: str, titles: Titles) -> Facts:
    from harnessd.note.parse import first_title_line

    text = data.decode("utf-8", "replace")
    parts = _PART.findall(text) if b"agent" in data.lower() else ()
    seems_private = any(is_rules_title(title) and reads_as_confidential(rules) for title, rules in parts)
    has_incoming = first_title_line("incoming", text, 0, titles) is not None
    return Facts(digest, privacy=read_privacy(data), seems_private=seems_private, has_incoming=has_incoming)


def _conflict_hold(data: bytes) -> Hold | None:
    from harnessd.note.parse import conflict_line

    if (line := conflict_line(data)) is None:
        return None
    return Hold("sync-conflict", f"Line {line}: git conflict markers. Resolve the conflict to have the note filed.")
