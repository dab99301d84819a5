"""Taking a jotting with no thought of where it goes. Whatever is in the way, it is kept."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from harnessd.commit.changeset import Changeset, Create
from harnessd.commit.commit import commit
from harnessd.commit.own_files import spool
from harnessd.errors import HarnessError, cause_of
from harnessd.note.addresses import address_among, opening_name
from harnessd.note.titles import name_key
from harnessd.operations.capture import checked_text, commit_captures
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

# Another commit takes less than this, unless its hook is slow.
_OPTIONS = RunOptions(commit_wait_seconds=0.5)


class Jotted(NamedTuple):
    theme: Theme
    # Why the text is spooled, if it is.
    hold: Hold | None

    def report(self) -> dict[str, object]:
        theme, hold = self
        summary = f"Kept for {theme.name}, and added later. {hold.detail}" if hold else f"Jotted in {theme.name}."
        return {
            "name": theme.name,
            "path": theme.path,
            "kind": "source" if theme.is_source else "theme",
            "spooled": hold is not None,
            "reason": hold and hold.reason,
            "detail": hold.detail if hold else "",
            "summary": summary,
        }


def destination(tree: Tree, text: str) -> tuple[Theme, str]:
    """The theme that an opening address names, with the rest of the text; or else the jottings, with all of it."""
    match tree.addressees(text):
        case [theme] if theme.takes_blocks or (theme.facts.hold and theme.place in tree.themes):
            address = address_among(text, [theme.name, *theme.header.aliases, opening_name(text)])
            return theme, address.rest if address and address.rest.strip() else text
    return tree.jottings, text


def look_at_root(workspace: Workspace) -> Tree:
    """With its drive unmounted, a root has no theme, and a jotting waits for it."""
    try:
        return workspace.surveyor.survey()
    except HarnessError:
        return Tree(workspace.path, (0, 0), {})


def can_go_by(tree: Tree, text: str) -> bool:
    """Whether a survey from a moment ago will do: the text names no theme that may have been made since."""
    mentions = text.count("@") + text.count("[[")
    return mentions == 0 or (mentions == 1 and name_key(opening_name(text)) in tree.by_name)


def jot(workspace: Workspace, tree: Tree, text: str, files: Sequence[Create] = ()) -> Jotted:
    """Raises UsageError for what is not text, and OSError only if not even the spool can be written."""
    theme, text = destination(tree, checked_text(text))
    try:
        if tree.identity == (0, 0):
            raise HeldError(Hold("changed", f"The notes folder {workspace.path} cannot be read just now."))
        commit_captures(workspace, tree, theme, [text], _OPTIONS, files)
        return Jotted(theme, None)
    except (HarnessError, OSError) as error:
        spool(workspace, tree, theme, text)
        # The document is still where the person has it, should its copy fail too.
        with suppress(HarnessError, OSError):
            commit(workspace, tree, Changeset(tuple(files)), _OPTIONS)
        return Jotted(theme, error.hold if isinstance(error, HeldError) else Hold("read-only", cause_of(error)))
