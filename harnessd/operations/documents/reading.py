"""A document, read within limits, and its text as a paste."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

from harnessd.errors import HarnessError, UsageError, cause_of
from harnessd.note.inert import inert
from harnessd.note.pastes import DOCUMENT_MARK
from harnessd.note.redaction import masked_lines
from harnessd.note.wording import with_lf
from harnessd.operations.documents import readers
from harnessd.plan.render import own_words
from harnessd.system.process import run
from harnessd.tree.layout import document_kind

MAX_DOCUMENT_BYTES = 64 << 20
_SECONDS = 60
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Document(NamedTuple):
    file: Path
    data: bytes
    text: str
    # What its text lacks, in sentences.
    remarks: tuple[str, ...]

    def paste(self, name: str) -> str:
        """Between rulers, so that it takes in no jotting above or below it."""
        return f"---\n\n### {DOCUMENT_MARK} {name}\n\n{self.text}\n\n---"


def read_document(file: Path, encoding: str | None = None) -> Document:
    """Raises UsageError for one that gives no text, and HarnessError when the extra is missing."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {cause_of(error)}.") from None
    reading = _in_a_child(document_kind(file.name) or "", data, encoding or "")
    if reading.lacks_extra:
        remedy = "Install harnessd-notes[documents]. In its source folder: uv tool install --force '.[documents,mcp]'"
        raise HarnessError(f"Reading {file.name} needs the extra `documents`.", remedy)
    if reading.refusal:
        raise UsageError(f"{file.name} {reading.refusal}", "To keep it without its text, put it in files/ yourself.")
    plain = _CONTROL.sub(" ", with_lf(reading.text))
    text, remarks = masked_lines(plain), reading.remarks
    if text != plain:
        remarks.append("seems to hold a secret, which is masked in the note and stays in the original.")
    text = re.sub(r"\n{3,}", "\n\n", own_words(inert(text)))
    return Document(file, data, text, tuple(f"{file.name} {remark}" for remark in remarks))


def _in_a_child(kind: str, data: bytes, encoding: str) -> readers.Reading:
    if len(data) > MAX_DOCUMENT_BYTES:
        return readers.Reading(refusal=f"is over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    # -P keeps the working directory, which may be full of downloads, off the path of imports.
    finished = run([sys.executable, "-P", "-m", readers.__name__, kind, encoding], timeout_seconds=_SECONDS, stdin=data)
    if finished.succeeded:
        return msgspec.json.decode(finished.stdout, type=readers.Reading)
    return readers.Reading(refusal=f"could not be read in {_SECONDS} seconds and 1 GiB of memory.")
