"""Which files something in the root may point to."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from harnessd.note.links import Mentions, linked_paths
from harnessd.note.titles import name_key
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.layout import NOTE_TRASH_SUFFIX, Layout
from harnessd.tree.theme import Tree
from harnessd.tree.walk import Entry, is_folder, is_tool_folder, path_from, read_text, text_or_nothing, walk

_MAY_LINK = frozenset(
    """md markdown txt org rst canvas base html htm css js ts jsx tsx svg xml json yml yaml toml tex typ qmd py sh
    ipynb""".split()  # noqa: SIM905
)


def files_in_root(layout: Layout, top: Path | None = None) -> Iterator[Entry]:
    """Without the fixed folders, the trashes or the folders of tools. `top` is a folder that holds the root."""

    def enters(entry: Entry) -> bool:
        role = "trash" if entry.name.endswith(NOTE_TRASH_SUFFIX) else layout.fixed_role(entry.name)
        is_fixed = role == "trash" or (role and os.path.dirname(entry.path) in (str(layout.root), str(top)))
        return not (is_fixed or is_tool_folder(entry.name))

    return (entry for entry in walk(top or layout.root, enters) if not is_folder(entry))


def linked_among(layout: Layout, files: Collection[Path]) -> set[Path]:
    """Those that another note or a canvas has a link to, which moving the file could break."""
    meanings = {file: {name_key(file.name), name_key(file.relative_to(layout.root).as_posix())} for file in files}
    linked: set[Path] = set()
    for entry in files_in_root(layout) if files else ():
        if entry.name.lower().endswith((".md", ".canvas")) and Path(entry.path) not in meanings:
            text, folder = text_or_nothing(Path(entry.path)), path_from(layout.root, entry).rpartition("/")[0]
            if entry.name.lower().endswith(".canvas"):
                mentions = Mentions(text)
                linked.update(file for file in files if file.name in mentions)
            elif paths := linked_paths(text, folder):
                paths |= {f"{path}.md" for path in paths}
                linked.update(file for file in files if not meanings[file].isdisjoint(paths))
    return linked


def mentioned_in_root(layout: Layout, tree: Tree, names: set[str]) -> set[str]:
    """Those of the file names that any text or link names. Raises HeldError if a theme's note cannot be read."""
    notes, unseen = {str(theme.file): theme for theme in tree.themes.values()}, set(names)
    for entry in files_in_root(layout) if names else ():
        text = None
        with suppress(OSError, HeldError):
            if entry.is_symlink():
                text = os.path.realpath(entry.path)
            elif entry.name.rpartition(".")[2].lower() in _MAY_LINK:
                text = read_text(Path(entry.path))
        if text is None and entry.path in notes:
            detail = f"{notes[entry.path].path} cannot be read, so its links are not known. See `harnessd check`."
            raise HeldError(Hold("malformed", detail))
        if text:
            mentions = Mentions(text)
            unseen = {name for name in unseen if name not in mentions}
    return names - unseen
