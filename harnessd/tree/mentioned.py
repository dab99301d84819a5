"""Which files something in the root may point to."""

import os
from contextlib import suppress
from pathlib import Path

from harnessd.note.links import Mentions
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.layout import Layout
from harnessd.tree.theme import Tree
from harnessd.tree.walk import Entry, is_tool_folder, path_from, read_text, walk

_MAY_LINK = frozenset(
    """md markdown txt org rst canvas base html htm css js ts jsx tsx svg xml json yml yaml toml tex typ qmd py sh
    ipynb""".split()  # noqa: SIM905
)


def mentioned_in_root(layout: Layout, tree: Tree, names: set[str]) -> set[str]:
    """Those of the file names that any text or link names. Raises HeldError if a theme's note cannot be read."""
    notes, unseen = {str(theme.file): theme for theme in tree.themes.values()}, set(names)

    def enters(entry: Entry) -> bool:
        role = layout.fixed_role(entry.name)
        is_fixed = role == "trash" or (role and "/" not in path_from(layout.root, entry))
        return not (is_fixed or is_tool_folder(entry.name))

    for entry in walk(layout.root, enters) if names else ():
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
