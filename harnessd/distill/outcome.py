"""What a pass did, and where it left the note."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from harnessd.commit.changeset import Diff
from harnessd.engines.contract import EngineError
from harnessd.errors import RootMissingError, StateError, cause_of, counted
from harnessd.note.model import SECTIONS
from harnessd.plan.schema import Plan
from harnessd.reports.note_status import NoteStatus
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.theme import Theme


@dataclass
class Outcome:
    theme: Theme
    # None when the note is clean.
    status: NoteStatus | None = None
    entries: Counter[str] = field(default_factory=Counter)
    transfers: Counter[str] = field(default_factory=Counter)
    replaced: int = 0
    ticked: int = 0
    appended: int = 0
    covered: int = 0
    noise: int = 0
    retired: int = 0
    moved: int = 0
    captured: int = 0
    # New ⚠ entries.
    decisions: int = 0
    # Problems that the gates found in the engine's first answers.
    refusals: int = 0
    # None when nothing needed verifying.
    verified: bool | None = None
    error: EngineError | None = None
    # For the terminal only, as they may quote the note.
    remarks: list[str] = field(default_factory=list)
    diffs: list[Diff] = field(default_factory=list)

    def count(self, plan: Plan) -> None:
        self.entries.update(entry.section for entry in plan.entries if not entry.append_to)
        self.appended += sum(bool(entry.append_to) for entry in plan.entries)
        self.replaced += len(plan.replaced())
        self.ticked += len(plan.ticked())
        self.covered += len(plan.covered)
        self.noise += len(plan.noise)
        self.decisions += sum(entry.is_open for entry in plan.entries)

    def remark(self, draft: str, fate: str, reason: str) -> None:
        why = _shortened(reason, 300).rstrip(".") or "the engine gave no reason"
        self.remarks.append(f"“{_shortened(draft, 40)}” {fate}: {why}.")

    def add_diff(self, diff: Diff) -> None:
        """One that carries on from an earlier batch's is shown with it."""
        for index, earlier in enumerate(self.diffs):
            if (earlier.path, earlier.new) == (diff.path, diff.old):
                self.diffs[index] = earlier._replace(new=diff.new)
                return
        self.diffs.append(diff)

    def summary(self) -> str:
        """What went where, in counts: fit for a log."""
        filed = ", ".join(f"{self.entries[name]} to {name.title()}" for name in SECTIONS if self.entries[name])
        parts = [
            filed,
            self.appended and f"{counted(self.appended, 'detail')} added",
            self.ticked and f"{counted(self.ticked, 'task')} ticked",
            self.replaced and f"{counted(self.replaced, 'item')} replaced",
            self.moved and f"{counted(self.moved, 'item')} regrouped",
            self.retired and f"{counted(self.retired, 'item')} moved to the trash",
            *(f"{count} sent to {name}" for name, count in self.transfers.items()),
            self.covered and f"{self.covered} already there",
            self.noise and f"{self.noise} trashed as noise",
            self.captured and f"{counted(self.captured, 'waiting jotting')} added",
        ]
        return ", ".join(part for part in parts if isinstance(part, str) and part)

    def report(self) -> dict[str, Any]:
        status = self.status
        return {
            "name": self.theme.name,
            "path": self.theme.path,
            "state": status.state if status else "clean",
            "reason": status.reason if status else None,
            "detail": status.detail if status else "",
            "filed": {section: self.entries[section] for section in SECTIONS},
            "transfers": dict(self.transfers),
            "replaced": self.replaced,
            "ticked": self.ticked,
            "appended": self.appended,
            "covered": self.covered,
            "noise": self.noise,
            "decisions": self.decisions,
        }

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Turns whatever may stop a pass into the note's status, so that one note never stops the others."""
        try:
            yield
        except HeldError as error:
            self.status = NoteStatus.held(error.hold)
        except RootMissingError as error:
            self.status = NoteStatus.held(Hold("changed", str(error)))
        except EngineError as error:
            self.error = error
            self.status = NoteStatus("failed", "engine-error", str(error))
        except StateError as error:
            self.status = NoteStatus("failed", "write-error", str(error))
        except OSError as error:
            detail = f"A write failed: {cause_of(error)}. No text is lost. Free some space or check the permissions."
            self.status = NoteStatus("failed", "write-error", detail)


def _shortened(text: str, width: int) -> str:
    words = " ".join(text[: 5 * width].split())
    return words if len(words) <= width else f"{words[: width - 1]}…"
