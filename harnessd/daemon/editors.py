"""The socket's methods for editors. They may take long, so none runs on the deciding thread."""

from typing import NamedTuple

from msgspec.structs import replace

from harnessd.daemon.controller import Controller
from harnessd.daemon.methods import Jot, OfBuffer, Propose, Track
from harnessd.distill.outcome import Outcome
from harnessd.errors import RootMissingError
from harnessd.operations.jot import can_go_by, jot, look_at_root
from harnessd.reports.note_status import NoteStatus
from harnessd.reports.status import Report
from harnessd.workspace import UNASKED


class Answer(NamedTuple):
    result: Report
    outcome: Outcome | None = None
    # No file event tells of a spooled jotting, or of an undo in an editor.
    needs_survey: bool = True


def answer_editor(controller: Controller, call: Jot | OfBuffer) -> Answer:
    workspace = controller.workspace
    if isinstance(call, Jot):
        known = controller.tracker.settled_tree
        known = known if known and can_go_by(workspace, known, call.text) else look_at_root(workspace)
        jotted = jot(workspace, known, call.text)
        return Answer(jotted.report(), needs_survey=jotted.hold is not None)
    from harnessd.operations.editing import FILE_NOW, Edited, OpenNote, track_open_note

    if (tree := controller.tracker.tree) is None:
        raise RootMissingError(controller.tracker.problem or "The daemon is still reading the notes. Try again.")
    if isinstance(call, Track):
        return Answer(track_open_note(workspace, tree, call.path, call.text).report())
    note = OpenNote(workspace, tree, call.path, call.text)
    if not isinstance(call, Propose):
        edited = note.undo()
    elif not call.unasked:
        edited = note.propose(FILE_NOW, again=call.again)
    elif why := controller.permission.why_off():
        edited = Edited(call.text, [], "Nothing was filed.", (), NoteStatus("waiting", "manual", why))
    else:
        edited = note.propose(replace(UNASKED, may_write=controller.permission.may_write), again=call.again)
    return Answer(edited.report(), edited.outcome, needs_survey=edited.outcome is None)


def note_report(controller: Controller, path: str) -> Report:
    """Of the saved note, as the daemon last saw it."""
    from harnessd.operations.editing import note_at

    tree = controller.tracker.tree
    theme = note_at(tree, path) if tree else None
    if theme is not None and theme.is_ignored:
        theme = None
    entry: Report = next((each for each in controller.report["notes"] if theme and each["path"] == theme.path), {})
    return {
        "kind": "other" if theme is None else "source" if theme.is_source else "theme",
        "name": theme and theme.name,
        "private": theme is not None and theme.is_private,
        "incoming": len(theme.facts.drafts) if theme else 0,
        "state": entry.get("state", "clean"),
        "reason": entry.get("reason"),
        "detail": entry.get("detail", ""),
    }
