"""Noticing that the owner moved a guessed line, and saying which themes may learn from it."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from harnessd.engines.builtin.guess.sketch import line_key, own_line, sketch_of
from harnessd.errors import StateError
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import Item, Note
from harnessd.state.records import Correction, Guess, Lessons
from harnessd.tree.hold import HeldError
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Proposal, ThemeNote, Workspace

MAX_GUESSES = 300
MAX_CORRECTIONS = 200
# A later move is a change of plan, such as an idea that became a task.
CORRECTION_DAYS = 14
_RECORD = "builtin"


def corrections_for(workspace: Workspace, tree: Tree, theme: Theme) -> list[Correction]:
    """Oldest first. A private theme teaches only itself, and one that is gone counts as private."""
    lessons = _with_moves(workspace, tree, workspace.state.lessons.get(_RECORD) or Lessons())
    return [
        correction
        for correction in lessons.corrections
        if correction.theme == theme.key or (not correction.was_private and _is_shared(tree, correction.theme))
    ]


def remember_moves(workspace: Workspace, tree: Tree) -> None:
    before = workspace.state.lessons.get(_RECORD) or Lessons()
    if (after := _with_moves(workspace, tree, before)) != before:
        with suppress(StateError):
            # If another process wrote meanwhile, the next pass notices these moves again.
            workspace.state.lessons.update(_RECORD, lambda found: after if found in (before, None) else found or after)


def remember_guesses(workspace: Workspace, opened: ThemeNote, proposal: Proposal) -> None:
    """Where each unmarked line went, or that it stayed. `opened` is the note after the commit."""
    went = {line_key(own_line(entry.section, entry.text)): entry.section for entry in proposal.plan.entries}
    drafts = (line for block in proposal.batch.request.blocks if not block.paste for line in block.text.split("\n"))
    lines = (line_key(read_opening(line).rest) for line in drafts if line.strip() and not read_mark(line))
    now = workspace.clock.wall()
    guesses = {line: Guess(opened.key, line, went.get(line, ""), now) for line in lines}

    def revise(lessons: Lessons | None) -> Lessons:
        lessons = lessons or Lessons()
        others = [one for one in lessons.guesses if one.theme != opened.key or one.line not in guesses]
        kept = [*others, *guesses.values()][-MAX_GUESSES:]
        digests = lessons.digests | {opened.key: (proposal.batch.note.digest, opened.note.digest)}
        return Lessons(kept, lessons.corrections, {one.theme: digests.get(one.theme, ()) for one in kept})

    if guesses:
        with suppress(StateError):
            workspace.state.lessons.update(_RECORD, revise)


def remember_placings(workspace: Workspace, theme: Theme, items: Sequence[Item]) -> None:
    """`place` is a correction however old the line is, and whichever engine filed it."""
    lines = ((item.section, own_line(item.section, item.text)) for item in items)
    placed = [Correction(theme.key, theme.is_private, section, sketch_of(line)) for section, line in lines if line]

    def revise(lessons: Lessons | None) -> Lessons:
        lessons = lessons or Lessons()
        return replace(lessons, corrections=_with(lessons.corrections, placed))

    with suppress(StateError):
        workspace.state.lessons.update(_RECORD, revise)


def _is_shared(tree: Tree, key: str) -> bool:
    return key in tree.by_key and not tree.by_key[key].is_private


def _with_moves(workspace: Workspace, tree: Tree, lessons: Lessons) -> Lessons:
    """Only the notes that have changed since they were last compared are read."""
    since = workspace.clock.wall() - CORRECTION_DAYS * 86_400
    recent = [guess for guess in lessons.guesses if guess.at >= since]
    lessons = Lessons(recent, lessons.corrections, {one.theme: lessons.digests.get(one.theme, ()) for one in recent})
    for key, digests in lessons.digests.items():
        if (theme := tree.by_key.get(key)) and theme.facts.digest not in digests:
            with suppress(HeldError):
                lessons = _compared(lessons, theme, workspace.read(theme))
    return lessons


def _compared(lessons: Lessons, theme: Theme, note: Note) -> Lessons:
    lines = ((item.section, own_line(item.section, item.text)) for item in note.items if not item.is_rule)
    placed = {(line_key(line), section): line for section, line in lines if line}
    sections = dict(placed.keys())
    guesses, corrections = [], lessons.corrections
    for guess in lessons.guesses:
        section = sections.get(guess.line) if guess.theme == theme.key else None
        if section and (guess.line, guess.section) not in placed:
            moved = Correction(theme.key, theme.is_private, section, sketch_of(placed[guess.line, section]))
            corrections = _with(corrections, [moved])
            guess = replace(guess, section=section)
        guesses.append(guess)
    return Lessons(guesses, corrections, lessons.digests | {theme.key: (theme.facts.digest, note.digest)})


def _with(corrections: Sequence[Correction], newer: Sequence[Correction]) -> list[Correction]:
    """A newer correction of a line takes the place of the older."""
    keys = {(one.theme, one.sketch.line) for one in newer}
    others = [one for one in corrections if (one.theme, one.sketch.line) not in keys]
    return [*others, *newer][-MAX_CORRECTIONS:]
