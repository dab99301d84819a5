"""The proposal: a TOML file that says where each thing goes, for the person to edit."""

import os
import tomllib
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import msgspec
import tomlkit
from msgspec import Meta, Struct, field

from harnessd.config.load import Config
from harnessd.config.paths import real_path
from harnessd.config.places import private_folder
from harnessd.config.schema import Tier
from harnessd.errors import UsageError
from harnessd.note.encoding import NotTextError, decode_text
from harnessd.operations.named_files import read_named
from harnessd.tree.naming import numbered

# Format 1 had no `track`.
FORMAT = 2
Status = Literal["active", "area", "backlog", "paused", "archived"]
_MAX_BYTES = 64 << 20
_ADVICE = """\
What `harnessd adopt --apply` will do. Edit it freely: rename, merge or split themes, and move paths between lists.
Paths are from the notes folder, which is `root` below. A path that is in no theme stays where it is.

  name     lower-case letters, digits and hyphens. The name of an existing theme adds to that theme.
  in       the folder that the theme goes in.
  status   active, area, backlog, paused or archived.
  privacy  add privacy = "local" or "zdr" to keep a theme from other engines.
  text     goes into the note's Incoming, and its front matter into Context. Links to it are rewritten.
  files    goes to the theme's files/ folder.
  whole    folders that a tool reads, moved as they are beside the note.
  leave    stays where it is. If a theme names it too, that theme gets a copy.
  track    stays where it is, and becomes a theme of its own: it gains `harnessd: true` and an Incoming title."""


class Candidate(Struct, forbid_unknown_fields=True):
    """A theme to be."""

    name: str
    parent: str = field(default="", name="in")
    status: Status = "active"
    privacy: Tier | None = None
    text: list[str] = []
    files: list[str] = []
    whole: list[str] = []

    @property
    def paths(self) -> list[str]:
        return [*self.text, *self.files, *self.whole]


class Proposal(Struct, forbid_unknown_fields=True):
    format: int
    root: str
    # Names the backup, and so tells a second run from a new adoption.
    id: Annotated[str, Meta(pattern=r"^[\w-]{1,40}\Z")]
    leave: list[str] = []
    themes: list[Candidate] = field(default_factory=list, name="theme")
    track: list[str] = []

    @property
    def moving(self) -> dict[str, None]:
        """In order."""
        named = (path for theme in self.themes for path in theme.paths)
        staying = {*self.leave, *self.track}
        return dict.fromkeys(path for path in named if path not in staying)


def render_proposal(proposal: Proposal, reasons: dict[str, str], summary: list[str]) -> bytes:
    """`reasons` says why each path is left, and `summary` what the proposal comes to."""

    def paths(values: list[str], comments: dict[str, str]) -> str:
        lines = (
            f"    {tomlkit.string(path).as_string()},{f'  # {comments[path]}' if path in comments else ''}\n"
            for path in values
        )
        return f"[\n{''.join(lines)}]" if values else "[]"

    def pairs(**values: object) -> str:
        return tomlkit.dumps({key: value for key, value in values.items() if value is not None})

    text = "".join(f"# {line}".rstrip() + "\n" for line in (*_ADVICE.splitlines(), "", *summary)) + "\n"
    text += pairs(format=proposal.format, root=proposal.root, id=proposal.id)
    text += f"leave = {paths(proposal.leave, reasons)}\ntrack = {paths(proposal.track, {})}\n"
    for theme in proposal.themes:
        text += "\n[[theme]]\n" + pairs(name=theme.name, **{"in": theme.parent}, status=theme.status)
        text += pairs(privacy=theme.privacy)
        text += "".join(f"{key} = {paths(getattr(theme, key), {})}\n" for key in ("text", "files", "whole"))
    return text.encode()


def read_proposal(file: Path) -> Proposal:
    try:
        document = tomllib.loads(decode_text(read_named(file, _MAX_BYTES)))
        if isinstance(version := document.get("format"), int) and version > FORMAT:
            raise UsageError(f"{file} was written by a newer harnessd.", "Upgrade this one.")
        proposal = msgspec.convert(document, Proposal)
    except NotTextError as error:
        raise UsageError(f"{file} {error}") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise UsageError(f"{file} is not a valid proposal: {error}.") from None
    proposal.leave = [_plain(path) for path in proposal.leave]
    proposal.track = [_plain(path) for path in proposal.track]
    for theme in proposal.themes:
        theme.parent = theme.parent and _plain(theme.parent)
        for paths in (theme.text, theme.files, theme.whole):
            paths[:] = dict.fromkeys(map(_plain, paths))
    return proposal


def _plain(path: str) -> str:
    pure = PurePosixPath(path)
    if not pure.parts or ".." in Path(path).parts or Path(path).anchor or "\0" in path:
        raise UsageError(f"The proposal names '{path}', which is not a path within the notes folder.")
    return pure.as_posix()


def free_name(config: Config) -> Path:
    """In the working directory, unless that is in the root, which is only read."""
    here = real_path(Path.cwd())
    is_usable = not here.is_relative_to(config.root) and os.access(here, os.W_OK)
    folder = here if is_usable else private_folder(config.places.data)
    files = (folder / name for name in numbered("adopt", ".toml"))
    return next(file for file in files if not os.path.lexists(file))
