"""A file as text to capture: as it is, or, for a document, a chat export or a transcript, as a paste."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.changeset import Create
from harnessd.errors import UsageError, cause_of
from harnessd.note.encoding import NotTextError, decode_text
from harnessd.note.markdown import RULER, Enclosures
from harnessd.note.titles import fold
from harnessd.note.transcripts import Conversation, Turn, read_conversations
from harnessd.note.wording import with_lf
from harnessd.plan.render import own_words
from harnessd.tree.layout import document_kind
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

MAX_FILE_BYTES = 64 << 20
_MAX_CONVERSATIONS = 10
_EXPORTED = "conversations.json"


class Capture(NamedTuple):
    text: str
    # What the text links to, and what the person should be told.
    files: tuple[Create, ...] = ()
    remarks: tuple[str, ...] = ()


def read_source(file: Path, encoding: str | None = None) -> str:
    """Of an export's zip, its conversations."""
    try:
        if file.suffix.lower() == ".zip":
            with zipfile.ZipFile(file) as archive:
                name = next((name for name in archive.namelist() if name.endswith(_EXPORTED)), _EXPORTED)
                with archive.open(name) as member:
                    data = member.read(MAX_FILE_BYTES + 1)
        else:
            with file.open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {cause_of(error)}.") from None
    except (zipfile.BadZipFile, KeyError, RuntimeError, zlib.error, EOFError):
        raise UsageError(f"{file} is not an export with a {_EXPORTED}.", "Put it in the theme's files/.") from None
    return as_text(data, str(file), encoding)


def read_for(
    workspace: Workspace, tree: Tree, theme: Theme, file: Path, encoding: str | None = None, title: str | None = None
) -> Capture:
    """Refuses a file that is the person's alone, or more private than the theme. `title` is as for `as_capture`."""
    remedy = (
        "If you mean it, copy it elsewhere first."
        if document_kind(file.name)
        else "If you mean it, pipe the file in yourself."
    )
    if workspace.layout.is_the_persons(file):
        raise UsageError("harnessd does not open the dashboard or the inbox.", remedy)
    text = "" if (is_document := document_kind(file.name) and title is None) else read_source(file, encoding)
    owner = tree.holding(file)
    tier = strictest([workspace.tiers().of(file, text), owner.tier if owner else "cloud"])
    if not is_at_least(theme.tier, tier):
        raise UsageError(f"{file.name} is `{tier}`, and {theme.name} is `{theme.tier}`.", remedy)
    if not is_document:
        return Capture(as_capture(text, title))
    from harnessd.operations.documents.keeping import place_for, text_for
    from harnessd.operations.documents.reading import read_document

    kept = place_for(theme, document := read_document(file, encoding))
    remarks = (f"The original is kept as {kept.file.relative_to(workspace.path).as_posix()}.", *document.remarks)
    files = () if kept.is_there else (Create(kept.file, document.data),)
    return Capture(text_for(theme, document, kept.file), files, remarks)


def as_text(data: bytes, origin: str, encoding: str | None = None) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{origin} is over 64 MiB.", "Capture a part of it, or put it in the theme's files/.")
    try:
        return decode_text(data, encoding)
    except NotTextError as error:
        raise UsageError(f"{origin} {error}", "`capture --encoding NAME` reads another encoding.") from None
    except LookupError:
        raise UsageError(f"There is no encoding '{encoding}'.", "Try a name such as cp1252 or cp1251.") from None


def as_capture(text: str, title: str | None) -> str:
    """`title` picks, in an export, the conversations that have it in theirs."""
    conversations = read_conversations(text)
    if conversations is None and title is None:
        return text
    chosen = [each for each in conversations or () if fold(title or "") in fold(each.title)]
    if not chosen:
        raise UsageError(f"The file has no conversation with '{title}' in its title.")
    if len(chosen) > _MAX_CONVERSATIONS and title is None:
        raise UsageError(f"The export holds {len(chosen)} conversations.", "Pick some with --conversation TITLE.")
    return "\n\n".join(map(_as_paste, chosen))


def _as_paste(conversation: Conversation) -> str:
    title = re.sub("%%|<!--", " ", conversation.title).strip()
    return "\n\n".join([*([f"### {title}"] if title else []), *map(_labelled, conversation.turns)])


def _labelled(turn: Turn) -> str:
    """With no ruler, which would end the paste, and no fence left open."""
    lines, enclosures = [], Enclosures()
    for line in with_lf(turn.text).split("\n"):
        lines.append("" if not enclosures.fence and RULER.match(line) else line)
        enclosures.feed(line)
    text = own_words("\n".join([*lines, enclosures.fence]))
    return f"{turn.speaker}:{' ' if text[:1].isalpha() else chr(10)}{text}"
