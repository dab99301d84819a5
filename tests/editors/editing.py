"""An editor's side of `propose`."""

from harnessd.daemon.editors import answer_editor
from harnessd.daemon.methods import read_call

PATH = "garden/garden.md"


def applied(text, result):
    """By offsets and by lines, which must agree with each other and with the text that came back."""
    units, lines, end = text.encode("utf-16-le"), [line + "\n" for line in text.split("\n")], None
    lines[-1] = lines[-1][:-1]
    for edit in reversed(result["edits"]):
        assert end is None or edit["end"] < end
        units = units[: 2 * edit["start"]] + edit["text"].encode("utf-16-le") + units[2 * edit["end"] :]
        lines[edit["start_line"] : edit["end_line"]] = [edit["text"]]
        end = edit["start"]
    assert units.decode("utf-16-le") == "".join(lines) == result["text"]
    return result["text"]


def ask(rig, method, text, path=PATH, **params):
    """As over the socket, of a Simulation's daemon."""
    rig.controller.tracker.want_survey(is_urgent=True)
    rig.controller.tracker.look()
    result = answer_editor(rig.controller, read_call(method, {"path": path, "text": text, **params})).result
    applied(text, result)
    return result
