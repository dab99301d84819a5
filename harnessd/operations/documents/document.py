"""A document: read within limits, where its original is kept, and its text as a paste that links to it."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

from harnessd.errors import HarnessError, UsageError, to_install
from harnessd.note.inert import inert
from harnessd.note.links import as_link
from harnessd.note.pastes import DOCUMENT_MARK
from harnessd.note.redaction import masked_lines
from harnessd.note.titles import name_key
from harnessd.note.wording import with_lf
from harnessd.operations.documents import readers
from harnessd.operations.named_files import read_named
from harnessd.plan.render import own_words
from harnessd.system.process import run
from harnessd.tree.layout import FILES_FOLDER, document_kind
from harnessd.tree.naming import numbered
from harnessd.tree.reading import list_names, read_file, special_file_hold
from harnessd.tree.theme import Theme

MAX_DOCUMENT_BYTES = 64 << 20
_SECONDS = 60
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# No link could name these, or Windows could not.
_UNFIT = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff#^\[\]|<>:"\\?*`]|%%')
_MAX_STEM_BYTES = 200


class Document(NamedTuple):
    file: Path
    data: bytes
    text: str
    # What its text lacks, in sentences.
    remarks: tuple[str, ...]


class Kept(NamedTuple):
    file: Path
    # Whether the same bytes are there already.
    is_there: bool


def read_document(file: Path, encoding: str | None = None) -> Document:
    """Raises UsageError for one that gives no text, and HarnessError when the extra is missing."""
    data = read_named(file, MAX_DOCUMENT_BYTES + 1)
    reading = _in_a_child(document_kind(file.name) or "", data, encoding or "")
    if reading.lacks_extra:
        raise HarnessError(f"harnessd was installed without what reads {file.name}.", to_install("documents"))
    if reading.refusal:
        raise UsageError(f"{file.name} {reading.refusal}", "To keep it without its text, put it in files/ yourself.")
    plain = _CONTROL.sub(" ", with_lf(reading.text))
    text, remarks = masked_lines(plain), reading.remarks
    if text != plain:
        remarks.append("seems to hold a secret, which is masked in the note and stays in the original.")
    text = re.sub(r"\n{3,}", "\n\n", own_words(inert(text)))
    return Document(file, data, text, tuple(f"{file.name} {remark}" for remark in remarks))


def place_for(theme: Theme, document: Document) -> Kept:
    """In files/, under its own name or, if other bytes have that, with a number."""
    folder = theme.folder / next(
        (name for name in list_names(theme.folder) if name_key(name) == FILES_FOLDER), FILES_FOLDER
    )
    # A note with no folder shares files/ with its neighbours, which may be less private.
    own = folder / theme.name if theme.is_private and not theme.has_folder else folder
    if any(each.is_symlink() or each.is_file() for each in (folder, own)):
        raise HarnessError(f"{own} is not a plain folder, so {document.file.name} cannot be kept there.", "Rename it.")
    if document.file.is_relative_to(own):
        return Kept(document.file, True)
    stem = _UNFIT.sub("-", document.file.stem).encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip(".~ ")
    taken = {name_key(name): own / name for name in list_names(own)}
    for name in numbered(stem or "document", document.file.suffix):
        if (rival := taken.get(name_key(name))) is None or _has_bytes(rival, document.data):
            break
    return Kept(rival or own / name, rival is not None)


def text_for(theme: Theme, document: Document, kept: Path) -> str:
    """The link is a draft of its own, so that it is filed whatever becomes of the paste."""
    path, name = Path(os.path.relpath(kept, theme.folder)).as_posix(), _UNFIT.sub("-", kept.name)
    # Between rulers, so that the paste takes in no jotting above or below it.
    return f"[{name}]({as_link(path)})\n\n---\n\n### {DOCUMENT_MARK} {name}\n\n{document.text}\n\n---"


def _in_a_child(kind: str, data: bytes, encoding: str) -> readers.Reading:
    if len(data) > MAX_DOCUMENT_BYTES:
        return readers.Reading(refusal=f"is over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    # -P keeps the working directory, which may be full of downloads, off the path of imports.
    finished = run([sys.executable, "-P", "-m", readers.__name__, kind, encoding], timeout_seconds=_SECONDS, stdin=data)
    if finished.succeeded:
        return msgspec.json.decode(finished.stdout, type=readers.Reading)
    return readers.Reading(refusal=f"could not be read in {_SECONDS} seconds and 1 GiB of memory.")


def _has_bytes(file: Path, data: bytes) -> bool:
    status = file.lstat()
    return status.st_size == len(data) and not special_file_hold(file, status) and read_file(file) == data
