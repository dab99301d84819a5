"""The `summary` task: what a session with an agent leaves for the note."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.marks import read_mark
from harnessd.note.model import Note
from harnessd.note.secrets import MASK, mask
from harnessd.note.transcripts import Turn
from harnessd.plan.fidelity import INVENTED
from harnessd.plan.request import Items, in_batches, room_in, size_of, words_of
from harnessd.plan.schema import PROTOCOL, RequestItem
from harnessd.plan.values.compare import Values, missing

_MAX_POINTS = 10
_MAX_POINT_CHARS = 500


class SummaryRequest(Struct, frozen=True, omit_defaults=True):
    protocol: int
    task: str
    theme: str
    items: tuple[RequestItem, ...]
    turns: tuple[Turn, ...]
    problems: tuple[str, ...] = ()


class Summary(Struct, frozen=True):
    decisions: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    open: tuple[str, ...] = ()


def summary_request(theme: str, note: Note, turns: Sequence[Turn], max_chars: int) -> SummaryRequest:
    """The last turns that fit: a session ends on its conclusions."""
    empty = SummaryRequest(PROTOCOL, "summary", theme, (), ())
    room = room_in(empty, max_chars)
    latest_first = (Turn(turn.speaker, mask(turn.text)[: room // 8]) for turn in reversed(turns))
    shown = next(in_batches(latest_first, room * 3 // 4), ())[::-1]
    words = words_of(" ".join(turn.text for turn in shown))
    return replace(empty, items=Items(note).within(words, room - size_of(shown))[0], turns=shown)


def summary_lines(summary: Summary, request: SummaryRequest) -> list[str]:
    """Without the points that hold a number, a date or a link that nobody said."""
    said = [*(Values(turn.text) for turn in request.turns), *(Values(item.text) for item in request.items)]
    kinds = (("decided:", summary.decisions), ("Learnt:", summary.lessons), ("todo:", summary.open))
    points = ((label, " ".join(text.split())) for label, texts in kinds for text in texts[:_MAX_POINTS])
    return [
        f"- {label} {text} (summary of an agent session)"
        for label, text in points
        if 0 < len(text) <= _MAX_POINT_CHARS and not missing(Values(text).of(INVENTED), said)
    ]


def marked_lines(turns: Sequence[Turn]) -> list[str]:
    """With no engine to judge: the lines that the person marked, such as `decided: …`, in their own words."""
    lines = (line.strip() for turn in turns if turn.speaker == "User" for line in mask(turn.text).split("\n"))
    # To an agent, `note:` and `done:` are conversation.
    marked = (line for line in lines if (mark := read_mark(line)) and mark.kind not in ("note", "done"))
    return list(dict.fromkeys(f"- {line.lstrip('-*+ ')}" for line in marked if MASK not in line))
