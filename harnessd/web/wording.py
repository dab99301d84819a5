"""States, days and outcomes, in the page's words."""

import re
from datetime import date
from typing import Any, Literal, NamedTuple

from harnessd.distill.outcome import Outcome
from harnessd.errors import counted
from harnessd.note.secrets import mask
from harnessd.reports.agenda import Agenda, Task
from harnessd.reports.plain_words import FATES, cause_in_words

Tone = Literal["good", "plain", "warn", "bad"]
FATE_LABELS = {fate: words.capitalize() for fate, words in FATES.items()}


class Notice(NamedTuple):
    text: str
    tone: Tone = "good"
    remarks: tuple[str, ...] = ()
    # The page to show with it, if not the same one.
    goes_to: str = ""


class DaemonState(NamedTuple):
    title: str
    tone: Tone
    detail: str
    is_paused: bool = False


def daemon_state(daemon: dict[str, Any]) -> DaemonState:
    match daemon["state"]:
        case "paused":
            until = daemon["paused_until"]
            end = f"{until[:16].replace('T', ' at ')}" if until else "you resume"
            return DaemonState("Paused", "warn", f"Nothing is filed until {end}.", is_paused=True)
        case "standby":
            return DaemonState("Standing by", "plain", f"{daemon['writer']} files these notes.")
        case "root-missing":
            return DaemonState("No notes", "bad", "The daemon cannot read the notes folder.")
        case state:
            return DaemonState(state.capitalize(), "good", "Drafts are filed once you have left their note alone.")


def no_daemon(*, is_paused: bool, is_frozen: bool) -> DaemonState:
    if is_frozen:
        return DaemonState("No answer", "bad", "The daemon does not answer. If that lasts, end its process.")
    if is_paused:
        return DaemonState("Paused", "warn", "No daemon is running, and one that starts is paused.", is_paused=True)
    detail = "Drafts are filed only when you ask. `harnessd service install` starts one."
    return DaemonState("No daemon", "plain", detail)


def cause(state: str, reason: str | None) -> str:
    return cause_in_words(state, reason).capitalize()


def held(reason: str | None, detail: str) -> str:
    if reason == "changed":
        return "The note changed meanwhile, so nothing was written. Look at it as it is now, and try again."
    return f"The note cannot be written just now, so nothing was changed. {detail}"


def of_pass(outcome: Outcome, *, was_put_off: bool) -> Notice:
    status, name = outcome.status, outcome.theme.name
    done = f"{name}: {outcome.summary()}. " if outcome.summary() else ""
    remarks = tuple(map(mask, outcome.remarks[:3]))
    if was_put_off:
        return Notice(
            f"{done}The proposal was put off. Its drafts stay in Incoming until the note is next filed.", "plain"
        )
    if status and status.reason == "changed":
        again = "Choose “File now” again. What you accepted is then made if it still fits, with no new call."
        return Notice(f"{done}The note changed meanwhile, so this proposal was not written.", "warn", (again,))
    if status and status.state == "held":
        return Notice(
            f"{done}Not all is filed. {status.detail}" if done else held(status.reason, status.detail), "warn"
        )
    if status and status.state in ("failed", "running"):
        return Notice(done + status.detail, "bad" if status.state == "failed" else "warn")
    return Notice(done.strip() or f"{name}: nothing was filed.", "good" if done else "plain", remarks)


def day(text: str, today: str) -> str:
    """A day, as near to `today` as it can be said."""
    try:
        then, now = date.fromisoformat(text[:10]), date.fromisoformat(today)
    except ValueError:
        return text
    if near := {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((then - now).days):
        return near
    return f"{then:%a} {then.day} {then:%b}" if abs((then - now).days) < 180 else f"{then.day} {then:%b %Y}"


def without_day(task: Task) -> str:
    """Without the field that only repeats the day shown beside it."""
    field = rf" ?(?:📅\ufe0f? ?{task.date}|[\[(]due:: ?{task.date}[\])])"
    return re.sub(field, "", task.text) or task.text


def long_day(today: str) -> str:
    return f"{(now := date.fromisoformat(today)):%A} {now.day} {now:%B}"


def target(word: str) -> str:
    return word if word.startswith("@") else word.capitalize()


def day_in_brief(agenda: Agenda, held_notes: int) -> str:
    due_today = sum(task.date == agenda.today for task in agenda.due)
    parts = [
        counted(number, *forms)
        for number, *forms in (
            (agenda.waiting, "draft waits for you", "drafts wait for you"),
            (len(agenda.overdue), "task is overdue", "tasks are overdue"),
            (due_today, "task is due today", "tasks are due today"),
            (held_notes, "note is held up", "notes are held up"),
        )
        if number
    ]
    return f"{' and '.join(filter(None, (', '.join(parts[:-1]), parts[-1])))}." if parts else "Nothing needs you today."


def themes_of(count: int, tier: str, own_engine: str) -> str:
    kind = counted(count, "theme") if tier == "cloud" else f"{counted(count, 'private theme')} ({tier})"
    return f"{kind}, set in the note" if own_engine else kind if count else "By default"
