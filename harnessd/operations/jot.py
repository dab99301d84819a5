"""Taking a jotting with no thought of where it goes. Whatever is in the way, it is kept."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harnessd.commit.changeset import Changeset, Create
from harnessd.commit.commit import commit
from harnessd.commit.own_files import spool
from harnessd.errors import HarnessError, UsageError, cause_of
from harnessd.note.addresses import opening_name, own_address
from harnessd.note.mentions import may_mention, with_plain_sign
from harnessd.note.secrets import Secrets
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
    # For the person alone, as they may name a private theme.
    remarks: tuple[str, ...] = ()

    def report(self) -> dict[str, object]:
        theme, hold, remarks = self
        summary = f"Kept for {theme.name}, and added later. {hold.detail}" if hold else f"Jotted in {theme.name}."
        return {
            "name": theme.name,
            "path": theme.path,
            "kind": "source" if theme.is_source else "theme",
            "spooled": hold is not None,
            "reason": hold and hold.reason,
            "detail": hold.detail if hold else "",
            "summary": " ".join((summary, *remarks)),
            "remarks": remarks,
        }


def destination(tree: Tree, text: str) -> tuple[Theme, str]:
    """The theme that an opening address names, with the rest of the text; or else the jottings, with all of it."""
    text = with_plain_sign(text, tree.private_addresses)
    match tree.addressees(text):
        case [theme] if not tree.why_unaddressed(text):
            address = own_address(text, [theme.name, *theme.header.aliases])
            return theme, address.rest if address and address.rest.strip() else text
    return tree.jottings, text


def look_at_root(workspace: Workspace) -> Tree:
    """With its drive unmounted, a root has no theme, and a jotting waits for it."""
    try:
        return workspace.surveyor.survey()
    except HarnessError:
        return Tree(workspace.path, (0, 0), {})


def can_go_by(workspace: Workspace, tree: Tree, text: str) -> bool:
    """Whether an earlier survey will do: the text names no theme made since, and its own is as it was."""
    mentions = text.count("@") + text.count("[[")
    if mentions > 1 or (may_mention(text) and name_key(opening_name(text)) not in tree.by_name):
        return False
    known = destination(tree, text)[0]
    now = workspace.surveyor.theme_at(known.place)
    return now is not None and (now.key, now.tier, now.takes_blocks) == (known.key, known.tier, known.takes_blocks)


def jot(workspace: Workspace, tree: Tree, text: str, files: Sequence[Create] = ()) -> Jotted:
    """Raises UsageError for what is not text, and OSError only if not even the spool can be written."""
    text = checked_text(text)
    # Whether or not a theme has that name, or an agent would learn of hidden ones.
    if (name := opening_name(text)) and text.strip() == f"@{name}":
        raise UsageError(f"There is nothing to jot after @{name}.", "Type the text after the name.")
    theme, text = destination(tree, text)
    remarks = tuple(_remarks(tree, theme, text))
    try:
        if tree.identity == (0, 0):
            raise HeldError(Hold("changed", f"The notes folder {workspace.path} cannot be read just now."))
        commit_captures(workspace, tree, theme, [text], _OPTIONS, files)
        return Jotted(theme, None, remarks)
    except (HarnessError, OSError) as error:
        spool(workspace, tree, theme, text)
        # The document is still where the person has it, should its copy fail too.
        with suppress(HarnessError, OSError):
            commit(workspace, tree, Changeset(tuple(files)), _OPTIONS)
        hold = error.hold if isinstance(error, HeldError) else Hold("read-only", cause_of(error))
        return Jotted(theme, hold, remarks)


def keep_unread(workspace: Workspace, text: str, why: str) -> Jotted:
    """Spools it without a look at the root, for when the settings that say how to read that are wrong."""
    tree = Tree(workspace.path, (0, 0), {})
    spool(workspace, tree, tree.jottings, checked_text(text))
    return Jotted(tree.jottings, Hold("changed", why))


def _remarks(tree: Tree, theme: Theme, text: str) -> Iterator[str]:
    """What will keep it waiting, said while the person is still there."""
    if theme.is_source and tree.themes and (why := tree.why_unaddressed(text)):
        advice = "" if tree.addressees(text) else tree.suggestion_for(opening_name(text))
        yield f"It will wait there, as {why}. {advice}".strip()
    if found := Secrets(text).within(0, len(text)):
        yield f"It seems to hold a secret ({found[0].kind}), so it will not be filed. Move it to a password manager."
