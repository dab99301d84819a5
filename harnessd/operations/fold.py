"""Folding the text files and documents that are loose beside a note into its Incoming."""

import os
from pathlib import Path

from harnessd.commit.changeset import Changeset, DeleteText, Move, fingerprint_of
from harnessd.commit.checks import open_to_change
from harnessd.errors import HarnessError, UsageError, counted, suggest
from harnessd.note.encoding import NotTextError, decode_text
from harnessd.note.links import Mentions
from harnessd.note.model import MAX_NOTE_BYTES
from harnessd.note.redaction import secret_lines
from harnessd.note.wording import lines_of
from harnessd.operations.capture import with_captures
from harnessd.operations.named_files import paths_meant
from harnessd.reports.findings import ENTRY_FILES
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import FILES_FOLDER, document_kind, is_prose_name
from harnessd.tree.mentioned import linked_among
from harnessd.tree.naming import numbered
from harnessd.tree.privacy import is_at_least
from harnessd.tree.reading import read_file, special_file_hold
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import documents_of, entries_of, is_document
from harnessd.workspace import RunOptions, ThemeNote, Workspace


def prepare_fold(workspace: Workspace, tree: Tree, theme: Theme, named: str | None, options: RunOptions) -> Changeset:
    opened = open_to_change(workspace, tree, theme, options)
    theme = opened.theme
    loose = [
        file for entry in documents_of(workspace.layout, theme) if (file := Path(entry.path)).parent == theme.folder
    ]
    if named and document_kind(named):
        # The neighbours of a note with no folder are not its own, but the person may name one.
        beside = [Path(entry.path) for entry in entries_of(theme.folder) if is_document(entry)]
        return _fold_document(workspace, opened, _named(theme, named, beside))
    contents: dict[Path, bytes] = {}
    remarks = []
    for file in [_named(theme, named, loose)] if named else loose:
        why = None if named else _why_not_unasked(opened, file)
        data = b"" if why else read_file(file, MAX_NOTE_BYTES + 1)
        if why := why or _why_not(workspace, theme, file, data):
            if named:
                raise HarnessError(f"{file.name} {why}")
            remarks.append(f"{file.name} {why}")
        else:
            contents[file] = data
    for file in () if named else sorted(linked_among(workspace.layout, contents.keys())):
        del contents[file]
        remarks.append(f"{file.name} is linked from another note. Name it to fold it.")
    if not contents:
        return Changeset((), f"{theme.name} has no loose text to fold.", remarks=tuple(remarks))
    # After an interrupted fold, the text is there already.
    incoming = opened.note.text[opened.note.incoming_start or len(opened.note.text) :]
    texts = [text for text in map(decode_text, contents.values()) if not _holds(incoming, text)]
    edits = [with_captures(workspace, opened, texts)] if texts else []
    return Changeset(
        (*edits, *(DeleteText(file, data, theme) for file, data in contents.items())),
        f"{theme.name}: {counted(len(contents), 'file')} folded into Incoming.",
        tuple(
            f"Delete {theme.folder_path}/{file.name}, once the note and the trash hold its text." for file in contents
        ),
        tuple(remarks),
    )


def _fold_document(workspace: Workspace, opened: ThemeNote, file: Path) -> Changeset:
    from harnessd.operations.documents.document import place_for, read_document, text_for

    theme, expected = opened.theme, fingerprint_of(file)
    if hold := special_file_hold(file, file.lstat()):
        raise HeldError(hold)
    kept, is_there = place_for(theme, document := read_document(file))
    remarks, target = document.remarks, kept
    if linked_among(workspace.layout, [file]):
        kept = target = file
        remarks += (f"{file.name} stays where it is, as something links to it.",)
    elif is_there:
        names = numbered(file.stem, file.suffix)
        trash = workspace.trash_file(theme).parent
        target = next(trash / name for name in names if not os.path.lexists(trash / name))
        remarks += (f"{FILES_FOLDER}/ has the same file already.",)
    moves = [] if target == file else [Move(file, target, expected)]
    text = text_for(theme, document, kept)
    edits = [] if _holds(opened.note.text, text) else [with_captures(workspace, opened, [text])]
    steps = tuple(f"Move {file.name} to {target.relative_to(workspace.path).as_posix()}." for _ in moves)
    return Changeset((*moves, *edits), f"{theme.name}: the text of {file.name} is in Incoming.", steps, remarks)


def _named(theme: Theme, named: str, loose: list[Path]) -> Path:
    for path in paths_meant(named, theme.folder, Path(), theme.root):
        if path in loose:
            return path
    advice = suggest(Path(named).name, (file.name for file in loose))
    raise UsageError(f"{named} is not a file beside {theme.path}.", advice or "Only those are folded.")


def _why_not_unasked(opened: ThemeNote, file: Path) -> str | None:
    if document_kind(file.name):
        return "is a document. Name it to take in its text and move it to files/."
    if not is_prose_name(file.name):
        return "is not prose, so it belongs in files/."
    if file.name in Mentions(opened.note.text):
        return "is linked from the note, so it may belong in files/. Name it to fold it."
    if file.name in opened.theme.lookalikes:
        return "may be a conflict copy. Name it to fold it."
    if file.name.lower() in ENTRY_FILES or (file.parent / ".git").exists():
        return "may be read by a tool. Name it to fold it."
    return None


def _why_not(workspace: Workspace, theme: Theme, file: Path, data: bytes) -> str | None:
    if len(data) > MAX_NOTE_BYTES:
        return "is more than a note can hold: it belongs in files/."
    try:
        text = decode_text(data)
    except NotTextError as error:
        return str(error)
    for line, kind in secret_lines(text):
        return (
            f"stays, as line {line} seems to hold a secret ({kind}), of which the trash keeps no copy. "
            "Move it to a password manager, or add %% not-secret %% on its line."
        )
    if not is_at_least(theme.tier, tier := workspace.tiers().of(file, text)):
        return f"is more private than this theme. Move it to a folder of its own name, or to a `{tier}` theme."
    return None if text.strip() else "is empty."


def _holds(note: str, text: str) -> bool:
    """Whether all the lines of the text are there, one after the other."""
    whole, part = ("\n".join(["", *filter(None, lines_of(each)), ""]) for each in (note, text))
    return part in whole
