"""A file as text to capture: as it is, or, for a document, a chat export or a transcript, as a paste."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harnessd.commit.changeset import Create
from harnessd.errors import UsageError
from harnessd.note.encoding import NotTextError, decode_text
from harnessd.note.transcripts import Conversation, read_conversations
from harnessd.operations.chat_export import as_pastes, is_packed, other_shards, shards_of
from harnessd.operations.named_files import read_named
from harnessd.tree.layout import document_kind
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

MAX_FILE_BYTES = 64 << 20


class Capture(NamedTuple):
    text: str
    # What the text links to, and what the person should be told.
    files: tuple[Create, ...] = ()
    remarks: tuple[str, ...] = ()


def read_source(file: Path, encoding: str | None = None) -> str:
    return as_text(read_named(file, MAX_FILE_BYTES + 1), str(file), encoding)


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
    is_document, is_export = document_kind(file.name) and title is None, is_packed(file)
    text = "" if is_document or is_export else read_source(file, encoding)
    owner = tree.holding(file)
    declared = workspace.tiers().within(file) if file.is_dir() else workspace.tiers().of(file, text)
    tier = strictest([declared, owner.tier if owner else "cloud"])
    if not is_at_least(theme.tier, tier):
        raise UsageError(f"{file.name} is `{tier}`, and {theme.name} is `{theme.tier}`.", remedy)
    if is_export:
        pastes, remarks = as_pastes(_conversations_in(file, encoding), title)
        return Capture(pastes, (), remarks)
    if not is_document:
        found = as_capture(text, title)
        return found._replace(remarks=(*found.remarks, *other_shards(file)))
    from harnessd.operations.documents.document import place_for, read_document, text_for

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


def as_capture(text: str, title: str | None) -> Capture:
    """`title` picks, in an export, the conversations that have it in theirs."""
    conversations = read_conversations(text)
    if conversations is None and title is None:
        return Capture(text)
    pastes, remarks = as_pastes(conversations or (), title)
    return Capture(pastes, (), remarks)


def _conversations_in(export: Path, encoding: str | None) -> Iterator[Conversation]:
    """One shard at a time, as a whole history may not fit in memory."""
    for name, data in shards_of(export, MAX_FILE_BYTES + 1):
        text = as_text(data, f"{name}, in {export},", encoding)
        if (found := read_conversations(text)) is None and "".join(text.split()) != "[]":
            raise UsageError(f"{name}, in {export}, cannot be read as conversations.", "Download the export again.")
        yield from found or ()
