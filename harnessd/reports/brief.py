"""What an agent should load as it starts on a theme, within a budget."""

import os
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from harnessd.config.paths import real_path
from harnessd.config.schema import Tier
from harnessd.engines.gateway import cleared
from harnessd.errors import UsageError
from harnessd.note.mentions import WITHHELD
from harnessd.note.model import SECTIONS, Note, plain_lines
from harnessd.note.secrets import mask
from harnessd.reports.agents import read_for_agent
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

CHARS_PER_TOKEN = 4
DEFAULT_BUDGET = 4000
_RULES = "Rules for agents"
_DRAFTS = "Incoming"


class Brief(NamedTuple):
    text: str
    left_out: list[str]


class _Piece(NamedTuple):
    section: str
    heading: str | None
    text: str
    is_list_entry: bool = False


def theme_of_folder(tree: Tree, folder: Path) -> Theme | None:
    """The theme that holds the folder, or else the one whose `harnessd-repo` is nearest above it."""
    folder = real_path(folder)
    repos = ((_repo_of(theme), theme) for theme in tree.themes.values() if theme.header.repo)
    around = [(len(repo.parts), theme) for repo, theme in repos if folder.is_relative_to(repo)]
    return tree.holding(folder) or max(around, key=lambda found: found[0], default=(0, None))[1]


def theme_here(tree: Tree, visible: Tree) -> Theme:
    """Within a hidden theme there is none, rather than the one around it."""
    theme = theme_of_folder(tree, Path.cwd())
    if theme is None or theme.place not in visible.themes:
        raise UsageError(
            "No theme goes with this folder.", "Name one, or add `harnessd-repo: PATH` to its front matter."
        )
    return theme


def brief(workspace: Workspace, visible: Tree, theme: Theme, reader: Tier, budget: int) -> Brief:
    whole = _within(theme, read_for_agent(workspace, visible, theme), reader, budget * CHARS_PER_TOKEN)
    return Brief(*cleared(whole, visible, reader, theme))


def _within(theme: Theme, note: Note, reader: Tier, room: int) -> Brief:
    title, pieces = f"# {theme.name} ({mask(note.header.status)})\n", [*_pieces(note), *_drafts(note)]
    others = [mask(each.text) for each in note.titles if each.level == 2 and each.role is None and each.text != _RULES]
    whole = title + _render(pieces) + _footer(others, reader, room)
    if len(whole) <= room:
        return Brief(whole, others)
    footer_room = min(
        len(_footer([*_names(pieces, set()), *others], reader, room)) + 40, max(room // 4, min(60, room // 2))
    )
    title = title if len(title) <= room - footer_room else ""
    kept: list[_Piece] = []
    free = room - footer_room - len(title)
    # Drafts are the latest news, so a long Context does not take all their room.
    for_drafts = min(len(_render([piece for piece in pieces if piece.section == _DRAFTS])), free // 4)
    skipped = []
    for piece in pieces:
        reserved = for_drafts if piece.section in ("Context", "Ideas") else 0
        if (cost := len(_lines(piece, kept[-1] if kept else None))) <= free - reserved:
            kept.append(piece)
            free -= cost
        else:
            skipped.append(piece)
    left_out = [*_names(skipped, {piece[:2] for piece in kept}), *others]
    return Brief(title + _render(kept) + _footer(left_out, reader, footer_room + free), left_out)


def _repo_of(theme: Theme) -> Path:
    return real_path(theme.folder / os.path.expanduser(theme.header.repo.replace("\0", "")))


def _pieces(note: Note) -> list[_Piece]:
    secrets = note.secrets
    rules = mask("\n\n".join(plain_lines(secrets.masked(*span)).strip() for span in note.rules_ranges))
    pieces = [_Piece(_RULES, None, rules)] if rules.strip() else []
    items = [
        _Piece(
            _RULES if item.is_rule else item.section.title(),
            None if item.is_rule else item.heading and mask(item.heading),
            plain_lines(secrets.masked(item.start, item.end)),
            item.is_list_entry,
        )
        for item in sorted(note.items, key=lambda item: -1 if item.is_rule else SECTIONS.index(item.section))
    ]
    # Rules in a section of their own have no items, and go as one piece.
    are_items = all(any(start <= item.start < end for item in note.items) for start, end in note.rules_ranges)
    return items if are_items else [*pieces, *(piece for piece in items if piece.section != _RULES)]


def _drafts(note: Note) -> list[_Piece]:
    """Quoted, so that a pasted title cannot pass for one of the brief's own."""
    texts = (plain_lines(note.secrets.masked(block.start, block.end)) for block in note.blocks)
    return [
        _Piece(_DRAFTS, None, "\n".join(f"> {line}".rstrip() for line in text.splitlines()))
        for text in texts
        if text.replace(WITHHELD, "").strip()
    ]


def _lines(piece: _Piece, above: _Piece | None) -> str:
    titles = "" if above and above.section == piece.section else f"\n## {piece.section}\n"
    if piece.heading and (titles or (above and above.heading != piece.heading)):
        titles += f"\n### {piece.heading}\n"
    is_tight = titles or (above and above.is_list_entry and piece.is_list_entry)
    return f"{titles}{'' if is_tight else chr(10)}{piece.text}\n"


def _render(pieces: list[_Piece]) -> str:
    return "".join(map(_lines, pieces, [None, *pieces]))


def _names(skipped: list[_Piece], partly_kept: set[tuple[str, str | None]]) -> list[str]:
    places = (place for place, _ in groupby(piece[:2] for piece in skipped))
    return [f"{place[1] or place[0]}{' (in part)' if place in partly_kept else ''}" for place in places]


def _footer(names: list[str], reader: Tier, room: int) -> str:
    """As many as fit."""
    how = f"`harnessd show NAME --privacy {reader} --section TITLE` reads one"
    for lead in (f"\nLeft out ({how}): ", "\nLeft out: ") if names else ():
        if len(whole := f"{lead}{', '.join(names)}\n") <= room:
            return whole
    footer, listed = "", "\nLeft out: "
    for number, name in enumerate(names):
        if len(longer := f"{listed}{len(names) - number}{' more' if number else ' headings'}\n") > room:
            break
        footer, listed = longer, f"{listed}{name}, "
    return footer
