"""The socket's methods for editors. They may take long, so none runs on the deciding thread."""

from typing import NamedTuple

from msgspec.structs import replace

from harnessd.daemon.controller import Controller
from harnessd.daemon.methods import Jot, OfBuffer, Propose, Track
from harnessd.distill.outcome import Outcome
from harnessd.errors import RootMissingError
from harnessd.operations.editing import FILE_NOW, Edited, OpenNote, note_at, track_open_note
from harnessd.operations.jot import jot, look_at_root
from harnessd.reports.note_status import NoteStatus
from harnessd.reports.status import Report
from harnessd.workspace import UNASKED


class Answer(NamedTuple):
    result: Report
    outcome: Outcome | None = None


def answer_editor(controller: Controller, call: Jot | OfBuffer) -> Answer:
    workspace = controller.workspace
    if isinstance(call, Jot):
        theme, hold = jot(workspace, look_at_root(workspace), call.text)
        summary = f"Kept for {theme.name}, and added later. {hold.detail}" if hold else f"Jotted in {theme.name}."
        return Answer({"name": theme.name, "path": theme.path, "spooled": hold is not None, "summary": summary})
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
    return Answer(edited.report(), edited.outcome)


def note_report(controller: Controller, path: str) -> Report:
    """Of the saved note, as the daemon last saw it."""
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
