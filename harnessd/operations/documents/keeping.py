"""Where a document's original is kept, and the text that links to it."""

import os
import re
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from harnessd.errors import HarnessError
from harnessd.note.links import as_link
from harnessd.note.titles import name_key
from harnessd.operations.documents.reading import Document
from harnessd.tree.layout import FILES_FOLDER
from harnessd.tree.reading import list_names, read_file, special_file_hold
from harnessd.tree.theme import Theme

# No link could name these, or Windows could not.
_UNFIT = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff#^\[\]|<>:"\\?*`]|%%')
_MAX_STEM_BYTES = 200


class Kept(NamedTuple):
    file: Path
    # Whether the same bytes are there already.
    is_there: bool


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
    for number in chain([""], (f"-{number}" for number in count(2))):
        name = f"{stem or 'document'}{number}{document.file.suffix}"
        if (rival := taken.get(name_key(name))) is None or _has_bytes(rival, document.data):
            break
    return Kept(rival or own / name, rival is not None)


def text_for(theme: Theme, document: Document, kept: Path) -> str:
    """The link is a draft of its own, so that it is filed whatever becomes of the paste."""
    path, name = Path(os.path.relpath(kept, theme.folder)).as_posix(), _UNFIT.sub("-", kept.name)
    return f"[{name}]({as_link(path)})\n\n{document.paste(name)}"


def _has_bytes(file: Path, data: bytes) -> bool:
    status = file.lstat()
    return status.st_size == len(data) and not special_file_hold(file, status) and read_file(file) == data
