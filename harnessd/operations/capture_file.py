"""A file as text to capture: as it is, or, for a document, a chat export or a transcript, as a paste."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from harnessd.commit.changeset import Create
from harnessd.errors import UsageError, cause_of
from harnessd.languages import fold
from harnessd.note.encoding import NotTextError, decode_text
from harnessd.note.markdown import RULER, Enclosures
from harnessd.note.transcripts import Conversation, Omission, Turn, joined, read_conversations
from harnessd.note.wording import with_lf
from harnessd.operations.named_files import read_named
from harnessd.plan.render import own_words
from harnessd.tree.layout import document_kind
from harnessd.tree.privacy import is_at_least, strictest
from harnessd.tree.reading import list_names, read_bytes
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

_MAX_CONVERSATIONS = 10
_MAX_EXPORT_BYTES = 2 << 30
# ChatGPT splits a long history into numbered shards.
_SHARD = re.compile(r"conversations(?:-(\d{1,9}))?\.json")
_OMISSIONS: dict[Omission, tuple[str, str]] = {
    "branch": (
        "message that an edit, a retry or a rewind replaced",
        "messages that edits, retries or rewinds replaced",
    ),
    "file": ("picture or file that comes with no text", "pictures or files that come with no text"),
    "artifact": ("version of an artifact or a canvas", "versions of artifacts or canvases"),
    "widget": ("widget or group of pictures", "widgets or groups of pictures"),
    "damage": ("record that cannot be read", "records that cannot be read"),
}
MAX_FILE_BYTES = 64 << 20


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".zip" or path.is_dir()


def _shards_of(path: Path, limit: int) -> Iterator[tuple[str, bytes]]:
    """Of a zip, or the folder that it unpacks to: each file of conversations, by name, read up to `limit` bytes."""
    try:
        if path.is_dir():
            names = [name for name in list_names(path) if not (path / name).is_symlink()]
            yield from ((name, read_bytes(path / name, limit)) for name in _shards_among(path, names))
            return
        with zipfile.ZipFile(path) as archive:
            names = _shards_among(path, archive.namelist())
            if sum(archive.getinfo(name).file_size for name in names) > _MAX_EXPORT_BYTES:
                raise UsageError(f"{path} holds over 2 GiB of conversations.", "Unpack it, and name one of its files.")
            for name in names:
                with archive.open(name) as member:
                    yield name, member.read(limit)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {cause_of(error)}.") from None
    except (zipfile.BadZipFile, RuntimeError, zlib.error, EOFError):
        raise UsageError(f"{path} is a damaged or encrypted zip, or no zip.", "Download the export again.") from None


def _shards_among(path: Path, names: list[str]) -> list[str]:
    shards = {name: found for name in names if (found := _SHARD.fullmatch(PureWindowsPath(name).name))}
    if not shards:
        is_nested = any(name.lower().endswith(".zip") for name in names)
        raise UsageError(
            f"{path} is not a chat export: it has no conversations.json, and no conversations-000.json.",
            "Name the zip inside it that has them." if is_nested else "Name one file, or put it in the theme's files/.",
        )
    return sorted(shards, key=lambda name: (int(shards[name][1] or -1), name))


def _other_shards(file: Path) -> tuple[str, ...]:
    """A remark, if the file is one shard of several."""
    found = _SHARD.fullmatch(file.name)
    if found and found[1] and sum(bool(_SHARD.fullmatch(name)) for name in list_names(file.parent)) > 1:
        return (f"{file.name} is only a part of its export. Name its folder to read them all.",)
    return ()


def _as_pastes(conversations: Iterable[Conversation], title: str | None) -> tuple[str, tuple[str, ...]]:
    """With a remark on what is left out. `title` picks the conversations that have it in theirs."""
    chosen: list[Conversation] = []
    left_out: Counter[Omission] = Counter()
    count = 0
    for each in conversations:
        is_wanted = fold(title or "") in fold(each.title)
        # One that cannot be read may have had that title.
        left_out += each.left_out if is_wanted else Counter({"damage": each.left_out["damage"]})
        if is_wanted and each.turns:
            count += 1
            chosen += [each] if title is not None or count <= _MAX_CONVERSATIONS else []
    if not chosen:
        wanted = "" if title is None else f" with '{title}' in its title"
        raise UsageError(f"The file has no conversation{wanted}.")
    if count > len(chosen):
        raise UsageError(f"The export holds {count} conversations.", "Pick some with --conversation TITLE.")
    counts = [f"{n} {words[n > 1]}" for kind, words in _OMISSIONS.items() if (n := left_out[kind])]
    return "\n\n".join(map(_as_paste, chosen)), (f"Left out: {'; '.join(counts)}.",) if counts else ()


def _as_paste(conversation: Conversation) -> str:
    title = re.sub("%%|<!--", " ", conversation.title).strip()
    turns = joined(joined(conversation.turns, "User"), "Assistant")
    return "\n\n".join([*([f"### {title}"] if title else []), *map(_labelled, turns)])


def _labelled(turn: Turn) -> str:
    """With no ruler, which would end the paste, and no fence left open."""
    lines, enclosures = [], Enclosures()
    for line in with_lf(turn.text).split("\n"):
        lines.append("" if not enclosures.fence and RULER.match(line) else line)
        enclosures.feed(line)
    text = own_words("\n".join([*lines, enclosures.fence]))
    return f"{turn.speaker}:{' ' if text[:1].isalpha() else chr(10)}{text}"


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
    is_document, is_export = document_kind(file.name) and title is None, _is_packed(file)
    text = "" if is_document or is_export else read_source(file, encoding)
    owner = tree.holding(file)
    declared = workspace.tiers().within(file) if file.is_dir() else workspace.tiers().of(file, text)
    tier = strictest([declared, owner.tier if owner else "cloud"])
    if not is_at_least(theme.tier, tier):
        raise UsageError(f"{file.name} is `{tier}`, and {theme.name} is `{theme.tier}`.", remedy)
    if is_export:
        pastes, remarks = _as_pastes(_conversations_in(file, encoding), title)
        return Capture(pastes, (), remarks)
    if not is_document:
        found = as_capture(text, title)
        return found._replace(remarks=(*found.remarks, *_other_shards(file)))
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
    pastes, remarks = _as_pastes(conversations or (), title)
    return Capture(pastes, (), remarks)


def _conversations_in(export: Path, encoding: str | None) -> Iterator[Conversation]:
    """One shard at a time, as a whole history may not fit in memory."""
    for name, data in _shards_of(export, MAX_FILE_BYTES + 1):
        text = as_text(data, f"{name}, in {export},", encoding)
        if (found := read_conversations(text)) is None and "".join(text.split()) != "[]":
            raise UsageError(f"{name}, in {export}, cannot be read as conversations.", "Download the export again.")
        yield from found or ()
