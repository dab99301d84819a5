"""Reading a note whole, by one heading, or as its outline. Secrets are masked."""

from typing import Any

from harnessd.errors import UsageError, suggest
from harnessd.note.model import Note
from harnessd.note.outline import Outline, outline_of
from harnessd.note.redaction import masked_lines
from harnessd.note.secrets import mask
from harnessd.note.titles import heading_key
from harnessd.tree.theme import Theme
from harnessd.workspace import Workspace


def show(
    workspace: Workspace,
    theme: Theme,
    section: str | None = None,
    *,
    only_outline: bool = False,
    note: Note | None = None,
) -> dict[str, Any]:
    """Raises HeldError for a note that cannot be read."""
    outline = outline_of(note.data, workspace.titles) if note else workspace.outline(theme)
    place = {"name": theme.name, "path": theme.path}
    if only_outline:
        titles = [{"level": title.level, "title": mask(title.text), "line": title.line} for title in outline.titles]
        return place | {"outline": titles}
    lines = masked_lines(outline.text).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    if section is None:
        return place | {"text": "\n".join(lines)}
    ranges = _lines_of(workspace, outline, section)
    return place | {"text": "\n\n".join("\n".join(lines[first:last]).rstrip() for first, last in ranges) + "\n"}


def _lines_of(workspace: Workspace, outline: Outline, section: str) -> list[tuple[int, int | None]]:
    """Of every heading of that name. A section answers to any of its titles."""
    key, role = heading_key(section), workspace.titles.role_of(section)
    titles = [title for title in outline.titles if role and title.role == role]
    titles = titles or [title for title in outline.titles if heading_key(title.text) == key]
    if not titles:
        advice = suggest(section, (mask(title.text).casefold() for title in outline.titles))
        raise UsageError(f"The note has no heading '{section}'.", advice or "Its outline lists them.")
    line_at = {title.start: title.line - 1 for title in outline.titles}
    return [(title.line - 1, line_at.get(outline.end_of(title))) for title in titles]
