"""What each theme of a proposal is to hold, worked out without writing anything."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harnessd.errors import UsageError
from harnessd.note.append import with_capture
from harnessd.note.encoding import NotTextError
from harnessd.note.model import MAX_NOTE_BYTES, MalformedError
from harnessd.note.parse import parse_note
from harnessd.note.redaction import masked_lines
from harnessd.note.titles import heading_key, name_key
from harnessd.operations.adoption.attachments import Resolver, as_link, relinked, with_own_labels
from harnessd.operations.adoption.proposal import Candidate, Proposal
from harnessd.operations.scaffold import blank_note
from harnessd.trash.format import Record
from harnessd.tree.layout import FILES_FOLDER
from harnessd.tree.reading import list_names
from harnessd.tree.walk import file_digest, read_text
from harnessd.workspace import Workspace

# Where a path of the proposal is at the moment.
Find = Callable[[str], Path]


class ThemeContents(NamedTuple):
    candidate: Candidate
    note: Path
    # The note before its text, should it have to be made.
    blank: str
    text: str
    # The lines whose links were rewritten, as they were.
    originals: list[Record]
    # Each path of the proposal, and where its copy goes.
    copies: list[tuple[str, Path]]
    wholes: dict[str, Path]


def contents_of_themes(
    workspace: Workspace, proposal: Proposal, wanted: Sequence[Candidate], notes: dict[str, Path], find: Find
) -> Iterator[ThemeContents]:
    """Raises UsageError for a text that no note can hold."""
    places = {each.name: _places_of_files(each, notes[each.name].parent, find) for each in proposal.themes}
    anywhere = {path: workspace.path / path for path in proposal.leave}
    for each in proposal.themes:
        anywhere |= dict.fromkeys(each.text, notes[each.name]) | places[each.name]
    resolver = Resolver(anywhere)
    for candidate in wanted:
        note, own = notes[candidate.name], places[candidate.name]
        paths = {path: Path(os.path.relpath(file, note.parent)).as_posix() for path, file in own.items()}

        def new_path(path: str, note: Path = note, paths: dict[str, str] = paths) -> str:
            return paths.get(path) or Path(os.path.relpath(anywhere[path], note.parent)).as_posix()

        sources = {path: _read(path, find) for path in candidate.text}
        texts = with_own_labels({path: relinked(path, text, resolver, new_path) for path, text in sources.items()})
        listed = "".join(f"- [{_label(new)}]({as_link(new)})\n" for new in dict.fromkeys(paths.values()))
        blank = blank_note(candidate.name, candidate.status, candidate.privacy, listed and f"### Files\n{listed}")
        originals = [
            Record(workspace.stamp(), "captured", "\n".join(lines).encode())
            for path, text in texts.items()
            if (lines := _rewritten_lines(sources[path], text))
        ]
        copies = list(own.items())
        wholes = _places_of_wholes(candidate, note.parent)
        yield ThemeContents(
            candidate, note, blank, _joined(workspace, candidate.name, texts), originals, copies, wholes
        )


def _read(path: str, find: Find) -> str:
    try:
        text = read_text(find(path), MAX_NOTE_BYTES, is_exact=True)
    except NotTextError as error:
        raise UsageError(f"{path} {error}", "Or move it from `text` to `files`.") from None
    if text is None:
        raise UsageError(f"{path} is not text that a note can hold.", "Move it from `text` to `files`.")
    return text


def _joined(workspace: Workspace, name: str, texts: dict[str, str]) -> str:
    """Each under its file's name, which is its title, and unable to change the shape of what follows."""
    blank = parse_note(blank_note(name, "active", None).encode(), workspace.titles)
    pieces = []
    try:
        for path, text in texts.items():
            title = _label(PurePosixPath(path).stem)
            body = with_capture(blank, text, workspace.titles)[1] if text.strip() else ""
            has_title = body.startswith("#") and heading_key(body.partition("\n")[0]) == heading_key(title)
            pieces.append(body if has_title else f"### {title}\n\n{body}" if body else f"{title}\n")
        return with_capture(blank, "\n---\n\n".join(pieces), workspace.titles)[1] if pieces else ""
    except MalformedError as error:
        raise UsageError(f"The texts of '{name}' do not fit in one note. {error}", "Split the theme.") from None


def _label(name: str) -> str:
    words = " ".join(name.rpartition("/")[2].split())
    return words.translate(str.maketrans("[]<`", "()‹'")).replace("%%", "%") or "untitled"


def _rewritten_lines(old: str, new: str) -> list[str]:
    kept = set(new.split("\n")) if new != old else None
    # A line with a secret is never trashed.
    safe = zip(old.split("\n"), masked_lines(old).split("\n"), strict=True) if kept else ()
    return [line for line, masked in safe if kept and line not in kept and line == masked]


def _places_of_files(candidate: Candidate, folder: Path, find: Find) -> dict[str, Path]:
    """files/ is flat. A name that another content has taken gets its old folder's in front, then a number."""
    files = folder / FILES_FOLDER
    taken: dict[str, Path] = {}
    places = {}
    for path in candidate.files:
        old, source = PurePosixPath(path), find(path)
        numbered = (f"{old.stem}-{number}{old.suffix}" for number in count(2))
        for name in chain([old.name, f"{old.parent.name}-{old.name}".lstrip("-")], numbered):
            rival = taken.get(name_key(name)) or files / name
            # A private theme's source may have gone on to its own backup, once the theme was made.
            if not (os.path.lexists(rival) and source.exists()) or _is_same(rival, source):
                taken.setdefault(name_key(name), source)
                places[path] = files / name
                break
    return places


def _is_same(first: Path, second: Path) -> bool:
    same_size = first.is_file() and first.stat().st_size == second.stat().st_size
    return same_size and file_digest(first) == file_digest(second)


def _places_of_wholes(candidate: Candidate, folder: Path) -> dict[str, Path]:
    """Each under its own name, or with a number if that is taken."""
    taken = {FILES_FOLDER, *map(name_key, list_names(folder))}
    places = {}
    for path in candidate.whole:
        name = PurePosixPath(path).name
        names = chain([name], (f"{name}-{number}" for number in count(2)))
        places[path] = folder / next(each for each in names if name_key(each) not in taken)
        taken.add(name_key(places[path].name))
    return places
